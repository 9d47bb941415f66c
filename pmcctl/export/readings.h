/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_EXPORT_READINGS_H
#define PMCCTL_EXPORT_READINGS_H

#include <jansson.h>

#include "pmcctl/base/options.h"

/* Adds the series of a result of session.list.  See new_rows.h for the zeros.
 */
void readings_to_series(
    const struct options *, const json_t *list, bool zero_new_rows);

#endif
