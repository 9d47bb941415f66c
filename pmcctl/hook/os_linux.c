/* SPDX-License-Identifier: BSD-2-Clause */

/* Holds the Linux parts of the hook library, and intercepts glibc's longjmp. */

/* Fortification would rename the functions that are defined here. */
#undef _FORTIFY_SOURCE

#include <sys/mman.h>
#include <sys/prctl.h>

#include <dlfcn.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/hook/hook.h"

typedef void (*jump_function)(jmp_buf, int) __attribute__((noreturn));

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
_Noreturn void __longjmp_chk(jmp_buf, int);

static jump_function plain, checked;
static uintptr_t secret; /* with which glibc hides a jmp_buf's pointers */

void
hook_os_identify(struct ring *ring)
{
	ring->pid = getpid();
	ring->tid = gettid();
	prctl(PR_GET_NAME, ring->name);
}

const char *
hook_os_program(void)
{
	return ("/proc/thread-self/exe");
}

/* A line is "START-END MODE OFFSET DEVICE INODE PATH".  It becomes the path. */
static bool
take_mapping(char *line, uintptr_t address, uint64_t *inode)
{
	char *at;

	if (strtoull(line, &at, 16) > address || *at != '-' ||
	    strtoull(at + 1, &at, 16) <= address)
		return (false);
	for (int field = 0; field < 3 && at != NULL && *at != '\0'; field++)
		at = strchr(at + 1, ' ');
	if (at == NULL)
		return (false);
	*inode = strtoull(at, &at, 10);
	at += strspn(at, " ");
	memmove(line, at, strlen(at) + 1);
	return (true);
}

/* It uses no stdio, as it can run in a signal handler or within malloc(). */
bool
hook_os_mapped_file(uintptr_t address, char path[PATH_MAX], uint64_t *inode)
{
	int fd = open("/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
	bool found = false;
	char chunk[512];
	size_t len = 0;
	ssize_t got;

	if (fd == -1)
		return (false);
	while (!found && (got = read(fd, chunk, sizeof(chunk))) > 0)
		for (ssize_t i = 0; i < got && !found; i++) {
			path[len] = '\0';
			if (chunk[i] == '\n') {
				found = take_mapping(path, address, inode);
				len = 0;
			} else if (len < PATH_MAX - 1) {
				path[len++] = chunk[i];
			}
		}
	close(fd);
	return (found && *path == '/');
}

void
hook_os_populate(void *memory, size_t size)
{
	if (madvise(memory, size, MADV_POPULATE_WRITE) == 0)
		return;
	for (size_t at = 0; at < size; at += TRACE_SHM_PAGE) {
		volatile char *byte = (char *)memory + at;

		*byte = *byte;
	}
}

static uintptr_t
hidden_sp(jmp_buf env)
{
	uintptr_t kept = (uintptr_t)env->__jmpbuf[ARCH_JUMP_SP];

	return (
	    kept >> ARCH_JUMP_ROTATION | kept << (-ARCH_JUMP_ROTATION & 63));
}

/* This runs at load time, since a signal handler cannot call dlsym(). */
__attribute__((constructor, noinline)) static void
find_libc_jumps(void)
{
	jmp_buf env;

	(void)_setjmp(env);
	secret = hidden_sp(env) ^ arch_stack_pointer();
	plain = (jump_function)dlsym(RTLD_NEXT, "siglongjmp");
	checked = (jump_function)dlsym(RTLD_NEXT, "__longjmp_chk");
}

static _Noreturn void
jump(const jump_function *next, jmp_buf env, int value)
{
	if (*next == NULL)
		find_libc_jumps();
	hook_jump(hidden_sp(env) ^ secret);
	(*next)(env, value);
}

/* In glibc these three are one function. */
void
siglongjmp(sigjmp_buf env, int value)
{
	jump(&plain, env, value);
}

void longjmp(jmp_buf, int) __attribute__((alias("siglongjmp")));
void _longjmp(jmp_buf, int) __attribute__((alias("siglongjmp")));

void
__longjmp_chk(jmp_buf env, int value)
{
	jump(&checked, env, value);
}
