/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Each thread's last error.  Names that the library's files share start with
 * libpmcd_, which the shared library does not export.
 */

#ifndef LIBPMCD_ERROR_H
#define LIBPMCD_ERROR_H

#include <errno.h>

#include <jansson.h>

struct error {
	int number; /* for errno; 0 if there has been no error */
	char name[48];
	char message[720];
};

void libpmcd_error_format(struct error *, int number, const char *name,
    const char *, ...) __attribute__((format(printf, 4, 5)));

/* Fills in an error from the "error" member of a reply. */
void libpmcd_error_decode(struct error *, const json_t *);

/* Returns the calling thread's last error. */
struct error *libpmcd_error(void);

/* Makes an error the calling thread's, and sets errno. */
void libpmcd_error_raise(const struct error *);

/* Use "return (fail(...))".  These are macros so that analysers see the -1. */
#define fail(...)                                            \
	(libpmcd_error_format(libpmcd_error(), __VA_ARGS__), \
	    libpmcd_error_raise(libpmcd_error()), -1)
#define fail_memory() fail(ENOMEM, "no-memory", "out of memory")
#define fail_argument(...) fail(EINVAL, "invalid-argument", __VA_ARGS__)

#endif
