/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Drops the capabilities that the daemon does not need, and finds out what
 * Linux allows it to count.
 */

#include <sys/prctl.h>
#include <sys/syscall.h>

#include <linux/capability.h>

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "os/linux/perf_call.h"
#include "os/linux/procfs.h"
#include "os/privilege.h"

#define BIT(cap) (UINT64_C(1) << (cap))

static const uint64_t needed =
    BIT(CAP_SYS_ADMIN) |       /* perf at paranoia 3, and the module */
    BIT(CAP_PERFMON) |	       /* perf otherwise */
    BIT(CAP_SYS_PTRACE) |      /* other users' processes and namespaces */
    BIT(CAP_DAC_READ_SEARCH) | /* their folders in /proc, and their cgroups */
    BIT(CAP_IPC_LOCK);	       /* perf's rings */

int
privilege_drop(struct fault *fault)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3,
		0 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == -1 ||
	    syscall(SYS_capget, &header, sets) == -1)
		return (fail(fault, FAULT_INTERNAL,
		    "cannot drop privileges: %s", strerror(errno)));
	/* This ends at the last capability, or at once without CAP_SETPCAP. */
	for (int cap = 0; cap < 64; cap++)
		if ((needed & BIT(cap)) == 0 &&
		    prctl(PR_CAPBSET_DROP, cap, 0, 0, 0) == -1)
			break;
	for (int i = 0; i < _LINUX_CAPABILITY_U32S_3; i++) {
		sets[i].permitted &= (uint32_t)(needed >> 32 * i);
		sets[i].effective = sets[i].permitted;
		sets[i].inheritable = 0;
	}
	if (syscall(SYS_capset, &header, sets) == -1)
		return (fail(fault, FAULT_INTERNAL,
		    "cannot drop capabilities: %s", strerror(errno)));
	return (0);
}

/* A lack of resources is not a refusal.  A real one shows at the next open. */
static bool
is_allowed(pid_t pid, int cpu)
{
	return (perf_call_allowed(pid, cpu, true) || fault_is_shortage(errno));
}

struct privilege_level
privilege_level(void)
{
	if (is_allowed(-1, sched_getcpu()))
		return (
		    (struct privilege_level){ .kernel = true, .cpus = true });
	return ((struct privilege_level){ .kernel = is_allowed(0, -1) });
}

const char *
privilege_obstacle(void)
{
	static struct fault fault;

	perf_call_explain(
	    &fault, perf_call_allowed(0, -1, false) ? EACCES : errno);
	return (fault.message);
}

/* Any seccomp filter is taken to forbid it, as a container's usually does. */
bool
privilege_could_count(const struct peer *peer)
{
	struct task_status status;
	char path[32];

	if (peer->uid == geteuid() && (peer->uid != 0 || peer->root))
		return (true);
	snprintf(path, sizeof(path), "/proc/%d/status", (int)peer->pid);
	return (procfs_number("/proc/sys/kernel/perf_event_paranoid", 3) <= 2 &&
	    procfs_status(AT_FDCWD, path, &status) == 0 &&
	    status.uids[1] == peer->uid && status.seccomp == 0);
}
