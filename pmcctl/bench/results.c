/* SPDX-License-Identifier: BSD-2-Clause */

/* Stores the values that pmcctl bench measures. */

#include <string.h>

#include "pmcctl/base/util.h"
#include "pmcctl/bench/results.h"

struct quantity *
results_find(struct results *results, enum quantity_kind kind, const char *name,
    const char *unit)
{
	struct hash_table *table = &results->quantities;
	char *key = formatted("%d:%s", kind, name);
	struct quantity *quantity;
	uint32_t id;

	table->value_size = sizeof(*quantity);
	id = hash_add(table, key, strlen(key));
	free(key);
	if ((quantity = hash_value(table, id))->name != NULL)
		return (quantity);
	quantity->kind = kind;
	quantity->name = strchr(hash_key(table, id), ':') + 1;
	quantity->suffix = "";
	quantity->unit = must(strdup(unit));
	quantity->series =
	    must(calloc(results->ncommands, sizeof(*quantity->series)));
	return (quantity);
}

struct quantity *
results_quantity(const struct results *results, size_t index)
{
	if (index >= results->quantities.count)
		return (NULL);
	return (hash_value(&results->quantities, (uint32_t)index));
}

/* Of an event that was named twice, the first value is kept. */
void
results_add(const struct results *results, struct series *series, double value)
{
	if (series->count != results->rounds)
		return;
	series->values = grow(series->values, series->count, sizeof(value));
	series->values[series->count++] = value;
}

bool
results_complete(const struct results *results, const struct series *series)
{
	return (series->count >= results->rounds);
}

void
results_free(struct results *results)
{
	struct quantity *quantity;

	for (size_t i = 0; (quantity = results_quantity(results, i)) != NULL;
	     i++) {
		for (size_t c = 0; c < results->ncommands; c++) {
			free(quantity->series[c].values);
			free(quantity->series[c].reason);
		}
		free(quantity->series);
		free(quantity->unit);
	}
	hash_free(&results->quantities);
}
