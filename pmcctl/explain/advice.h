/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_EXPLAIN_ADVICE_H
#define PMCCTL_EXPLAIN_ADVICE_H

struct advice {
	const char *names;  /* of the nodes that it is for, each with a space */
	const char *record; /* record's options, if the vendor names no event */
	const char *text;
};

/* Finds what to say of a node, ignoring case and "tma_".  NULL if nothing. */
const struct advice *advice_for(const char *name);

#endif
