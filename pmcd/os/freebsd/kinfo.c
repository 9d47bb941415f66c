/* SPDX-License-Identifier: BSD-2-Clause */

/* Reads processes and threads from the kern.proc sysctl, and checks owners. */

#include <sys/param.h>
#include <sys/sysctl.h>

#include <errno.h>
#include <stdlib.h>

#include "os/freebsd/kinfo.h"
#include "os/machine.h"

#define TRIES_MAX 8

int
kinfo_process(pid_t id, struct kinfo_proc *row)
{
	const int name[] = { CTL_KERN, KERN_PROC, KERN_PROC_PID, id };
	size_t size = sizeof(*row);

	if (sysctl(name, nitems(name), row, &size, NULL, 0) == -1)
		return (-1);
	errno = ESRCH;
	return (size == sizeof(*row) ? 0 : -1);
}

/* The list may grow between asking for its size and reading it. */
static struct kinfo_proc *
read_rows(const int *name, u_int length, size_t *count)
{
	struct kinfo_proc *rows = NULL;
	size_t size;

	for (int tries = 0; tries < TRIES_MAX; tries++) {
		if (sysctl(name, length, NULL, &size, NULL, 0) == -1)
			break;
		size += size / 4 + sizeof(*rows);
		if ((rows = reallocf(rows, size)) == NULL)
			break;
		if (sysctl(name, length, rows, &size, NULL, 0) == 0) {
			*count = size / sizeof(*rows);
			return (rows);
		}
		if (errno != ENOMEM)
			break;
	}
	free(rows);
	*count = 0;
	return (NULL);
}

struct kinfo_proc *
kinfo_threads(pid_t id, size_t *count)
{
	const int name[] = { CTL_KERN, KERN_PROC,
		KERN_PROC_PID | KERN_PROC_INC_THREAD, id };

	return (read_rows(name, nitems(name), count));
}

struct kinfo_proc *
kinfo_all(size_t *count)
{
	const int name[] = { CTL_KERN, KERN_PROC, KERN_PROC_PROC };

	return (read_rows(name, nitems(name), count));
}

int
kinfo_thread(pid_t tid, struct kinfo_proc *row)
{
	size_t count, i = 0;
	struct kinfo_proc *rows = kinfo_threads(tid, &count);

	if (rows == NULL)
		return (-1);
	while (i < count && rows[i].ki_tid != tid)
		i++;
	if (i < count)
		*row = rows[i];
	free(rows);
	errno = ESRCH;
	return (i < count ? 0 : -1);
}

bool
kinfo_is_protected(const struct kinfo_proc *row)
{
	return (
	    (row->ki_flag & P_SUGID) != 0 || (row->ki_flag2 & P2_NOTRACE) != 0);
}

static bool
users_may_debug(void)
{
	int allowed = 0; /* the kernel may fill in only its first byte */
	size_t size = sizeof(allowed);

	sysctlbyname(
	    "security.bsd.unprivileged_proc_debug", &allowed, &size, NULL, 0);
	return (allowed != 0);
}

/* These are the kernel's rules for debugging, less supplementary groups. */
const char *
kinfo_ownership_error(const struct kinfo_proc *row, const struct peer *peer)
{
	if (row->ki_ruid != peer->uid)
		return ("belongs to another user");
	if (row->ki_jid != 0)
		return ("is in a jail");
	if (row->ki_uid != peer->uid || row->ki_svuid != peer->uid ||
	    row->ki_rgid != peer->gid || row->ki_svgid != peer->gid ||
	    row->ki_groups[0] != peer->gid)
		return ("runs with another user or group id than yours");
	if (kinfo_is_protected(row))
		return ("has changed its ids, or forbidden tracing");
	if (!users_may_debug())
		return ("is shielded by security.bsd.unprivileged_proc_debug");
	return (NULL);
}

uint64_t
kinfo_ns(struct timeval time)
{
	return (time.tv_sec * NS_PER_S + time.tv_usec * UINT64_C(1000));
}
