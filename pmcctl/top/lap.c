/* SPDX-License-Identifier: BSD-2-Clause */

/* Opens, reads and closes top's own sessions. */

#include "pmcctl/base/util.h"
#include "pmcctl/client/connection.h"
#include "pmcctl/text/reply_fields.h"
#include "pmcctl/top/lap.h"

#define DEFAULT_METRIC "ipc"

/* This takes the reference to the parameters. */
static json_t *
try_call(const struct options *options, const char *method, json_t *params)
{
	char *text = must(json_dumps(must(params), 0));
	json_t *result = connection_try_call(options, method, text);

	json_decref(params);
	free(text);
	return (result);
}

int
lap_open(struct lap_session *session, const struct options *options,
    json_t *params, const char *default_events)
{
	json_t *result;

	if (options->events.count + options->metrics.count == 0)
		json_object_update_new(params,
		    json_pack("{s[s]s[s]}", "events", default_events, "metrics",
			DEFAULT_METRIC));
	else
		json_object_update_new(params,
		    json_pack("{so*so*}", "events",
			param_words(&options->events), "metrics",
			param_words(&options->metrics)));
	result = try_call(options, "session.open", params);
	lap_forget(session);
	session->id = json_incref(json_object_get(result, "session"));
	session->began_ns = monotonic_ns();
	json_decref(result);
	return (session->id != NULL ? 0 : -1);
}

json_t *
lap_read(struct lap_session *session, const struct options *options)
{
	json_t *reading;
	double elapsed_ns;
	int64_t now;

	if (session->id == NULL ||
	    (reading = try_call(options, "session.read",
		 json_pack("{sOsb}", "session", session->id, "lap", 1))) ==
		NULL)
		return (NULL);
	/* Time starts again if root resets the session. */
	if ((elapsed_ns = member_number(reading, "elapsed_ns")) <
	    session->elapsed_ns)
		session->elapsed_ns = 0;
	session->seconds = (elapsed_ns - session->elapsed_ns) / NS_PER_S;
	session->elapsed_ns = elapsed_ns;
	/* A session's time stops when its process ends, but the lap goes on. */
	now = monotonic_ns();
	if (member_flag(reading, "exited"))
		session->seconds = (double)(now - session->began_ns) / NS_PER_S;
	session->began_ns = now;
	return (reading);
}

void
lap_close(struct lap_session *session, const struct options *options)
{
	if (session->id != NULL)
		json_decref(try_call(options, "session.close",
		    json_pack("{sO}", "session", session->id)));
	lap_forget(session);
}

void
lap_forget(struct lap_session *session)
{
	json_decref(session->id);
	*session = (struct lap_session){ 0 };
}
