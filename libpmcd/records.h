/* SPDX-License-Identifier: BSD-2-Clause */

/* The decoded parameters of a session.records notification. */

#ifndef LIBPMCD_RECORDS_H
#define LIBPMCD_RECORDS_H

#include "libpmcd/scan.h"
#include "pmcd.h"

/* Where a sample says that its stack copy is. */
struct copy_reference {
	size_t record; /* the sample's index */
	uint64_t position, length;
};

/* Until copies.h has fetched a sample's copy, that is marked as lost. */
struct records {
	uint64_t session;
	struct pmcd_record *list;
	size_t count, room;
	void *pool; /* holds their stacks, details and names */
	struct copy_reference *places; /* has the same room as the list */
	size_t nplaces;
	struct pmcd_stack_copy *copies;
};

/* Parses the object at the cursor.  Returns -1 with errno EPROTO or ENOMEM. */
int libpmcd_records_parse(struct records *, struct cursor *);

/* Call this after a failure too.  It leaves the records zeroed. */
void libpmcd_records_free(struct records *);

#endif
