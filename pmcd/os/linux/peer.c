/* SPDX-License-Identifier: BSD-2-Clause */

/* Identifies a client on Linux, from its socket's credentials and /proc. */

#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include <linux/capability.h>

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/fault.h"
#include "base/log.h"
#include "os/linux/cgroup_namespace.h"
#include "os/linux/procfs.h"
#include "os/peer.h"

#ifndef SO_PEERPIDFD
#define SO_PEERPIDFD 77 /* since Linux 6.5 */
#endif

#define ROOT_CAPABILITIES (1ULL << CAP_SYS_ADMIN | 1ULL << CAP_PERFMON)

/* These let root be recognized when its connection took the last descriptor. */
#define SPARES 2
static int spares[SPARES], nspares;

void
peer_reserve(void)
{
	while (nspares < SPARES &&
	    (spares[nspares] = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)) != -1)
		nspares++;
}

static int
read_groups(struct peer *peer, int socket)
{
	socklen_t len = 0;

	if (getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, NULL, &len) == 0)
		return (0);
	if (errno != ERANGE || (peer->groups = malloc(len)) == NULL ||
	    getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, peer->groups, &len) ==
		-1)
		return (-1);
	peer->ngroups = len / sizeof(gid_t);
	return (0);
}

/*
 * Whether the process that connected still has its pid, as a zombie does.  A
 * kernel that cannot tell is taken to say yes.  Returns -1 with errno if not.
 */
static int
check_pid(int socket)
{
	socklen_t len = sizeof(int);
	int pidfd, error = 0;

	if (getsockopt(socket, SOL_SOCKET, SO_PEERPIDFD, &pidfd, &len) == -1)
		return (errno == ENOPROTOOPT ? 0 : -1);
	if (syscall(SYS_pidfd_send_signal, pidfd, 0, NULL, 0) == -1)
		error = errno;
	close(pidfd);
	errno = error;
	return (error == 0 || error == EPERM ? 0 : -1);
}

/*
 * Whether a process is in the daemon's user namespace, or -1 with errno.  A
 * daemon that is not root may not look at root's namespace, but can tell the
 * initial one by its map, which holds every uid.
 */
static int
shares_user_namespace(int dir)
{
	struct stat ours, theirs;
	char map[64];

	if (fstatat(AT_FDCWD, "/proc/self/ns/user", &ours, 0) == -1)
		return (errno == ENOENT ? 1 : -1);
	if (fstatat(dir, "ns/user", &theirs, 0) == 0)
		return (theirs.st_ino == ours.st_ino);
	if (errno != EACCES ||
	    procfs_read(dir, "uid_map", map, sizeof(map)) == -1)
		return (-1);
	return (strstr(map, " 4294967295\n") != NULL);
}

/*
 * Whether a process of uid 0 is root, or -1 with errno.  The status was read
 * first, so capabilities from a new user namespace are seen to be that.
 *
 * The process may have executed a program since it connected.  If that gave it
 * the whole bounding set, any program would have, and it was root all along.
 * Capabilities that come from one program's file prove nothing.
 */
static int
is_root(int dir, const struct task_status *status)
{
	char path[48];
	int shared;

	if (status->uids[1] != 0 ||
	    (status->capabilities & ROOT_CAPABILITIES) == 0)
		return (0);
	if ((shared = shares_user_namespace(dir)) != 1 ||
	    (status->bounding_set & ~status->capabilities) == 0)
		return (shared);
	snprintf(path, sizeof(path), "/proc/self/fd/%d/exe", dir);
	if (getxattr(path, "security.capability", NULL, 0) != -1)
		return (0);
	return (
	    errno == ENODATA || errno == ENOTSUP || errno == EACCES ? 1 : -1);
}

/*
 * The process may have changed since it connected.  Its capabilities count
 * only while it is dumpable, which an exec that gained them would have ended.
 */
static int
read_process(struct peer *peer, int dir)
{
	struct task_status status;
	struct stat user, pid;
	int root;

	if (procfs_status(dir, "status", &status) == -1 ||
	    (root = peer->uid == 0 ? is_root(dir, &status) : 0) == -1)
		return (-1);
	peer->root = root == 1;
	peer->pid_depth = status.levels > 0 ? status.levels - 1 : 0;
	if (fstatat(dir, "ns/pid", &pid, 0) == 0)
		peer->pid_namespace = pid.st_ino;
	if (status.uids[1] == peer->uid && status.file_owner == peer->uid &&
	    fstatat(dir, "ns/user", &user, 0) == 0) {
		peer->capabilities = status.capabilities;
		peer->user_namespace = user.st_ino;
	}
	errno = 0;
	peer->cgroup_root_unknown =
	    cgroup_namespace_root(dir, &peer->cgroup_root) == -1;
	return (peer->cgroup_root_unknown && fault_is_shortage(errno) ? -1 : 0);
}

static int
find_process(struct peer *peer, int socket)
{
	char path[32];
	int dir, result, error;

	snprintf(path, sizeof(path), "/proc/%d", peer->pid);
	if ((dir = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) == -1)
		return (-1);
	result = check_pid(socket) == 0 ? read_process(peer, dir) : -1;
	error = errno;
	close(dir);
	errno = error;
	return (result);
}

static int
find_process_with_spares(struct peer *peer, int socket)
{
	int result = find_process(peer, socket), error;

	if (result == -1 && errno == EMFILE && peer->uid == 0) {
		while (nspares > 0)
			close(spares[--nspares]);
		result = find_process(peer, socket);
	}
	error = errno;
	peer_reserve();
	errno = error;
	return (result);
}

/* Such a daemon has nothing to give that its uid does not have already. */
static bool
daemon_is_confined_root(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3,
		0 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	return (geteuid() == 0 && syscall(SYS_capget, &header, sets) == 0 &&
	    (((uint64_t)sets[1].permitted << 32 | sets[0].permitted) &
		ROOT_CAPABILITIES) == 0);
}

/*
 * A socket does not record capabilities.  To guess would either give root's
 * rights to a container, or put root's sessions where root cannot find them.
 */
static void
refuse_unknown_root(struct peer *peer)
{
	static bool warned;

	peer->refusal =
	    "pmcd cannot look at the process that made this connection, so it "
	    "cannot tell whether that is root; connect again, and keep the "
	    "process running until the first reply";
	if (!warned)
		log_warn("refusing a client of uid 0 whose process cannot be "
			 "looked at (%s); clients must wait for a reply",
		    strerror(errno));
	warned = true;
}

int
peer_identify(struct peer *peer, int socket)
{
	struct ucred cred;
	socklen_t len = sizeof(cred);
	bool lost;

	memset(peer, 0, sizeof(*peer));
	if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &cred, &len) == -1 ||
	    read_groups(peer, socket) == -1) {
		peer_free(peer);
		return (-1);
	}
	peer->uid = cred.uid;
	peer->gid = cred.gid;
	peer->pid = cred.pid;
	peer->pid_depth = -1;
	peer->cgroup_root_unknown = true;
	lost = peer->pid != 0 && find_process_with_spares(peer, socket) == -1;
	if (peer->uid == 0 && lost && fault_is_shortage(errno)) {
		peer_free(peer);
		return (-1);
	}
	if (peer->uid == 0 && !peer->root && daemon_is_confined_root())
		peer->root = true;
	else if (peer->uid == 0 && lost)
		refuse_unknown_root(peer);
	return (0);
}

void
peer_free(struct peer *peer)
{
	free(peer->groups);
	free(peer->cgroup_root);
	peer->groups = NULL;
	peer->cgroup_root = NULL;
}
