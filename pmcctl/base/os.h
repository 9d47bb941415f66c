/* SPDX-License-Identifier: BSD-2-Clause */

/* What each operating system does in its own way. */

#ifndef PMCCTL_BASE_OS_H
#define PMCCTL_BASE_OS_H

#include <sys/types.h>
#include <sys/resource.h>

#include <stdbool.h>
#include <stdint.h>

/* The absolute path of the running program, for free(3), or NULL. */
char *os_own_path(void);

/* wait4(2) without waiting, in a way that lets pmcd count the child whole. */
pid_t os_reap(pid_t, int *status, struct rusage *);

/* Removes the names of shared memory, as exit(3) would, before a death. */
void os_clean_up(void);

/* A text that is the same until the next boot, or "". */
const char *os_boot_id(void);

/* This process's image of the code that the kernel maps into all, or NULL. */
char *os_vdso(size_t *size);

struct os_process {
	uid_t uid;
	pid_t own_pid;	  /* in its own namespace */
	int64_t start_ns; /* since the Epoch */
};

/* Returns -1 if the process is gone, or hidden. */
int os_process(pid_t, struct os_process *);

/* How to reach a path as another process sees it.  For free(3). */
char *os_path_in(pid_t, const char *path);

/* How another process can open one of our descriptors.  For free(3). */
char *os_path_of(int fd);

/* Zeroes that take no room until touched, and cannot be resized; or -1. */
int os_shared_memory(size_t);

/* Whether the kernel keeps time by the TSC, having found it steady. */
bool os_trusts_tsc(void);

/*
 * Calls back with each of the kernel's symbols that starts a stretch of code
 * or, with a NULL name, ends one.  Those above the highest address of interest
 * may be left out.  Returns -1 if their addresses are hidden.
 */
int os_kernel_symbols(uint64_t highest,
    void (*)(void *, uint64_t address, const char *name), void *);

#define OS_ADDRESS_MAX 128

/*
 * A non-blocking, listening socket that leaves no file behind, and its address
 * for pmcd_connect().  Returns -1, leaving the address alone, on failure.
 */
int os_listen(char address[OS_ADDRESS_MAX]);

/* An empty board, where libpmcd will look for it; or -1. */
int os_make_region_shm(void);

#endif
