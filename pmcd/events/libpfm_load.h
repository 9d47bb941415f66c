/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * libpfm4, which is loaded at the first call, because relocating its tables
 * would take longer than all the rest of the daemon's start.  If the library is
 * absent, or pmcd was built without it, no PMU has any names.
 */

#ifndef PMCD_EVENTS_LIBPFM_LOAD_H
#define PMCD_EVENTS_LIBPFM_LOAD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* An event or, if mask is set, one of the unit masks that follow it. */
struct libpfm_name {
	const char *event, *mask, *description;
	const char *same_as; /* the event whose masks it has, or NULL */
};

struct libpfm_names {
	struct libpfm_name *names;
	size_t count;
};

enum libpfm_result {
	LIBPFM_OK,
	LIBPFM_NEEDS_MASK,
	LIBPFM_CONFLICT, /* between unit masks */
	LIBPFM_REFUSED
};

struct libpfm_code {
	uint64_t select, extra;
	char text[1024]; /* "pmu::EVENT:MASK:k=1...", or why it was refused */
};

struct libpfm_core {
	const char *name;
	bool present; /* libpfm4 has found it on this machine */
	bool e_core;
};

/* Returns the nth of the core PMUs that libpfm4 knows, or NULL. */
const struct libpfm_core *libpfm_core(size_t n);

/* Returns a PMU's names.  An unknown PMU has none. */
const struct libpfm_names *libpfm_names(const char *pmu);

/* Encodes "pmu::EVENT:MASK", made of names that libpfm_names() gave. */
enum libpfm_result libpfm_encode(const char *, struct libpfm_code *);

#endif
