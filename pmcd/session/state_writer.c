/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Queues changes to state-dir, and writes them in a thread of its own.
 *
 * One lock covers the entries, the queues and the journal.  It is never held
 * while the disk is used.  The thread starts with the first change, and sleeps
 * with no timer while nothing is queued.
 */

#include <sys/queue.h>

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/log.h"
#include "base/thread.h"
#include "os/machine.h"
#include "session/state_journal.h"
#include "session/state_recovery.h"
#include "session/state_writer.h"

/* Changes within this time share one write. */
#define DELAY_NS (250 * NS_PER_MS)

/* A change that the journal has no room for waits this long for the disk. */
#define PATIENCE_NS (20 * NS_PER_MS)

#define SHUTDOWN_NS (10 * NS_PER_S)
#define LOG_PERIOD_NS (60 * NS_PER_S)

TAILQ_HEAD(queue, state_entry);

struct state_entry {
	TAILQ_ENTRY(state_entry) link;
	struct queue *queue; /* the one that it is in, or NULL */
	uint64_t due;	     /* in the delayed queue */
	struct state_image image;
	struct journal_block *block;
	bool open;
	bool journaled; /* its block holds its image */
	bool exposed;	/* a kill now would lose its last change */
	bool on_disk;	/* it may have a file */
	bool failed;	/* at the last write */
	bool unsaved;	/* it is counted in nunsaved */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work = PTHREAD_COND_INITIALIZER;
static pthread_cond_t progress = PTHREAD_COND_INITIALIZER;

static struct queue urgent = TAILQ_HEAD_INITIALIZER(urgent);
static struct queue delayed = TAILQ_HEAD_INITIALIZER(delayed);

/* Closed entries whose last write failed get another try at shutdown. */
static struct queue leftovers = TAILQ_HEAD_INITIALIZER(leftovers);

static struct state_entry *writing;
static unsigned nunsaved, nexposed;
static pthread_t thread;
static bool started, closing, finished;

/* A wait for the disk has timed out, and the disk has not caught up since. */
static bool lagging;

/* The clock by which the condition variables time out. */
static uint64_t
wall_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return ((uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec);
}

/* Returns false once the deadline has passed. */
static bool
wait_until(pthread_cond_t *condition, uint64_t deadline)
{
	struct timespec when = { (time_t)(deadline / NS_PER_S),
		(long)(deadline % NS_PER_S) };

	return (pthread_cond_timedwait(condition, &lock, &when) == 0);
}

static void
move(struct state_entry *entry, struct queue *to)
{
	if (entry->queue != NULL)
		TAILQ_REMOVE(entry->queue, entry, link);
	if ((entry->queue = to) != NULL)
		TAILQ_INSERT_TAIL(to, entry, link);
}

static void
set_exposed(struct state_entry *entry, bool exposed)
{
	bool any = nexposed > 0;

	nexposed += exposed - entry->exposed;
	entry->exposed = exposed;
	if (any != (nexposed > 0))
		journal_set_incomplete(!any);
}

static void
recount(struct state_entry *entry)
{
	bool unsaved =
	    entry->open && (entry->failed || entry->image.bytes == NULL);

	nunsaved += unsaved - entry->unsaved;
	entry->unsaved = unsaved;
}

/* Disposes of a closed entry once the writer is done with it. */
static void
retire(struct state_entry *entry)
{
	recount(entry);
	if (entry->open || entry->queue != NULL || entry == writing)
		return;
	if (entry->failed) {
		move(entry, &leftovers);
		return;
	}
	journal_free(entry->block);
	free(entry->image.bytes);
	free(entry);
}

static void
log_failure(int error)
{
	static uint64_t logged_at;
	uint64_t now = wall_time();

	if (logged_at != 0 && now - logged_at < LOG_PERIOD_NS)
		return;
	logged_at = now;
	log_error("cannot save sessions in %s: %s; counting goes on, but they "
		  "may not outlast a restart",
	    state_path(), strerror(error));
}

/*
 * Returns 0 or an error number.  Losing a session at a restart is better than
 * bringing back lower totals, so a file that cannot be written is removed.
 */
static int
write_file(const struct state_image *image, bool *on_disk)
{
	int error = 0;

	if (image->size > 0 && image->bytes == NULL)
		error = ENOMEM;
	else if (image->size > 0 &&
	    (state_mark() == -1 || state_write(image) == -1))
		error = errno;
	if (image->size > 0 && error == 0)
		*on_disk = true;
	else if (*on_disk && state_unlink(image->file.id) == 0)
		*on_disk = false;
	else if (*on_disk && error == 0)
		error = errno;
	if (error != 0)
		log_failure(error);
	return (error);
}

/* Writes a copy of the image, as the entry may change while it is unlocked. */
static void
write_entry(struct state_entry *entry)
{
	struct state_image copy = entry->image;
	bool on_disk = entry->on_disk;
	int error;

	move(entry, NULL);
	writing = entry;
	if (copy.size > 0 && (copy.bytes = malloc(copy.size)) != NULL)
		memcpy(copy.bytes, entry->image.bytes, copy.size);
	pthread_mutex_unlock(&lock);
	error = write_file(&copy, &on_disk);
	free(copy.bytes);
	pthread_mutex_lock(&lock);
	writing = NULL;
	entry->on_disk = on_disk;
	entry->failed = error != 0;
	if (error == 0 && entry->queue == NULL) {
		journal_settle(entry->block);
		set_exposed(entry, false);
	}
	retire(entry);
	if (TAILQ_EMPTY(&urgent) && TAILQ_EMPTY(&delayed))
		lagging = false;
	pthread_cond_signal(&progress);
}

static struct state_entry *
next_entry(void)
{
	return (TAILQ_FIRST(TAILQ_EMPTY(&urgent) ? &delayed : &urgent));
}

static void
write_all(void)
{
	struct state_entry *entry;

	while ((entry = next_entry()) != NULL)
		write_entry(entry);
}

static void
finish(void)
{
	struct state_entry *entry;
	bool complete;

	while ((entry = TAILQ_FIRST(&leftovers)) != NULL)
		move(entry, &urgent);
	write_all();
	complete = TAILQ_EMPTY(&leftovers);
	pthread_mutex_unlock(&lock);
	state_finish(complete);
	pthread_mutex_lock(&lock);
	finished = true;
	pthread_cond_signal(&progress);
}

static void *
run(void *arg)
{
	struct state_entry *entry;

	pthread_mutex_lock(&lock);
	while (!closing) {
		if ((entry = next_entry()) == NULL)
			pthread_cond_wait(&work, &lock);
		else if (entry->queue == &urgent ||
		    entry->due - wall_time() > DELAY_NS)
			/* It is overdue, or the clock has been set back. */
			write_entry(entry);
		else
			wait_until(&work, entry->due);
	}
	finish();
	pthread_mutex_unlock(&lock);
	return (arg);
}

/*
 * A sound disk takes the change before it is reported.  One that is too slow is
 * not waited for again until it has caught up.
 */
static void
wait_for_disk(const struct state_entry *entry)
{
	uint64_t deadline = wall_time() + PATIENCE_NS;

	while (!lagging && (entry->queue != NULL || entry == writing))
		if (!wait_until(&progress, deadline))
			lagging = entry->queue != NULL || entry == writing;
}

/* Queues an open entry after a change.  Without a thread it is written now. */
static void
submit(struct state_entry *entry, bool at_once)
{
	bool idle = next_entry() == NULL, waits;

	set_exposed(entry, !entry->journaled);
	recount(entry);
	waits = entry->exposed && !entry->failed && !lagging;
	if ((at_once || waits) && entry->queue != &urgent) {
		move(entry, &urgent);
	} else if (entry->queue == NULL) {
		entry->due = wall_time() + DELAY_NS;
		move(entry, &delayed);
	}
	if (!started)
		started = thread_start(&thread, run) == 0;
	if (!started) {
		write_all();
		return;
	}
	if (idle || entry->queue == &urgent)
		pthread_cond_signal(&work);
	if (waits)
		wait_for_disk(entry);
}

struct state_entry *
state_entry_open(uint64_t id)
{
	struct state_entry *entry = calloc(1, sizeof(*entry));

	if (entry != NULL)
		*entry = (struct state_entry){ .image.file.id = id,
			.open = true,
			.on_disk = state_may_exist(id) };
	return (entry);
}

/* A file appears and disappears at once, and only its contents lag. */
static void
replace(struct state_entry *entry, const struct state_image *image)
{
	struct state_image none = { .file.id = entry->image.file.id };
	bool at_once = image == NULL || entry->image.bytes == NULL;

	free(entry->image.bytes);
	entry->image = image != NULL ? *image : none;
	entry->journaled = journal_put(&entry->block, &entry->image) == 0;
	submit(entry, at_once);
}

void
state_entry_replace(struct state_entry *entry, const struct state_image *image)
{
	pthread_mutex_lock(&lock);
	replace(entry, image);
	pthread_mutex_unlock(&lock);
}

void
state_entry_update(struct state_entry *entry, const struct state_status *status,
    const struct count *counts, unsigned width)
{
	struct state_image *image = &entry->image;
	struct image_span changed[IMAGE_RECORDS_MAX];
	unsigned n;

	pthread_mutex_lock(&lock);
	n = image_update(image, status, counts, width, changed);
	entry->journaled =
	    (entry->journaled &&
		journal_update(entry->block, image, changed, n) == 0) ||
	    journal_put(&entry->block, image) == 0;
	submit(entry, false);
	pthread_mutex_unlock(&lock);
}

void
state_entry_close(struct state_entry *entry, bool remove)
{
	pthread_mutex_lock(&lock);
	if (remove && (entry->on_disk || entry == writing)) {
		replace(entry, NULL);
	} else if (remove) {
		/*
		 * So sessions that come and go on a frozen disk leave nothing.
		 */
		move(entry, NULL);
		journal_settle(entry->block);
		set_exposed(entry, false);
		entry->failed = false;
	}
	entry->open = false;
	retire(entry);
	pthread_mutex_unlock(&lock);
}

void
state_remove(struct state_file *file)
{
	struct state_entry *entry = state_entry_open(file->id);

	if (entry != NULL)
		state_entry_close(entry, true);
	else if (state_may_exist(file->id) && state_unlink(file->id) == -1)
		log_warn("cannot remove a session from %s: %s", state_path(),
		    strerror(errno));
}

unsigned
state_unsaved(void)
{
	unsigned count;

	pthread_mutex_lock(&lock);
	count = nunsaved;
	pthread_mutex_unlock(&lock);
	return (count);
}

void
state_close(void)
{
	uint64_t deadline = wall_time() + SHUTDOWN_NS;
	bool done;

	if (!state_is_open())
		return;
	pthread_mutex_lock(&lock);
	closing = true;
	pthread_cond_signal(&work);
	if (!started)
		finish();
	while (!finished && wait_until(&progress, deadline))
		continue;
	done = finished;
	pthread_mutex_unlock(&lock);
	if (!done)
		log_warn("%s does not respond; the next pmcd will bring it up "
			 "to date from shared memory",
		    state_path());
	else if (started)
		pthread_join(thread, NULL);
}
