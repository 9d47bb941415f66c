/* SPDX-License-Identifier: BSD-2-Clause */

#include <stddef.h>

#include "source/rusage/usage.h"
#include "proto/value.h"

#define KIND(name) (1U << USAGE_##name)
#define FAULTS (KIND(MINOR_FAULTS) | KIND(MAJOR_FAULTS))

#define UNREAD                                                              \
	"a process or thread ended before pmcd could read the last of its " \
	"resource usage"

/* By a software event's number; see events/software.c. */
static const unsigned event_kinds[] = { KIND(TIME), KIND(TIME), FAULTS,
	KIND(SWITCHES), 0, KIND(MINOR_FAULTS), KIND(MAJOR_FAULTS) };

void
account_charge(
    struct account *account, struct spender *spender, const struct usage *now)
{
	for (int k = 0; k < USAGE_KINDS; k++) {
		if (now->of[k] <= spender->last.of[k])
			continue;
		account->total.of[k] += now->of[k] - spender->last.of[k];
		spender->last.of[k] = now->of[k];
	}
}

/*
 * Whether the final figure holds the children that were charged, and no others.
 * Less time than they had means that one was orphaned.
 */
static bool
covers(const struct spender *spender, uint64_t children_ns)
{
	return (spender->complete && children_ns > 0 &&
	    children_ns >= spender->reaped.of[USAGE_TIME]);
}

static void
pass_debt(struct account *account, struct spender *parent)
{
	if (parent == NULL)
		account->losses++;
	else if (!parent->owes) {
		parent->owes = true;
		account->debtors++;
	}
}

void
account_settle(struct account *account, struct spender *spender,
    struct spender *parent, const struct usage *final, uint64_t children_ns)
{
	bool covered = final != NULL && covers(spender, children_ns);
	bool childless = final != NULL && children_ns == 0;

	account->debtors -= spender->owes;
	if (childless)
		account->losses += spender->owes;
	for (int k = 0; !childless && k < USAGE_KINDS; k++)
		spender->last.of[k] += spender->reaped.of[k];
	if (covered || childless)
		account_charge(account, spender, final);
	else
		pass_debt(account, parent);
	for (int k = 0; parent != NULL && k < USAGE_KINDS; k++)
		parent->reaped.of[k] += spender->last.of[k];
}

const char *
meter_init(struct meter *meter, const struct encoding *encoding, bool on_tasks)
{
	uint64_t number = encoding->codes[0].config[0];

	*meter = (struct meter){ 0 };
	if (encoding->class == EVENT_SOFTWARE && number < nitems(event_kinds))
		meter->kinds = event_kinds[number];
	if (meter->kinds == 0)
		return ("this kernel's resource usage gives only the clocks, "
			"page faults and context switches");
	if (meter->kinds == KIND(TIME))
		return (NULL);
	if (!on_tasks)
		return ("this kernel keeps it for each process, and not for "
			"each CPU; count a command or a pid");
	if ((encoding->flags & ENC_USER) == 0 && (meter->kinds & FAULTS) != 0)
		return ("this kernel does not count the faults of kernel mode "
			"apart; drop :k");
	return (NULL);
}

void
meter_update(struct meter *meter, const struct account *account, bool running)
{
	struct count *tally = &meter->tally;
	struct raw_count now = { tally->raw, tally->enabled_ns, 0 };
	const struct usage *total = &account->total;

	for (int k = 0; k < USAGE_KINDS; k++)
		if ((meter->kinds & 1U << k) != 0)
			now.raw += total->of[k] - meter->mark.of[k];
	now.enabled_ns += total->of[USAGE_TIME] - meter->mark.of[USAGE_TIME];
	now.running_ns = now.enabled_ns;
	if (running)
		count_advance(tally, now, 0);
	if (running &&
	    (account->debtors > 0 || account->losses != meter->losses))
		count_gap(tally, UNREAD);
	meter->mark = *total;
	meter->losses = account->losses;
}
