/* SPDX-License-Identifier: BSD-2-Clause */

/* Assigns events to counters and extra registers, by bipartite matching. */

#include <assert.h>

#include "core/place.h"

#define EVEN UINT64_C(0x5555555555555555)

/*
 * Finds the item a bit, by the shortest chain of moves that ends on a free
 * one.  Nothing moves if there is none.
 */
static bool
augment(struct matching *m, size_t item)
{
	uint8_t queue[PLACE_MAX], parent[PLACE_MAX];
	size_t head = 0, tail = 0;
	uint64_t seen = 0;

	for (queue[tail++] = item; head < tail; head++) {
		size_t at = queue[head];
		uint64_t rest = m->wants[at] & ~seen, vacant = rest & ~m->taken;
		int bit;

		if (vacant == 0) {
			for (seen |= rest; rest != 0; rest &= rest - 1) {
				queue[tail] = m->item[__builtin_ctzll(rest)];
				parent[queue[tail++]] = at;
			}
			continue;
		}
		if ((vacant & COUNTERS_FIXED) != 0)
			vacant &= COUNTERS_FIXED;
		bit = __builtin_ctzll(vacant);
		for (m->taken |= COUNTER_BIT(bit);; at = parent[at]) {
			int left = m->bit[at];

			m->bit[at] = bit;
			m->item[bit] = at;
			if (at == item)
				return (true);
			bit = left;
		}
	}
	return (false);
}

static bool
is_pair(const struct code *code)
{
	return ((code->traits & CODE_PAIR) != 0);
}

static bool
match(struct placement *p, size_t n)
{
	const struct code *code = p->codes[n];
	uint64_t wants = code->allowed & p->usable;

	if ((code->traits & CODE_LEAKS) != 0)
		wants &= p->leaky;
	wants &= is_pair(code) ? p->pairs : ~(p->pairs | p->pairs << 1);
	p->counters.wants[n] = wants;
	return (augment(&p->counters, n));
}

/*
 * A pair takes two counters, which a matching cannot express.  So this tries
 * each way of setting counters aside for the pairs; there are few.
 */
static bool
match_with_pairs(struct placement *p)
{
	uint64_t candidates = 0;
	int pairs = 0;

	for (size_t n = 0; n < p->count; n++)
		if (is_pair(p->codes[n])) {
			candidates |= p->codes[n]->allowed;
			pairs++;
		}
	candidates &= EVEN & p->usable & p->usable >> 1;
	if ((int)p->count + pairs > __builtin_popcountll(p->usable))
		return (false);
	for (p->pairs = 0;
	     (p->pairs = (p->pairs - candidates) & candidates) != 0;) {
		size_t n = 0;

		if (__builtin_popcountll(p->pairs) != pairs)
			continue;
		p->counters.taken = 0;
		while (n < p->count && match(p, n))
			n++;
		if (n == p->count)
			return (true);
	}
	return (false);
}

/* Events share an extra register when they want the same value in it. */
static size_t
find_value(const struct placement *p, const struct code *code)
{
	size_t i = 0;

	while (i < p->value_count &&
	    (p->values[i]->extra != code->extra ||
		p->values[i]->extras != code->extras))
		i++;
	return (i);
}

bool
place_reserve(struct placement *p, const struct code *code)
{
	size_t i = find_value(p, code);

	if (code->extras == 0 || i < p->value_count)
		return (true);
	if (i == EXTRAS_MAX)
		return (false);
	p->values[i] = code;
	p->extras.wants[i] = code->extras;
	if (!augment(&p->extras, i))
		return (false);
	p->value_count++;
	return (true);
}

void
place_init(struct placement *p, uint64_t usable)
{
	*p = (struct placement){ .usable = usable, .leaky = UINT64_MAX };
}

/* After a failure the placement is invalid. */
static bool
add(struct placement *p, const struct code *code)
{
	if (!place_reserve(p, code))
		return (false);
	p->codes[p->count++] = code;
	if (!is_pair(code) && match(p, p->count - 1))
		return (true);
	return ((is_pair(code) || p->pairs != 0) && match_with_pairs(p));
}

bool
place_add(struct placement *p, const struct code *const *codes, size_t count)
{
	struct placement trial;

	if (count > PLACE_MAX - p->count)
		return (false);
	/* The usual case changes nothing if it fails, and so needs no copy. */
	if (count == 1 && codes[0]->extras == 0 && !is_pair(codes[0]) &&
	    p->pairs == 0) {
		p->codes[p->count] = codes[0];
		if (!match(p, p->count))
			return (false);
		p->count++;
		return (true);
	}
	trial = *p;
	for (size_t i = 0; i < count; i++)
		if (!add(&trial, codes[i]))
			return (false);
	*p = trial;
	return (true);
}

int
place_counter(const struct placement *p, size_t n)
{
	assert(n < p->count && p->counters.item[p->counters.bit[n]] == n);
	return (p->counters.bit[n]);
}

int
place_extra(const struct placement *p, size_t n)
{
	const struct code *code = p->codes[n];

	return (code->extras == 0 ? -1 : p->extras.bit[find_value(p, code)]);
}
