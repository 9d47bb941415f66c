/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * System calls, and the functions of libc that make them out of sight.  Each
 * fails as it would for want of memory or descriptors, or on a bad disk.  All
 * their arguments and results are words, so one signature serves.
 */

#include <sys/epoll.h>

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "tests/inject/inject.h"

/* NOLINTBEGIN(performance-no-int-to-ptr) */

#define WORDS long a, long b, long c, long d, long e, long f, long g
#define DEFINE(name)                            \
	long wrap_##name(WORDS) __asm__(#name); \
	long wrap_##name(WORDS)
#define FORWARD(name) inject_next(&next, #name)(a, b, c, d, e, f, g)

#define WRAP_IF(name, fallible, error, failure)                 \
	DEFINE(name)                                            \
	{                                                       \
		static inject_function next;                    \
                                                                \
		if (!(fallible) || !inject_fails(#name, error)) \
			return (FORWARD(name));                 \
		return (failure);                               \
	}
#define WRAP(name, error) WRAP_IF(name, true, error, -1)
#define WRAP_NULL(name, error) WRAP_IF(name, true, error, 0)
#define WRAP_STREAM(name, file, failure) \
	WRAP_IF(name, true, ENOMEM, spoil(file, failure))

static long
spoil(long file, long result)
{
	((FILE *)file)->_flags |= _IO_ERR_SEEN;
	return (result);
}

/* libevent reads and writes only the pipe that carries signals to its loop. */
static bool
is_fallible(void *caller)
{
	Dl_info info;

	return (inject_panel->nth == 0 || dladdr(caller, &info) == 0 ||
	    strstr(info.dli_fname, "libevent") == NULL);
}

/* clang-format off */
WRAP(__open_2, EMFILE)
WRAP(__openat_2, EMFILE)
WRAP(__pread_chk, ENOMEM)
WRAP(__read_chk, ENOMEM)
WRAP(__recv_chk, ENOBUFS)
WRAP(accept4, EMFILE)
WRAP(access, ENOMEM)
WRAP(bind, ENOMEM)
WRAP(chdir, ENOMEM)
WRAP(connect, ENOMEM)
WRAP(dup2, EBUSY)
WRAP(epoll_create, EMFILE)
WRAP(epoll_create1, EMFILE)
WRAP_IF(epoll_ctl, (int)b == EPOLL_CTL_ADD, ENOMEM, -1)
WRAP(eventfd, EMFILE)
WRAP_IF(fcntl, (int)b == F_DUPFD_CLOEXEC || (int)b == F_ADD_SEALS, EMFILE, -1)
WRAP(flock, ENOLCK)
WRAP(fork, EAGAIN)
WRAP(fsconfig, ENOMEM)
WRAP(fsmount, EMFILE)
WRAP(fsopen, EMFILE)
WRAP(fstat, ENOMEM)
WRAP(fstatat, ENOMEM)
WRAP(fstatfs, ENOMEM)
WRAP(ftruncate, ENOSPC)
WRAP(getgrouplist, ENOMEM)
WRAP(getpeereid, ENOBUFS)
WRAP(getrandom, EAGAIN)
WRAP(getsockopt, ENOMEM)
WRAP(getxattr, ENOMEM)
WRAP(inotify_add_watch, ENOSPC)
WRAP(inotify_init1, EMFILE)
WRAP(ioctl, ENOMEM)
WRAP(listen, ENOMEM)
WRAP(lstat, ENOMEM)
WRAP(madvise, ENOMEM)
WRAP(memfd_create, EMFILE)
WRAP(mkdir, ENOSPC)
WRAP(mprotect, ENOMEM)
WRAP(open, EMFILE)
WRAP(pidfile_remove, EIO)
WRAP(pidfile_write, ENOSPC)
WRAP(pipe, EMFILE)
WRAP(pipe2, EMFILE)
WRAP(poll, ENOMEM)
WRAP(prctl, ENOMEM)
WRAP(pread, ENOMEM)
WRAP(pwrite, ENOSPC)
WRAP_IF(read, is_fallible(__builtin_return_address(0)), ENOMEM, -1)
WRAP(readlink, ENOMEM)
WRAP(readlinkat, ENOMEM)
WRAP(recv, ENOBUFS)
WRAP(recvmsg, ENOMEM)
WRAP(renameat, ENOSPC)
WRAP(scandir, EMFILE)
WRAP(sched_getaffinity, ENOMEM)
WRAP(sched_setaffinity, ENOMEM)
WRAP(send, ENOBUFS)
WRAP(sendmsg, ENOBUFS)
WRAP(sendto, ENOBUFS)
WRAP(setrlimit, EPERM)
WRAP(setsockopt, ENOBUFS)
WRAP(setns, ENOMEM)
WRAP(shm_open, EMFILE)
WRAP(shm_unlink, EIO)
WRAP(socket, EMFILE)
WRAP(socketpair, EMFILE)
WRAP(stat, ENOMEM)
WRAP(syscall, ENOMEM)
WRAP(timerfd_create, EMFILE)
WRAP(unlink, EIO)
WRAP(unlinkat, EIO)
WRAP_IF(write, is_fallible(__builtin_return_address(0)), ENOSPC, -1)

/*
 * A kernel that has no memory to look a path up cannot open it either.
 * flopen(3) relies on that: it retries for as long as only fstatat() fails.
 */
WRAP(openat, inject_lacks_memory() ? ENOMEM : EMFILE)

WRAP_IF(getgrnam_r, true, EMFILE, EMFILE)
WRAP_IF(getpwuid_r, true, EMFILE, EMFILE)
WRAP_IF(posix_fallocate, true, ENOSPC, ENOSPC)
WRAP_IF(pthread_create, true, EAGAIN, EAGAIN)
WRAP_NULL(__realpath_chk, ENOMEM)
WRAP_NULL(fdopendir, ENOMEM)
WRAP_NULL(fopen, EMFILE)
WRAP_NULL(getcwd, ENOMEM)
WRAP_NULL(getgrnam, EMFILE)
WRAP_NULL(getpwuid, EMFILE)
WRAP_NULL(opendir, EMFILE)
WRAP_NULL(pidfile_open, EMFILE)
WRAP_NULL(readdir, ENOMEM)
WRAP_NULL(realpath, ENOMEM)
WRAP_NULL(setmntent, EMFILE)
WRAP_STREAM(__getdelim, d, -1)
WRAP_STREAM(fgets, c, 0)
WRAP_STREAM(fread, d, 0)
WRAP_STREAM(getc, a, EOF)
WRAP_STREAM(getdelim, d, -1)
WRAP_STREAM(getline, c, -1)
WRAP_STREAM(getmntent, a, 0)
/* clang-format on */

DEFINE(mmap)
{
	static inject_function next;
	long address;

	if (inject_fails("mmap", ENOMEM))
		return (-1);
	address = FORWARD(mmap);
	inject_panel->mappings += address != -1;
	return (address);
}

DEFINE(munmap)
{
	static inject_function next;
	long result = FORWARD(munmap);

	inject_panel->mappings -= (int)result == 0;
	return (result);
}

/* A signal is all that can make it fail, and signals do not last. */
DEFINE(epoll_wait)
{
	static inject_function next;
	long result;

	if (inject_panel->failures == 0 && inject_fails("epoll_wait", EINTR))
		return (-1);
	inject_panel->waiting = (int)d != 0;
	result = FORWARD(epoll_wait);
	inject_panel->waiting = false;
	return (result);
}

/* NOLINTEND(performance-no-int-to-ptr) */
