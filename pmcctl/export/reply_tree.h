/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_EXPORT_REPLY_TREE_H
#define PMCCTL_EXPORT_REPLY_TREE_H

#include <jansson.h>

/*
 * Parses JSON, or returns NULL.  The tree lasts until the next call, and must
 * not be changed or given to json_decref().
 */
json_t *reply_tree_load(const char *);

#endif
