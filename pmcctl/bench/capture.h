/* SPDX-License-Identifier: BSD-2-Clause */

/* Keeps the end of what a command writes, to be shown if the command fails. */

#ifndef PMCCTL_BENCH_CAPTURE_H
#define PMCCTL_BENCH_CAPTURE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CAPTURE_SIZE 65536

struct capture {
	int streams[3]; /* the command's standard input, output and error */
	int fd;		/* readable when there is output; -1 if it is shown */
	uint64_t total; /* bytes since the last capture_clear() */
	char *ring;
};

/* If the output is shown, it goes to our standard error and is not kept. */
void capture_open(struct capture *, bool shown);
void capture_close(struct capture *);

/* Reads what is waiting, but only so much that an endless writer is left. */
void capture_read(struct capture *);
void capture_clear(struct capture *);

/* Prints the last lines on standard error, with unprintable bytes escaped. */
void capture_print(const struct capture *);

#endif
