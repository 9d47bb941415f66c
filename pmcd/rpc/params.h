/* SPDX-License-Identifier: BSD-2-Clause */

/* Checks the named parameters of a request against a table, and reads them. */

#ifndef PMCD_RPC_PARAMS_H
#define PMCD_RPC_PARAMS_H

#include <jansson.h>
#include <stdbool.h>

#include "base/fault.h"

enum param_type {
	PARAM_BOOLEAN,
	PARAM_INTEGER,
	PARAM_COUNT, /* an integer, or one in a string */
	PARAM_STRING,
	PARAM_STRINGS, /* an array of at least one */
	PARAM_OBJECT,
	PARAM_SESSION /* an id or a name */
};

/* A table of these ends with one whose name is NULL. */
struct param {
	const char *name;
	enum param_type type;
	bool required;
};

/* Refuses unknown, missing and mistyped parameters of the named method. */
int params_check(
    const char *method, const struct param *, json_t *params, struct fault *);

/* These read parameters whose types have been checked. */
const char *param_string(const json_t *params, const char *name);
bool param_flag(const json_t *params, const char *name, bool fallback);

/* Leaves the number as it is if the parameter is absent. */
int param_number(const json_t *params, const char *name, json_int_t low,
    json_int_t high, json_int_t *number, struct fault *);

#endif
