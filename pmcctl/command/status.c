/* SPDX-License-Identifier: BSD-2-Clause */

/* pmcctl status says whether the service answers, and what ails it. */

#include <stdlib.h>

#include "pmcctl/base/util.h"
#include "pmcctl/client/connection.h"
#include "pmcctl/command/command.h"
#include "pmcctl/text/reply_fields.h"

static void
print(const json_t *daemon)
{
	const json_t *health = json_object_get(daemon, "health");
	char *version = cleaned(member_text(daemon, "version", "?"));
	double unsaved = member_number(health, "unsaved_sessions");

	printf("pmcd %s is running", version);
	if (json_object_get(health, "descriptors") != NULL)
		printf(", and uses %.0f of its %.0f descriptors",
		    member_number(health, "descriptors"),
		    member_number(health, "max_descriptors"));
	puts(".");
	if (member_flag(health, "config_refused"))
		puts(
		    "It has refused its configuration, and keeps an older one; "
		    "pmcd -n shows why.");
	if (unsaved > 0)
		printf(
		    "It cannot save %.0f of its sessions; its log says why.\n",
		    unsaved);
	free(version);
}

/* Unlike info, this request leaves the PMU alone, so it suits a probe. */
int
command_status(const struct options *options)
{
	json_t *list = connection_try_call(
	    options, "session.list", "{\"daemon\":true,\"standing\":true}");
	const json_t *daemon = json_object_get(list, "daemon");

	if (list == NULL)
		die("%s", connection_failure());
	if (!json_is_object(daemon))
		die("the socket's other end is not pmcd");
	if (options->json) {
		json_dumpf(daemon, stdout, JSON_COMPACT);
		putchar('\n');
	} else {
		print(daemon);
	}
	json_decref(list);
	return (EXIT_SUCCESS);
}
