/* SPDX-License-Identifier: BSD-2-Clause */

#include <stdlib.h>

#include "core/place.h"
#include "unit.h"

#define EVENTS 8
#define F0 COUNTER_BIT(COUNTER_FIXED)

static uint64_t
footprint(const struct code *code, int counter)
{
	return (((code->traits & CODE_PAIR) != 0 ? UINT64_C(3) : 1) << counter);
}

/* Tries every counter and every extra register for every event. */
static bool
can_fit(const struct code *const *codes, size_t count, uint64_t vacant,
    uint64_t values[EXTRAS_MAX])
{
	const struct code *code;

	if (count == 0)
		return (true);
	code = codes[count - 1];
	for (uint64_t set = code->allowed & vacant; set != 0; set &= set - 1) {
		uint64_t needed = footprint(code, __builtin_ctzll(set));

		if ((needed & ~vacant) != 0)
			continue;
		if (code->extras == 0 &&
		    can_fit(codes, count - 1, vacant & ~needed, values))
			return (true);
		for (int r = 0; r < EXTRAS_MAX; r++) {
			uint64_t before = values[r];
			bool fits;

			if ((code->extras >> r & 1) == 0 ||
			    (before != 0 && before != code->extra))
				continue;
			values[r] = code->extra;
			fits =
			    can_fit(codes, count - 1, vacant & ~needed, values);
			values[r] = before;
			if (fits)
				return (true);
		}
	}
	return (false);
}

static void
assert_valid(const struct placement *p, uint64_t usable)
{
	uint64_t vacant = usable, values[EXTRAS_MAX] = { 0 };

	for (size_t n = 0; n < p->count; n++) {
		const struct code *code = p->codes[n];
		int counter = place_counter(p, n), extra = place_extra(p, n);

		assert_true((code->allowed & COUNTER_BIT(counter)) != 0);
		assert_true((footprint(code, counter) & ~vacant) == 0);
		vacant &= ~footprint(code, counter);
		assert_int_equal(extra == -1, code->extras == 0);
		if (extra == -1)
			continue;
		assert_true((code->extras >> extra & 1) != 0);
		assert_true(values[extra] == 0 || values[extra] == code->extra);
		values[extra] = code->extra;
	}
	for (size_t n = 0; n < p->count; n++)
		if (place_counter(p, n) < COUNTER_FIXED)
			assert_int_equal(
			    p->codes[n]->allowed & vacant & COUNTERS_FIXED, 0);
}

static struct code
random_code(unsigned *seed)
{
	struct code code = { .allowed = rand_r(seed) & 0x3f };
	int sort = rand_r(seed) % 8;

	if (sort == 0) {
		code.allowed &= 0x15;
		code.traits = CODE_PAIR;
	} else if (sort == 1)
		code.allowed |= F0 << rand_r(seed) % 2;
	else if (sort <= 3) {
		code.extra = 1 + rand_r(seed) % 3;
		code.extras = rand_r(seed) % 3 == 0 ? 0x4 : 0x3;
	} else if (sort == 4)
		code.allowed &= rand_r(seed);
	return (code);
}

static void
placement_agrees_with_brute_force(void **state)
{
	unsigned seed = 4, placed = 0, refused = 0;

	(void)state;
	for (int round = 0; round < 30000; round++) {
		uint64_t usable = (0x3f | 3 * F0) &
		    ~(round % 2 * COUNTER_BIT(rand_r(&seed) % 6));
		const struct code *kept[EVENTS];
		struct code codes[EVENTS];
		struct placement p;
		size_t count = 0, size;

		place_init(&p, usable);
		for (size_t next = 0; next + 2 < EVENTS; next += size) {
			uint64_t values[EXTRAS_MAX] = { 0 };
			bool fits;

			size = rand_r(&seed) % 4 == 0 ? 3 : 1;
			for (size_t i = 0; i < size; i++) {
				codes[next + i] = random_code(&seed);
				kept[count + i] = &codes[next + i];
			}
			fits = can_fit(kept, count + size, usable, values);
			assert_int_equal(
			    place_add(&p, kept + count, size), fits);
			count += fits ? size : 0;
			++*(fits ? &placed : &refused);
			assert_int_equal(p.count, count);
			assert_valid(&p, usable);
		}
	}
	assert_true(placed > 10000 && refused > 10000);
}

static void
an_event_tied_to_a_counter_fits_in_any_order(void **state)
{
	const struct code loose = { .allowed = 0xf }, tied = { .allowed = 0x4 };

	(void)state;
	for (size_t turn = 0; turn < 4; turn++) {
		struct placement p;

		place_init(&p, 0xf);
		for (size_t i = 0; i < 4; i++) {
			const struct code *code = i == turn ? &tied : &loose;

			assert_true(place_add(&p, &code, 1));
		}
		assert_int_equal(place_counter(&p, turn), 2);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(placement_agrees_with_brute_force),
		cmocka_unit_test(an_event_tied_to_a_counter_fits_in_any_order),
	};

	return (cmocka_run_group_tests(tests, NULL, NULL));
}
