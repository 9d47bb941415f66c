/* SPDX-License-Identifier: BSD-2-Clause */

#include <sys/param.h>
#include <sys/mman.h>

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/os.h"
#include "pmcctl/private.h"
#include "pmcctl/service.h"
#include "pmcctl/target.h"
#include "pmcctl/trace/probes.h"

#define LIBRARY "pmcd-probe.so"
#define CENSUS_NS (20 * NS_PER_MS)

/* Steps in a ring, as powers of two.  Reading counters slows their coming. */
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

/* Tries the events on our own thread, so that a refusal comes first. */
static void
choose_counters(struct probes *probes, const struct options *options)
{
	struct arena_settings *settings = &probes->settings;
	static struct pmcd_self *self; /* no leak, if we die */
	char *events = target_events(options);
	size_t len =
	    strlcpy(settings->events, events, sizeof(settings->events));
	struct pmcd *pmcd;

	free(events);
	if (len >= sizeof(settings->events))
		die_usage("the list of events is too long");
	pmcd = service_connect(options, FALLBACK_SUMMARY);
	if ((self = pmcd_self_open(pmcd, settings->events)) == NULL)
		die("%s", pmcd_error_message());
	if (pmcd_self_size(self) > ARENA_COUNTERS)
		die_usage("a trace takes at most %d events", ARENA_COUNTERS);
	settings->ncounters = (uint32_t)pmcd_self_size(self);
	for (size_t i = 0; i < settings->ncounters; i++) {
		const struct pmcd_count *event = pmcd_self_event(self, i);

		if (pmcd_self_path(self, i) == PMCD_PATH_NONE)
			die("%s cannot be counted: %s", pmcd_count_event(event),
			    pmcd_count_reason(event));
		logbook_add_counter(probes->log, pmcd_count_event(event));
	}
	pmcd_self_close(self);
	strlcpy(settings->daemon, service_address(), sizeof(settings->daemon));
}

/* Takes the value, which is for free(3), and puts it ahead of any other. */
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
set_environment(const struct probes *probes)
{
	static const char *const beside[] = { LIBRARY, "../lib/pmcd/" LIBRARY,
		NULL };
	char library[PATH_MAX], *path = os_path_of(probes->fd);
	int fd;

	private_find(library, beside, LIBDIR "/pmcd/" LIBRARY);
	if ((fd = open(library, O_RDONLY | O_CLOEXEC)) == -1)
		die("cannot open %s, which holds the probes: %s", library,
		    strerror(errno));
	/* The loader would split the path at either. */
	prepend("LD_PRELOAD",
	    strpbrk(library, " :") != NULL ? os_path_of(fd) :
					     must(strdup(library)));
	/* AddressSanitizer otherwise refuses to start after another library. */
	prepend("ASAN_OPTIONS", must(strdup("verify_asan_link_order=0")));
	unsetenv(ARENA_VARIABLE);
	prepend(ARENA_VARIABLE,
	    formatted("%" PRIx64 ":%s", probes->settings.token, path));
	free(path);
}

void
probes_open(
    struct probes *probes, struct logbook *log, const struct options *options)
{
	struct arena_settings *settings = &probes->settings;

	probes->log = log;
	clock_start(&probes->clock);
	filter_init(&probes->filter, options);
	*settings = (struct arena_settings){ .version = ARENA_VERSION,
		.ring_shift = choose_shift(options),
		.deepest = options->depth > 0 ?
		    MIN(options->depth, ARENA_LEVELS) :
		    ARENA_LEVELS,
		.by_tsc = probes->clock.by_tsc,
		.filtered = probes->filter.count > 0,
		.includes = options->included.count > 0 };
	arc4random_buf(&settings->token, sizeof(settings->token));
	if (options->events.count > 0)
		choose_counters(probes, options);
	probes->fd = os_shared_memory(arena_offset(settings, ARENA_RINGS));
	if (probes->fd == -1 ||
	    (probes->arena = mmap(NULL, sizeof(struct arena),
		 PROT_READ | PROT_WRITE, MAP_SHARED, probes->fd, 0)) ==
		MAP_FAILED)
		die("cannot make memory to share with the probes: %s%s",
		    strerror(errno), errno == EFBIG ? "; raise ulimit -f" : "");
	probes->arena->settings = *settings;
	set_environment(probes);
}

