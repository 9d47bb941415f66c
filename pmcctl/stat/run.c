/* SPDX-License-Identifier: BSD-2-Clause */

/* Performs one run of stat, from opening its session to the last reading. */

#include <sys/param.h>

#include "pmcctl/base/signals.h"
#include "pmcctl/base/util.h"
#include "pmcctl/client/connection.h"
#include "pmcctl/client/target.h"
#include "pmcctl/stat/run.h"

struct measurement {
	const struct options *options;
	struct printer *printer;
	struct run *run;
	struct pmcd *pmcd;
	struct pmcd_session *session;
	bool wrapping;
	int laps;
	int64_t next_lap;
};

static void
open_session(struct measurement *m)
{
	struct pmcd_spec *spec = target_spec(m->options);

	if (m->options->per_cpu)
		pmcd_spec_set_option(spec, PMCD_OPTION_PER_CPU, true);
	m->session = target_open(m->pmcd, spec, m->options, m->run->child.pid);
}

static void
report_loss(const struct measurement *m)
{
	complain("the counts are lost: %s%s", pmcd_error_message(),
	    m->run->child.pid != 0 ? "; the command goes on" : "");
}

static struct pmcd_reading *
take_reading(struct measurement *m)
{
	struct pmcd_reading *reading = pmcd_session_read(
	    m->session, m->options->interval_ms > 0 ? PMCD_READ_LAP : 0);

	if (reading == NULL)
		report_loss(m);
	return (reading);
}

/* Laps keep to their schedule.  Any that were missed merge into one. */
static int
end_lap(struct measurement *m, int64_t now)
{
	int64_t interval = m->options->interval_ms * NS_PER_MS;
	struct pmcd_reading *reading = take_reading(m);

	m->next_lap += ((now - m->next_lap) / interval + 1) * interval;
	return (reading != NULL ? printer_add(m->printer, reading, NULL) : -1);
}

static int64_t
after(int64_t now, int ms)
{
	return (ms > 0 ? now + ms * NS_PER_MS : NEVER);
}

static enum ending
wait_for_end(struct measurement *m)
{
	struct child *child = &m->run->child;
	int64_t now = monotonic_ns();
	int64_t time_up = after(now, m->options->timeout_ms);
	bool target_ended = false;

	m->next_lap = after(now, m->options->interval_ms);
	for (;;) {
		struct pollfd pfd = { .fd = pmcd_fd(m->pmcd),
			.events = pmcd_poll_events(m->pmcd) };

		signals_wait(&pfd,
		    MIN(m->next_lap, MIN(time_up, signals_deadline())),
		    child->pid);
		now = monotonic_ns();
		/* Why a session ended is left for the last read to find out. */
		if (pfd.revents != 0 &&
		    target_receive(m->pmcd, NULL, NULL, &target_ended) == -1) {
			report_loss(m);
			return (ENDING_FAILED);
		}
		if (m->wrapping ? child_reap(child) : target_ended)
			return (signals_interrupted() ? ENDING_INTERRUPTED :
							ENDING_FINISHED);
		if (now >= signals_deadline())
			return (ENDING_INTERRUPTED);
		if (now >= time_up ||
		    (now >= m->next_lap &&
			++m->laps == m->options->interval_count))
			return (ENDING_TIME_UP);
		if (now >= m->next_lap && end_lap(m, now) == -1)
			return (ENDING_FAILED);
	}
}

void
measure(struct run *run, struct pmcd *pmcd, const struct options *options,
    struct printer *printer)
{
	struct measurement m = { .options = options,
		.printer = printer,
		.run = run,
		.pmcd = pmcd,
		.wrapping = options->noperands > 0 };
	char params[64];

	*run = (struct run){ .ending = ENDING_NOT_RUN, .region_shm = -1 };
	if (m.wrapping) {
		child_fork(&run->child, options->operands);
		run->region_shm = regions_open_shm(options);
	}
	open_session(&m);
	if (!m.wrapping || child_release(&run->child) == 0)
		run->ending = wait_for_end(&m);
	if (run->ending != ENDING_NOT_RUN && run->ending != ENDING_FAILED &&
	    (run->reading = take_reading(&m)) == NULL)
		run->ending = ENDING_FAILED;
	snprintf(params, sizeof(params), "{\"session\":%ju}",
	    (uintmax_t)pmcd_session_id(m.session));
	run->closing = pmcd_send(pmcd, "session.close", params);
	pmcd_session_detach(m.session);
}

/* Closing can fail only if the session is gone, which is what we want. */
void
measure_finish(const struct run *run, struct pmcd *pmcd)
{
	struct pmcd_message *message;
	bool closed = run->closing == -1;

	while (!closed &&
	    pmcd_receive(pmcd, CONNECTION_TIMEOUT_MS, &message) == 1) {
		closed = pmcd_message_id(message) == run->closing;
		pmcd_message_free(message);
	}
}
