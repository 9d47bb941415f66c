/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Opens the sessions of a cgroup set's members.  Each is saved under a key: the
 * set's own, a blank, a letter for its kind, and its path as vis(3) writes it.
 */

#define LIBBSD_NETBSD_VIS 1

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vis.h>

#include "base/log.h"
#include "os/cgroup.h"
#include "os/machine.h"
#include "rpc/json_writer.h"
#include "session/cgroup_open.h"
#include "session/cgroup_rest.h"
#include "session/description.h"
#include "session/restore.h"
#include "session/update.h"

#define ENCODED_MAX (4 * PATH_MAX)

static const char kind_letters[] = {
	[MEMBER_MATCH] = 'm', [MEMBER_PATH] = 'p', [MEMBER_REST] = 'r'
};

static char *
key_of(const struct cgroup_set *set, const struct cgroup_member *m)
{
	char path[ENCODED_MAX], *key;

	if (strnvis(path, sizeof(path), m->path, VIS_OCTAL) == -1 ||
	    asprintf(&key, "%s %c%s", set->key, kind_letters[m->kind], path) ==
		-1)
		return (NULL);
	return (key);
}

/* Takes what follows the set's key and the blank. */
static bool
receive(void *arg, const char *key, struct state *state)
{
	const char *letter = memchr(kind_letters, key[0], sizeof(kind_letters));
	struct cgroup_member *m;
	char path[PATH_MAX];

	if (letter == NULL || strnunvis(path, sizeof(path), key + 1) == -1)
		return (false);
	m = cgroup_member_get(
	    arg, (enum member_kind)(letter - kind_letters), path);
	if (m == NULL)
		log_error(
		    "out of memory; cgroup %s starts from zero, in a new epoch",
		    path);
	if (m == NULL || m->saved != NULL)
		return (false);
	m->saved = state;
	return (true);
}

void
cgroup_claim_saved(struct cgroup_set *set)
{
	if (set->key != NULL)
		restore_offer(set->key, receive, set);
}

void
cgroup_claim_by_inode(
    const struct cgroup_set *set, struct cgroup_member *m, uint64_t inode)
{
	char *key;

	if (set->key == NULL || m->saved != NULL || m->cs != NULL ||
	    asprintf(&key, "%s %" PRIu64, set->key, inode) == -1)
		return;
	m->saved = restore_take(key);
	free(key);
}

/* Returns a stopped session, which has the member's saved totals. */
static struct client_session *
create(const struct cgroup_set *set, const struct cgroup_member *m,
    struct fault *fault)
{
	struct client_session *parent = set->cs, *cs = NULL;
	struct session_spec spec = { .peer = &parent->opener,
		.user = parent->user,
		.events = set->events,
		.target = { .kind = TARGET_CGROUP,
		    .all_cpus = set->all_cpus,
		    .cpus = set->cpus,
		    .cgroup = m->path },
		.start = START_MANUAL,
		.public = parent->public,
		.per_cpu = parent->per_cpu && m->kind != MEMBER_REST,
		.detached = parent->session->target.detached,
		.parent = parent };
	struct buf json = { 0 };

	jw_object(&json, NULL);
	jw_string(&json, "cgroup", m->path);
	jw_object_end(&json);
	buf_add(&json, "", 1);
	if (json.failed) {
		(void)fail_memory(fault);
	} else {
		spec.target.json = buf_bytes(&json);
		cs = restore_create(&spec, m->saved, fault);
	}
	buf_clear(&json);
	return (cs);
}

/*
 * A cgroup that is made while the set is running, or while pmcd is down, may
 * have run before it was noticed.  Its usage is looked at once it is counted.
 */
static int
start(const struct cgroup_set *set, const struct cgroup_member *m,
    struct fault *fault)
{
	struct session *session = m->cs->session;

	if (session_start(session, machine_now(), fault) == -1)
		return (-1);
	if (m->saved == NULL && (set->complete || set->cs->gap_ns > 0) &&
	    !cgroup_is_unused(session->target.cgroup))
		session_mark_gap(session,
		    "its cgroup was in use before pmcd could count it");
	return (0);
}

int
cgroup_member_open(
    struct cgroup_set *set, struct cgroup_member *m, struct fault *fault)
{
	char *key = NULL;
	int result;

	if (set->key != NULL && (key = key_of(set, m)) == NULL)
		return (fail_memory(fault));
	if ((m->cs = create(set, m, fault)) == NULL) {
		free(key);
		return (-1);
	}
	m->cs->member = m;
	result = cgroup_rest_enter(m) == -1 ? fail_memory(fault) : 0;
	if (result == 0 && set->cs->session->running)
		result = start(set, m, fault);
	if (result == -1) {
		session_destroy(m->cs);
	} else if (key != NULL) {
		restore_release(m->saved, false);
		m->saved = NULL;
		update_begin_saving(
		    m->cs, description_write(m->cs, NULL, NULL, key));
	}
	cgroup_member_changed(set, m);
	free(key);
	return (result);
}
