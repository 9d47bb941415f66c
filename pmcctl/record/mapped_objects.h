/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Works out what was mapped, while the files are still there.  Each object is
 * added to the profile and written to its file.
 */

#ifndef PMCCTL_RECORD_MAPPED_OBJECTS_H
#define PMCCTL_RECORD_MAPPED_OBJECTS_H

#include "pmcctl/datafile/common_records.h"
#include "pmcctl/record/task_table.h"
#include "pmcd.h"

#define FORKS_KEPT 256

struct recent_fork {
	pid_t child, parent;
};

struct objects {
	struct profile *profile;
	struct writer *writer;
	uint32_t unknown, kernel, vdso;
	uint32_t marker;  /* 0 until there is one */
	int64_t start_ns; /* monotonic */

	/* The owner may set these.  Without the first, no file is closed early.
	 */
	struct task_table *tasks;
	const char *debug_dir;

	struct hash_table answers;  /* by what a mapping says */
	struct hash_table readable; /* object ids, by what a file says */
	struct hash_table files;    /* by object id */
	struct recent_fork forks[FORKS_KEPT]; /* by the child's pid */
	RB_HEAD(jit_processes, jit_process) jits;

	struct mapped_file **held; /* those that are open */
	size_t nheld;
	uint64_t uses, swept_ns;
	int descriptor_limit;
	bool crowded; /* descriptors are running short */
};

void objects_init(struct objects *, struct profile *, struct writer *);
void objects_free(struct objects *);

/* Takes a record of kind PMCD_RECORD_MAP. */
struct mapping objects_map(struct objects *, const struct pmcd_record *);

/*
 * Takes each record of a recording before it is used, so as to open a process's
 * files while it lives and to close them afterwards.
 */
void objects_follow(struct objects *, const struct pmcd_record *);

/* Applies a record of kind PMCD_RECORD_MAP to its process's address space. */
void objects_map_into(
    struct objects *, struct address_space *, const struct pmcd_record *);

/* Returns the frame for a user address of a sample, and writes it if new. */
uint32_t objects_frame(struct objects *, const struct address_space *,
    const struct pmcd_record *sample, uint64_t address);

/* The same for a marker. */
uint32_t objects_marker(struct objects *, enum marker);

/* Call it after the last record, and before records_finish(). */
void objects_finish(struct objects *);

#endif
