/* SPDX-License-Identifier: BSD-2-Clause */

/* Implements a hash table with linear probing, whose keys have dense ids. */

#include <sys/param.h>

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "pmcctl/base/hash_table.h"
#include "pmcctl/base/util.h"

#define FEWEST_SLOTS 64

struct entry {
	size_t key_size;
	uint64_t words[]; /* the value, then the key */
};

struct slot {
	uint32_t hash;
	uint32_t taken; /* the id plus one */
};

static uint64_t
mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return (hash ^ hash >> 32);
}

static uint32_t
hash_of(const unsigned char *key, size_t size)
{
	uint64_t hash = size, word;

	for (; size >= sizeof(word); size -= sizeof(word)) {
		memcpy(&word, key, sizeof(word));
		hash = mix(hash, word);
		key += sizeof(word);
	}
	for (word = 0; size > 0; size--)
		word = word << 8 | *key++;
	return ((uint32_t)mix(mix(hash, word), 0));
}

static size_t
value_words(const struct hash_table *table)
{
	return (howmany(table->value_size, sizeof(uint64_t)));
}

/* Returns the key's slot, or the free one that it would take. */
static struct slot *
find_slot(
    const struct hash_table *table, uint32_t hash, const void *key, size_t size)
{
	for (size_t i = hash;; i++) {
		struct slot *slot = &table->slots[i & (table->nslots - 1)];
		uint32_t id = slot->taken - 1;

		if (slot->taken == 0 ||
		    (slot->hash == hash && hash_key_size(table, id) == size &&
			memcmp(hash_key(table, id), key, size) == 0))
			return (slot);
	}
}

static void
rehash(struct hash_table *table)
{
	size_t nslots = MAX(2 * table->nslots, FEWEST_SLOTS);
	struct slot *slots = must(calloc(nslots, sizeof(*slots)));

	for (size_t i = 0; i < table->nslots; i++) {
		size_t at = table->slots[i].hash;

		if (table->slots[i].taken == 0)
			continue;
		while (slots[at & (nslots - 1)].taken != 0)
			at++;
		slots[at & (nslots - 1)] = table->slots[i];
	}
	free(table->slots);
	table->slots = slots;
	table->nslots = nslots;
}

uint32_t
hash_add(struct hash_table *table, const void *key, size_t size)
{
	uint32_t hash = hash_of(key, size);
	struct entry *entry;
	struct slot *slot;

	if (table->count >= table->nslots / 2)
		rehash(table);
	slot = find_slot(table, hash, key, size);
	if (slot->taken != 0)
		return (slot->taken - 1);
	if (table->count == INT32_MAX)
		die("the profile is too large");
	entry = must(calloc(1,
	    sizeof(*entry) + value_words(table) * sizeof(uint64_t) + size + 1));
	entry->key_size = size;
	memcpy(entry->words + value_words(table), key, size);
	table->entries =
	    grow(table->entries, table->count, sizeof(*table->entries));
	table->entries[table->count++] = entry;
	*slot = (struct slot){ hash, table->count };
	return (table->count - 1);
}

uint32_t
hash_find(const struct hash_table *table, const void *key, size_t size)
{
	if (table->count == 0)
		return (NO_ID);
	return (find_slot(table, hash_of(key, size), key, size)->taken - 1);
}

void *
hash_at(struct hash_table *table, const void *key, size_t size)
{
	return (hash_value(table, hash_add(table, key, size)));
}

const void *
hash_key(const struct hash_table *table, uint32_t id)
{
	assert(id < table->count);
	return (table->entries[id]->words + value_words(table));
}

size_t
hash_key_size(const struct hash_table *table, uint32_t id)
{
	return (table->entries[id]->key_size);
}

void *
hash_value(const struct hash_table *table, uint32_t id)
{
	assert(id < table->count);
	return (table->entries[id]->words);
}

void
hash_free(struct hash_table *table)
{
	for (uint32_t id = 0; id < table->count; id++)
		free(table->entries[id]);
	free(table->entries);
	free(table->slots);
	*table = (struct hash_table){ .value_size = table->value_size };
}
