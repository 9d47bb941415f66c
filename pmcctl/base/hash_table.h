/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * A hash table that numbers its keys from zero, in the order of their arrival.
 * Keys and values never move, and are aligned for 64-bit integers.
 */

#ifndef PMCCTL_BASE_HASH_TABLE_H
#define PMCCTL_BASE_HASH_TABLE_H

#include <stddef.h>
#include <stdint.h>

#define NO_ID UINT32_MAX

/* Starts zeroed but for value_size. */
struct hash_table {
	size_t value_size;
	uint32_t count;
	struct entry **entries;
	struct slot *slots;
	size_t nslots;
};

#define HASH_OF(type) ((struct hash_table){ .value_size = sizeof(type) })

/* Returns the key's id.  A new key is copied, and its value starts zeroed. */
uint32_t hash_add(struct hash_table *, const void *key, size_t size);

/* Returns the key's id, or NO_ID if it is not in the table. */
uint32_t hash_find(const struct hash_table *, const void *key, size_t size);

/* Returns the value of a key, which is added if it is new. */
void *hash_at(struct hash_table *, const void *key, size_t size);

/* A NUL follows each key. */
const void *hash_key(const struct hash_table *, uint32_t id);
size_t hash_key_size(const struct hash_table *, uint32_t id);
void *hash_value(const struct hash_table *, uint32_t id);

void hash_free(struct hash_table *);

#endif
