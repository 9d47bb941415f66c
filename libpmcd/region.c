/* SPDX-License-Identifier: BSD-2-Clause */

/* The region calls, and the life of each thread's nest. */

#include <pthread.h>
#include <stdatomic.h>

#include "libpmcd/error.h"
#include "libpmcd/nest.h"
#include "libpmcd/implicit_conn.h"

static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_key_t key; /* for its destructor */
static atomic_bool unwatched;

static __thread struct {
	struct nest *nest;
	struct nest *inherited; /* from the parent, until the first call */
	bool busy;
} thread;

static void
on_thread_exit(void *nest)
{
	thread.nest = NULL;
	libpmcd_nest_free(nest);
}

/* Descriptors are closed now, as the child may soon reuse their numbers. */
static void
on_fork(void)
{
	if (thread.nest != NULL) {
		libpmcd_probe_close(libpmcd_nest_probe(thread.nest));
		thread.inherited = thread.nest;
		thread.nest = NULL;
		pthread_setspecific(key, NULL);
	}
	libpmcd_implicit_forked();
}

static void
start_process(void)
{
	unwatched = !libpmcd_probe_init() ||
	    pthread_key_create(&key, on_thread_exit) != 0 ||
	    pthread_atfork(NULL, NULL, on_fork) != 0;
}

static void
trial(void)
{
	thread.busy = false;
	pmcd_region_begin("outer");
	pmcd_region_begin("inner");
	pmcd_region_end("inner");
	pmcd_region_end("outer");
	thread.busy = true;
}

/* The program may use the library too, and keeps its last error. */
static __attribute__((noinline)) void
start_thread(void)
{
	struct error kept = *libpmcd_error();
	int cancellation;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
	pthread_once(&once, start_process);
	if (!unwatched && (thread.nest = libpmcd_nest_new()) != NULL) {
		libpmcd_nest_start(thread.nest, trial, thread.inherited);
		pthread_setspecific(key, thread.nest);
		libpmcd_nest_free(thread.inherited);
		thread.inherited = NULL;
	}
	pthread_setcancelstate(cancellation, NULL);
	*libpmcd_error() = kept;
}

/* A call that interrupts another, from a signal or from malloc, is ignored. */
static __attribute__((noinline)) void
call(void (*step)(struct nest *, const char *), const char *name)
{
	int number = errno;

	if (thread.busy)
		return;
	thread.busy = true;
	atomic_signal_fence(memory_order_seq_cst);
	if (thread.nest == NULL)
		start_thread();
	if (thread.nest != NULL)
		step(thread.nest, name);
	atomic_signal_fence(memory_order_seq_cst);
	thread.busy = false;
	errno = number;
}

void
pmcd_region_begin(const char *name)
{
	if (!atomic_load_explicit(&unwatched, memory_order_relaxed))
		call(libpmcd_nest_begin, name);
}

void
pmcd_region_end(const char *name)
{
	if (!atomic_load_explicit(&unwatched, memory_order_relaxed))
		call(libpmcd_nest_end, name);
}
