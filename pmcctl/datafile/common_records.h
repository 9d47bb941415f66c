/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The records that say what a profile is of and what its addresses are called,
 * whatever kind of measurement it holds.
 */

#ifndef PMCCTL_DATAFILE_COMMON_RECORDS_H
#define PMCCTL_DATAFILE_COMMON_RECORDS_H

#include "pmcctl/datafile/container.h"
#include "pmcctl/profile/profile.h"

#define TRACE_TIME "time" /* the name of a trace's first event */

/* For a file that has no end record.  It takes the file's name. */
#define CUT_SHORT_NOTE \
	"%s was cut short, or is still being recorded; this is what it holds"

/* Starts a profile and its file, or dies.  A NULL path is the default. */
void records_start(struct writer *, struct profile *, const char *path,
    enum file_kind, const char *title);

/* Writes the profile's start, host, boot id and title. */
void records_put_info(struct writer *, const struct profile *);

/* Events and objects are numbered from zero, in the order of their records. */
void records_put_event(struct writer *, struct profile *, const char *name);
void records_put_object(struct writer *, const struct object *);
void records_put_note(struct writer *, const char *);

/* Finds and stores the names of the frames, and marks the file as complete. */
void records_finish(struct writer *, struct profile *, uint64_t duration_ns,
    const char *debug_dir);

/* The same for frames that have their names already. */
void records_put_end(struct writer *, struct profile *, uint64_t duration_ns);

/* These add to the profile, write a record if it is new, and return its id. */
uint32_t records_put_frame(
    struct writer *, struct profile *, uint32_t object, uint64_t address);
uint32_t records_put_task(
    struct writer *, struct profile *, const struct task *);

/* The state of reading a file.  It starts zeroed but for the profile. */
struct records {
	struct profile *profile;
	const char **texts;
	struct task *tasks;
	const struct inlined_call **calls;
	size_t ntexts, ncalls, ntasks;
	bool ended;
};

/* Ignores a record of any other type.  The cursor fails if it is malformed. */
void records_get(struct records *, uint64_t type, struct cursor *);
void records_free(struct records *);

#endif
