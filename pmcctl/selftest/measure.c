/* SPDX-License-Identifier: BSD-2-Clause */

/* Runs the self-test's sessions, and keeps them out of other sessions' way. */

#include <math.h>
#include <string.h>

#include "pmcctl/client/connection.h"
#include "pmcctl/client/private_daemon.h"
#include "pmcctl/selftest/arch.h"
#include "pmcctl/selftest/measure.h"
#include "pmcctl/text/reply_fields.h"
#include "proto/json.h"

static struct pmcd *tested; /* serves the self-test's sessions */
static struct pmcd *shared; /* serves other clients; it may be NULL or tested */
static bool may_choose;	    /* the source, on a private daemon */
static bool is_root;

/* Takes the parameters.  Returns NULL if the call fails. */
static json_t *
try_call(struct pmcd *pmcd, const char *method, json_t *params)
{
	char *request = must(json_dumps(must(params), 0));
	char *text = pmcd_call(pmcd, method, request);
	json_t *result;

	free(request);
	json_decref(params);
	if (text == NULL)
		return (NULL);
	if ((result = proto_json_load(text, strlen(text), 0, NULL)) == NULL)
		die("the socket's other end sent a result that is not JSON");
	free(text);
	return (result);
}

static json_t *
call(struct pmcd *pmcd, const char *method, json_t *params)
{
	json_t *result = try_call(pmcd, method, params);

	if (result == NULL)
		die("%s", pmcd_error_message());
	return (result);
}

static bool
error_is(const char *name)
{
	return (strcmp(pmcd_error_name(), name) == 0);
}

/* Unlike "info", this never touches the PMU. */
static json_t *
daemon_status(struct pmcd *pmcd)
{
	json_t *list = call(pmcd, "session.list",
	    json_pack("{sb sb}", "daemon", true, "standing", true));
	json_t *status = json_incref(json_object_get(list, "daemon"));

	json_decref(list);
	return (status);
}

/* Whether there are hardware sessions on that source, or with NULL on any. */
static bool
has_sessions_on(struct pmcd *pmcd, const char *source)
{
	json_t *status = daemon_status(pmcd);
	const char *live = member_text(status, "backend", NULL);
	bool found =
	    live != NULL && (source == NULL || strcmp(live, source) == 0);

	json_decref(status);
	return (found);
}

static bool
caller_is_root(struct pmcd *pmcd)
{
	json_t *status = daemon_status(pmcd), *right;
	json_t *caller = json_object_get(status, "caller");
	bool found = false;
	size_t i;

	json_array_foreach(json_object_get(caller, "rights"), i, right)
		found |= strcmp(describe(right), "all-users") == 0;
	json_decref(status);
	return (found);
}

void
measure_connect(const struct options *options)
{
	tested = connection_open(options, FALLBACK_QUIET);
	shared = private_address() == NULL ? tested : NULL;
	is_root = caller_is_root(tested);
	may_choose = is_root && !connection_is_named();
	if (may_choose && shared != NULL) {
		tested = must(pmcd_adopt(private_start(
		    "the self-test needs a daemon besides the one that is running")));
		pmcd_set_timeout(tested, CONNECTION_TIMEOUT_MS);
	}
}

/* Even one more event could make another session's events take turns. */
static bool
would_disturb(struct verdict *why)
{
	if (shared == NULL || !has_sessions_on(shared, NULL))
		return (false);
	*why = verdict(RESULT_SKIPPED,
	    "live sessions count hardware events, and would be disturbed; "
	    "\"pmcctl counters\" lists them; try again without them");
	return (true);
}

json_t *
measure_info(void)
{
	return (call(shared != NULL ? shared : tested, "info", json_object()));
}

static bool
cpu_claims_pmu(void)
{
	return (selftest_arch.claims_pmu != NULL && selftest_arch.claims_pmu());
}

static bool
set_backend(const char *backend, const char *source)
{
	json_t *result = try_call(
	    tested, "backend.set", json_pack("{ss}", "backend", backend));
	bool active = strcmp(member_text(result, "active", ""), source) == 0;

	json_decref(result);
	return (active);
}

static struct verdict
judge_source(const char *source, const json_t *info)
{
	const json_t *backend = json_object_get(info, "backend");
	const json_t *pmu = json_object_get(info, "pmu");
	const char *active = member_text(backend, "active", "?");
	const char *missing = member_text(pmu, "reason", "there is no PMU");

	if (strcmp(active, source) != 0)
		return (verdict(RESULT_SKIPPED, "the daemon uses %s (%s); %s",
		    active, member_text(backend, "reason", "?"),
		    is_root ? "name no socket to try each source" :
			      "run this as root to try each source"));
	if (member_flag(pmu, "present"))
		return (verdict(RESULT_PASSED, "usable"));
	if (!cpu_claims_pmu())
		return (verdict(RESULT_SKIPPED, "%s", missing));
	return (verdict(RESULT_FAILED,
	    "CPUID describes a PMU, but %s; the hypervisor or firmware may be "
	    "dropping writes to it",
	    missing));
}

