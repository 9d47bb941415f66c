/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Sizes a sampling session's rings and its queue of unread records.  They
 * shrink as the user nears the limit, so that more sessions fit.
 */

#include <sys/param.h>

#include "os/machine.h"
#include "session/sample_budget.h"

/* Without stack copies, the cost on each CPU is a power of two between these.
 */
#define RING_BYTES_MAX ((size_t)2 << 20)
#define RING_BYTES_MIN ((size_t)128 << 10)

/* With them, a ring of samples holds at least four of the longest. */
#define COPY_RING_BYTES_MIN ((size_t)256 << 10)

#define CHOSEN_BYTES_MAX ((size_t)256 << 20)

static size_t
size_plain_rings(struct sampler *sampler, uint64_t used, uint64_t limit)
{
	size_t size = RING_BYTES_MAX;

	while (size > RING_BYTES_MIN && used + 2 * size > limit)
		size /= 2;
	sampler->sample_bytes = size / 2;
	sampler->sideband_bytes = size / 8;
	return (size);
}

/* These rings fill far sooner, so they may take more of what is left. */
static size_t
size_copy_rings(struct sampler *sampler, uint64_t used, uint64_t limit)
{
	struct cpus online = { 0 };
	size_t size;

	machine_online(&online, &(struct fault){ 0 });
	size = sampler_copy_ring_max(cpus_count(&online));
	while (size > COPY_RING_BYTES_MIN && used + size + size / 2 > limit)
		size /= 2;
	sampler->sample_bytes = size;
	sampler->sideband_bytes = size / 16;
	return (sampler->sample_bytes + sampler->sideband_bytes);
}

static size_t
size_chosen_rings(struct sampler *sampler, uint64_t wanted)
{
	size_t size =
	    sampler->copy_bytes != 0 ? COPY_RING_BYTES_MIN : RING_BYTES_MIN;

	while (size < wanted && size < CHOSEN_BYTES_MAX)
		size *= 2;
	sampler->sample_bytes = size;
	sampler->sideband_bytes = MIN(size, RING_BYTES_MAX) / 4;
	return (sampler->sample_bytes + sampler->sideband_bytes);
}

size_t
budget_size_rings(
    struct sampler *sampler, const struct user *user, uint64_t wanted)
{
	if (wanted != 0)
		return (size_chosen_rings(sampler, wanted));
	return ((sampler->copy_bytes != 0 ? size_copy_rings : size_plain_rings)(
	    sampler, user->used[QUOTA_RINGS], quota_limit(user, QUOTA_RINGS)));
}

uint64_t
budget_unread_bytes(const struct conn *conn)
{
	uint64_t unit = config.quotas[QUOTA_BUFFERED] / 3 /
	    (RING_BYTES_MAX / RING_BYTES_MIN);

	return (
	    unit * (MIN(conn->ring_bytes, RING_BYTES_MAX) / RING_BYTES_MIN));
}
