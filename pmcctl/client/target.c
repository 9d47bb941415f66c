/* SPDX-License-Identifier: BSD-2-Clause */

/* Opens a session for the events and the target that the options choose. */

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "pmcctl/base/util.h"
#include "pmcctl/client/connection.h"
#include "pmcctl/client/each_cgroup.h"
#include "pmcctl/client/target.h"

#define DEFAULT_EVENTS                                        \
	"context-switches,cpu-migrations,page-faults,cycles," \
	"instructions,branches,branch-misses"

/* What each further -d adds. */
static const char *const details[] = {
	"L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
	("L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,"
	 "iTLB-loads,iTLB-load-misses"),
	"L1-dcache-prefetches,L1-dcache-prefetch-misses",
};

void
target_each_id(const struct words *lists, const char *what,
    void (*visit)(void *, pid_t), void *arg)
{
	for (size_t i = 0; i < lists->count; i++) {
		char *copy = must(strdup(lists->items[i])), *rest = copy, *word;

		while ((word = strsep(&rest, ",\n")) != NULL) {
			uint64_t id;

			if (proto_u64_parse(word, &id) == -1 || id == 0 ||
			    id > INT_MAX)
				die_usage("\"%s\" is not a list of %s ids; "
					  "write numbers, as in 412,415",
				    lists->items[i], what);
			visit(arg, (pid_t)id);
		}
		free(copy);
	}
}

static void
add_pid(void *spec, pid_t pid)
{
	if (spec != NULL)
		pmcd_spec_add_pid(spec, pid);
}

static void
add_tid(void *spec, pid_t tid)
{
	if (spec != NULL)
		pmcd_spec_add_tid(spec, tid);
}

/* With no spec, this only checks the lists. */
static void
add_tasks(struct pmcd_spec *spec, const struct options *options)
{
	target_each_id(&options->pids, "process", add_pid, spec);
	target_each_id(&options->tids, "thread", add_tid, spec);
}

bool
target_has_cgroups(const struct options *options)
{
	return (options->cgroups.count > 0 || options->each_cgroup != NULL);
}

/* The rows of one plain path do not name it, so it is not sent as a list. */
static void
add_cgroups(struct pmcd_spec *spec, const struct options *options)
{
	const struct words *patterns = &options->cgroups;

	if (options->each_cgroup != NULL)
		each_cgroup_add(spec, options->each_cgroup);
	if (options->each_cgroup == NULL && patterns->count == 1)
		pmcd_spec_set_cgroup(spec, patterns->items[0]);
	else
		for (size_t i = 0; i < patterns->count; i++)
			pmcd_spec_add_cgroup(spec, patterns->items[i]);
	if (options->no_rest || options->each_cgroup != NULL)
		pmcd_spec_set_option(spec, PMCD_OPTION_REST, false);
}

void
target_prefer_tasks(struct options *options)
{
	bool pids = options->pids.count > 0;

	if ((!options->all_cpus && options->cpus == NULL) ||
	    (!pids && options->tids.count == 0))
		return;
	complain("%s is ignored, as %s names the target",
	    options->cpus != NULL ? "-C" : "-a", pids ? "-p" : "-t");
	options->all_cpus = false;
	options->cpus = NULL;
}

enum target
target_kind(const struct options *options)
{
	bool cpus = options->all_cpus || options->cpus != NULL ||
	    target_has_cgroups(options);
	bool pids = options->pids.count > 0, tids = options->tids.count > 0;

	if (cpus + pids + tids > 1)
		die_usage("choose one target: processes (-p), threads (-t), "
			  "or CPUs and a cgroup (-a, -C, -G)");
	add_tasks(NULL, options);
	return (cpus ? TARGET_CPUS : pids || tids ? TARGET_TASKS : TARGET_NONE);
}

/* Returns the list of events with that index, or NULL after the last. */
static const char *
event_list(const struct options *options, size_t index)
{
	size_t chosen = options->events.count;

	if (options->null)
		return (index == 0 ? "duration_time" : NULL);
	if (index < chosen)
		return (options->events.items[index]);
	if (chosen + options->metrics.count == 0 && index == chosen++)
		return (target_kind(options) == TARGET_CPUS ?
			"cpu-clock," DEFAULT_EVENTS :
			"task-clock," DEFAULT_EVENTS);
	index -= chosen;
	return (index < options->detail && index < nitems(details) ?
		details[index] :
		NULL);
}

char *
target_events(const struct options *options)
{
	char *text = NULL;
	size_t len;
	FILE *out = must(open_memstream(&text, &len));

	for (size_t i = 0; event_list(options, i) != NULL; i++)
		fprintf(out, "%s%s", i > 0 ? "," : "", event_list(options, i));
	fclose(out);
	return (must(text));
}

void
target_add_group(struct pmcd_spec *spec, const struct options *options)
{
	char *events = target_events(options);
	char *group = formatted("{%s}", events);

	pmcd_spec_add_events(spec, group);
	free(group);
	free(events);
}

