/* SPDX-License-Identifier: BSD-2-Clause */

/* Finds a profile's events by name, and opens the output. */

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/report/output.h"

uint32_t
event_find(const struct profile *profile, const char *name)
{
	size_t len = strcspn(name, ":");
	uint32_t like = NO_ID;

	for (uint32_t id = 0; id < profile->nevents; id++) {
		const char *its = profile->events[id].name;

		if (strcmp(its, name) == 0)
			return (id);
		if (like == NO_ID && name[len] == '\0' &&
		    strncmp(its, name, len) == 0 && its[len] == ':')
			like = id;
	}
	return (like);
}

static const char *
list_events(struct profile *profile)
{
	const char *list = "no event";

	for (size_t i = 0; i < profile->nevents; i++)
		list = profile_format(profile, "%s%s%s", i > 0 ? list : "",
		    i > 0 ? ", " : "", profile->events[i].name);
	return (list);
}

uint32_t
event_need(struct input *input, const char *name)
{
	uint32_t id = name != NULL ? event_find(&input->profile, name) : 0;

	if (input->profile.nevents == 0)
		die("%s was cut short before its first event",
		    input->reader.name);
	if (id == NO_ID)
		die("%s has no event called %s; it has %s", input->reader.name,
		    name, list_events(&input->profile));
	return (id);
}

void
event_note_choices(struct profile *profile)
{
	profile_note(profile, "-e chooses among %s", list_events(profile));
}

const char *
output_explain_empty(struct input *input)
{
	const char *cure = "; record for longer, or at a higher rate";

	if (input->filter.active)
		cure = " that pass the filters";
	else if (input->reader.kind == FILE_TRACE)
		cure = "";
	return (profile_format(&input->profile, "%s has no %s%s",
	    input->reader.name, input->profile.observations, cure));
}

double
output_percent_limit(const struct options *options)
{
	double limit =
	    options_percent("--percent-limit", options->percent_limit, 0);

	if (limit > 100)
		die_usage("--percent-limit takes a percentage from 0 to 100");
	return (limit);
}

bool
output_is_stdout(const struct options *options)
{
	return (options->output == NULL || strcmp(options->output, "-") == 0);
}

FILE *
output_open(const struct options *options, const struct input *inputs, size_t n)
{
	FILE *out;

	if (output_is_stdout(options))
		return (stdout);
	for (size_t i = 0; i < n; i++)
		if (input_is(&inputs[i], options->output))
			die_usage(
			    "-o would write over the profile %s; -i names "
			    "the input",
			    options->output);
	if ((out = fopen(options->output, "we")) == NULL)
		die("cannot write to %s: %s", options->output, strerror(errno));
	return (out);
}

int
output_close(FILE *out, const struct options *options)
{
	int result;

	if (out == stdout) {
		fflush(out); /* main() reports its errors */
		return (0);
	}
	result = check_written(out, options->output);
	if (fclose(out) == EOF && result == 0)
		die("cannot write to %s: %s", options->output, strerror(errno));
	return (result);
}
