/* SPDX-License-Identifier: BSD-2-Clause */

/* Saves a named session's description and totals in its state file. */

#include <errno.h>
#include <stdlib.h>

#include "base/log.h"
#include "os/machine.h"
#include "session/persist.h"

/* How long to wait before trying again after a failed save. */
#define RETRY_NS NS_PER_S

struct saved_session {
	struct state_file file;
	uint64_t failed_at; /* 0 unless the last attempt failed */
	char description[];
};

static unsigned nfailing;

unsigned
persist_unsaved(void)
{
	return (nfailing);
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

static void
set_failure(struct saved_session *saved, uint64_t time)
{
	nfailing += (time != 0) - (saved->failed_at != 0);
	saved->failed_at = time;
}

void
persist_begin(struct client_session *cs, char *description)
{
	struct saved_session *saved = NULL;

	if (state_is_open() && description != NULL)
		saved = calloc(1, sizeof(*saved) + strlen(description) + 1);
	if (state_is_open() && saved == NULL) {
		log_warn("out of memory; a session will not outlast a restart");
		persist_end(cs, false);
	} else if (saved != NULL) {
		memcpy(
		    saved->description, description, strlen(description) + 1);
		saved->file = (struct state_file){ .id = cs->id,
			.rows = cs->session->nrows,
			.width = cs->session->width };
		if (cs->saved != NULL)
			set_failure(cs->saved, 0);
		free(cs->saved);
		cs->saved = saved;
		persist_checkpoint(cs);
	}
	free(description);
}

/* Losing a session at a restart is better than bringing back lower totals. */
static void
note_failure(struct saved_session *saved, uint64_t now)
{
	static uint64_t logged_at;

	if (logged_at == 0 || now - logged_at > 60 * NS_PER_S) {
		log_error(
		    "cannot save sessions in %s: %s; counting goes on, but "
		    "they may not outlast a restart",
		    state_path(), strerror(errno));
		logged_at = now;
	}
	state_remove(&saved->file);
	set_failure(saved, now);
}

void
persist_save(struct client_session *cs, const struct reading *reading)
{
	struct state_status status = status_of(cs, reading);
	struct saved_session *saved = cs->saved;

	if (saved == NULL)
		return;
	if (saved->file.header_size > 0) {
		if (state_save(&saved->file, &status, reading->counts,
			reading->width) == -1)
			note_failure(saved, reading->time_ns);
	} else if (saved->failed_at != 0 &&
	    reading->time_ns - saved->failed_at < RETRY_NS) {
		return;
	} else if (reading->width < saved->file.width) {
		/* A new file needs the values by CPU as well. */
		persist_checkpoint(cs);
	} else {
		set_failure(saved, 0);
		if (state_create(&saved->file, saved->description, &status,
			reading->counts) == -1)
			note_failure(saved, reading->time_ns);
	}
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
	set_failure(cs->saved, 0);
	if (shutdown)
		persist_checkpoint(cs);
	else
		state_remove(&cs->saved->file);
	set_failure(cs->saved, 0);
	free(cs->saved);
	cs->saved = NULL;
}
