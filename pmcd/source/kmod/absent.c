/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Takes the place of the rest of this folder on a machine that is not x86-64,
 * where there is no module.  All that asks for it is told so.
 */

#include "source/grant.h"
#include "source/kmod/kmod.h"

int
kmod_check(struct fault *fault)
{
	return (
	    fail(fault, FAULT_UNSUPPORTED, "the module is only for x86-64"));
}

int
kmod_acquire(struct fault *fault)
{
	return (kmod_check(fault));
}

int
kmod_inspect(struct fault *fault)
{
	return (kmod_check(fault));
}

static int
refuse(struct instance *instance, struct refusal *refusal)
{
	(void)instance;
	return (kmod_check(&refusal->fault));
}

static int
commit_nothing(struct fault *fault)
{
	(void)fault;
	return (0);
}

const struct source kmod_source = {
	.name = "kmod", .open = refuse, .commit = commit_nothing
};

int
kmod_init(struct event_base *base, void (*on_yield)(void), struct fault *fault)
{
	(void)base, (void)on_yield, (void)fault;
	return (0);
}

void
kmod_fini(void)
{
}

void
kmod_relax(void)
{
}

void
kmod_examine(void)
{
}

bool
kmod_in_use(void)
{
	return (false);
}

bool
kmod_has_yielded(void)
{
	return (false);
}

bool
kmod_terms_changed(void)
{
	return (false);
}

bool
kmod_is_uncharted(void)
{
	return (false);
}

/* The obstacle is the machine's, and never an event's. */
const char *
kmod_obstacle(const struct encoding *encoding)
{
	(void)encoding;
	return (NULL);
}

const char *
kmod_sampling_obstacle(const struct encoding *encoding)
{
	(void)encoding;
	return (NULL);
}

struct kmod_assignment
kmod_assignment(const struct instance *instance, unsigned member)
{
	(void)instance, (void)member;
	return ((struct kmod_assignment){ 0 });
}

struct kmod_capabilities
kmod_capabilities(int cpu)
{
	(void)cpu;
	return ((struct kmod_capabilities){ 0 });
}

uint64_t
kmod_read_select(int cpu, int counter)
{
	(void)cpu, (void)counter;
	return (0);
}

void
grant_view(struct grants *grants, const struct session *session)
{
	(void)grants, (void)session;
}
