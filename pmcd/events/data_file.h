/* SPDX-License-Identifier: BSD-2-Clause */

/* What the readers of event files and of metric files share. */

#ifndef PMCD_EVENTS_DATA_FILE_H
#define PMCD_EVENTS_DATA_FILE_H

#include <jansson.h>
#include <stdio.h>

#include "base/fault.h"
#include "events/string_list.h"

/* Opens a regular file for reading, or sets errno. */
FILE *data_file_open(const char *path);

/* Loads a JSON file, with Jansson's flags.  A fault names the place. */
json_t *data_file_json(const char *path, size_t flags, struct fault *);

/* Logs a mistake and adds it to a list for users, unless the list is full. */
void data_file_report(struct string_list *problems, const char *problem);

/*
 * Each reload of event files or metric files adds to this, so that work which
 * pauses can tell that what it has seen is out of date.
 */
extern unsigned data_file_reloads;

#endif
