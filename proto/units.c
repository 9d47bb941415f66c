/* SPDX-License-Identifier: BSD-2-Clause */

/* Parses sizes and times that have suffixes. */

#include <string.h>
#include <strings.h>

#include "proto/units.h"
#include "proto/value.h"

/* Returns what follows the number and any blanks, or NULL. */
static const char *
take_number(const char *text, uint64_t *number)
{
	char digits[PROTO_U64_SIZE] = "";
	size_t len = strspn(text, "0123456789");

	if (len >= sizeof(digits))
		return (NULL);
	memcpy(digits, text, len);
	if (proto_u64_parse(digits, number) == -1)
		return (NULL);
	return (text + len + strspn(text + len, " \t"));
}

int
proto_size_parse(const char *text, uint64_t *bytes)
{
	static const char *const prefixes[] = { "Kk", "Mm", "Gg", "Tt" };
	uint64_t number, factor = 1;
	const char *suffix = take_number(text, &number);

	if (suffix == NULL)
		return (-1);
	for (size_t i = 0; i < nitems(prefixes) && *suffix != '\0'; i++) {
		if (strchr(prefixes[i], *suffix) == NULL)
			continue;
		factor <<= 10 * (i + 1);
		suffix += suffix[1] == 'i' || suffix[1] == 'I' ? 2 : 1;
		break;
	}
	if (*suffix != '\0' && strcasecmp(suffix, "B") != 0)
		return (-1);
	return (__builtin_mul_overflow(number, factor, bytes) ? -1 : 0);
}

int
proto_time_parse(const char *text, uint64_t unit_ms, uint64_t *time)
{
	static const struct {
		const char *suffix;
		uint64_t ms;
	} units[] = { { "ms", 1 }, { "s", 1000 }, { "m", 60000 },
		{ "min", 60000 }, { "h", 3600000 }, { "d", 86400000 },
		{ "w", 604800000 } };
	uint64_t number, ms, factor = 0;
	const char *suffix = take_number(text, &number);

	if (suffix == NULL)
		return (-1);
	if (*suffix == '\0')
		factor = unit_ms;
	for (size_t i = 0; i < nitems(units); i++)
		if (strcmp(suffix, units[i].suffix) == 0)
			factor = units[i].ms;
	if (factor == 0 || __builtin_mul_overflow(number, factor, &ms) ||
	    ms % unit_ms != 0)
		return (-1);
	*time = ms / unit_ms;
	return (0);
}
