/* SPDX-License-Identifier: BSD-2-Clause */

/* The source of an event group that has no real one. */

#include "core/source.h"

static int
no_open(struct instance *instance, struct refusal *refusal)
{
	(void)instance, (void)refusal;
	return (0);
}

static void
no_close(struct instance *instance)
{
	(void)instance;
}

static void
no_run(struct instance *instance, bool run)
{
	(void)instance, (void)run;
}

static int
no_commit(struct fault *fault)
{
	(void)fault;
	return (0);
}

static const struct count *
no_read(struct instance *instance, unsigned member)
{
	static const struct count zero;

	(void)instance, (void)member;
	return (&zero);
}

static unsigned
no_descriptors(const struct instance *instance)
{
	(void)instance;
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
