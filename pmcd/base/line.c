/* SPDX-License-Identifier: BSD-2-Clause */

/* Reads and splits the lines of "key value" files. */

#include <errno.h>
#include <string.h>

#include "base/line.h"
#include "proto/text.h"

int
line_read(FILE *file, char *line, size_t size, struct fault *fault)
{
	size_t len = 0;
	int c;

	while ((c = getc(file)) != EOF && c != '\n') {
		if (c == '\0')
			return (fail(fault, FAULT_PARAMS,
			    "this is not plain text; save the file as UTF-8"));
		if (c == '\r') {
			/* Alone or before a newline, it ends the line. */
			if ((c = getc(file)) != '\n')
				ungetc(c, file);
			c = '\n';
			break;
		}
		/* A no-break space, as pasted from a web page, is a space. */
		if (c == 0xa0 && len > 0 && line[len - 1] == '\xc2') {
			line[len - 1] = ' ';
			continue;
		}
		if (len == size - 1)
			return (fail(fault, FAULT_PARAMS,
			    "the line is longer than %zu bytes", len));
		line[len++] = (char)c;
	}
	line[len] = '\0';
	if (ferror(file))
		return (fail(fault, fault_of_errno(FAULT_PARAMS), "%s",
		    strerror(errno)));
	return (c != EOF || len > 0);
}

char *
line_split(char *line, char **rest)
{
	char *end;

	line += proto_text_bom(line, strlen(line));
	/* A comment starts a word, so that a path can hold a #. */
	end = line;
	while (*end != '\0' &&
	    (*end != '#' || (end > line && strchr(BLANKS, end[-1]) == NULL)))
		end++;
	while (end > line && strchr(BLANKS, end[-1]) != NULL)
		end--;
	*end = '\0';
	line += strspn(line, BLANKS);
	end = line + strcspn(line, BLANKS);
	*rest = end + strspn(end, BLANKS);
	*end = '\0';
	return (*line != '\0' ? line : NULL);
}
