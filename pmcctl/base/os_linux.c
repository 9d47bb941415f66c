/* SPDX-License-Identifier: BSD-2-Clause */

/* Implements os.h for Linux. */

#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include <fcntl.h>
#include <link.h>
#include <mntent.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/hook/arch.h"
#include "pmcctl/base/os.h"
#include "pmcctl/base/util.h"
#include "proto/clock.h"
#include "proto/region_shm.h"

#define LINE_SIZE 1024
#define START_TIME_FIELD 22 /* of /proc/PID/stat, where the name is the 2nd */

char *
os_own_path(void)
{
	return (realpath("/proc/self/exe", NULL));
}

pid_t
os_reap(pid_t pid, int *status, struct rusage *usage)
{
	return (wait4(pid, status, WNOHANG, usage));
}

/* A memfd has no name to remove. */
void
os_clean_up(void)
{
}

static char *
read_start(const char *path, char *text, size_t size)
{
	FILE *in = fopen(path, "re");

	*text = '\0';
	if (in != NULL) {
		text[fread(text, 1, size - 1, in)] = '\0';
		fclose(in);
	}
	return (text);
}

const char *
os_boot_id(void)
{
	static char id[sizeof("00000000-0000-0000-0000-000000000000")];

	return (read_start("/proc/sys/kernel/random/boot_id", id, sizeof(id)));
}

char *
os_vdso(size_t *size)
{
	ElfW(Ehdr) *header = (void *)getauxval(AT_SYSINFO_EHDR);

	if (header != NULL)
		*size = header->e_shoff + header->e_shnum * header->e_shentsize;
	return ((char *)header);
}

static int
read_start_time(pid_t pid, struct os_process *process)
{
	char path[64], text[LINE_SIZE], *at;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	at = strrchr(read_start(path, text, sizeof(text)), ')');
	for (int field = 2; field < START_TIME_FIELD && at != NULL; field++)
		at = strchr(at + 1, ' ');
	if (at == NULL)
		return (-1);
	process->start_ns = realtime_ns() -
	    (int64_t)proto_clock_ns(CLOCK_BOOTTIME) +
	    strtoll(at, NULL, 10) * (NS_PER_S / sysconf(_SC_CLK_TCK));
	return (0);
}

int
os_process(pid_t pid, struct os_process *process)
{
	char path[64], text[4 * LINE_SIZE], *uids, *pids;

	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	uids = strstr(read_start(path, text, sizeof(text)), "\nUid:");
	if (uids == NULL)
		return (-1);
	/* The second uid is the effective one, which owns new files. */
	strtoul(uids + strlen("\nUid:"), &uids, 10);
	process->uid = (uid_t)strtoul(uids, NULL, 10);
	process->own_pid = pid;
	if ((pids = strstr(text, "\nNSpid:")) != NULL)
		for (pids += strlen("\nNSpid:"); *pids == '\t' && pids[1] != 0;)
			process->own_pid = (pid_t)strtol(pids + 1, &pids, 10);
	return (read_start_time(pid, process));
}

char *
os_path_in(pid_t pid, const char *path)
{
	return (formatted("/proc/%d/root%s", pid, path));
}

char *
os_path_of(int fd)
{
	char own[32] = ""; /* getpid() may be of another namespace than /proc */

	if (readlink("/proc/self", own, sizeof(own) - 1) == -1)
		die("/proc is not mounted");
	return (formatted("/proc/%s/fd/%d", own, fd));
}

/* Beyond RLIMIT_FSIZE this raises SIGXFSZ, which signals_catch() handles. */
static int
sealed_memory(const char *name, size_t size)
{
	int seals = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL;
	int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (fd == -1 ||
	    (ftruncate(fd, (off_t)size) == 0 &&
		fcntl(fd, F_ADD_SEALS, seals) == 0))
		return (fd);
	close(fd);
	return (-1);
}

int
os_shared_memory(size_t size)
{
	return (sealed_memory("pmcd-trace", size));
}

size_t
os_allowed_cpus(int *cpus, size_t most)
{
	cpu_set_t set;
	size_t count = 0;

	if (sched_getaffinity(0, sizeof(set), &set) == -1)
		return (0);
	for (int cpu = 0; cpu < CPU_SETSIZE && count < most; cpu++)
		if (CPU_ISSET(cpu, &set))
			cpus[count++] = cpu;
	return (count);
}

int
os_run_on(int cpu)
{
	return (os_run_on_any(&cpu, 1));
}

int
os_run_on_any(const int *cpus, size_t count)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	for (size_t i = 0; i < count; i++)
		CPU_SET(cpus[i], &set);
	return (sched_setaffinity(0, sizeof(set), &set));
}

bool
os_trusts_tsc(void)
{
	char name[32];

	read_start("/sys/devices/system/clocksource/clocksource0/"
		   "current_clocksource",
	    name, sizeof(name));
	return (strcmp(name, ARCH_CLOCK_SOURCE "\n") == 0);
}

/* A line is "ADDRESS TYPE NAME", and perhaps a tab and a module. */
int
os_kernel_symbols(
    uint64_t highest, void (*each)(void *, uint64_t, const char *), void *arg)
{
	FILE *in = fopen("/proc/kallsyms", "re");
	char line[LINE_SIZE], buffer[BUFSIZ], *rest;
	int result = -1;

	if (in == NULL)
		return (-1);
	setvbuf(in, buffer, _IOFBF, sizeof(buffer));
	while (fgets(line, sizeof(line), in) != NULL) {
		uint64_t address = strtoull(line, &rest, 16);
		char *name = rest + strlen(" T ");
		bool code;

		if (address == 0 || strlen(rest) <= strlen(" T "))
			continue;
		result = 0;
		/* The kernel's own symbols are in order, and below modules'. */
		if (address > highest && strchr(name, '\t') == NULL)
			break;
		name[strcspn(name, "\t\n")] = '\0';
		code = strchr("TtWw", rest[1]) != NULL &&
		    strcmp(name, "_etext") != 0 &&
		    strcmp(name, "_einittext") != 0;
		each(arg, address, code ? name : NULL);
	}
	fclose(in);
	return (result);
}

/* Bound to no name, a socket gets an unused one in the abstract namespace. */
int
os_listen(char address[OS_ADDRESS_MAX])
{
	struct sockaddr_un name = { .sun_family = AF_UNIX };
	socklen_t len = sizeof(name);
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd == -1)
		return (-1);
	if (bind(fd, (struct sockaddr *)&name, sizeof(name.sun_family)) == -1 ||
	    listen(fd, SOMAXCONN) == -1 ||
	    getsockname(fd, (struct sockaddr *)&name, &len) == -1) {
		close(fd);
		return (-1);
	}
	snprintf(address, OS_ADDRESS_MAX, "@%s", name.sun_path + 1);
	return (fd);
}

int
os_make_region_shm(void)
{
	if (prctl(PR_SET_NAME, REGION_SHM_OWNER, 0, 0, 0) == -1)
		return (-1);
	return (sealed_memory(REGION_SHM_NAME, sizeof(struct region_shm)));
}

char *
os_cgroup_root(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	const struct mntent *mount;
	char *root = NULL;

	if (mounts == NULL)
		return (NULL);
	while (root == NULL && (mount = getmntent(mounts)) != NULL)
		if (strcmp(mount->mnt_type, "cgroup2") == 0)
			root = must(strdup(mount->mnt_dir));
	endmntent(mounts);
	return (root);
}
