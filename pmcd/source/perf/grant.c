/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Grants a thread the perf descriptors that count it, within a limit for each
 * user.  A granted descriptor outlives its session, so it is charged to its
 * user until its last close.
 *
 * An epoll set holds no reference to its files, and drops each at its last
 * close, in whichever process that happens.  So a set that is never waited on
 * lists the granted descriptors that are still open.  Reading that list is
 * slow, so between reads the charges only grow.
 */

#include <sys/epoll.h>
#include <sys/queue.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "os/machine.h"
#include "source/grant.h"
#include "source/perf/instance.h"

#define RECOUNT_NS NS_PER_S

struct fd_account {
	SLIST_ENTRY(fd_account) link;
	uid_t uid;
	uint64_t held;
	uint64_t counted_at;
};

static SLIST_HEAD(, fd_account) accounts = SLIST_HEAD_INITIALIZER(accounts);
static int granted_set = -1;

static struct fd_account *
find_account(uid_t uid)
{
	struct fd_account *account;

	SLIST_FOREACH(account, &accounts, link)
		if (account->uid == uid)
			return (account);
	if ((account = calloc(1, sizeof(*account))) == NULL)
		return (NULL);
	account->uid = uid;
	SLIST_INSERT_HEAD(&accounts, account, link);
	return (account);
}

static void
recount(struct fd_account *account)
{
	char line[256];
	FILE *listing;

	account->counted_at = machine_now();
	snprintf(line, sizeof(line), "/proc/self/fdinfo/%d", granted_set);
	if ((listing = fopen(line, "re")) == NULL)
		return;
	account->held = 0;
	while (fgets(line, sizeof(line), listing) != NULL) {
		const char *data = strstr(line, " data:");

		if (data != NULL &&
		    strtoull(data + strlen(" data:"), NULL, 16) == account->uid)
			account->held++;
	}
	fclose(listing);
}

/* Charges descriptors to a user until their last close, within the limit. */
static bool
charge_user(uid_t uid, const int *fds, unsigned count, uint64_t limit)
{
	struct epoll_event label = { .data.u64 = uid };
	struct fd_account *account;

	if (limit == UINT64_MAX)
		return (true);
	if ((granted_set == -1 &&
		(granted_set = epoll_create1(EPOLL_CLOEXEC)) == -1) ||
	    (account = find_account(uid)) == NULL)
		return (false);
	if (account->held + count > limit &&
	    machine_now() - account->counted_at >= RECOUNT_NS)
		recount(account);
	if (account->held + count > limit)
		return (false);
	account->held += count;
	for (unsigned i = 0; i < count; i++)
		if (epoll_ctl(granted_set, EPOLL_CTL_ADD, fds[i], &label) == -1)
			return (false);
	return (true);
}

/*
 * The holder gets every member's descriptor, and not the leader's alone, so
 * that the group stays whole if the daemon goes.
 */
void
grant_perf(struct grants *grants, const struct session *session,
    const struct group_ref *ref)
{
	const struct event_group *group = ref->group;
	unsigned before = grants->count;
	const int *fds;

	for (unsigned g = 0;
	     (fds = perf_instance_fds(group->instances[0], g)) != NULL; g++) {
		struct grant *grant = &grants->list[grants->count++];

		/* One core type's count alone would be taken for the total. */
		if (!charge_user(
			session->user, fds, group->size, grants->limit)) {
			grants->count = before;
			return;
		}
		*grant =
		    (struct grant){ .kind = group->size > 1 ? "perf" :
							      "perf-single",
			    .rdpmc = event_group_is_hardware(group),
			    .nrows = group->size,
			    .nfds = group->size };
		for (unsigned r = 0; r < session->nrows; r++) {
			const struct row *row = &session->rows[r];

			if (row->ref != ref)
				continue;
			grant->rows[row->member] = r;
			grant->fds[row->member] = fds[row->member];
		}
	}
}
