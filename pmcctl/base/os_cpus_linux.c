/* SPDX-License-Identifier: BSD-2-Clause */

/* Implements os_cpus.h for Linux, from sysfs. */

#include <glob.h>
#include <string.h>

#include "pmcctl/base/os_cpus.h"
#include "pmcctl/base/util.h"

#define CPU_PREFIX "/sys/devices/system/cpu/cpu"

/* A level that the machine lacks has no file, or the number -1. */
static int
read_id(int cpu, const char *name)
{
	char *path = formatted(CPU_PREFIX "%d/topology/%s", cpu, name);
	FILE *file = fopen(path, "re");
	char line[32];
	long id = 0;

	if (file != NULL && fgets(line, sizeof(line), file) != NULL)
		id = strtol(line, NULL, 10);
	if (file != NULL)
		fclose(file);
	free(path);
	return (id > 0 ? (int)id : 0);
}

static int
find_node(int cpu)
{
	char *pattern = formatted(CPU_PREFIX "%d/node[0-9]*", cpu);
	glob_t links;
	long node = 0;

	if (glob(pattern, 0, NULL, &links) == 0)
		node =
		    strtol(last_component(links.gl_pathv[0]) + strlen("node"),
			NULL, 10);
	globfree(&links);
	free(pattern);
	return ((int)node);
}

/* Only a CPU that is online has a topology. */
struct os_cpu *
os_list_cpus(size_t *count)
{
	struct os_cpu *cpus;
	glob_t files;

	if (glob(CPU_PREFIX "[0-9]*/topology/core_id", 0, NULL, &files) != 0)
		die("/sys does not say which CPUs share a core or a socket; -A "
		    "shows each CPU");
	*count = files.gl_pathc;
	cpus = must(calloc(*count, sizeof(*cpus)));
	for (size_t i = 0; i < *count; i++) {
		int cpu = (int)strtol(
		    files.gl_pathv[i] + strlen(CPU_PREFIX), NULL, 10);

		cpus[i] = (struct os_cpu){ .cpu = cpu,
			.core = read_id(cpu, "core_id"),
			.die = read_id(cpu, "die_id"),
			.socket = read_id(cpu, "physical_package_id"),
			.node = find_node(cpu) };
	}
	globfree(&files);
	return (cpus);
}
