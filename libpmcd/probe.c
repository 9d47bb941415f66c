/* SPDX-License-Identifier: BSD-2-Clause */

#include <stdio.h>
#include <string.h>

#include "libpmcd/error.h"
#include "libpmcd/os.h"
#include "libpmcd/probe.h"
#include "libpmcd/implicit_conn.h"

static struct region_shm *board;
static struct region_shm_head
    orders; /* a copy, whose strings are sure to end */

bool
libpmcd_probe_init(void)
{
	if ((board = libpmcd_os_find_board()) == NULL)
		return (false);
	orders = board->head;
	orders.address[sizeof(orders.address) - 1] = '\0';
	orders.events[sizeof(orders.events) - 1] = '\0';
	return (true);
}

struct region_shm_entry *
libpmcd_probe_card(uint32_t *index)
{
	uint64_t next =
	    __atomic_fetch_add(&board->head.taken, 1, __ATOMIC_RELAXED);

	*index = (uint32_t)next;
	return (next < REGION_SHM_ENTRIES ? &board->entries[next] : NULL);
}

void
libpmcd_probe_publish(struct region_shm_entry *card, enum region_shm_kind kind)
{
	__atomic_store_n(&card->kind, kind, __ATOMIC_RELEASE);
}

void
libpmcd_probe_count_lost(void)
{
	__atomic_fetch_add(&board->head.lost, 1, __ATOMIC_RELAXED);
}

void
libpmcd_probe_open(struct probe *probe, struct region_shm_thread *sheet)
{
	*probe = (struct probe){ .columns = 1, .sheet = sheet };
	sheet->tid = libpmcd_os_thread();
	if (orders.events[0] == '\0')
		return;
	probe->self = libpmcd_implicit_open(orders.address, orders.events);
	if (probe->self == NULL) {
		libpmcd_probe_fail(probe);
		return;
	}
	sheet->nevents = (uint32_t)pmcd_self_size(probe->self);
	for (uint32_t i = 0; i < sheet->nevents; i++)
		if (pmcd_self_path(probe->self, i) == PMCD_PATH_NONE)
			sheet->absent |= 1U << i;
	probe->columns += sheet->nevents;
}

void
libpmcd_probe_close(struct probe *probe)
{
	pmcd_self_close(probe->self);
	probe->self = NULL;
	probe->columns = 1;
}

void
libpmcd_probe_fail(struct probe *probe)
{
	snprintf(probe->sheet->failure, sizeof(probe->sheet->failure), "%s",
	    pmcd_error_message());
	libpmcd_probe_close(probe);
}
