/* SPDX-License-Identifier: BSD-2-Clause */

/* Sets up and tears down each traced process and thread. */

#include <sys/mman.h>
#include <sys/stat.h>

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libpmcd/implicit_conn.h"
#include "pmcctl/hook/hook.h"

#define CALLS_USUAL 2048 /* whose pages are touched before counting starts */

struct trace_shm *hook_shm;
struct trace_shm_settings hook_settings;

static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_key_t key;
static char path[PATH_MAX];
static uint64_t token;

void
hook_suspend(struct thread *t, struct saved_state *saved)
{
	sigset_t all;

	saved->error = errno;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &saved->mask);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &saved->cancel);
	saved->state = t->state;
	t->state = THREAD_IGNORED;
}

void
hook_restore(struct thread *t, const struct saved_state *saved)
{
	t->state = saved->state;
	pthread_setcancelstate(saved->cancel, NULL);
	pthread_sigmask(SIG_SETMASK, &saved->mask, NULL);
	errno = saved->error;
}

/*
 * No descriptor is kept, as the program may close or reuse any.  Once pmcctl
 * has gone, the path can lead to another file, which will lack the token.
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
	return (
	    trace_shm_step_size(&hook_settings) << hook_settings.ring_shift);
}

/* The calls' starts follow them in the same mapping, if they are needed. */
static size_t
calls_size(void)
{
	return (TRACE_SHM_LEVELS *
	    (sizeof(struct call) +
		(hook_settings.skips_short ? sizeof(struct call_start) : 0)));
}

static void
end_thread(void *arg)
{
	struct thread *t = arg;
	struct saved_state saved;

	if (t->state == THREAD_TRACED)
		hook_leave(t);
	hook_suspend(t, &saved);
	hook_counters_close(t);
	if (t->steps != NULL)
		munmap(t->steps, steps_size());
	if (saved.state == THREAD_TRACED)
		t->ring->state = RING_DONE;
	munmap(t->calls, calls_size());
	/* A later destructor may make it start again. */
	*t = (struct thread){ .state = THREAD_IGNORED };
	saved.state = THREAD_NEW;
	hook_restore(t, &saved);
}

/* The child keeps its calls, and takes a ring of its own at its next hook. */
static void
forked(void)
{
	struct thread *t = &hook_thread;

	libpmcd_implicit_forked();
	if (t->state == THREAD_TRACED || t->state == THREAD_RINGLESS)
		t->state = THREAD_NEW;
}

__attribute__((destructor)) static void
end_process(void)
{
	if (hook_thread.state == THREAD_TRACED)
		hook_leave(&hook_thread);
}

/* Early, since the program may clear its environment before its first hook. */
__attribute__((constructor)) static void
read_environment(void)
{
	const char *value = getenv(TRACE_SHM_VARIABLE);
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
	struct trace_shm *shm;

	read_environment();
	if ((shm = map(0, sizeof(*shm))) == NULL)
		return;
	hook_settings = shm->settings;
	if (hook_settings.version == TRACE_SHM_VERSION &&
	    hook_settings.ncounters <= TRACE_SHM_COUNTERS &&
	    pthread_key_create(&key, end_thread) == 0 &&
	    pthread_atfork(NULL, NULL, forked) == 0)
		hook_shm = shm;
}

static struct ring *
claim_ring(void)
{
	for (uint32_t i = 0; i < TRACE_SHM_RINGS; i++) {
		uint32_t state = RING_FREE, used = hook_shm->nrings;

		if (!atomic_compare_exchange_strong(
			&hook_shm->rings[i].state, &state, RING_CLAIMED))
			continue;
		while (used <= i &&
		    !atomic_compare_exchange_weak(
			&hook_shm->nrings, &used, i + 1))
			continue;
		return (&hook_shm->rings[i]);
	}
	return (NULL);
}

static bool
map_calls(struct thread *t)
{
	void *calls = mmap(NULL, calls_size(), PROT_READ | PROT_WRITE,
	    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (calls == MAP_FAILED)
		return (false);
	t->calls = calls;
	t->starts = (void *)(t->calls + TRACE_SHM_LEVELS);
	pthread_setspecific(key, t);
	return (true);
}

static bool
start_thread(struct thread *t)
{
	static const struct range nowhere;

	/* These are the parent's, after a fork. */
	hook_counters_close(t);
	if (t->steps != NULL)
		munmap(t->steps, steps_size());
	t->steps = NULL;
	if ((t->calls == NULL && !map_calls(t)) ||
	    (t->ring = claim_ring()) == NULL)
		return (false);
	t->steps = map(trace_shm_offset(
			   &hook_settings, (size_t)(t->ring - hook_shm->rings)),
	    steps_size());
	if (t->steps == NULL) {
		t->ring->state = RING_FREE;
		return (false);
	}
	t->head = t->limit = t->ring->tail;
	t->generation = STALE;
	t->range = &nowhere;
	hook_os_identify(t->ring);
	t->ring->state = RING_LIVE;
	if (hook_settings.ncounters > 0) {
		/* Our page faults must not be charged to the program. */
		hook_os_populate(t->steps, steps_size());
		hook_os_populate(t->calls, CALLS_USUAL * sizeof(*t->calls));
		if (hook_settings.skips_short)
			hook_os_populate(
			    t->starts, CALLS_USUAL * sizeof(*t->starts));
		hook_counters_open(t);
	}
	return (true);
}

bool
hook_attach(struct thread *t)
{
	struct saved_state saved;

	if (t->state != THREAD_NEW)
		return (t->state == THREAD_TRACED);
	hook_suspend(t, &saved);
	pthread_once(&once, start_process);
	if (hook_shm == NULL)
		saved.state = THREAD_IGNORED;
	else if (saved.state == THREAD_NEW) /* no handler got in first */
		saved.state = start_thread(t) ? THREAD_TRACED : THREAD_RINGLESS;
	hook_restore(t, &saved);
	return (t->state == THREAD_TRACED);
}
