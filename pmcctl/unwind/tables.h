/* SPDX-License-Identifier: BSD-2-Clause */

/* What the files of a profile's objects say about each address in them. */

#ifndef PMCCTL_UNWIND_TABLES_H
#define PMCCTL_UNWIND_TABLES_H

#include "pmcctl/profile/profile.h"
#include "pmcctl/unwind/rule.h"

/* Files beyond this many are closed, and opened again when they are needed. */
#define TABLES_OPEN_MAX 128

/* The cache of recent sites has 2 to this power of entries. */
#define TABLES_RECENT_BITS 13

enum code_kind {
	CODE_UNREAD, /* anonymous memory, or a file that cannot be examined */
	CODE_FILE,
	CODE_LIBC,
	CODE_GO
};

/* An address at which a function was interrupted, or to which one returns. */
struct site {
	const struct rule *rule; /* or NULL */
	enum code_kind kind;
	bool outermost; /* a program or a thread starts here */
	bool launcher;	/* the C library calls main() or a thread from here */
	bool no_call;	/* it cannot be a return address */
	bool returns_by_link; /* see arch_returns_by_link() */
	uint32_t frame;	      /* NO_ID until the owner of the tables sets it */
};

struct recent_site {
	uint64_t key[2];
	struct site *site; /* or NULL */
};

struct tables {
	struct profile *profile;
	const char *debug_dir; /* or NULL */
	struct rules rules;
	struct hash_table sites;
	struct recent_site *recent; /* a cache that is quicker than "sites" */
	struct table *open[TABLES_OPEN_MAX];
	uint64_t uses;
};

void tables_init(struct tables *, struct profile *, const char *debug_dir);
void tables_free(struct tables *);

/* The address is the file's own.  The answer is kept until tables_free(). */
struct site *tables_site(
    struct tables *, uint32_t object, uint64_t address, bool is_return);

#endif
