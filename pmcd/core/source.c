/* SPDX-License-Identifier: BSD-2-Clause */

/* The source of a counter that has lost its own. */

#include "core/source.h"

static int
no_open(struct lane *lane, struct refusal *refusal)
{
	(void)lane, (void)refusal;
	return (0);
}

static void
no_close(struct lane *lane)
{
	(void)lane;
}

static void
no_run(struct lane *lane, bool run)
{
	(void)lane, (void)run;
}

static int
no_commit(struct fault *fault)
{
	(void)fault;
	return (0);
}

static const struct tally *
no_read(struct lane *lane, unsigned member)
{
	static struct tally tally;

	(void)lane, (void)member;
	tally_gap(&tally,
	    "it could not be set up again after a restart, or a change of "
	    "backend or period; open a new session");
	return (&tally);
}

static unsigned
no_descriptors(const struct lane *lane)
{
	(void)lane;
	return (0);
}

const struct source no_source = {
	.name = "none",
	.open = no_open,
	.close = no_close,
	.run = no_run,
	.commit = no_commit,
	.read = no_read,
	.descriptors = no_descriptors,
};
