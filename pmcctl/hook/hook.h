/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The library that "pmcctl trace" preloads.  entry_exit.c runs at every call.
 * The rest runs when a thread makes its first call, or meets a new object.
 */

#ifndef PMCCTL_HOOK_HOOK_H
#define PMCCTL_HOOK_HOOK_H

#include <sys/types.h>

#include <signal.h>

#include "pmcctl/hook/trace_shm.h"

#pragma GCC visibility push(hidden)

#define LEVEL_OUTSIDE 0		/* of every included function */
#define LEVEL_HIDDEN UINT16_MAX /* and so are its callees */
#define STALE 0			/* as a generation: a gap must be logged */

/* A call in progress. */
struct call {
	uintptr_t callee, caller;
	uintptr_t sp, hook_return; /* of its entry hook */
	uint16_t level, outer_level;
};

/* What is kept of a call's entry until the call proves long enough to log. */
struct call_start {
	uint64_t time;
	bool counted;
	struct step_count counts[TRACE_SHM_COUNTERS];
};

/* The addresses of one object in this process.  It never changes. */
struct range {
	uintptr_t start, size, bias;
	uint32_t object; /* as in struct location */
	uint32_t nrules;
	const struct rule *rules;
};

/* Only its own thread touches it, but so do that thread's signal handlers. */
struct thread {
	enum {
		THREAD_NEW,
		THREAD_TRACED,
		THREAD_RINGLESS,
		THREAD_IGNORED /* for good, or while in hook_suspend() */
	} state;
	uint32_t generation; /* of its last step */
	uint32_t depth;
	uint32_t excess; /* calls too deep for the array */
	uint16_t level;
	uintptr_t busy; /* the sp of the outermost hook in progress, or 0 */
	struct call *calls;
	struct call_start *starts; /* one for each of the calls */
	uint32_t logged; /* the calls below this depth wait no longer */
	const struct range *range; /* the last one used */
	uint32_t unloads;	   /* when it was found */
	struct ring *ring;
	char *steps;
	uint64_t head;
	uint64_t limit; /* below which head is known to be free */
	struct pmcd_self *counters;
	bool by_socket;
};

extern _Thread_local struct thread hook_thread
    __attribute__((tls_model("initial-exec")));

extern struct trace_shm *hook_shm;
extern struct trace_shm_settings hook_settings;
extern _Atomic uint32_t hook_unloads;

static inline bool
level_is_shown(uint16_t level)
{
	return (level != LEVEL_OUTSIDE && level != LEVEL_HIDDEN);
}

static inline uint32_t
hook_generation(void)
{
	return (
	    atomic_load_explicit(&hook_shm->generation, memory_order_relaxed));
}

/*
 * Logs a step, with that start's time and counts or, for NULL, the present
 * ones.  If the ring is full, it counts the step as dropped and returns false.
 */
bool hook_append(struct thread *, unsigned kind, uint16_t level,
    const struct call *, const struct call_start *);

/* After steps were lost, logs a gap and the calls in progress to that depth. */
bool hook_resume(struct thread *, uint32_t depth, uint32_t generation);

/*
 * If short calls are to be left out, these do the logging.  The first follows
 * the push of a call.  The second precedes the pop of those beyond a depth, the
 * outermost of which has that level.
 */
void hook_defer_entry(struct thread *, bool nested);
void hook_defer_return(
    struct thread *, uint32_t depth, uint16_t level, bool nested);

/* Gives a new thread its ring.  Returns whether the thread is traced. */
bool hook_attach(struct thread *);

/* Between these, signals are blocked, hooks do nothing and errno is kept. */
struct saved_state {
	sigset_t mask;
	int state, error, cancel;
};

void hook_suspend(struct thread *, struct saved_state *);
void hook_restore(struct thread *, const struct saved_state *);

void hook_counters_open(struct thread *);
bool hook_counters_read(struct thread *, struct step_count *);
void hook_counters_close(struct thread *);

/* Sets the thread's range to one that has the address, or else is empty. */
const struct range *hook_find_range(struct thread *, uintptr_t address);

/* Ends the calls that a longjmp to that stack pointer leaves. */
void hook_jump(uintptr_t sp);

/* Ends all of the thread's calls. */
void hook_leave(struct thread *);

/* These are implemented for each operating system. */
void hook_os_identify(struct ring *);
const char *hook_os_program(void); /* a link to the running one */
void hook_os_populate(void *, size_t);

/* Asks the kernel which file is mapped at an address.  False if it cannot say.
 */
bool hook_os_mapped_file(uintptr_t, char path[PATH_MAX], uint64_t *inode);

#pragma GCC visibility pop

#endif
