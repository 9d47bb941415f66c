/* SPDX-License-Identifier: BSD-2-Clause */

/* Learns the core PMUs from sysfs, and their numbers of counters by trial. */

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "arm64/pmu.h"
#include "base/log.h"
#include "os/linux/perf_call.h"
#include "os/linux/procfs.h"

#define PMUS "/sys/bus/event_source/devices/"
#define CPU "/sys/devices/system/cpu/cpu%d/"
#define USUAL_COUNTERS 6 /* if the trial cannot be made */
#define EXCEPTIONS_TAKEN 0x09

/* The kernel lists no name for these two, whether or not the core has them. */
#define UNLISTED (UINT64_C(1) << 0x00 | UINT64_C(1) << 0x1e)

static struct arm64_pmu host;

const struct arm64_pmu *
arm64_host(void)
{
	return (&host);
}

/* The kernel leaves a stopped leader out of its check, unless exec starts it.
 */
int
arm64_try_group(const struct code *const *codes, unsigned size)
{
	int fds[GROUP_MAX], error = 0;
	unsigned opened = 0;

	while (opened < size && error == 0) {
		const struct code *code = codes[opened];
		struct perf_event_attr attr = { .type = code->type,
			.config = code->config[0],
			.config1 = code->config[1],
			.disabled = opened == 0,
			.enable_on_exec = opened == 0,
			.exclude_kernel = 1,
			.exclude_hv = 1 };

		fds[opened] =
		    perf_call_open(&attr, 0, -1, opened > 0 ? fds[0] : -1, 0);
		if (fds[opened] == -1)
			error = errno;
		else
			opened++;
	}
	for (unsigned i = opened; i-- > 0;)
		close(fds[i]);
	return (
	    opened > 0 && (error == 0 || error == EINVAL) ? (int)opened : -1);
}

/* The trial is with an event that has no counter of its own on any core. */
static uint64_t
find_counters(const struct arm64_core_type *type)
{
	const struct code code = { .type = type->perf_type,
		.config = { EXCEPTIONS_TAKEN } };
	const struct code *codes[GROUP_MAX];
	int general = -1;

	for (int i = 0; i < GROUP_MAX; i++)
		codes[i] = &code;
	if (type->standard)
		general = arm64_try_group(codes, GROUP_MAX);
	return ((COUNTER_BIT(general != -1 ? general : USUAL_COUNTERS) - 1) |
	    ARM64_CYCLE_COUNTER);
}

/* Returns the number after a file's "=", or else at its start; or 0. */
static uint64_t
read_number(const char *path)
{
	char text[64];
	const char *sign;

	if (procfs_read(AT_FDCWD, path, text, sizeof(text)) == -1)
		return (0);
	sign = strchr(text, '=');
	return (strtoull(sign != NULL ? sign + 1 : text, NULL, 0));
}

static uint64_t
pmu_number(const struct arm64_core_type *type, const char *file)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), PMUS "%s/%s", type->name, file);
	return (read_number(path));
}

/* The kernel lists only the events that the core, or its hypervisor, offers. */
static void
find_lacking(struct arm64_core_type *type)
{
	char pattern[PATH_MAX];
	glob_t events;

	snprintf(pattern, sizeof(pattern), PMUS "%s/events/*", type->name);
	if (glob(pattern, GLOB_NOSORT, NULL, &events) == 0) {
		type->lacking = ~UNLISTED;
		for (size_t i = 0; i < events.gl_pathc; i++) {
			uint64_t code = read_number(events.gl_pathv[i]);

			if (code < 64)
				type->lacking &= ~(UINT64_C(1) << code);
		}
	}
	globfree(&events);
}

/* Only a CPU that is online shows what it is. */
static void
identify(struct arm64_core_type *type, const struct cpus *online)
{
	char path[PATH_MAX];

	CPUS_FOREACH(cpu, &type->cpus) {
		if (!cpus_has(online, cpu))
			continue;
		snprintf(path, sizeof(path), CPU "regs/identification/midr_el1",
		    cpu);
		type->midr = (uint32_t)read_number(path);
		snprintf(path, sizeof(path), CPU "cpu_capacity", cpu);
		type->capacity = procfs_number(path, 0);
		break;
	}
	type->part = arm64_find_part(type->midr);
}

/* The path is that of a PMU's list of CPUs, which only core PMUs have. */
static bool
read_core_type(
    struct arm64_core_type *type, const char *path, const struct cpus *online)
{
	const char *name = path + strlen(PMUS);
	size_t length = strcspn(name, "/");
	char text[CPUS_TEXT_MAX];
	struct fault ignored;

	*type = (struct arm64_core_type){ 0 };
	if (length >= sizeof(type->name) ||
	    procfs_read(AT_FDCWD, path, text, sizeof(text)) == -1 ||
	    cpus_parse(&type->cpus, text, &ignored) == -1)
		return (false);
	memcpy(type->name, name, length);
	type->perf_type = (uint32_t)pmu_number(type, "type");
	type->slots = (unsigned)pmu_number(type, "caps/slots");
	type->standard = pmu_number(type, "events/cpu_cycles") == ARM64_CYCLES;
	if (type->standard)
		find_lacking(type);
	type->counters = find_counters(type);
	identify(type, online);
	return (true);
}

/* Keeps the core types in order of capacity. */
static void
add_core_type(const struct arm64_core_type *type)
{
	int at = host.core_type_count;

	if (at == CORE_TYPES_MAX) {
		log_warn("pmcd knows at most %d kinds of core, so it will not "
			 "count on the PMU %s",
		    CORE_TYPES_MAX, type->name);
		return;
	}
	for (; at > 0 && host.core_types[at - 1].capacity < type->capacity;
	     at--)
		host.core_types[at] = host.core_types[at - 1];
	host.core_types[at] = *type;
	host.core_type_count++;
}

static void
name_host(void)
{
	for (int n = 0; n < host.core_type_count; n++) {
		const struct arm64_core_type *type = &host.core_types[n];
		size_t length = strlen(host.id);

		snprintf(host.id + length, sizeof(host.id) - length, "%s0x%08x",
		    n > 0 ? "+" : "", type->midr);
		strlcat(host.title, n > 0 ? " and " : "", sizeof(host.title));
		strlcat(host.title, type->part->title, sizeof(host.title));
	}
}

void
arm64_detect(const struct cpus *online)
{
	struct arm64_core_type type;
	glob_t found;

	host = (struct arm64_pmu){ 0 };
	if (glob(PMUS "*/cpus", 0, NULL, &found) == 0)
		for (size_t i = 0; i < found.gl_pathc; i++)
			if (read_core_type(&type, found.gl_pathv[i], online))
				add_core_type(&type);
	globfree(&found);
	host.present = host.core_type_count > 0;
	if (!host.present) {
		host.core_type_count = 1;
		host.core_types[0].cpus = *online;
		identify(&host.core_types[0], online);
	}
	name_host();
}
