/* SPDX-License-Identifier: BSD-2-Clause */

/* Decides which rights a client has, and which events those allow. */

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "access/access.h"
#include "access/membership.h"
#include "access/quota.h"
#include "base/config.h"
#include "os/privilege.h"
#include "os/system.h"

enum rank {
	RANK_ANYONE,
	RANK_MEMBER,
	RANK_OPERATOR, /* whoever started the daemon */
	RANK_ROOT
};

static struct privilege_level kernel_allows;

static const struct {
	const char *name;
	enum rank rank;
	const bool *needs; /* what the kernel must allow the daemon */
} rights[RIGHT_COUNT] = {
	[RIGHT_OWN_PROCESSES] = { "own-processes", RANK_ANYONE, NULL },
	[RIGHT_CPUS] = { "cpus", RANK_MEMBER, &kernel_allows.cpus },
	[RIGHT_KERNEL] = { "kernel", RANK_MEMBER, &kernel_allows.kernel },
	[RIGHT_PINNED] = { "pinned", RANK_MEMBER, NULL },
	[RIGHT_TRACEPOINTS] = { "tracepoints", RANK_OPERATOR,
	    &kernel_allows.kernel },
	[RIGHT_ALL_PMUS] = { "all-pmus", RANK_OPERATOR, NULL },
	[RIGHT_ALL_USERS] = { "all-users", RANK_ROOT, NULL },
};

static uid_t operator_uid;

void
access_configure(void)
{
	kernel_allows = privilege_level();
	operator_uid = geteuid();
	membership_configure();
}

/* Every container's uid 0 has group 0, so that shows nobody's choice. */
static bool
holds_group(const struct peer *peer)
{
	gid_t gid;

	if (peer->outsider || !membership_group(&gid) ||
	    (peer->uid == 0 && gid == 0))
		return (false);
	for (size_t i = 0; i < peer->ngroups; i++)
		if (peer->groups[i] == gid)
			return (true);
	return (peer->gid == gid);
}

static enum rank
rank_of(const struct peer *peer)
{
	if (peer->root)
		return (RANK_ROOT);
	if (peer->uid == operator_uid && operator_uid != 0)
		return (RANK_OPERATOR);
	if (holds_group(peer) && membership_of(peer->uid) != MEMBERSHIP_LEFT)
		return (RANK_MEMBER);
	return (RANK_ANYONE);
}

int
access_admit(const struct peer *peer, struct fault *fault)
{
	if (peer->refusal != NULL)
		return (fail(fault, FAULT_DENIED, "%s", peer->refusal));
	if (peer->uid == USER_CONFINED_ROOT)
		return (fail(fault, FAULT_DENIED,
		    "pmcd reserves uid %u; connect as another user",
		    (unsigned)peer->uid));
	/* Asking for the rank also starts to look a member up. */
	if (rank_of(peer) >= RANK_OPERATOR || operator_uid == 0)
		return (0);
	return (fail(fault, FAULT_DENIED,
	    "this pmcd serves only the user who started it; use the service, "
	    "or start one of your own"));
}

uid_t
access_user(const struct peer *peer)
{
	return (peer->uid == 0 && !peer->root ? USER_CONFINED_ROOT : peer->uid);
}

bool
access_is_member(const struct peer *peer)
{
	return (rank_of(peer) == RANK_MEMBER);
}

struct peer
access_opener(const struct peer *peer, bool needs_group)
{
	struct peer opener = { .uid = peer->uid,
		.gid = peer->gid,
		.root = peer->root,
		.capabilities = peer->capabilities,
		.user_namespace = peer->user_namespace,
		.needs_group = needs_group,
		.group = peer->group };

	if (needs_group && access_is_member(peer))
		membership_group(&opener.group);
	opener.listed =
	    needs_group && membership_of(peer->uid) != MEMBERSHIP_UNLISTED;
	return (opener);
}

bool
access_has_lapsed(const struct peer *opener)
{
	enum membership membership;
	gid_t gid;

	if (!opener->needs_group)
		return (false);
	if (!membership_group(&gid))
		return (true);
	membership = membership_of(opener->uid);
	return (gid == opener->group ? membership == MEMBERSHIP_LEFT :
				       membership != MEMBERSHIP_LISTED);
}

const char *
access_name(enum right right)
{
	return (rights[right].name);
}

bool
access_has(const struct peer *peer, enum right right)
{
	return (rank_of(peer) >= rights[right].rank &&
	    (rights[right].needs == NULL || *rights[right].needs));
}

int
access_require(const struct peer *peer, enum right right, const char *attempt,
    struct fault *fault)
{
	gid_t gid;

