/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The result of session.list, as "pmcctl export" reads it.  Whatever is sent,
 * each line of the page must be a comment or a series.
 */

#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "libpmcd/message.h"
#include "pmcctl/client/connection.h"
#include "pmcctl/export/prometheus.h"
#include "support/pmcctl.h"

#define LABEL "[a-z]+=\"([^\"\\\n]|\\\\[\"\\n])*\""
#define LINE                                                   \
	"^(# (HELP|TYPE) .*|pmcd_[a-z_]+([{]" LABEL "(," LABEL \
	")*[}])? [-+.e0-9]+)$"

static char *reply;

WRAP(connection_try_load);

json_t *
wrap_connection_try_load(const struct options *options, const char *method,
    const char *params, json_t *(*load)(const char *))
{
	(void)options, (void)method, (void)params;
	return (load(reply));
}

static void
check_lines(struct prometheus_page made)
{
	static regex_t pattern;
	char *text = fuzz_string((struct fuzz_input){
		 (const uint8_t *)made.text, made.length }),
	     *rest = text, *line;

	if (pattern.re_nsub == 0)
		require(regcomp(&pattern, LINE, REG_EXTENDED) == 0);
	while ((line = strsep(&rest, "\n")) != NULL && rest != NULL)
		require(regexec(&pattern, line, 0, NULL, 0) == 0);
	require(line != NULL && *line == '\0');
	free(text);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct options options;
	char *line;

	reply = fuzz_string((struct fuzz_input){ data, size });
	require(asprintf(&line, "{\"id\":1,\"result\":%s}", reply) != -1);
	pmcd_message_free(libpmcd_message_skim(line, strlen(line)));
	check_lines(prometheus_scrape(&options, false, NULL));
	free(line);
	free(reply);
	return (0);
}
