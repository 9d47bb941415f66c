/* SPDX-License-Identifier: BSD-2-Clause */

/* Opens and closes a thread's own counts, and chooses how each is read. */

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kmod/abi.h"
#include "libpmcd/json.h"
#include "libpmcd/os.h"
#include "libpmcd/self.h"

#define WORD(member) \
	(offsetof(struct pmk_view_reading, member) / sizeof(uint64_t))

_Static_assert(PMCD_SELF_MAX == PROTO_SELF_MAX, "pmcd.h must match proto/");

static const struct layout layouts[] = {
	{ .kind = "perf", .enabled = 1, .head = 3, .running = 2, .step = 1 },
	{ .kind = "perf-single", .enabled = 1, .running = 2, .step = 3 },
	{ .kind = "view",
	    .enabled = WORD(time_ns),
	    .head = WORD(totals),
	    .running = WORD(totals[0].running_ns),
	    .step = WORD(totals[1]) - WORD(totals),
	    .running_step = WORD(totals[1]) - WORD(totals),
	    .has_end_flag = true },
};

/* A program with many threads keeps half of its descriptors for itself. */
static bool
raise_fds(struct passed_fds *passed)
{
	for (unsigned i = 0; i < passed->count; i++)
		if (libpmcd_raise_fd(&passed->fds[i]) == -1)
			return (false);
	return (true);
}

static bool
decode_grant(struct grant *grant, const json_t *json, size_t size)
{
	const char *kind = json_string_value(json_object_get(json, "kind"));
	const json_t *rows = json_object_get(json, "rows");

	for (size_t i = 0; kind != NULL && i < nitems(layouts); i++)
		if (strcmp(kind, layouts[i].kind) == 0)
			grant->layout = &layouts[i];
	if (grant->layout == NULL || json_array_size(rows) == 0 ||
	    json_array_size(rows) > size)
		return (false);
	for (; grant->nrows < json_array_size(rows); grant->nrows++) {
		size_t row =
		    json_integer_value(json_array_get(rows, grant->nrows));

		if (row >= size)
			return (false);
		grant->rows[grant->nrows] = (uint8_t)row;
	}
	grant->bytes = sizeof(uint64_t) *
	    (grant->layout->head + grant->nrows * grant->layout->step);
	return (true);
}

static bool
decode_grants(struct pmcd_self *self, const json_t *list)
{
	size_t used = 0;

	for (size_t g = 0; g < json_array_size(list); g++) {
		const json_t *json = json_array_get(list, g);
		size_t nfds =
		    json_integer_value(json_object_get(json, "descriptors"));
		struct grant *grant = &self->grants[g];

		if (nfds == 0 || nfds > self->passed.count - used ||
		    !decode_grant(grant, json, self->size))
			return (false);
		grant->fds = &self->passed.fds[used];
		grant->mapped = json_is_true(json_object_get(json, "rdpmc")) &&
		    nfds == grant->nrows;
		used += nfds;
	}
	return (used == self->passed.count);
}

static void
unmap_grant(struct grant *grant)
{
	for (unsigned i = 0; i < grant->nrows; i++)
		if (grant->pages[i] != NULL)
			libpmcd_os_unmap(grant->pages[i]);
	memset(grant->pages, 0, sizeof(grant->pages));
}

static uint32_t
rows_of(const struct grant *grant)
{
	uint32_t rows = 0;

	for (unsigned i = 0; i < grant->nrows; i++)
		rows |= 1U << grant->rows[i];
	return (rows);
}

static void
map_grant(struct pmcd_self *self, struct grant *grant)
{
	for (unsigned i = 0; grant->mapped && i < grant->nrows; i++)
		grant->mapped =
		    (grant->pages[i] = libpmcd_os_map(grant->fds[i])) != NULL;
	if (grant->mapped)
		self->mapped |= rows_of(grant);
	else
		unmap_grant(grant);
}

