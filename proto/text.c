/* SPDX-License-Identifier: BSD-2-Clause */

/* Escapes the bytes of untrusted text that are not printable UTF-8. */

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "proto/text.h"

/* Whether it is a bidirectional control, or a line or paragraph separator. */
static bool
rearranges(uint32_t point)
{
	return (point == 0x61c || point == 0x200e || point == 0x200f ||
	    (point >= 0x2028 && point <= 0x202e) ||
	    (point >= 0x2066 && point <= 0x2069));
}

size_t
proto_text_printable(const char *text)
{
	/* This is indexed by length; 0xa0 also excludes the C1 controls. */
	static const uint32_t lowest[] = { 0, 0, 0xa0, 0x800, 0x10000 };
	const unsigned char *p = (const unsigned char *)text;
	uint32_t point;
	size_t len;

	if (p[0] < 0x80)
		return (p[0] >= ' ' && p[0] != 0x7f);
	if (p[0] < 0xc0 || p[0] > 0xf4)
		return (0);
	len = p[0] < 0xe0 ? 2 : p[0] < 0xf0 ? 3 : 4;
	point = p[0] & (0x7fU >> len);
	for (size_t i = 1; i < len; i++) {
		if ((p[i] & 0xc0) != 0x80)
			return (0);
		point = point << 6 | (p[i] & 0x3f);
	}
	if (point < lowest[len] || point > 0x10ffff ||
	    (point >= 0xd800 && point <= 0xdfff) || rearranges(point))
		return (0);
	return (len);
}

char *
proto_text_clean(char *dst, size_t size, const char *src)
{
	size_t at = 0;

	while (*src != '\0') {
		size_t len = proto_text_printable(src);
		size_t need = len > 0 ? len : sizeof("\\xNN") - 1;

		if (at + need >= size)
			break;
		if (len > 0)
			memcpy(dst + at, src, len);
		else
			snprintf(
			    dst + at, need + 1, "\\x%02x", (unsigned char)*src);
		src += len > 0 ? len : 1;
		at += need;
	}
	dst[at] = '\0';
	return (dst);
}

size_t
proto_text_bom(const char *text, size_t len)
{
	return (len >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
}
