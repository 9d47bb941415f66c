/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * pmcd-sim: the daemon, on a simulated machine.  The arguments are pmcd's, so
 * the machine is described in the environment.
 */

#include <err.h>
#include <stdlib.h>

#include "core/cpus.h"
#include "daemon.h"
#include "tests/sim/control.h"
#include "tests/sim/sim.h"

static const char *
setting(const char *name, const char *fallback)
{
	const char *value = getenv(name);

	return (value != NULL ? value : fallback);
}

/* Sets the machine up before the daemon starts, with a command on each line. */
static void
run_script(const char *script)
{
	char *copy = strdup(script), *rest, *line;
	json_t *unwanted = json_object();
	struct fault fault;

	if (copy == NULL)
		errx(1, "out of memory");
	for (line = strtok_r(copy, "\n", &rest); line != NULL;
	     line = strtok_r(NULL, "\n", &rest))
		if (command_run(line, unwanted, &fault) == -1)
			errx(1, "PMCD_SIM_SCRIPT: %s", fault.message);
	json_decref(unwanted);
	free(copy);
}

int
main(int argc, char **argv)
{
	const char *model = setting("PMCD_SIM_MODEL", "skx");
	const char *control = getenv("PMCD_SIM_CONTROL");
	struct fault fault;
	struct cpus online;
	int ncpus = 0, error;

	if (cpus_parse(&online, setting("PMCD_SIM_CPUS", "0-3"), &fault) == -1)
		errx(1, "PMCD_SIM_CPUS: %s", fault.message);
	CPUS_FOREACH(cpu, &online)
		ncpus = cpu + 1;
	if (!sim_boot(model, ncpus))
		errx(1, "\"%s\" is not a PMU model; see tests/sim/model/pmu.h",
		    model);
	for (int cpu = 0; cpu < ncpus; cpu++)
		if (!cpus_has(&online, cpu))
			sim_offline(cpu);
	if ((error = sim_load()) != 0)
		warnx("the module did not load: %s", strerror(error));
	run_script(setting("PMCD_SIM_SCRIPT", ""));
	loop_repeatable = getenv("PMCD_SIM_REPEATABLE") != NULL;
	if (control != NULL)
		control_start(control);
	return (daemon_main(argc, argv));
}
