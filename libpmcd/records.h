/* SPDX-License-Identifier: BSD-2-Clause */

/* The decoded parameters of a session.records notification. */

#ifndef LIBPMCD_RECORDS_H
#define LIBPMCD_RECORDS_H

#include "libpmcd/scan.h"
#include "pmcd.h"

struct records {
	uint64_t session;
	struct pmcd_record *list;
	size_t count, room;
	void *pool; /* holds their stacks, details and names */
};

/* Parses the object at the cursor.  Returns -1 with errno EPROTO or ENOMEM. */
int libpmcd_records_parse(struct records *, struct cursor *);

/* Call this after a failure too.  It leaves the records zeroed. */
void libpmcd_records_free(struct records *);

#endif
