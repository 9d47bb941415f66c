/* SPDX-License-Identifier: BSD-2-Clause */

/* Calls perf_event_open(2), and explains its errors that any event may get. */

#include <sys/resource.h>
#include <sys/syscall.h>

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "os/linux/perf_call.h"
#include "os/linux/procfs.h"

static long
descriptor_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == -1 || limit.rlim_cur > INT_MAX)
		return (INT_MAX);
	return ((long)limit.rlim_cur);
}

int
perf_call_open(struct perf_event_attr *attr, pid_t pid, int cpu, int group,
    unsigned long flags)
{
	long limit = descriptor_limit();
	int fd;

	attr->size = sizeof(*attr);
	fd = (int)syscall(SYS_perf_event_open, attr, pid, cpu, group,
	    flags | PERF_FLAG_FD_CLOEXEC);
	/*
	 * The last sixteenth is kept for connections, even from root's events.
	 * The kernel hands out the lowest free number, so all below are taken.
	 */
	if (fd >= limit - limit / 16) {
		close(fd);
		errno = EMFILE;
		return (-1);
	}
	return (fd);
}

bool
perf_call_allowed(pid_t pid, int cpu, bool kernel)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
		.exclude_kernel = !kernel,
		.exclude_hv = !kernel };
	int fd = perf_call_open(&attr, pid, cpu, -1, 0);

	if (fd != -1)
		close(fd);
	return (fd != -1);
}

/* A seccomp filter need not be the cause: the service's allows the call. */
static void
explain_denial(struct fault *fault, int error)
{
	long paranoia =
	    procfs_number("/proc/sys/kernel/perf_event_paranoid", LONG_MIN);
	int simplest = perf_call_allowed(0, -1, false) ? 0 : errno;
	struct task_status status;

	if (error == EPERM && simplest == 0)
		fault_set(fault, FAULT_DENIED,
		    "the kernel does not permit this event, as with "
		    "ftrace:function or under lockdown; choose another");
	else if (error != EACCES && simplest == error &&
	    procfs_status(AT_FDCWD, "/proc/self/status", &status) == 0 &&
	    status.seccomp != 0)
		fault_set(fault, FAULT_DENIED,
		    "a seccomp filter blocks perf_event_open, as containers do "
		    "by default; allow that call, or mount the socket of a pmcd "
		    "on the host");
	else if (paranoia == LONG_MIN)
		fault_set(fault, FAULT_DENIED,
		    "this kernel has no perf_event_open; use one built with "
		    "CONFIG_PERF_EVENTS");
	else if (error == EACCES && paranoia > 0)
		fault_set(fault, FAULT_DENIED,
		    "this pmcd has no privilege and kernel.perf_event_paranoid "
		    "is %ld; start the pmcd service as root, or lower that "
		    "setting (2 allows your processes, 1 kernel mode, 0 CPUs)",
		    paranoia);
	else
		fault_set(fault, FAULT_DENIED,
		    "the kernel refuses this pmcd (%s); start the pmcd service "
		    "as root, and check for lockdown or a security module",
		    strerror(error));
}

void
perf_call_explain(struct fault *fault, int error)
{
	switch (error) {
	case EACCES:
	case EPERM:
	case ENOSYS:
		explain_denial(fault, error);
		break;
	case EMFILE:
	case ENFILE:
		fault_set(fault, FAULT_RESOURCES,
		    "pmcd may have only %ld files open; raise its hard limit "
		    "(ulimit -Hn), or count fewer events or CPUs",
		    descriptor_limit());
		break;
	case PERF_ELOCKED:
		fault_set(fault, FAULT_RESOURCES,
		    "this pmcd may lock no more memory for the kernel's "
		    "records; end other profiles, raise ulimit -l or "
		    "kernel.perf_event_mlock_kb, or start the pmcd "
		    "service as root");
		break;
	case EINTR:
		fault_set(fault, FAULT_BUSY,
		    "ftrace is using that uprobe, or a signal came; disable "
		    "the probe in tracefs, or try again");
		break;
	case ENOMEM:
		(void)fail_memory(fault);
		break;
	default:
		fault_set(fault, FAULT_INTERNAL, "perf_event_open failed: %s",
		    strerror(error));
	}
}
