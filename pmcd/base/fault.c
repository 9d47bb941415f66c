/* SPDX-License-Identifier: BSD-2-Clause */

/* Formats the daemon's errors, and gives each kind its code and name. */

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/fault.h"
#include "proto/text.h"

#define ESCAPE_GROWTH (sizeof("\\xNN") - sizeof("?"))

static const struct {
	int code;
	const char *name;
} kinds[] = {
	[FAULT_PARSE] = { -32700, "parse-error" },
	[FAULT_REQUEST] = { -32600, "invalid-request" },
	[FAULT_METHOD] = { -32601, "unknown-method" },
	[FAULT_PARAMS] = { -32602, "invalid-params" },
	[FAULT_INTERNAL] = { -32603, "internal" },
	[FAULT_TOO_LARGE] = { -32600, "too-large" },
	[FAULT_DENIED] = { -32000, "denied" },
	[FAULT_LIMIT] = { -32001, "limit" },
	[FAULT_RESOURCES] = { -32002, "resources" },
	[FAULT_UNKNOWN_EVENT] = { -32602, "unknown-event" },
	[FAULT_BAD_EVENT] = { -32602, "bad-event" },
	[FAULT_UNKNOWN_METRIC] = { -32602, "unknown-metric" },
	[FAULT_BAD_TARGET] = { -32602, "bad-target" },
	[FAULT_NO_TARGET] = { -32003, "no-target" },
	[FAULT_NO_SESSION] = { -32004, "no-session" },
	[FAULT_EXISTS] = { -32005, "exists" },
	[FAULT_BUSY] = { -32006, "busy" },
	[FAULT_UNSUPPORTED] = { -32007, "unsupported" },
};

static struct fault shortage; /* the latest */
static unsigned shortages;

/*
 * An escape is longer than its byte, so a quotation full of them could push the
 * cause and the cure out of the message.  Bytes whose escapes would not fit are
 * replaced by "?".
 */
static void
limit_escapes(char *text)
{
	size_t spare = FAULT_MESSAGE_MAX - 1 - strlen(text), len;

	for (; *text != '\0'; text += len) {
		if ((len = proto_text_printable(text)) > 0)
			continue;
		len = 1;
		if (spare >= ESCAPE_GROWTH)
			spare -= ESCAPE_GROWTH;
		else
			*text = '?';
	}
}

void
fault_set(struct fault *fault, enum fault_kind kind, const char *format, ...)
{
	char text[FAULT_MESSAGE_MAX];
	va_list ap;

	va_start(ap, format);
	vsnprintf(text, sizeof(text), format, ap);
	va_end(ap);
	limit_escapes(text);
	fault->kind = kind;
	proto_text_clean(fault->message, sizeof(fault->message), text);
	if (kind == FAULT_RESOURCES) {
		shortage = *fault;
		shortages++;
	}
}

bool
fault_is_shortage(int error)
{
	return (error == ENOMEM || error == ENOBUFS || error == EMFILE ||
	    error == ENFILE);
}

enum fault_kind
fault_of_errno(enum fault_kind otherwise)
{
	return (fault_is_shortage(errno) ? FAULT_RESOURCES : otherwise);
}

unsigned
fault_shortages(void)
{
	return (shortages);
}

int
fault_since(unsigned before, struct fault *fault)
{
	if (shortages == before)
		return (0);
	*fault = shortage;
	return (-1);
}

void
fault_note_errno(void)
{
	struct fault fault;
	int error = errno;

	if (fault_is_shortage(error))
		fault_set(&fault, FAULT_RESOURCES,
		    "pmcd is short of memory or descriptors (%s); try again later",
		    strerror(error));
	errno = error;
}

int
fault_code(enum fault_kind kind)
{
	return (kinds[kind].code);
}

const char *
fault_name(enum fault_kind kind)
{
	return (kinds[kind].name);
}
