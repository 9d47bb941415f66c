/* SPDX-License-Identifier: BSD-2-Clause */

/* The definitions in the vendor's metric files for one CPU. */

#ifndef PMCD_METRICS_VENDOR_METRICS_H
#define PMCD_METRICS_VENDOR_METRICS_H

#include <jansson.h>

#include "events/vendor/files.h"
#include "metrics/definition.h"

struct vendor_metrics {
	struct definition *first, *last;
	struct string_list problems;
};

/*
 * Returns the host's, and reads them if need be.  The real host's last until
 * the next reload, and those of a CPU that is planned for until another is.  If
 * memory runs out there are none, and fault_since() says so.
 */
const struct vendor_metrics *vendor_metrics_get(void);

/* Forgets them all, and takes the present host to be the real one. */
void vendor_metrics_forget(void);

/* The rest is shared by the readers of the two formats. */

void intel_metrics_read(
    struct vendor_metrics *, const struct vendor_metric_file *);

/*
 * Linux's formulas refer to metrics of other files, so each file is read into
 * an array of entries, and then all of those are defined together.
 */
void linux_metrics_read(struct vendor_metrics *,
    const struct vendor_metric_file *, json_t *entries);
void linux_metrics_define(struct vendor_metrics *, json_t *entries);

/* Returns a member that is a string, or "". */
const char *vendor_text(const json_t *, const char *key);

/*
 * Adds the definition of an entry, with its description, its groups and an
 * empty formula.  Reports a mistake and returns NULL.
 */
struct definition *vendor_define(struct vendor_metrics *, const json_t *entry,
    const char *name, const char *path);
struct definition *vendor_find(const struct vendor_metrics *, const char *name);

/* Reports a mistake in a member of a definition's entry, and disables it. */
void vendor_mistake(struct vendor_metrics *, struct definition *,
    const char *key, struct fault *);

/* Both clean the text.  The second takes words with semicolons between them. */
int vendor_copy(char **, const char *, struct fault *);
int vendor_add_words(struct string_list *, const char *, struct fault *);

/* A name in a vendor's formulas, and the constant or built-in term that it is.
 */
struct translation {
	const char *theirs, *ours;
};

/* Returns our name from a table that ends with NULL, or NULL. */
const char *vendor_translate(const struct translation *, const char *);

/* These return as expression_add() does. */
int vendor_add_ours(struct expression *, const char *ours, struct fault *);
int vendor_add_missing(struct expression *, struct fault *, const char *, ...)
    __attribute__((format(printf, 3, 4)));

/* For a threshold: adds a metric's value as it is shown, over a divisor. */
int vendor_add_shown(
    struct expression *, const char *name, double divisor, struct fault *);

#endif
