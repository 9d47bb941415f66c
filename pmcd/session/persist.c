/* SPDX-License-Identifier: BSD-2-Clause */

/* Saves a named session's description and totals in its state file. */

#include <stdlib.h>

#include "base/log.h"
#include "session/persist.h"

struct saved_session {
	struct state_entry *entry;
	char *description; /* NULL if memory ran out */
	bool current;	   /* the entry has the last description's image */
};

unsigned
persist_unsaved(void)
{
	return (state_unsaved());
}

const char *
persist_description(const struct client_session *cs)
{
	return (cs->saved != NULL ? cs->saved->description : NULL);
}

static struct state_status
status_of(const struct client_session *cs, const struct reading *reading)
{
	return ((struct state_status){ .time_ns = reading->time_ns,
	    .epoch = reading->epoch,
	    .elapsed_ns = reading->elapsed_ns,
	    .gap_ns = reading->gap_ns,
	    .read_at = cs->read_at,
	    .flags = (reading->running ? STATE_RUNNING : 0) |
		(reading->waiting == NULL ? STATE_BEGUN : 0) |
		(reading->exited ? STATE_EXITED : 0) |
		(reading->idle ? STATE_IDLE : 0) });
}

static struct saved_session *
open_saved(uint64_t id)
{
	struct saved_session *saved = calloc(1, sizeof(*saved));

	if (saved != NULL && (saved->entry = state_entry_open(id)) != NULL)
		return (saved);
	free(saved);
	return (NULL);
}

/* Losing a session at a restart is better than bringing back lower totals. */
static void
lack_memory(const struct client_session *cs)
{
	log_warn("out of memory; a session may not outlast a restart");
	if (cs->saved != NULL)
		state_entry_replace(cs->saved->entry, NULL);
	else
		state_remove(&(struct state_file){ .id = cs->id });
}

void
persist_begin(struct client_session *cs, char *description)
{
	if (!state_is_open()) {
		free(description);
		return;
	}
	if (cs->saved == NULL && (cs->saved = open_saved(cs->id)) == NULL) {
		free(description);
		lack_memory(cs);
		return;
	}
	free(cs->saved->description);
	cs->saved->description = description;
	cs->saved->current = false;
	persist_checkpoint(cs);
	if (!cs->saved->current)
		lack_memory(cs);
}

static void
make_image(struct client_session *cs, const struct reading *reading)
{
	struct saved_session *saved = cs->saved;
	struct state_status status = status_of(cs, reading);
	struct state_image image = { .file = { .id = cs->id,
					 .rows = cs->session->nrows,
					 .width = reading->width } };

	if (image_make(&image, saved->description, &status, reading->counts) ==
	    -1)
		return;
	state_entry_replace(saved->entry, &image);
	saved->current = true;
}

void
persist_save(struct client_session *cs, const struct reading *reading)
{
	struct state_status status = status_of(cs, reading);
	const struct saved_session *saved = cs->saved;

	if (saved == NULL || (!saved->current && saved->description == NULL))
		return;
	if (saved->current)
		state_entry_update(
		    saved->entry, &status, reading->counts, reading->width);
	else if (reading->width < cs->session->width)
		/* A new image needs the values by CPU as well. */
		persist_checkpoint(cs);
	else
		make_image(cs, reading);
}

void
persist_checkpoint(struct client_session *cs)
{
	if (cs->saved != NULL)
		free(reading_take(cs, cs->session->width));
}

void
persist_end(struct client_session *cs, bool shutdown)
{
	if (cs->saved == NULL)
		return;
	if (shutdown)
		persist_checkpoint(cs);
	state_entry_close(cs->saved->entry, !shutdown);
	free(cs->saved->description);
	free(cs->saved);
	cs->saved = NULL;
}
