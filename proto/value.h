/* SPDX-License-Identifier: BSD-2-Clause */

/* The protocol's constants, and the numbers that it carries as strings. */

#ifndef PROTO_VALUE_H
#define PROTO_VALUE_H

#include <stddef.h>
#include <stdint.h>

#define PROTO_VERSION 1
#define PROTO_SOCKET "/var/run/pmcd/pmcd.sock"
#define PROTO_LINE_MAX (1024 * 1024) /* of a request, without its newline */
#define PROTO_DEPTH_MAX 32
#define PROTO_SELF_MAX 16 /* the most events that self.open takes */
#define PROTO_FDS_MAX 32  /* the most descriptors that it passes */

#define PROTO_U64_SIZE 21 /* the longest decimal uint64_t and its NUL */

#ifndef nitems
#define nitems(array) (sizeof(array) / sizeof((array)[0]))
#endif

/* Writes a decimal number and a NUL, and returns the number of digits. */
size_t proto_u64_format(char[PROTO_U64_SIZE], uint64_t);

/* Takes decimal digits and nothing else.  Returns -1 for junk or overflow. */
int proto_u64_parse(const char *, uint64_t *);

#endif