void
probes_switch(struct probes *probes, bool on)
{
	if (probes->generation % 2 != on)
		probes->arena->generation = ++probes->generation;
}

static void
post_rules(struct probes *probes, struct arena_object *posted, uint32_t object)
{
	size_t count;
	struct rule *rules = filter_rules(
	    &probes->filter, &probes->log->profile, object, &count);

	if (count > ARENA_RULES - probes->nrules) {
		logbook_note(probes->log,
		    "the filters match too many functions, and were not "
		    "applied to %s",
		    probes->log->profile.objects[object].path);
		count = 0;
	}
	memcpy(probes->arena->rules + probes->nrules, rules,
	    count * sizeof(*rules));
	posted->first_rule = probes->nrules;
	posted->nrules = (uint32_t)count;
	posted->state = OBJECT_RULED;
	probes->nrules += (uint32_t)count;
	free(rules);
}

uint32_t
probes_object(struct probes *probes, uint32_t number)
{
	struct objects *objects = &probes->log->objects;
	struct pmcd_record record = { .kind = PMCD_RECORD_MAP };
	struct arena_object *posted;
	char path[PATH_MAX];
	uint32_t object;

	if (number == 0 || number > ARENA_OBJECTS)
		return (objects->unknown);
	if (probes->objects[number] != 0)
		return (probes->objects[number] - 1);
	if ((posted = &probes->arena->objects[number - 1])->state ==
	    OBJECT_BLANK)
		return (objects->unknown);
	memcpy(path, posted->path, sizeof(path));
	path[sizeof(path) - 1] = '\0';
	record.name = path;
	record.pid = posted->pid;
	record.inode = posted->inode;
	record.time_ns = (uint64_t)monotonic_ns();
	if ((object = objects_map(objects, &record).object) == NO_ID)
		object = objects->unknown;
	probes->objects[number] = object + 1;
	if (probes->settings.filtered)
		post_rules(probes, posted, object);
	return (object);
}

/* A process that crashes or calls _exit() has no chance to say that it has. */
static bool
is_gone(const struct tap *tap)
{
	return (tap->open && tap->pid > 0 && kill(tap->pid, 0) == -1 &&
	    errno == ESRCH);
}

static bool
drain_all(struct probes *probes, bool last)
{
	uint32_t nobjects = probes->arena->nobjects;
	uint32_t nrings = probes->arena->nrings;
	int64_t now = monotonic_ns();
	bool census = now >= probes->next_census, more = false;

	if (census)
		probes->next_census = now + CENSUS_NS;
	for (uint32_t i = 0; i < MIN(nobjects, ARENA_OBJECTS); i++)
		probes_object(probes, i + 1);
	clock_update(&probes->clock);
	for (size_t i = 0; i < MIN(nrings, ARENA_RINGS); i++)
		more |= drain_ring(
		    probes, i, last || (census && is_gone(&probes->taps[i])));
	if (census)
		writer_flush(&probes->log->writer);
	return (more);
}

bool
probes_drain(struct probes *probes)
{
	return (drain_all(probes, false));
}

static void
note_failures(struct probes *probes)
{
	const struct arena *arena = probes->arena;
	uint64_t homeless = arena->homeless;

	logbook_drop(probes->log, 2 * homeless);
	if (homeless > 0)
		logbook_note(probes->log,
		    "some threads were not traced: more than %d ran at once, "
		    "or they could not reach pmcctl's memory",
		    ARENA_RINGS);
	if (arena->uncounted > 0)
		logbook_note(probes->log, "some threads lack counts: %.*s",
		    (int)sizeof(arena->refusal), arena->refusal);
	if (arena->unruled > 0)
		logbook_note(probes->log,
		    "the filters came too late for some of the functions");
}

int
probes_close(struct probes *probes)
{
	bool reached = probes->arena->nrings > 0;

	/* Processes that outlive the command stop logging. */
	probes_switch(probes, false);
	drain_all(probes, true);
	note_failures(probes);
	if (!reached) {
		probes->filter.count = 0;
		logbook_note(probes->log,
		    "%s made no call that can be traced; compile it with "
		    "-finstrument-functions, and link it dynamically",
		    probes->log->options->operands[0]);
	}
	filter_finish(&probes->filter);
	return (reached ? 0 : -1);
}