/* Only the daemon's message tells broken counters from an absent module. */
static struct verdict
judge_refusal(void)
{
	const char *message = pmcd_error_message();
	bool broken = strstr(message, "refuse the module's writes") != NULL &&
	    cpu_claims_pmu();

	return (
	    verdict(broken ? RESULT_FAILED : RESULT_SKIPPED, "%s", message));
}

json_t *
measure_select(const char *source, struct verdict *why)
{
	json_t *result;

	if (would_disturb(why))
		return (NULL);
	/* "auto" comes first, since under "kmod" others are kept off the PMU.
	 */
	if (may_choose &&
	    (strcmp(source, "kmod") != 0 || !set_backend("auto", source))) {
		result = try_call(tested, "backend.set",
		    json_pack("{ss}", "backend", source));
		if (result == NULL) {
			*why = judge_refusal();
			return (NULL);
		}
		json_decref(result);
	}
	result = call(tested, "info", json_object());
	*why = judge_source(source, result);
	if (why->result == RESULT_PASSED)
		return (result);
	json_decref(result);
	return (NULL);
}

static json_t *
open_session(struct measurement *m)
{
	json_t *params = must(json_pack("{s[s] s{si}}", "events", m->events,
	    "target", "pid", (int)worker_pid()));
	json_t *opened;
	bool refused;

	if (m->period != 0 &&
	    json_object_set_new(params, "sample",
		json_pack("{sI}", "period", (json_int_t)m->period)) == -1)
		die("out of memory");
	if ((opened = try_call(tested, "session.open", params)) != NULL)
		return (opened);
	m->crowded = error_is("busy");
	refused = m->crowded || error_is("denied") || error_is("limit") ||
	    error_is("unsupported");
	m->why = verdict(refused ? RESULT_SKIPPED : RESULT_FAILED, "%s",
	    pmcd_error_message());
	return (NULL);
}

static json_t *
call_on(const json_t *opened, const char *method)
{
	return (call(tested, method,
	    json_pack("{sO?}", "session", json_object_get(opened, "session"))));
}

static void
read_samples(struct measurement *m, const json_t *opened)
{
	json_t *result = call_on(opened, "session.flush");
	json_t *row = json_array_get(json_object_get(result, "sampling"), 0);
	struct pmcd_message *records;

	m->delivered = member_number(row, "delivered");
	m->lost = member_number(row, "lost");
	m->throttled = member_number(row, "throttled");
	json_decref(result);
	while (pmcd_receive(tested, 0, &records) == 1)
		pmcd_message_free(records);
}

/* A count that the daemon does not vouch for is no evidence either way. */
static bool
read_rows(struct measurement *m, const json_t *opened)
{
	json_t *reading = call_on(opened, "session.read"), *row;
	bool usable = true;
	size_t i;

	for (i = 0; i < ROWS_MAX; i++)
		m->rows[i].value = m->rows[i].low = m->rows[i].high = NAN;
	json_array_foreach(json_object_get(reading, "counts"), i, row) {
		const char *state = member_text(row, "state", "?");
		bool estimated = strcmp(state, "estimated") == 0;

		if (i == ROWS_MAX)
			break;
		m->rows[i].value = member_number(row, "value");
		m->rows[i].low = member_number(row, "low");
		m->rows[i].high = member_number(row, "high");
		m->rows[i].exact = strcmp(state, "exact") == 0;
		if (m->rows[i].exact || (m->estimates && (estimated || i > 0)))
			continue;
		usable = false;
		m->crowded = estimated || strcmp(state, "uncounted") == 0;
		m->why = verdict(RESULT_SKIPPED, "%s is %s: %s",
		    member_text(row, "event", "?"), state,
		    member_text(row, "reason", "too few counters are free"));
	}
	json_decref(reading);
	return (usable);
}

bool
measure_work(struct measurement *m)
{
	const struct work move = { .cpus = m->work.cpus, .ncpus = 1 };
	json_t *opened;
	int64_t start;
	bool usable;

	m->crowded = false;
	if (m->source != NULL && would_disturb(&m->why))
		return (false);
	worker_run(&move);
	start = monotonic_ns();
	if ((opened = open_session(m)) == NULL)
		return (false);
	m->cpu_ns = worker_run(&m->work);
	if (m->period != 0)
		read_samples(m, opened);
	usable = read_rows(m, opened);
	m->elapsed_ns = monotonic_ns() - start;
	if (usable && m->source != NULL &&
	    !has_sessions_on(tested, m->source)) {
		m->why = verdict(RESULT_SKIPPED,
		    "another program took the PMU from this source");
		usable = false;
	}
	json_decref(call_on(opened, "session.close"));
	json_decref(opened);
	return (usable);
}

struct verdict
judge_samples(const struct measurement *m, int expected)
{
	if (m->delivered != expected && m->throttled > 0)
		return (verdict(RESULT_SKIPPED,
		    "sampling was throttled, as interrupts took too long"));
	return (verdict(passed_if(m->delivered == expected && m->lost == 0),
	    "%.0f samples and %.0f lost, for %d overflows", m->delivered,
	    m->lost, expected));
}
