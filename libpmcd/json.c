/* SPDX-License-Identifier: BSD-2-Clause */

/* Parses and prints JSON in the C locale, and makes checked JSON strings. */

#include <locale.h>
#include <pthread.h>

#include "libpmcd/error.h"
#include "libpmcd/json.h"
#include "proto/json.h"
#include "proto/value.h"

/*
 * jansson adapts its numbers to the locale's decimal point, but aborts if that
 * is longer than a byte.  If the C locale cannot be had, c_locale stays null,
 * and with that uselocale() changes nothing.
 */
static pthread_once_t c_locale_once = PTHREAD_ONCE_INIT;
static locale_t c_locale;

static void
make_c_locale(void)
{
	c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

static locale_t
enter_c_locale(void)
{
	pthread_once(&c_locale_once, make_c_locale);
	return (uselocale(c_locale));
}

json_t *
libpmcd_json_load(
    const char *text, size_t len, size_t flags, json_error_t *error)
{
	locale_t callers = enter_c_locale();
	json_t *json = proto_json_load(text, len, flags, error);

	uselocale(callers);
	return (json);
}

char *
libpmcd_json_dump(const json_t *json)
{
	locale_t callers = enter_c_locale();
	char *text = proto_json_dump(json, 0);

	uselocale(callers);
	return (text);
}

json_t *
libpmcd_json_string(const char *text, const char *what)
{
	json_t *json;

	if (text == NULL) {
		(void)fail_argument("the %s is NULL", what);
		return (NULL);
	}
	errno = 0;
	if ((json = json_string(text)) != NULL)
		return (json);
	if (errno == ENOMEM)
		(void)fail_memory();
	else
		(void)fail_argument(
		    "the %s \"%.200s\" is not valid UTF-8", what, text);
	return (NULL);
}

json_t *
libpmcd_json_count(uint64_t count)
{
	char text[PROTO_U64_SIZE];

	proto_u64_format(text, count);
	return (json_string(text));
}
