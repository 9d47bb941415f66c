/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Reads the map that a JIT compiler writes for perf: lines of "START SIZE
 * name", in hex.  It is in /tmp, where anyone can put one, and outlasts its
 * process.
 */

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/symbol/binary.h"
#include "pmcctl/symbol/search.h"

#define LINE_SIZE 4096

/* File times and process start times are both rounded to clock ticks. */
#define CLOCK_SLACK_NS (50 * NS_PER_MS)

/* A later line wins, as the compiler has then used the memory again. */
static void
take_line(struct search *search, char *line)
{
	uint64_t start = strtoull(line, &line, 16);
	uint64_t size = strtoull(line, &line, 16);

	if (*line++ != ' ' || *line == '\0')
		return;
	for (size_t i = search_from(search, start);
	     i < search->count && search->frames[i]->address - start < size;
	     i++)
		search->frames[i]->function =
		    profile_text(search->profile, line);
}

static void
take_lines(struct search *search, FILE *in)
{
	char line[LINE_SIZE];
	bool at_start = true;

	while (fgets(line, sizeof(line), in) != NULL) {
		size_t len = strcspn(line, "\n");
		bool whole = line[len] == '\n';

		line[len] = '\0';
		if (at_start)
			take_line(search, line);
		at_start = whole;
	}
}

const char *
search_jit(struct search *search)
{
	const struct object *object = search->object;
	const char *problem = NULL;
	struct stat st;
	int fd = open_regular(object->path, O_NOFOLLOW, &st);
	FILE *in;

	if (fd == -1)
		return (profile_format(search->profile,
		    "(the map of a JIT compiler's code) cannot be read (%s)",
		    strerror(errno)));
	in = must(fdopen(fd, "r"));
	if (st.st_uid != object->uid)
		problem = "does not belong to the owner of that process";
	else if ((uint64_t)timespec_ns(st.st_mtim) + CLOCK_SLACK_NS <
	    object->time_ns)
		problem = "is older than that process";
	else
		take_lines(search, in);
	fclose(in);
	return (problem);
}
