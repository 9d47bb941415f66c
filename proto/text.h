/* SPDX-License-Identifier: BSD-2-Clause */

/* Makes untrusted text harmless on a terminal, in a log and in JSON. */

#ifndef PROTO_TEXT_H
#define PROTO_TEXT_H

#include <stddef.h>

/*
 * The length of the printable UTF-8 character at the start of a string, or 0
 * for a control character, one that reorders the text around it, a NUL or an
 * invalid sequence.
 */
size_t proto_text_printable(const char *);

/*
 * Copies src, writing each byte that is not part of a printable character as
 * \xNN.  The copy is cut between characters if it does not fit.  Returns dst.
 */
char *proto_text_clean(char *dst, size_t size, const char *src);

/* The length of the UTF-8 byte-order mark that starts some text, or 0. */
size_t proto_text_bom(const char *, size_t len);

#endif
