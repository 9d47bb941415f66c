/* SPDX-License-Identifier: BSD-2-Clause */

/* Subtracts the members of a cgroup set from the rests of their parents. */

#include <stdlib.h>

#include "session/cgroup_rest.h"

int
cgroup_rest_enter(struct cgroup_member *m)
{
	struct session *session = m->cs->session;
	bool rest = m->kind == MEMBER_REST;

	if (m->rows == NULL)
		m->rows = calloc(session->nrows, sizeof(*m->rows));
	if (rest && session->remainders == NULL)
		session->remainders =
		    calloc(session->nrows, sizeof(*session->remainders));
	if (m->rows == NULL || (rest && session->remainders == NULL))
		return (-1);
	for (unsigned r = 0; r < session->nrows; r++) {
		struct count whole = session_read_whole(session, r);

		m->rows[r] = (struct member_row){ whole, whole.value };
		if (rest)
			remainder_init(&session->remainders[r], &whole);
	}
	return (0);
}

/* Returns the remainders that the member is taken from, or NULL. */
static struct remainder *
remainders_around(const struct cgroup_member *m)
{
	return (m->outer != NULL ? m->outer->cs->session->remainders : NULL);
}

static void
subtract(struct cgroup_member *m)
{
	struct remainder *outer = remainders_around(m);

	for (unsigned r = 0; r < m->cs->session->nrows; r++) {
		struct count whole = session_read_whole(m->cs->session, r);

		if (outer != NULL)
			remainder_take(
			    &outer[r], &m->rows[r].subtracted, &whole);
		m->rows[r].subtracted = whole;
	}
}

void
cgroup_rest_leave(struct cgroup_set *set, struct cgroup_member *m)
{
	struct remainder *outer;

	cgroup_member_find_nesting(set);
	subtract(m);
	outer = remainders_around(m);
	for (unsigned r = 0; outer != NULL && r < m->cs->session->nrows; r++)
		remainder_return(&outer[r],
		    m->rows[r].subtracted.value - m->rows[r].reported);
}

/* Takes remainder_begin() or remainder_end(). */
static void
update_rests(struct cgroup_set *set,
    void (*update)(struct remainder *, const struct count *))
{
	for (struct cgroup_member *m = cgroup_member_next(set, NULL); m != NULL;
	     m = cgroup_member_next(set, m)) {
		struct session *session = m->cs != NULL ? m->cs->session : NULL;

		if (m->kind != MEMBER_REST || session == NULL ||
		    !session->running)
			continue;
		for (unsigned r = 0; r < session->nrows; r++) {
			struct count whole = session_read_whole(session, r);

			update(&session->remainders[r], &whole);
		}
	}
}

/* A cgroup's name sorts before those below it, and it is read after them. */
static void
subtract_all(struct cgroup_set *set, bool rests)
{
	for (struct cgroup_member *m = cgroup_member_previous(set, NULL);
	     m != NULL; m = cgroup_member_previous(set, m))
		if (m->cs != NULL && (m->kind == MEMBER_REST) == rests)
			subtract(m);
}

/* The counts of the second generation are also those that the rows then show.
 */
void
cgroup_rest_settle(struct cgroup_set *set)
{
	if (set->settled_in == generation_current())
		return;
	cgroup_member_find_nesting(set);
	update_rests(set, remainder_begin);
	generation_advance();
	subtract_all(set, false);
	subtract_all(set, true);
	update_rests(set, remainder_end);
	set->settled_in = generation_current();
}
