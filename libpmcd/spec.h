/* SPDX-License-Identifier: BSD-2-Clause */

/* The parameters of session.open. */

#ifndef LIBPMCD_SPEC_H
#define LIBPMCD_SPEC_H

#include <jansson.h>

#include "pmcd.h"

/* Returns a new reference to them, or NULL with the spec's first failure. */
json_t *libpmcd_spec_params(const struct pmcd_spec *);

/* Whether such parameters ask for stack copies. */
bool libpmcd_spec_has_copies(const json_t *);

#endif
