/* SPDX-License-Identifier: BSD-2-Clause */

/* Keeps each thread's last error, and maps the daemon's errors to errno. */

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "libpmcd/error.h"
#include "pmcd.h"
#include "proto/text.h"
#include "proto/value.h"

/* The daemon's other errors are all about the request, and become EINVAL. */
static const struct {
	const char *name;
	int number;
} numbers[] = {
	{ "busy", EBUSY },
	{ "denied", EACCES },
	{ "exists", EEXIST },
	{ "internal", EIO },
	{ "limit", EDQUOT },
	{ "no-session", ENOENT },
	{ "no-target", ESRCH },
	{ "resources", ENOMEM },
	{ "too-large", EMSGSIZE },
	{ "unknown-method", ENOSYS },
	{ "unsupported", EOPNOTSUPP },
};

static _Thread_local struct error last;

void
libpmcd_error_format(
    struct error *error, int number, const char *name, const char *format, ...)
{
	char text[sizeof(error->message)];
	va_list ap;

	va_start(ap, format);
	vsnprintf(text, sizeof(text), format, ap);
	va_end(ap);
	error->number = number;
	proto_text_clean(error->name, sizeof(error->name), name);
	proto_text_clean(error->message, sizeof(error->message), text);
}

void
libpmcd_error_decode(struct error *error, const json_t *json)
{
	const char *message, *name;
	int number = EINVAL;

	message = json_string_value(json_object_get(json, "message"));
	name = json_string_value(
	    json_object_get(json_object_get(json, "data"), "name"));
	if (name == NULL)
		name = "internal";
	for (size_t i = 0; i < nitems(numbers); i++)
		if (strcmp(name, numbers[i].name) == 0)
			number = numbers[i].number;
	libpmcd_error_format(
	    error, number, name, "%s", message != NULL ? message : name);
}

struct error *
libpmcd_error(void)
{
	return (&last);
}

void
libpmcd_error_raise(const struct error *error)
{
	if (error != &last)
		last = *error;
	errno = last.number;
}

const char *
pmcd_error_name(void)
{
	return (last.name);
}

const char *
pmcd_error_message(void)
{
	return (last.message);
}
