/* SPDX-License-Identifier: BSD-2-Clause */

/* Traces a program's own functions: sets up hooks, and polls their rings. */

#include <sys/param.h>
#include <sys/mman.h>

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/base/os.h"
#include "pmcctl/client/connection.h"
#include "pmcctl/client/private_daemon.h"
#include "pmcctl/client/target.h"
#include "pmcctl/trace/user_trace.h"

#define LIBRARY "pmcd-probe.so"
#define EXIT_SCAN_NS (20 * NS_PER_MS)

/* A ring's sizes, as powers of two.  Steps come slower if counters are read. */
#define SHIFT_TIMED 19
#define SHIFT_COUNTED 17
#define SHIFT_LEAST 10
#define SHIFT_MOST 24

static uint32_t
choose_shift(const struct options *options)
{
	uint32_t shift = SHIFT_LEAST;

	if (options->buffer == 0)
		return (
		    options->events.count > 0 ? SHIFT_COUNTED : SHIFT_TIMED);
	if (options->buffer > 1 << SHIFT_MOST)
		die_usage("--buffer takes at most %d", 1 << SHIFT_MOST);
	while (1 << shift < options->buffer)
		shift++;
	return (shift);
}

/* Tries the events on our own thread, so that any refusal comes early. */
static void
choose_counters(struct user_trace *user, const struct options *options)
{
	struct trace_shm_settings *settings = &user->settings;
	static struct pmcd_self *self; /* no leak, if we die */
	char *events = target_events(options);
	size_t len =
	    strlcpy(settings->events, events, sizeof(settings->events));
	struct pmcd *pmcd;

	free(events);
	if (len >= sizeof(settings->events))
		die_usage("the list of events is too long");
	pmcd = connection_open(options, FALLBACK_SUMMARY);
	if ((self = pmcd_self_open(pmcd, settings->events)) == NULL)
		die("%s", connection_error());
	if (pmcd_self_size(self) > TRACE_SHM_COUNTERS)
		die_usage(
		    "a trace takes at most %d events", TRACE_SHM_COUNTERS);
	settings->ncounters = (uint32_t)pmcd_self_size(self);
	for (size_t i = 0; i < settings->ncounters; i++) {
		const struct pmcd_count *event = pmcd_self_event(self, i);

		if (pmcd_self_path(self, i) == PMCD_PATH_NONE)
			die("%s cannot be counted: %s", pmcd_count_event(event),
			    pmcd_count_reason(event));
		records_put_event(&user->log->writer, &user->log->profile,
		    pmcd_count_event(event));
	}
	pmcd_self_close(self);
	strlcpy(
	    settings->daemon, connection_address(), sizeof(settings->daemon));
}

static void
leave_out_short_calls(struct user_trace *user, const char *time)
{
	char *note = formatted("calls shorter than %s were left out, and are "
			       "part of their callers' own cost",
	    time);

	user->settings.skips_short = true;
	user->settings.shortest = tsc_clock_least_ticks(
	    &user->clock, options_duration("-t", time, 0));
	records_put_note(&user->log->writer, note);
	free(note);
}

/* Puts a value, which this frees, at the start of an environment variable. */
static void
prepend(const char *name, char *value)
{
	const char *old = getenv(name);
	char *both = formatted(
	    "%s%s%s", value, old != NULL ? ":" : "", old != NULL ? old : "");

	if (setenv(name, both, 1) == -1)
		die("cannot set %s: %s", name, strerror(errno));
	free(both);
	free(value);
}

static void
set_environment(const struct user_trace *user)
{
	static const char *const beside[] = { LIBRARY, "../lib/pmcd/" LIBRARY,
		NULL };
	char library[PATH_MAX], *path = os_path_of(user->fd);
	int fd;

	find_companion_file(library, beside, LIBDIR "/pmcd/" LIBRARY);
	if ((fd = open(library, O_RDONLY | O_CLOEXEC)) == -1)
		die("cannot open %s, which holds the probes: %s", library,
		    strerror(errno));
	/* The loader would split the path at either. */
	prepend("LD_PRELOAD",
	    strpbrk(library, " :") != NULL ? os_path_of(fd) :
					     must(strdup(library)));
	/* AddressSanitizer otherwise refuses to start after another library. */
	prepend("ASAN_OPTIONS", must(strdup("verify_asan_link_order=0")));
	unsetenv(TRACE_SHM_VARIABLE);
	prepend(TRACE_SHM_VARIABLE,
	    formatted("%" PRIx64 ":%s", user->settings.token, path));
	free(path);
}

