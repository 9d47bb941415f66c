/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * What --sort groups by.  A label is the values of the chosen keys for one task
 * or one frame.  Profiles that share their labels can be compared by label id.
 */

#ifndef PMCCTL_PROFILE_LABELS_H
#define PMCCTL_PROFILE_LABELS_H

#include "pmcctl/profile/profile.h"

#define KEYS_MAX 6

/* A sort key has one of the two functions, whose result is for free(3). */
struct key {
	const char *name, *perf_name, *heading;
	char *(*of_task)(const struct profile *, const struct task *);
	char *(*of_frame)(const struct profile *, const struct frame *);
};

struct labels {
	const struct key *keys[KEYS_MAX];
	size_t nkeys;
	bool by_cpu, by_function;
	bool by_frame; /* some key is of the code, not of the task */
	struct hash_table table;
};

/* What a walk through stacks needs of a frame, in little memory. */
struct labelled_frame {
	uint32_t label;
	uint32_t inner; /* as in the frame */
	bool inlined;
	bool off_cpu; /* it is that marker */
};

/* A profile, and the label of each of its tasks and frames. */
struct labelled_profile {
	const struct profile *profile;
	uint32_t *tasks;
	struct labelled_frame *frames;
	const bool *subject; /* by frame: whose callers or callees are shown */
	uint32_t event;	     /* the one being shown */
};

/*
 * Takes names separated by commas, and dies if one is unknown.  As perf, "pid"
 * means the thread.
 */
void labels_init(struct labels *, const char *keys, bool as_perf);
void labels_free(struct labels *);

void labelled_init(
    struct labelled_profile *, const struct profile *, struct labels *);
void labelled_free(struct labelled_profile *);
const struct event *labelled_event(const struct labelled_profile *);

/* Returns the value of a sort key, from whichever of the two labels has it. */
const char *labels_value(
    const struct labels *, size_t key, uint32_t task, uint32_t frame);

/* All of a label's values, with spaces between.  "" if it has none. */
const char *label_text(const struct labels *, uint32_t);

/* The same, with unprintable bytes escaped. */
const char *label_clean_text(const struct labels *, uint32_t);

/* Returns the kind of the label's first frame, or OBJECT_KINDS for a task's. */
enum object_kind label_kind(const struct labels *, uint32_t);

#endif