	if (access_has(peer, right))
		return (0);
	if (rank_of(peer) >= rights[right].rank)
		return (fail(fault, FAULT_DENIED, "%s is not allowed: %s",
		    attempt, privilege_obstacle()));
	if (peer->uid == 0)
		return (fail(fault, FAULT_DENIED,
		    "%s needs root, and uid 0 is root only with CAP_PERFMON or "
		    "CAP_SYS_ADMIN in the host's user namespace; add one, as "
		    "with \"--cap-add PERFMON\"",
		    attempt));
	if (rights[right].rank > RANK_MEMBER)
		return (fail(fault, FAULT_DENIED, "%s needs root", attempt));
	if (!membership_group(&gid))
		return (fail(fault, FAULT_DENIED,
		    "%s needs root, or membership of group %s (root runs "
		    "\"%s %s\" and \"%s %s %s\", and sends pmcd SIGHUP; then log "
		    "in again)",
		    attempt, config.group, os_system.add_group, config.group,
		    os_system.join_group, config.group,
		    os_system.join_group_user));
	return (fail(fault, FAULT_DENIED,
	    "%s needs root, or membership of group %s (root adds you with "
	    "\"%s %s %s\"; then log in again)",
	    attempt, config.group, os_system.join_group, config.group,
	    os_system.join_group_user));
}

static bool
is_listed(const char *pmu)
{
	for (unsigned i = 0; i < config.npmus; i++)
		if (fnmatch(config.pmus[i], pmu, 0) == 0)
			return (true);
	return (false);
}

static int
require_for(const struct peer *peer, enum right right, const char *what,
    const struct event_spec *spec, struct fault *fault)
{
	char attempt[192];

	snprintf(attempt, sizeof(attempt), "\"%.80s\": %s", spec->name, what);
	return (access_require(peer, right, attempt, fault));
}

/*
 * Whether an event can be limited to user mode.  Most other PMUs cannot, and
 * root has chosen to list them.  But a breakpoint can and must, as in kernel
 * mode it would show which addresses the kernel uses.
 */
static bool
has_modes(const struct encoding *encoding)
{
	if (encoding->class == EVENT_PMU)
		return (encoding->codes[0].bp_type != 0);
	return (encoding->class != EVENT_DURATION);
}

/*
 * Limits an event to user mode.  The clocks ignore the mode.  The TSC, context
 * switches and migrations can be counted only with kernel mode on, and reveal
 * nothing about the kernel, so they are left as they are.
 */
static int
narrow(struct event_spec *spec, struct fault *fault)
{
	struct fault why;

	if (spec->whole && kernel_allows.kernel)
		return (0);
	spec->encoding.flags &= ~(ENC_KERNEL | ENC_HYPERVISOR);
	spec->narrowed = !spec->whole;
	if (!spec->whole || spec->unit[0] != '\0' || spec->unsupported != NULL)
		return (0);
	fault_set(&why, FAULT_DENIED, "it is counted in kernel mode, but %s",
	    privilege_obstacle());
	spec->unsupported = strdup(why.message);
	return (spec->unsupported == NULL ? fail_memory(fault) : 0);
}

int
access_check_event(
    const struct peer *peer, struct event_spec *spec, struct fault *fault)
{
	uint32_t class = spec->encoding.class, flags = spec->encoding.flags;
	const struct {
		bool applies;
		enum right right;
		const char *what;
	} rules[] = {
		{ class == EVENT_TRACEPOINT, RIGHT_TRACEPOINTS,
		    "a tracepoint" },
		{ class == EVENT_PMU && !is_listed(spec->pmu), RIGHT_ALL_PMUS,
		    "a PMU that allow-pmu does not list in pmcd.conf" },
		{ (flags & ENC_ANYTHREAD) != 0, RIGHT_ALL_PMUS,
		    "counting the sibling thread or the whole package" },
		{ (flags & ENC_PINNED) != 0, RIGHT_PINNED,
		    "pinning a counter" },
		{ spec->modes_named &&
			(flags & (ENC_KERNEL | ENC_HYPERVISOR)) != 0,
		    RIGHT_KERNEL, "counting kernel mode" },
	};

	for (size_t i = 0; i < sizeof(rules) / sizeof(rules[0]); i++)
		if (rules[i].applies &&
		    require_for(
			peer, rules[i].right, rules[i].what, spec, fault) == -1)
			return (-1);
	if (spec->modes_named || !has_modes(&spec->encoding) ||
	    access_has(peer, RIGHT_KERNEL))
		return (0);
	return (narrow(spec, fault));
}

bool
access_event_needs_group(const struct event_spec *spec)
{
	uint32_t flags = spec->encoding.flags;

	if ((flags & ENC_PINNED) != 0)
		return (true);
	return ((flags & (ENC_KERNEL | ENC_HYPERVISOR)) != 0 &&
	    (spec->modes_named ||
		(has_modes(&spec->encoding) && !spec->whole)));
}
