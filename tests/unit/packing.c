/* SPDX-License-Identifier: BSD-2-Clause */

#include <string.h>

#include "core/packing.h"
#include "random.h"
#include "unit.h"

#define ITEMS_MAX 40
#define FIXED COUNTER_BIT(COUNTER_FIXED)

struct plan {
	struct pack_space space;
	struct encoding encodings[ITEMS_MAX][3];
	struct pack_item items[ITEMS_MAX];
	size_t count;
};

static void
begin(struct plan *plan, uint64_t counters)
{
	memset(plan, 0, sizeof(*plan));
	plan->space.core_types = 1;
	place_init(&plan->space.placements[0], counters);
}

static void
add(struct plan *plan, unsigned size, uint64_t allowed)
{
	struct encoding *members = plan->encodings[plan->count];

	for (unsigned i = 0; i < size; i++)
		members[i].codes[0] =
		    (struct code){ .valid = 1, .allowed = allowed };
	plan->items[plan->count++] =
	    (struct pack_item){ members, size, PACK_NONE };
}

/* Plans, checks that each pack fits, and returns how many there are. */
static int
run(struct plan *plan, bool one_group)
{
	int packs = 0;

	assert_int_equal(
	    packing_plan(&plan->space, plan->items, plan->count, one_group), 0);
	for (int pack = 0; pack < (int)plan->count; pack++) {
		struct pack_item members[ITEMS_MAX];
		size_t count = 0, groups = 0;

		for (size_t i = 0; i < plan->count; i++)
			if (plan->items[i].pack == pack) {
				members[count++] = plan->items[i];
				groups += plan->items[i].size > 1;
			}
		assert_true(packing_fits(&plan->space, members, count));
		assert_true(groups <= 1 || !one_group);
		packs += count > 0;
	}
	return (packs);
}

static void
the_width_of_a_pack_keeps_waits_short(void **state)
{
	static const int cases[][2] = { { 5, 5 }, { 6, 3 }, { 7, 2 }, { 8, 2 },
		{ 12, 3 }, { 24, 6 } };
	static struct plan plan;

	(void)state;
	for (size_t c = 0; c < nitems(cases); c++) {
		begin(&plan, 0xf);
		for (int i = 0; i < cases[c][0]; i++)
			add(&plan, 1, 0xf);
		assert_int_equal(run(&plan, false), cases[c][1]);
	}
}

static void
constraints_and_taken_counters_are_honoured(void **state)
{
	static const struct encoding pinned = {
		.codes = { { .valid = 1, .allowed = 0x8 } }
	};
	static struct plan plan;

	(void)state;
	begin(&plan, 0xf | FIXED);
	assert_true(pack_space_add(&plan.space, &pinned, 1));
	add(&plan, 1, 0x8);
	for (int i = 0; i < 3; i++)
		add(&plan, 1, 0x4);
	for (int i = 0; i < 6; i++)
		add(&plan, 1, 0xf);
	add(&plan, 1, 0xf | FIXED);
	assert_int_equal(run(&plan, false), 3);
	assert_int_equal(plan.items[0].pack, PACK_NONE);
}

static void
a_departure_moves_only_what_fills_its_place(void **state)
{
	static struct plan plan;
	int before[ITEMS_MAX], moved = 0;

	(void)state;
	begin(&plan, 0xf);
	for (int i = 0; i < 17; i++)
		add(&plan, 1, 0xf);
	assert_int_equal(run(&plan, false), 5);
	plan.items[1] = plan.items[--plan.count];
	for (size_t i = 0; i < plan.count; i++)
		before[i] = plan.items[i].pack;
	assert_int_equal(run(&plan, false), 4);
	for (size_t i = 0; i < plan.count; i++)
		moved += plan.items[i].pack != before[i];
	assert_int_equal(moved, 1);
}

static void
random_plans_place_everything_and_then_stand(void **state)
{
	static struct plan plan;
	uint64_t seed = 1;

	(void)state;
	for (int round = 0; round < 500; round++) {
		int packs;

		begin(&plan,
		    (COUNTER_BIT(4 + random_below(&seed, 5)) - 1) | FIXED);
		for (int n = 1 + (int)random_below(&seed, ITEMS_MAX); n > 0;
		     n--)
			if (random_below(&seed, 4) == 0)
				add(&plan, 2 + random_below(&seed, 2), 0xf);
			else
				add(&plan, 1,
				    1 + random_below(&seed, 15) +
					FIXED * (random_below(&seed, 8) == 0));
		packs = run(&plan, round % 2);
		for (size_t i = 0; i < plan.count; i++)
			assert_int_not_equal(plan.items[i].pack, PACK_NONE);
		assert_true(run(&plan, round % 2) <= packs);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_width_of_a_pack_keeps_waits_short),
		cmocka_unit_test(constraints_and_taken_counters_are_honoured),
		cmocka_unit_test(a_departure_moves_only_what_fills_its_place),
		cmocka_unit_test(random_plans_place_everything_and_then_stand),
	};

	return (cmocka_run_group_tests(tests, NULL, NULL));
}
