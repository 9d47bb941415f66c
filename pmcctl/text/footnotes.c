/* SPDX-License-Identifier: BSD-2-Clause */

/* Numbers footnotes, so that a reason which many rows share is given once. */

#include <stdarg.h>
#include <string.h>

#include "pmcctl/text/footnotes.h"
#include "pmcctl/text/grid.h"

static char **notes;
static size_t count, printed;

size_t
footnotes_add(const char *format, ...)
{
	char text[1024];
	va_list ap;

	va_start(ap, format);
	vsnprintf(text, sizeof(text), format, ap);
	va_end(ap);
	for (size_t i = 0; i < count; i++)
		if (strcmp(notes[i], text) == 0)
			return (i + 1);
	notes = grow(notes, count, sizeof(*notes));
	notes[count] = must(strdup(text));
	return (++count);
}

bool
footnotes_pending(void)
{
	return (printed < count);
}

void
footnotes_print(FILE *out)
{
	for (; printed < count; printed++)
		grid_paragraph(out, (int)strlen(" [1] "), " [%zu] %s",
		    printed + 1, notes[printed]);
}
