/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * A profile in memory: what each distinct call stack cost.  It says nothing of
 * how the costs were measured, and it is all that the output formats see.
 * Its strings are as they came, not cleaned, and live as long as it does.
 */

#ifndef PMCCTL_PROFILE_PROFILE_H
#define PMCCTL_PROFILE_PROFILE_H

#include "pmcctl/base/hash_table.h"
#include "pmcctl/base/util.h"
#include "pmcctl/profile/time_spans.h"

#define STACK_DEPTH_MAX 1024
#define INLINED_DEPTH_MAX                                                  \
	128		   /* of the calls that are inlined at one address \
			    */
#define UNKNOWN UINT32_MAX /* as a pid, tid, uid or CPU */

struct cost {
	uint64_t count;	 /* of observations, such as samples */
	uint64_t weight; /* the amount of the event that they stand for */
};

struct event {
	const char *name;
	const char *unit; /* of a weight: "ns", or "" for a plain count */
	struct cost total;
	uint64_t filtered_out; /* the weight that is not in the total */
	bool uneven;	       /* its observations differ in weight */
	bool waits;   /* its observations are times spent off the CPU */
	bool derived; /* from others; shown only on request */
};

/* The numbers are those of the file format. */
enum object_kind {
	OBJECT_UNKNOWN,
	OBJECT_KERNEL,
	OBJECT_FILE,
	OBJECT_VDSO,
	OBJECT_JIT,    /* the anonymous memory of one process */
	OBJECT_MARKER, /* holds no code; its addresses are of enum marker */
	OBJECT_KINDS
};

/* A frame that stands for something else than code.  Numbered as in files. */
enum marker {
	MARKER_CUT_SHORT = 1, /* the stack has more callers than were kept */
	MARKER_BROKEN,	      /* the next caller could not be found */
	MARKER_OFF_CPU,	      /* the thread was not running */
	MARKERS
};

/* Something that holds code, and what is needed to identify it later. */
struct object {
	enum object_kind kind;
	const char *path;     /* for OBJECT_JIT, that of its map */
	const char *build_id; /* in hex, or "" */
	uint64_t size;
	uint64_t time_ns;    /* a file's last change; a process's start */
	uint32_t pid, uid;   /* for OBJECT_JIT */
	const char *problem; /* why addresses in it lack names, or NULL */
	bool named;	     /* its names have been looked for */
	bool unplaced;	     /* its addresses are only offsets in the file */
	int fd;		     /* the file itself, if it is held open; or -1 */
	const char *debug_problem; /* why its DWARF is unreadable, or NULL */
	bool elsewhere; /* our own file system never had it at its path */
	int shared_fd;	/* the file that dwz(1) made for it, if held; or 0 */
	int debug_fd;	/* its debug file, if held; or 0 */
};

/* A call that the compiler replaced with the code of the function. */
struct inlined_call {
	const char *function, *full_name; /* as in a frame */
	const char *source;		  /* where the call is, or NULL */
	uint64_t line;
	const struct inlined_call *inner; /* the next one within it, or NULL */
};

struct frame {
	uint32_t object;
	uint32_t line;
	uint64_t address; /* in a file, as its symbols have it; 0: not known */
	const char *function, *source; /* NULL if not known */
	const char *full_name; /* with parameters and so on; NULL if the same */

	/* The code of the function that is not inlined.  Size 0: not known. */
	uint64_t start;
	uint32_t size;

	/* The outermost of the calls that are inlined at the address. */
	const struct inlined_call *calls;

	/* profile_expand_inlined() sets these. */
	bool inlined;	/* into another frame, at the same address */
	uint32_t inner; /* the frame that is inlined into this one, or NO_ID */
};

struct task {
	uint32_t pid, tid, cpu;
	uint32_t name;	 /* an id among the texts */
	uint32_t cgroup; /* likewise, or NO_ID */
};

struct stack {
	uint32_t event, task;
	uint32_t frames[]; /* the innermost first; none is inlined */
};

