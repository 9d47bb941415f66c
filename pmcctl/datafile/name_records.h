/* SPDX-License-Identifier: BSD-2-Clause */

/* The records that give frames their functions, lines and inlined calls. */

#ifndef PMCCTL_DATAFILE_NAME_RECORDS_H
#define PMCCTL_DATAFILE_NAME_RECORDS_H

#include "pmcctl/datafile/common_records.h"

void names_put(struct writer *, struct profile *);

/* Each reads one record.  The cursor fails if it is malformed. */
void names_get_text(struct records *, struct cursor *);
void names_get_inlined(struct records *, struct cursor *);
void names_get_name(struct records *, struct cursor *);
void names_get_named(struct records *, struct cursor *);

#endif
