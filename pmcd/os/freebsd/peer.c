/* SPDX-License-Identifier: BSD-2-Clause */

/* Identifies a client on FreeBSD, and refuses one that is in a jail. */

#include <sys/param.h>
#include <sys/socket.h>
#include <sys/ucred.h>
#include <sys/un.h>

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "os/freebsd/kinfo.h"
#include "os/peer.h"

/*
 * A jail's users have the same ids as the host's, its root included.  The
 * socket's credentials lack the jail, so it is read from the process.
 */
static const char *
find_refusal(const struct peer *peer)
{
	struct kinfo_proc row;

	if (kinfo_process(peer->pid, &row) == -1 || row.ki_stat == SZOMB ||
	    row.ki_uid != peer->uid)
		return (
		    "the process that made this connection has ended or "
		    "changed its user, so pmcd cannot tell its jail; connect "
		    "again");
	if (row.ki_jid != 0)
		return ("this pmcd does not serve other jails than its own; "
			"count the jail's processes from the host");
	return (NULL);
}

void
peer_reserve(void)
{
}

int
peer_identify(struct peer *peer, int socket)
{
	struct xucred cred;
	socklen_t len = sizeof(cred);

	memset(peer, 0, sizeof(*peer));
	if (getsockopt(socket, SOL_LOCAL, LOCAL_PEERCRED, &cred, &len) == -1)
		return (-1);
	if (cred.cr_version != XUCRED_VERSION || cred.cr_ngroups < 1) {
		errno = EPROTO;
		return (-1);
	}
	if ((peer->groups = malloc(sizeof(cred.cr_groups))) == NULL)
		return (-1);
	memcpy(peer->groups, cred.cr_groups, sizeof(cred.cr_groups));
	peer->ngroups = MIN(cred.cr_ngroups, XU_NGROUPS);
	peer->uid = cred.cr_uid;
	peer->gid = cred.cr_groups[0];
	peer->root = cred.cr_uid == 0;
	peer->pid = cred.cr_pid;
	peer->refusal = find_refusal(peer);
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