struct profile {
	const char *title, *host, *boot_id;
	const char *observations; /* what a cost counts, as in "samples" */
	uint64_t start_ns;	  /* since the Epoch */
	uint64_t monotonic_ns;	  /* the same instant; 0 if that is not known */
	uint64_t
	    latest_ns; /* if not 0, the end of the files it was chosen from */
	uint64_t duration_ns;
	uint64_t dropped; /* of a trace's entries and returns */
	bool has_callers;
	struct event *events;
	struct object *objects;
	const char **notes;
	size_t nevents, nobjects, nnotes;
	struct hash_table texts, frames, tasks, stacks, inlined_calls;
	struct hash_table
	    leaders; /* by pid, the last name of its main thread */
};

void profile_init(struct profile *);
void profile_free(struct profile *);

/*
 * Takes the span of the samples, the first of which stands for the start if the
 * file did not give that.  Returns the profile's end, since the Epoch.
 */
uint64_t profile_set_clock(struct profile *, struct time_span whole);

/* Returns the profile's own copy of a string.  Equal strings share one. */
const char *profile_text(struct profile *, const char *);
uint32_t profile_text_id(struct profile *, const char *);
const char *profile_format(struct profile *, const char *, ...) PRINTF_LIKE(2);

/* Adds a note that the report shows to the user. */
void profile_note(struct profile *, const char *, ...) PRINTF_LIKE(2);

uint32_t profile_add_event(
    struct profile *, const char *name, const char *unit);
uint32_t profile_add_object(struct profile *, const struct object *);
uint32_t profile_add_frame(struct profile *, uint32_t object, uint64_t address);
uint32_t profile_add_task(struct profile *, const struct task *);

/* Returns the profile's own copy.  The call's strings must be the profile's. */
const struct inlined_call *profile_add_inlined_call(
    struct profile *, const struct inlined_call *);

/*
 * Gives each inlined call a frame of its own, which stacks reach through
 * "inner".  The frames that exist keep their ids, and their lines become those
 * of the outermost inlined calls.  Call it once, when all names are known.
 */
void profile_expand_inlined(struct profile *);

/* Gives a frame and those inlined into it, outermost first, and their count. */
size_t frame_unfold(const struct profile *, uint32_t id,
    const struct frame * [INLINED_DEPTH_MAX + 1]);

/* Makes each frame's function its full name. */
void profile_use_full_names(struct profile *);

/* The depth is at least 1.  Returns -1 if the event's total would overflow. */
int profile_charge(
    struct profile *, const struct stack *, size_t depth, struct cost);

struct frame *profile_frame(const struct profile *, uint32_t id);
const struct task *profile_task(const struct profile *, uint32_t id);
const struct stack *profile_stack(
    const struct profile *, uint32_t id, size_t *depth, struct cost *);

/* Returns the index of the innermost frame outside the kernel, or else 0. */
size_t profile_user_level(
    const struct profile *, const uint32_t *frames, size_t depth);

/*
 * Returns the index of the frame to which tables give a stack's self cost.  It
 * is 0 except in a wait: all waits end in the kernel's scheduler, so they are
 * charged to the code that entered the kernel.
 */
size_t profile_self_level(
    const struct profile *, const struct stack *, size_t depth);

/* Returns the path of a task's cgroup, or NULL. */
const char *task_cgroup(const struct profile *, const struct task *);

void cost_add(struct cost *, struct cost);

/* Closes the files that an object holds open. */
void object_release(struct object *);

/* Returns a name such as "libc.so.6" or "[kernel]". */
const char *object_name(const struct object *);

bool frame_is_marker(const struct profile *, const struct frame *, enum marker);

/* Returns the function's name, or else where it starts, for free(3). */
char *frame_name(const struct profile *, const struct frame *);

/* Returns the frame's own address, such as "xz+0x41f3", for free(3). */
char *frame_address(const struct profile *, const struct frame *);

#endif