void
user_trace_open(struct user_trace *user, struct trace_writer *log,
    const struct options *options)
{
	struct trace_shm_settings *settings = &user->settings;

	user->log = log;
	tsc_clock_start(&user->clock);
	filter_init(&user->filter, options);
	*settings = (struct trace_shm_settings){ .version = TRACE_SHM_VERSION,
		.ring_shift = choose_shift(options),
		.deepest = options->depth > 0 ?
		    MIN(options->depth, TRACE_SHM_LEVELS) :
		    TRACE_SHM_LEVELS,
		.by_tsc = user->clock.by_tsc,
		.filtered = user->filter.count > 0,
		.includes = options->included.count > 0 };
	arc4random_buf(&settings->token, sizeof(settings->token));
	if (options->events.count > 0)
		choose_counters(user, options);
	if (options->min_time != NULL)
		leave_out_short_calls(user, options->min_time);
	user->fd =
	    os_shared_memory(trace_shm_offset(settings, TRACE_SHM_RINGS));
	if (user->fd == -1 ||
	    (user->shm = mmap(NULL, sizeof(struct trace_shm),
		 PROT_READ | PROT_WRITE, MAP_SHARED, user->fd, 0)) ==
		MAP_FAILED)
		die("cannot make memory to share with the probes: %s%s",
		    strerror(errno), errno == EFBIG ? "; raise ulimit -f" : "");
	user->shm->settings = *settings;
	set_environment(user);
}

void
user_trace_switch(struct user_trace *user, bool on)
{
	if (user->generation % 2 != on)
		user->shm->generation = ++user->generation;
}

static void
post_rules(
    struct user_trace *user, struct trace_shm_object *posted, uint32_t object)
{
	size_t count;
	struct rule *rules =
	    filter_rules(&user->filter, &user->log->profile, object, &count);

	if (count > TRACE_SHM_RULES - user->nrules) {
		trace_note(user->log,
		    "the filters match too many functions, and were not "
		    "applied to %s",
		    user->log->profile.objects[object].path);
		count = 0;
	}
	memcpy(user->shm->rules + user->nrules, rules, count * sizeof(*rules));
	posted->first_rule = user->nrules;
	posted->nrules = (uint32_t)count;
	user->nrules += (uint32_t)count;
	free(rules);
}

uint32_t
user_trace_object(struct user_trace *user, uint32_t number)
{
	struct objects *objects = &user->log->objects;
	struct pmcd_record record = { .kind = PMCD_RECORD_MAP };
	struct trace_shm_object *posted;
	char path[PATH_MAX];
	uint32_t object;

	if (number == 0 || number > TRACE_SHM_OBJECTS)
		return (objects->unknown);
	if (user->objects[number] != 0)
		return (user->objects[number] - 1);
	if ((posted = &user->shm->objects[number - 1])->state == OBJECT_BLANK)
		return (objects->unknown);
	memcpy(path, posted->path, sizeof(path));
	path[sizeof(path) - 1] = '\0';
	record.name = path;
	record.pid = record.tid = posted->pid;
	record.address = posted->address;
	record.inode = posted->inode;
	record.time_ns = (uint64_t)monotonic_ns();
	if ((object = objects_map(objects, &record).object) == NO_ID)
		object = objects->unknown;
	user->objects[number] = object + 1;
	if (user->settings.filtered)
		post_rules(user, posted, object);
	posted->state = OBJECT_TAKEN;
	return (object);
}

/* A process that crashes or calls _exit() has no chance to say that it has. */
static bool
is_gone(const struct ring_reader *reader)
{
	return (reader->open && reader->pid > 0 && kill(reader->pid, 0) == -1 &&
	    errno == ESRCH);
}

bool
user_trace_drain(struct user_trace *user, bool last)
{
	uint32_t nobjects = user->shm->nobjects;
	uint32_t nrings = user->shm->nrings;
	int64_t now = monotonic_ns();
	bool scan = now >= user->next_scan, more = false;

	if (scan)
		user->next_scan = now + EXIT_SCAN_NS;
	for (uint32_t i = 0; i < MIN(nobjects, TRACE_SHM_OBJECTS); i++)
		user_trace_object(user, i + 1);
	tsc_clock_update(&user->clock);
	for (size_t i = 0; i < MIN(nrings, TRACE_SHM_RINGS); i++)
		more |= drain_ring(
		    user, i, last || (scan && is_gone(&user->readers[i])));
	if (scan)
		writer_flush(&user->log->writer);
	return (more);
}

static void
note_failures(struct user_trace *user)
{
	const struct trace_shm *shm = user->shm;
	uint64_t ringless = shm->ringless;

	trace_drop(user->log, 2 * ringless);
	if (ringless > 0)
		trace_note(user->log,
		    "some threads were not traced: more than %d ran at once, "
		    "or they could not reach pmcctl's memory",
		    TRACE_SHM_RINGS);
	if (shm->uncounted > 0)
		trace_note(user->log, "some threads lack counts: %.*s",
		    (int)sizeof(shm->refusal), shm->refusal);
	if (shm->unfiltered > 0)
		trace_note(user->log,
		    "the filters came too late for some of the functions");
}

int
user_trace_close(struct user_trace *user)
{
	bool reached = user->shm->nrings > 0;

	/* Processes that outlive the command stop logging. */
	user_trace_switch(user, false);
	user_trace_drain(user, true);
	note_failures(user);
	if (!reached) {
		user->filter.count = 0;
		trace_note(user->log,
		    "%s made no call that can be traced; compile it with "
		    "-finstrument-functions, and link it dynamically",
		    user->log->options->operands[0]);
	}
	filter_finish(&user->filter);
	return (reached ? 0 : -1);
}
