/* SPDX-License-Identifier: BSD-2-Clause */

/* Implements the region calls, and creates and frees each thread's tree. */

#include <pthread.h>
#include <stdatomic.h>

#include "libpmcd/error.h"
#include "libpmcd/implicit_conn.h"
#include "libpmcd/region_shm.h"
#include "libpmcd/region_tree.h"

static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_key_t key; /* for its destructor */
static atomic_bool disabled;

static __thread struct {
	struct region_tree *tree;
	struct region_tree
	    *inherited; /* from the parent, until the first call */
	bool busy;
} thread;

static void
on_thread_exit(void *tree)
{
	thread.tree = NULL;
	libpmcd_tree_free(tree);
}

/* Descriptors are closed now, as the child may soon reuse their numbers. */
static void
on_fork(void)
{
	if (thread.tree != NULL) {
		libpmcd_tree_close_events(thread.tree);
		thread.inherited = thread.tree;
		thread.tree = NULL;
		pthread_setspecific(key, NULL);
	}
	libpmcd_implicit_forked();
}

static void
start_process(void)
{
	disabled = !libpmcd_shm_init() ||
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
	if (!disabled && (thread.tree = libpmcd_tree_new()) != NULL) {
		libpmcd_tree_start(thread.tree, trial, thread.inherited);
		pthread_setspecific(key, thread.tree);
		libpmcd_tree_free(thread.inherited);
		thread.inherited = NULL;
	}
	pthread_setcancelstate(cancellation, NULL);
	*libpmcd_error() = kept;
}

/* A call that interrupts another, from a signal or from malloc, is ignored. */
static __attribute__((noinline)) void
call(void (*step)(struct region_tree *, const char *), const char *name)
{
	int number = errno;

	if (thread.busy)
		return;
	thread.busy = true;
	atomic_signal_fence(memory_order_seq_cst);
	if (thread.tree == NULL)
		start_thread();
	if (thread.tree != NULL)
		step(thread.tree, name);
	atomic_signal_fence(memory_order_seq_cst);
	thread.busy = false;
	errno = number;
}

void
pmcd_region_begin(const char *name)
{
	if (!atomic_load_explicit(&disabled, memory_order_relaxed))
		call(libpmcd_tree_begin, name);
}

void
pmcd_region_end(const char *name)
{
	if (!atomic_load_explicit(&disabled, memory_order_relaxed))
		call(libpmcd_tree_end, name);
}
