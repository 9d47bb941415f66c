/* SPDX-License-Identifier: BSD-2-Clause */

/* Checks the names and types of the parameters in a request. */

#include <string.h>

#include "rpc/params.h"

static const char *const type_names[] = {
	[PARAM_BOOLEAN] = "true or false",
	[PARAM_INTEGER] = "a whole number",
	[PARAM_COUNT] = "a whole number, or one in a string",
	[PARAM_STRING] = "a string",
	[PARAM_STRINGS] = "an array of one or more strings",
	[PARAM_OBJECT] = "an object",
	[PARAM_SESSION] = "a session's id or name",
};

static bool
has_type(const json_t *value, enum param_type type)
{
	switch (type) {
	case PARAM_BOOLEAN:
		return (json_is_boolean(value));
	case PARAM_INTEGER:
		return (json_is_integer(value));
	case PARAM_STRING:
		return (json_is_string(value));
	case PARAM_OBJECT:
		return (json_is_object(value));
	case PARAM_COUNT:
	case PARAM_SESSION:
		return (json_is_integer(value) || json_is_string(value));
	case PARAM_STRINGS:
		for (size_t i = 0; i < json_array_size(value); i++)
			if (!json_is_string(json_array_get(value, i)))
				return (false);
		return (json_array_size(value) > 0);
	}
	return (false);
}

static int
check_known(const char *method, const struct param *table, const char *key,
    struct fault *fault)
{
	char known[128] = "";

	for (const struct param *p = table; p->name != NULL; p++)
		if (strcmp(p->name, key) == 0)
			return (0);
	for (const struct param *p = table; p->name != NULL; p++) {
		strlcat(known, p > table ? ", " : "", sizeof(known));
		strlcat(known, p->name, sizeof(known));
	}
	return (fail(fault, FAULT_PARAMS,
	    "%s has no parameter \"%.80s\"; it takes %s", method, key,
	    known[0] != '\0' ? known : "none"));
}

int
params_check(const char *method, const struct param *table, json_t *params,
    struct fault *fault)
{
	const char *key;
	json_t *value;

	if (json_array_size(params) > 0)
		return (fail(fault, FAULT_PARAMS,
		    "parameters are named; give \"params\" as an object"));
	json_object_foreach(params, key, value)
		if (check_known(method, table, key, fault) == -1)
			return (-1);
	for (const struct param *p = table; p->name != NULL; p++) {
		value = json_object_get(params, p->name);
		if (value == NULL && p->required)
			return (fail(fault, FAULT_PARAMS,
			    "%s needs the parameter \"%s\": %s", method,
			    p->name, type_names[p->type]));
		if (value != NULL && !has_type(value, p->type))
			return (fail(fault, FAULT_PARAMS, "\"%s\" must be %s",
			    p->name, type_names[p->type]));
	}
	return (0);
}

const char *
param_string(const json_t *params, const char *name)
{
	return (json_string_value(json_object_get(params, name)));
}

bool
param_flag(const json_t *params, const char *name, bool fallback)
{
	const json_t *value = json_object_get(params, name);

	return (value != NULL ? json_is_true(value) : fallback);
}

int
param_number(const json_t *params, const char *name, json_int_t low,
    json_int_t high, json_int_t *number, struct fault *fault)
{
	const json_t *value = json_object_get(params, name);

	if (value != NULL)
		*number = json_integer_value(value);
	if (*number >= low && *number <= high)
		return (0);
	return (fail(fault, FAULT_PARAMS,
	    "\"%s\" must be from %" JSON_INTEGER_FORMAT
	    " to %" JSON_INTEGER_FORMAT,
	    name, low, high));
}
