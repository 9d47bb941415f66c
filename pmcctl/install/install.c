/* SPDX-License-Identifier: BSD-2-Clause */

/* Installs vendors' event files where the daemon reads them, and reloads it. */

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/base/util.h"
#include "pmcctl/client/connection.h"
#include "pmcctl/install/gather.h"
#include "pmcctl/install/install.h"
#include "pmcctl/text/reply_fields.h"
#include "proto/event_folder.h"

/* Another user's daemon must not choose where this user writes. */
static bool
is_own(struct pmcd *pmcd)
{
	uid_t uid;
	gid_t gid;

	if (getpeereid(pmcd_fd(pmcd), &uid, &gid) == -1)
		die("cannot tell whose daemon answers: %s", strerror(errno));
	return (uid == geteuid());
}

static void
choose_folder(const json_t *info, bool own, char folder[PATH_MAX])
{
	if (own &&
	    strlcpy(folder, member_text(info, "event_dir", ""), PATH_MAX) == 0)
		die("the daemon is older than this pmcctl; restart it");
	if (!own && geteuid() == 0)
		die("this daemon is another user's; install as that user");
	if (!own && !proto_folder_of_user(folder))
		die("there is no folder for your own files; set HOME");
}

static void
print_text(const struct gathering *gathering, const char *folder)
{
	char *shown = cleaned(folder);

	for (int kind = 0; kind < STORE_KINDS; kind++)
		if (gathering->files[kind] > 0)
			printf("Installed %zu file%s in %s/%s.\n",
			    gathering->files[kind],
			    gathering->files[kind] == 1 ? "" : "s", shown,
			    store_kind_names[kind]);
	free(shown);
}

static void
print_json(const struct gathering *gathering, const char *folder, bool reloaded)
{
	json_t *files = must(json_object()), *result;
	char *shown = cleaned(folder);

	for (int kind = 0; kind < STORE_KINDS; kind++)
		if (gathering->files[kind] > 0 &&
		    json_object_set_new(files, store_kind_names[kind],
			json_integer((json_int_t)gathering->files[kind])) == -1)
			die("out of memory");
	result = must(json_pack("{ss so sb}", "folder", shown, "files", files,
	    "reloaded", reloaded));
	json_dumpf(result, stdout, JSON_COMPACT);
	putchar('\n');
	json_decref(result);
	free(shown);
}

int
install_event_files(const struct options *options)
{
	bool own = is_own(connection_open(options, FALLBACK_QUIET));
	json_t *info = connection_call("info", NULL);
	struct gathering gathering = { .cpu = member_text(
					   json_object_get(info, "pmu"), "cpu",
					   "unknown") };
	char folder[PATH_MAX];

	choose_folder(info, own, folder);
	store_open(folder);
	gather(&gathering, options->operands[0]);
	store_commit(gathering.stages);
	if (!options->json)
		print_text(&gathering, folder);
	if (own)
		json_decref(connection_call("events.reload", NULL));
	else
		complain("only your private daemon reads these files; for the "
			 "one that is running, root must install them");
	if (options->json)
		print_json(&gathering, folder, own);
	for (int kind = 0; kind < STORE_KINDS; kind++)
		free(gathering.stages[kind]);
	json_decref(info);
	return (EXIT_SUCCESS);
}
