/* SPDX-License-Identifier: BSD-2-Clause */

/* Reads the names and executable mappings of existing processes on FreeBSD. */

#include <sys/param.h>
#include <sys/user.h>

#include <libutil.h>
#include <stdlib.h>
#include <string.h>

#include "os/freebsd/kinfo.h"
#include "os/process_scan.h"

#define MAPPINGS_USUAL 4096
#define MAPPING_BYTES 128 /* about what the kernel sends for one */

int
process_scan_processes(struct task **list, size_t *count)
{
	struct kinfo_proc *rows = kinfo_all(count);

	*list = rows != NULL ? calloc(*count + 1, sizeof(**list)) : NULL;
	if (*list == NULL)
		*count = 0;
	for (size_t i = 0; i < *count; i++)
		(*list)[i] = (struct task){ rows[i].ki_pid, rows[i].ki_tid };
	free(rows);
	return (*list != NULL ? 0 : -1);
}

/* All jails share one set of ids. */
int
process_scan_numbers(
    struct task task, const struct peer *peer __unused, struct task *numbers)
{
	*numbers = task;
	return (0);
}

/*
 * The answer would have to be withdrawn at a setuid exec, and FreeBSD reports
 * the execs of tracked processes only.  So the answer is always no.
 */
bool
process_scan_owns(const struct peer *peer __unused, struct task task __unused)
{
	return (false);
}

bool
process_scan_zero_is_idle(void)
{
	return (true);
}

bool
process_scan_disowned(const struct peer *peer, struct task task)
{
	struct kinfo_proc row;

	return (kinfo_process(task.pid, &row) == 0 &&
	    (row.ki_flag & P_WEXIT) == 0 &&
	    kinfo_ownership_error(&row, peer) != NULL);
}

static void
visit_mapping(const struct kinfo_vmentry *entry,
    void (*visit)(struct record *, void *), void *arg)
{
	struct record record = { .kind = PROTO_RECORD_MAP };

	record.mapping = (struct mapping){ .address = entry->kve_start,
		.length = entry->kve_end - entry->kve_start,
		.offset = entry->kve_offset,
		.major = major(entry->kve_vn_fsid),
		.minor = minor(entry->kve_vn_fsid),
		.inode = entry->kve_vn_fileid };
	strlcpy(record.name,
	    entry->kve_path[0] != '\0' ? entry->kve_path : "//anon",
	    sizeof(record.name));
	visit(&record, arg);
}

/* The kernel gives the list whole, so only the work on it can be cut short. */
static int
limit_mappings(int count, size_t *spare)
{
	size_t beyond = count > MAPPINGS_USUAL ? count - MAPPINGS_USUAL : 0;
	size_t granted = MIN(beyond * MAPPING_BYTES, *spare);

	*spare -= granted;
	return (count - beyond + granted / MAPPING_BYTES);
}

static bool
read_if_owned(
    struct task task, const struct peer *owner, struct kinfo_proc *row)
{
	return (kinfo_process(task.pid, row) == 0 &&
	    (row->ki_flag & P_INEXEC) == 0 &&
	    (owner == NULL || kinfo_ownership_error(row, owner) == NULL));
}

/* The owner is checked both before and after, in case of a setuid exec. */
void
process_scan_describe(struct task task, bool mappings, const struct peer *owner,
    size_t *spare, void (*visit)(struct record *, void *), void *arg)
{
	struct record record = { .kind = PROTO_RECORD_COMM };
	struct kinfo_vmentry *entries = NULL;
	struct kinfo_proc row;
	int count = 0;

	if (!read_if_owned(task, owner, &row))
		return;
	if (mappings && (entries = kinfo_getvmmap(task.pid, &count)) == NULL)
		count = 0;
	count = limit_mappings(count, spare);
	if (read_if_owned(task, owner, &row)) {
		strlcpy(record.name, row.ki_comm, sizeof(record.name));
		visit(&record, arg);
		for (int i = 0; i < count; i++)
			if ((entries[i].kve_protection & KVME_PROT_EXEC) != 0)
				visit_mapping(&entries[i], visit, arg);
	}
	free(entries);
}
