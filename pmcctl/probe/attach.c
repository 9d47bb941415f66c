/* SPDX-License-Identifier: BSD-2-Clause */

/* The start and end of each traced process and thread. */

#include <sys/mman.h>
#include <sys/stat.h>

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libpmcd/implicit_conn.h"
#include "pmcctl/probe/probe.h"

#define CALLS_SIZE (ARENA_LEVELS * sizeof(struct call))
#define CALLS_USUAL 2048 /* whose pages are touched before counting starts */

struct arena *probe_arena;
struct arena_settings probe_settings;

static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_key_t key;
static char path[PATH_MAX];
static uint64_t token;

void
probe_private(struct thread *t, struct privacy *privacy)
{
	sigset_t all;

	privacy->error = errno;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &privacy->mask);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &privacy->cancel);
	privacy->state = t->state;
	t->state = THREAD_IGNORED;
}

void
probe_public(struct thread *t, const struct privacy *privacy)
{
	t->state = privacy->state;
	pthread_setcancelstate(privacy->cancel, NULL);
	pthread_sigmask(SIG_SETMASK, &privacy->mask, NULL);
	errno = privacy->error;
}

/*
 * No descriptor is kept, as the program may close or reuse any.  Once pmcctl
 * has gone, the path can lead to some other file, which the token tells.
 */
static void *
map(size_t offset, size_t size)
{
	void *memory = MAP_FAILED;
	struct stat st;
	uint64_t found;
	int fd;

	if (stat(path, &st) == -1 || !S_ISREG(st.st_mode) ||
	    (size_t)st.st_size < offset + size ||
	    (fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)) == -1)
		return (NULL);
	if (pread(fd, &found, sizeof(found), 0) == sizeof(found) &&
	    found == token)
		memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED,
		    fd, (off_t)offset);
	close(fd);
	return (memory != MAP_FAILED ? memory : NULL);
}

static size_t
steps_size(void)
{
	return (arena_step_size(&probe_settings) << probe_settings.ring_shift);
}

static void
end_thread(void *arg)
{
	struct thread *t = arg;
	struct privacy privacy;

	if (t->state == THREAD_TRACED)
		probe_leave(t);
	probe_private(t, &privacy);
	probe_counters_close(t);
	if (t->steps != NULL)
		munmap(t->steps, steps_size());
	if (privacy.state == THREAD_TRACED)
		t->ring->state = RING_DONE;
	munmap(t->calls, CALLS_SIZE);
	/* A later destructor may make it start again. */
	*t = (struct thread){ .state = THREAD_IGNORED };
	privacy.state = THREAD_NEW;
	probe_public(t, &privacy);
}

/* The child keeps its calls, and takes a ring of its own at its next hook. */
static void
forked(void)
{
	struct thread *t = &probe_thread;

	libpmcd_implicit_forked();
	if (t->state == THREAD_TRACED || t->state == THREAD_HOMELESS)
		t->state = THREAD_NEW;
}

__attribute__((destructor)) static void
end_process(void)
{
	if (probe_thread.state == THREAD_TRACED)
		probe_leave(&probe_thread);
}

/* Early, since the program may clear its environment before its first hook. */
__attribute__((constructor)) static void
read_environment(void)
{
	const char *value = getenv(ARENA_VARIABLE);
	char *end;

	if (value == NULL || *path != '\0')
		return;
	token = strtoull(value, &end, 16);
	if (*end == ':' && strlen(end) <= sizeof(path))
		memcpy(path, end + 1, strlen(end));
}

static void
start_process(void)
{
	struct arena *arena;

	read_environment();
	if ((arena = map(0, sizeof(*arena))) == NULL)
		return;
	probe_settings = arena->settings;
	if (probe_settings.version == ARENA_VERSION &&
	    probe_settings.ncounters <= ARENA_COUNTERS &&
	    pthread_key_create(&key, end_thread) == 0 &&
	    pthread_atfork(NULL, NULL, forked) == 0)
		probe_arena = arena;
}

static struct ring *
claim_ring(void)
{
	for (uint32_t i = 0; i < ARENA_RINGS; i++) {
		uint32_t state = RING_FREE, used = probe_arena->nrings;

		if (!atomic_compare_exchange_strong(
			&probe_arena->rings[i].state, &state, RING_CLAIMED))
			continue;
		while (used <= i &&
		    !atomic_compare_exchange_weak(
			&probe_arena->nrings, &used, i + 1))
			continue;
		return (&probe_arena->rings[i]);
	}
	return (NULL);
}

static bool
map_calls(struct thread *t)
{
	void *calls = mmap(NULL, CALLS_SIZE, PROT_READ | PROT_WRITE,
	    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (calls == MAP_FAILED)
		return (false);
	t->calls = calls;
	pthread_setspecific(key, t);
	return (true);
}

static bool
start_thread(struct thread *t)
{
	static const struct range nowhere;

	/* These are the parent's, after a fork. */
	probe_counters_close(t);
	if (t->steps != NULL)
		munmap(t->steps, steps_size());
	t->steps = NULL;
	if ((t->calls == NULL && !map_calls(t)) ||
	    (t->ring = claim_ring()) == NULL)
		return (false);
	t->steps = map(arena_offset(&probe_settings,
			   (size_t)(t->ring - probe_arena->rings)),
	    steps_size());
	if (t->steps == NULL) {
		t->ring->state = RING_FREE;
		return (false);
	}
	t->head = t->limit = t->ring->tail;
	t->generation = STALE;
	t->range = &nowhere;
	probe_os_identify(t->ring);
	t->ring->state = RING_LIVE;
	if (probe_settings.ncounters > 0) {
		/* Our page faults must not be charged to the program. */
		probe_os_populate(t->steps, steps_size());
		probe_os_populate(t->calls, CALLS_USUAL * sizeof(*t->calls));
		probe_counters_open(t);
	}
	return (true);
}

bool
probe_attach(struct thread *t)
{
	struct privacy privacy;

	if (t->state != THREAD_NEW)
		return (t->state == THREAD_TRACED);
	probe_private(t, &privacy);
	pthread_once(&once, start_process);
	if (probe_arena == NULL)
		privacy.state = THREAD_IGNORED;
	else if (privacy.state == THREAD_NEW) /* no handler got in first */
		privacy.state =
		    start_thread(t) ? THREAD_TRACED : THREAD_HOMELESS;
	probe_public(t, &privacy);
	return (t->state == THREAD_TRACED);
}
