/* SPDX-License-Identifier: BSD-2-Clause */

/* Gives formulas the numbers of sockets, cores and threads. */

#include <assert.h>
#include <string.h>

#include "events/syntax.h"
#include "metrics/constants.h"
#include "os/machine.h"

enum constant {
	SMT_ON,
	THREADS_PER_CORE,
	WHOLE_CORES,
	CPUS,
	CORES,
	SOCKETS,
	CORES_PER_SOCKET,
	CONSTANTS
};

static const char *const names[CONSTANTS] = { "smt-on", "threads-per-core",
	"whole-cores", "cpus", "cores", "sockets", "cores-per-socket" };

static enum constant
find(const char *name)
{
	enum constant constant = 0;

	while (constant < CONSTANTS && !syntax_same(names[constant], name))
		constant++;
	return (constant);
}

bool
constant_exists(const char *name)
{
	return (find(name) < CONSTANTS);
}

/* The topology is read again only when other CPUs are online. */
static const struct topology *
current_topology(struct fault *fault)
{
	static struct topology topology;
	static struct cpus described;
	struct cpus online;

	if (machine_online(&online, fault) == -1)
		return (NULL);
	if (memcmp(&online, &described, sizeof(online)) != 0) {
		described = (struct cpus){ 0 };
		if (machine_topology(&online, &topology, fault) == -1)
			return (NULL);
		described = online;
	}
	return (&topology);
}

int
constant_value(
    const char *name, struct smt_view view, double *value, struct fault *fault)
{
	const struct topology *t = current_topology(fault);
	enum constant constant = find(name);
	unsigned threads;

	assert(constant < CONSTANTS);
	if (t == NULL)
		return (-1);
	if (constant >= SOCKETS && t->sockets == 0)
		return (fail(fault, FAULT_UNSUPPORTED,
		    "the kernel does not say how many sockets there are"));
	/* This rounds up, since a hybrid CPU's E-cores have one thread each. */
	threads = view.ignored ? 1 : (t->cpus + t->cores - 1) / t->cores;
	*value = (const double[CONSTANTS]){ [SMT_ON] = threads > 1,
		[THREADS_PER_CORE] = threads,
		[WHOLE_CORES] = view.whole_cores || threads == 1,
		[CPUS] = t->cpus,
		[CORES] = t->cores,
		[SOCKETS] = t->sockets,
		[CORES_PER_SOCKET] = t->sockets > 0 ?
		    (double)t->cores / t->sockets :
		    0 }[constant];
	return (0);
}
