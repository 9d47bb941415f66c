/* SPDX-License-Identifier: BSD-2-Clause */

/* What the files that implement mapped_objects.h provide to one another. */

#ifndef PMCCTL_RECORD_OBJECT_TRACKING_H
#define PMCCTL_RECORD_OBJECT_TRACKING_H

#include "pmcctl/record/mapped_objects.h"
#include "pmcctl/symbol/binary.h"

/* What is known of an object that is a file which could be read. */
struct mapped_file {
	uint32_t object;
	GElf_Phdr *segments; /* those that are loaded */
	size_t nsegments;
	bool program;	    /* it cannot be unloaded, as a library can */
	int64_t changed_ns; /* the status time of the file that is held */
	bool copied;	    /* what is held is a copy of it */
	uint64_t last_use;  /* a count of mappings */
};

/* mapped_objects.c */

struct object object_blank(enum object_kind, const char *path);

/* Adds an object to the profile, and writes it. */
uint32_t objects_add(struct objects *, const struct object *);

/* mapped_files.c */

/* Returns the object for a MAP record, or NO_ID if it maps no file of code. */
uint32_t files_find(struct objects *, const struct pmcd_record *);

/* Returns NULL if the object, which may be NO_ID, is not a readable file. */
struct mapped_file *files_get(const struct objects *, uint32_t object);

/* Opens a file that a process has mapped and goes on writing, or returns -1. */
int files_open_growing(const struct objects *, const struct pmcd_record *);

void files_free(struct objects *);

/* held_files.c */

/* Whether a new descriptor may be kept, leaving enough for everything else. */
bool held_has_room(struct objects *, int fd);

/* Keeps a file open, in case it is deleted or its container ends. */
void held_add(struct objects *, struct mapped_file *, const struct binary *);

/* From time to time, closes what no live process needs. */
void held_sweep(struct objects *, uint64_t time_ns);

/* moved_text.c */

/*
 * Takes a mapping of anonymous memory that has not yet been applied.  If some
 * of it holds the code of a file, returns true and the mapping for that part.
 */
bool moved_text_find(struct objects *, const struct address_space *,
    const struct pmcd_record *, struct mapping *);

/* jit_processes.c */

/* Begins to follow a process.  Returns how often it has been called for it. */
unsigned jits_watch(struct objects *, pid_t);

/* Takes a MAP record.  Returns false unless it announces a jitdump file. */
bool jits_take_dump(struct objects *, const struct pmcd_record *);

uint32_t jits_frame(struct objects *, pid_t, uint64_t address, int64_t time_ns);

/* Gives a process's frames their last names, and forgets it. */
void jits_end(struct objects *, pid_t);

/* Does so for each process that is not in the table, which may be NULL. */
void jits_end_others(struct objects *, struct task_table *);

#endif
