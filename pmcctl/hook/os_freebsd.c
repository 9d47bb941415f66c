/* SPDX-License-Identifier: BSD-2-Clause */

/* Holds the FreeBSD parts of the hook library, and intercepts longjmp. */

#include <sys/auxv.h>

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <pthread_np.h>
#include <setjmp.h>
#include <unistd.h>

#include "pmcctl/hook/hook.h"

/* Every jump buffer has the sp here, with the return address still pushed. */
#define SAVED_SP 2

static void (*next_longjmp)(jmp_buf, int) __dead2;
static void (*next_bare_longjmp)(jmp_buf, int) __dead2;
static void (*next_siglongjmp)(sigjmp_buf, int) __dead2;

void
hook_os_identify(struct ring *ring)
{
	ring->pid = getpid();
	ring->tid = pthread_getthreadid_np();
	pthread_get_name_np(pthread_self(), ring->name, sizeof(ring->name));
}

const char *
hook_os_program(void)
{
	static char path[PATH_MAX];

	if (path[0] == '\0')
		elf_aux_info(AT_EXECPATH, path, sizeof(path));
	return (path);
}

/* The call that lists mappings allocates memory, which a hook must not do. */
bool
hook_os_mapped_file(uintptr_t address __unused, char path[PATH_MAX] __unused,
    uint64_t *inode __unused)
{
	return (false);
}

/* madvise(2) cannot map pages for writing here, so each is touched. */
void
hook_os_populate(void *memory, size_t size)
{
	for (size_t at = 0; at < size; at += TRACE_SHM_PAGE)
		__atomic_fetch_or(
		    (volatile char *)memory + at, 0, __ATOMIC_SEQ_CST);
}

/* This runs at load time, since a signal handler cannot call dlsym(). */
__attribute__((constructor)) static void
find_libc_jumps(void)
{
	next_longjmp = dlsym(RTLD_NEXT, "longjmp");
	next_bare_longjmp = dlsym(RTLD_NEXT, "_longjmp");
	next_siglongjmp = dlsym(RTLD_NEXT, "siglongjmp");
}

static void
before_jump(const long *saved)
{
	hook_jump(saved[SAVED_SP] + sizeof(void *));
	if (next_siglongjmp == NULL)
		find_libc_jumps();
}

void
longjmp(jmp_buf env, int value)
{
	before_jump(env->_jb);
	next_longjmp(env, value);
}

void
_longjmp(jmp_buf env, int value)
{
	before_jump(env->_jb);
	next_bare_longjmp(env, value);
}

void
siglongjmp(sigjmp_buf env, int value)
{
	before_jump(env->_sjb);
	next_siglongjmp(env, value);
}
