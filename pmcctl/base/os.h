/* SPDX-License-Identifier: BSD-2-Clause */

/* Services that Linux and FreeBSD provide in different ways. */

#ifndef PMCCTL_BASE_OS_H
#define PMCCTL_BASE_OS_H

#include <sys/types.h>
#include <sys/resource.h>

#include <stdbool.h>
#include <stdint.h>

/* Returns the absolute path of the running program, for free(3), or NULL. */
char *os_own_path(void);

/* A non-blocking wait4(2) that lets pmcd still read the child's final usage. */
pid_t os_reap(pid_t, int *status, struct rusage *);

/* Unlinks shared memory, as exit(3) would.  Call it before a fatal signal. */
void os_clean_up(void);

/* Returns a string that is the same until the next boot, or "". */
const char *os_boot_id(void);

/* Returns this process's image of the vDSO, or NULL. */
char *os_vdso(size_t *size);

struct os_process {
	uid_t uid;
	pid_t own_pid;	  /* in its own namespace */
	int64_t start_ns; /* since the Epoch */
};

/* Returns -1 if the process is gone, or hidden. */
int os_process(pid_t, struct os_process *);

/* Returns our path to a file that another process names, for free(3). */
char *os_path_in(pid_t, const char *path);

/* Returns the path at which other processes can open our fd, for free(3). */
char *os_path_of(int fd);

/* Returns a descriptor of sparse, zeroed memory of a fixed size, or -1. */
int os_shared_memory(size_t);

/* Lists the CPUs on which this thread may run, and returns how many, or 0. */
size_t os_allowed_cpus(int *cpus, size_t most);

/* Moves this thread to one of those CPUs, and keeps it there. */
int os_run_on(int cpu);

/* Lets this thread run on any of the listed CPUs. */
int os_run_on_any(const int *cpus, size_t count);

/* Whether the kernel keeps time by the CPU's clock, having found it steady. */
bool os_trusts_tsc(void);

/*
 * Calls back with each kernel symbol that starts a range of code or, with a
 * NULL name, ends one.  Those above "highest" may be left out.  Returns -1 if
 * their addresses are hidden.
 */
int os_kernel_symbols(uint64_t highest,
    void (*)(void *, uint64_t address, const char *name), void *);

/* Returns the folder where cgroup2 is mounted, for free(3), or NULL. */
char *os_cgroup_root(void);

#define OS_ADDRESS_MAX 128

/*
 * A non-blocking, listening socket that leaves no file behind, and its address
 * for pmcd_connect().  Returns -1, leaving the address alone, on failure.
 */
int os_listen(char address[OS_ADDRESS_MAX]);

/* Makes an empty region table where libpmcd will look for it, or returns -1. */
int os_make_region_shm(void);

#endif
