/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The daemon's error convention: a function that can fail returns -1 or NULL
 * and fills in the fault that it was given.  The message names the cause and
 * the cure, starts in lower case and has no full stop.
 */

#ifndef PMCD_BASE_FAULT_H
#define PMCD_BASE_FAULT_H

#include <stdbool.h>

#define FAULT_MESSAGE_MAX 512

/* Each has a code and a name on the wire; see proto/protocol.md. */
enum fault_kind {
	FAULT_PARSE,
	FAULT_REQUEST,
	FAULT_METHOD,
	FAULT_PARAMS,
	FAULT_INTERNAL,
	FAULT_TOO_LARGE,
	FAULT_DENIED,
	FAULT_LIMIT,
	FAULT_RESOURCES,
	FAULT_UNKNOWN_EVENT,
	FAULT_BAD_EVENT,
	FAULT_UNKNOWN_METRIC,
	FAULT_BAD_TARGET,
	FAULT_NO_TARGET,
	FAULT_NO_SESSION,
	FAULT_EXISTS,
	FAULT_BUSY,
	FAULT_UNSUPPORTED
};

struct fault {
	enum fault_kind kind;
	char message[FAULT_MESSAGE_MAX]; /* printable UTF-8 */
};

/* The arguments may include the fault's own message. */
void fault_set(struct fault *, enum fault_kind, const char *, ...)
    __attribute__((format(printf, 3, 4)));

/* For "return (fail(...))".  A macro, so that analysers see the -1. */
#define fail(fault, kind, ...) (fault_set(fault, kind, __VA_ARGS__), -1)
#define fail_memory(fault) \
	fail(fault, FAULT_RESOURCES, "pmcd is out of memory; try again later")

/* Whether an errno says that memory or descriptors have run out. */
bool fault_is_shortage(int error);

/* The kind of fault that errno shows: FAULT_RESOURCES, or the given one. */
enum fault_kind fault_of_errno(enum fault_kind);

/*
 * Work that ignores some faults, as a search does, must not mistake a shortage
 * of memory for "not found".  So each FAULT_RESOURCES is counted.  Such work
 * notes the count when it begins, and ends with fault_since(), which fails with
 * the latest shortage if there has been one.
 */
unsigned fault_shortages(void);
int fault_since(unsigned shortages, struct fault *);

/* For code that has no fault to fill in: counts errno, if it is a shortage. */
void fault_note_errno(void);

int fault_code(enum fault_kind);
const char *fault_name(enum fault_kind);

#endif