struct pmcd_spec *
target_spec(const struct options *options)
{
	struct pmcd_spec *spec = must(pmcd_spec_new());

	if (options->group && event_list(options, 0) != NULL)
		target_add_group(spec, options);
	for (size_t i = 0; !options->group && event_list(options, i) != NULL;
	     i++)
		pmcd_spec_add_events(spec, event_list(options, i));
	for (size_t i = 0; i < options->metrics.count; i++)
		pmcd_spec_add_metrics(spec, options->metrics.items[i]);
	target_apply(spec, options);
	return (spec);
}

void
target_apply(struct pmcd_spec *spec, const struct options *options)
{
	add_tasks(spec, options);
	if (options->cpus != NULL || options->all_cpus)
		pmcd_spec_set_cpus(
		    spec, options->cpus != NULL ? options->cpus : "all");
	add_cgroups(spec, options);
	if (options->no_inherit)
		pmcd_spec_set_option(spec, PMCD_OPTION_INHERIT, false);
	if (options->all_user || options->all_kernel)
		pmcd_spec_set_mode(spec,
		    options->all_user ? PMCD_MODE_USER : PMCD_MODE_KERNEL);
	if (options->no_merge)
		pmcd_spec_set_option(spec, PMCD_OPTION_MERGE, false);
}

struct pmcd_session *
target_try_open(struct pmcd *pmcd, struct pmcd_spec *spec,
    const struct options *options, pid_t command, char **error)
{
	bool named = target_kind(options) != TARGET_NONE;
	bool delayed = options->delay != NULL;
	struct pmcd_session *session;

	if (!named)
		pmcd_spec_add_pid(spec, command);
	pmcd_spec_set_start(
	    spec, named || delayed ? PMCD_START_MANUAL : PMCD_START_EXEC);
	session = pmcd_session_open(pmcd, spec);
	pmcd_spec_free(spec);
	if (session != NULL &&
	    (!named || delayed || pmcd_session_start(session) == 0))
		return (session);
	*error = formatted("%s", connection_error());
	pmcd_session_detach(session);
	return (NULL);
}

struct pmcd_session *
target_open(struct pmcd *pmcd, struct pmcd_spec *spec,
    const struct options *options, pid_t command)
{
	char *error = NULL;
	struct pmcd_session *session =
	    target_try_open(pmcd, spec, options, command, &error);

	if (session == NULL)
		complain("%s", error);
	free(error);
	return (session);
}

int
target_receive(struct pmcd *pmcd,
    void (*take)(void *, const struct pmcd_record *), void *arg, bool *ended)
{
	for (int n = 0; n < MESSAGES_AT_ONCE; n++) {
		const struct pmcd_record *record;
		struct pmcd_message *message;
		const char *method;
		int got = pmcd_receive(pmcd, 0, &message);
		size_t i = 0;

		if (got != 1)
			return (got);
		while (take != NULL &&
		    (record = pmcd_message_record(message, i++)) != NULL)
			take(arg, record);
		if (ended != NULL &&
		    (method = pmcd_message_method(message)) != NULL)
			*ended |= strcmp(method, "session.ended") == 0;
		pmcd_message_free(message);
	}
	return (1);
}

static void
describe_ids(FILE *out, const struct words *lists, const char *what)
{
	for (size_t i = 0; i < lists->count; i++)
		fprintf(out, "%s%s", i == 0 ? what : ",", lists->items[i]);
}

char *
target_title(const struct options *options)
{
	char *title = NULL;
	size_t len;
	FILE *out = must(open_memstream(&title, &len));

	describe_ids(out, &options->pids, "pid ");
	describe_ids(out, &options->tids, "tid ");
	for (size_t i = 0; i < options->cgroups.count; i++)
		fprintf(out, "%s%s", i == 0 ? "cgroup " : " ",
		    options->cgroups.items[i]);
	if (options->each_cgroup != NULL)
		fprintf(out, "%seach cgroup of %s",
		    options->cgroups.count > 0 ? " and " : "",
		    options->each_cgroup);
	if (target_has_cgroups(options) && options->cpus != NULL)
		fputs(" on ", out);
	if (options->cpus != NULL)
		fprintf(out, "CPU%s %s",
		    strpbrk(options->cpus, ",-") != NULL ? "s" : "",
		    options->cpus);
	else if (options->all_cpus && !target_has_cgroups(options))
		fputs("all CPUs", out);
	if (options->noperands > 0 && target_kind(options) != TARGET_NONE)
		fputs(" during ", out);
	for (int i = 0; i < options->noperands; i++)
		fprintf(out, "%c%s", i == 0 ? '\'' : ' ', options->operands[i]);
	if (options->noperands > 0)
		fputc('\'', out);
	fclose(out);
	return (must(title));
}
