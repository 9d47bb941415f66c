/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * A mutator for the inputs of report.h.  It can change the length of a record,
 * which libFuzzer's own could not do without spoiling all that follows.
 */

#include <stdlib.h>
#include <string.h>

#include "report.h"

#define START 2 /* after the format and the options */
#define FIELDS_MAX 512

/* The start of a random record, or the end of the last that is whole. */
static const uint8_t *
pick(const uint8_t *data, size_t size, unsigned *seed)
{
	struct cursor in = { data + START, data + size, false };
	const uint8_t *chosen = in.at;

	for (int n = 2; get_number(&in), !get_nested(&in).failed; n++)
		if (rand_r(seed) % n == 0)
			chosen = in.at;
	return (chosen);
}

/* Either any change, or one byte becomes a number near a power of two. */
static void
change(struct bytes *to, struct cursor from, unsigned *seed)
{
	size_t size = (size_t)(from.end - from.at), at = rand_r(seed) % size;
	uint64_t power = UINT64_C(2) << rand_r(seed) % 64;
	uint8_t fields[FIELDS_MAX];

	if (size < sizeof(fields) && rand_r(seed) % 2 == 0) {
		memcpy(fields, from.at, size);
		put_bytes(
		    to, fields, LLVMFuzzerMutate(fields, size, sizeof(fields)));
	} else {
		put_bytes(to, from.at, at);
		put_number(to, power - rand_r(seed) % 3);
		put_bytes(to, from.at + at + 1, size - at - 1);
	}
}

/* The changed record takes the place of the old one, or is put elsewhere. */
size_t
LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
	struct bytes out = { 0 }, fields = { 0 };
	const uint8_t *end = data + size, *before, *after;
	struct cursor in, old;
	uint64_t type;

	if (size > START && rand_r(&seed) % 8 == 0) {
		data[rand_r(&seed) % START] = (uint8_t)rand_r(&seed);
		return (size);
	}
	if (size <= START || rand_r(&seed) % 3 == 0)
		return (LLVMFuzzerMutate(data, size, room));
	in = (struct cursor){ before = pick(data, size, &seed), end, false };
	type = get_number(&in);
	if ((old = get_nested(&in)).failed || old.at == old.end)
		return (LLVMFuzzerMutate(data, size, room));
	after = in.at;
	if (rand_r(&seed) % 2 == 0)
		before = after = pick(data, size, &seed);
	change(&fields, old, &seed);
	put_bytes(&out, data, (size_t)(before - data));
	put_number(&out, type);
	put_nested(&out, &fields);
	put_bytes(&out, after, (size_t)(end - after));
	if (out.size <= room)
		memcpy(data, out.data, size = out.size);
	free(out.data);
	free(fields.data);
	return (size);
}
