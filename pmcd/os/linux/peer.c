/* SPDX-License-Identifier: BSD-2-Clause */

/* Identifies a client on Linux, from its socket's credentials and /proc. */

#include <sys/socket.h>

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "os/linux/procfs.h"
#include "os/peer.h"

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
 * The process may have changed since it connected.  Its capabilities count
 * only while it is dumpable, which an exec that gained them would have ended.
 */
static void
read_process(struct peer *peer, int dir)
{
	struct task_status status;
	struct stat user, pid;

	if (procfs_status(dir, "status", &status) == -1)
		return;
	peer->pid_depth = status.levels > 0 ? status.levels - 1 : 0;
	if (fstatat(dir, "ns/pid", &pid, 0) == 0)
		peer->pid_namespace = pid.st_ino;
	if (status.uids[1] == peer->uid && status.file_owner == peer->uid &&
	    fstatat(dir, "ns/user", &user, 0) == 0) {
		peer->capabilities = status.capabilities;
		peer->user_namespace = user.st_ino;
	}
}

int
peer_identify(struct peer *peer, int socket)
{
	struct ucred cred;
	socklen_t len = sizeof(cred);
	char path[32];
	int dir;

	memset(peer, 0, sizeof(*peer));
	if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &cred, &len) == -1 ||
	    read_groups(peer, socket) == -1) {
		peer_free(peer);
		return (-1);
	}
	peer->uid = cred.uid;
	peer->gid = cred.gid;
	peer->root = cred.uid == 0;
	peer->pid = cred.pid;
	peer->pid_depth = -1;
	snprintf(path, sizeof(path), "/proc/%d", cred.pid);
	if ((dir = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) != -1) {
		read_process(peer, dir);
		close(dir);
	}
	return (0);
}

void
peer_free(struct peer *peer)
{
	free(peer->groups);
	peer->groups = NULL;
}