/* A row that was not granted, or whose grant was cut, is read by socket. */
static void
choose_paths(struct pmcd_self *self, const json_t *grants)
{
	uint32_t granted = 0;

	if (raise_fds(&self->passed) && decode_grants(self, grants))
		self->ngrants = (unsigned)json_array_size(grants);
	else
		libpmcd_passed_fds_close(&self->passed);
	for (unsigned g = 0; g < self->ngrants; g++) {
		self->grants[g].adds_to_earlier =
		    (granted & rows_of(&self->grants[g])) != 0;
		granted |= rows_of(&self->grants[g]);
		map_grant(self, &self->grants[g]);
	}
	for (size_t r = 0; r < self->size; r++) {
		const struct pmcd_count *count = pmcd_self_event(self, r);

		if (pmcd_count_state(count) == PMCD_UNSUPPORTED)
			self->absent |= 1U << r;
		else if ((granted & 1U << r) != 0)
			continue;
		else if (strcmp(pmcd_count_event(count), "duration_time") == 0)
			self->timed |= 1U << r;
		else
			self->by_socket |= 1U << r;
	}
}

static int
take_reply(struct pmcd_self *self, struct pmcd_message *reply)
{
	char id[PROTO_U64_SIZE];

	proto_u64_format(id, pmcd_message_session(reply));
	if ((self->session = pmcd_session_attach(self->pmcd, id)) == NULL ||
	    (self->opening = pmcd_message_reading(reply)) == NULL)
		return (-1);
	while (pmcd_self_event(self, self->size) != NULL)
		if (++self->size > PMCD_SELF_MAX)
			return (fail(EPROTO, "protocol",
			    "pmcd granted more than %d events", PMCD_SELF_MAX));
	choose_paths(self, json_object_get(reply->body, "grants"));
	return (0);
}

struct pmcd_self *
pmcd_self_open(struct pmcd *pmcd, const char *events)
{
	struct pmcd_message *reply;
	struct pmcd_self *self;
	struct error cause;
	json_t *list;
	int result;

	if ((list = libpmcd_json_string(events, "list of events")) == NULL)
		return (NULL);
	if ((self = calloc(1, sizeof(*self))) == NULL) {
		json_decref(list);
		(void)fail_memory();
		return (NULL);
	}
	self->pmcd = pmcd;
	self->pid = getpid();
	reply = libpmcd_fetch(pmcd, "self.open",
	    json_pack("{s:[o], s:{s:i}}", "events", list, "target", "tid",
		(int)libpmcd_os_thread()),
	    &self->passed);
	result = reply != NULL ? take_reply(self, reply) : -1;
	pmcd_message_free(reply);
	if (result == 0)
		return (self);
	cause = *libpmcd_error();
	pmcd_self_close(self);
	libpmcd_error_raise(&cause);
	return (NULL);
}

/* A forked child lacks the pages, and must not use the connection. */
void
pmcd_self_close(struct pmcd_self *self)
{
	if (self == NULL)
		return;
	libpmcd_passed_fds_close(&self->passed);
	if (self->pid == getpid()) {
		for (unsigned g = 0; g < self->ngrants; g++)
			unmap_grant(&self->grants[g]);
		if (self->session != NULL)
			libpmcd_post(self->pmcd, "session.close",
			    json_pack("{s:I}", "session",
				(json_int_t)pmcd_session_id(self->session)));
	}
	pmcd_session_detach(self->session);
	pmcd_reading_free(self->opening);
	free(self);
}

size_t
pmcd_self_size(const struct pmcd_self *self)
{
	return (self->size);
}

const struct pmcd_count *
pmcd_self_event(const struct pmcd_self *self, size_t index)
{
	return (pmcd_reading_count(self->opening, index));
}

enum pmcd_path
pmcd_self_path(const struct pmcd_self *self, size_t index)
{
	if (index >= self->size || (self->absent & 1U << index) != 0)
		return (PMCD_PATH_NONE);
	if ((self->by_socket & 1U << index) != 0)
		return (PMCD_PATH_SOCKET);
	return ((self->mapped & 1U << index) != 0 ? PMCD_PATH_RDPMC :
						    PMCD_PATH_SYSCALL);
}
