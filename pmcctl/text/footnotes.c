/* SPDX-License-Identifier: BSD-2-Clause */

/* Numbers footnotes, so that a reason which many rows share is given once. */

#include <stdarg.h>
#include <string.h>

#include "pmcctl/base/hash_table.h"
#include "pmcctl/text/footnotes.h"
#include "pmcctl/text/grid.h"

static struct hash_table notes;
static uint32_t printed;

size_t
footnotes_add(const char *format, ...)
{
	char text[1024];
	va_list ap;

	va_start(ap, format);
	vsnprintf(text, sizeof(text), format, ap);
	va_end(ap);
	return (hash_add(&notes, text, strlen(text)) + 1);
}

bool
footnotes_pending(void)
{
	return (printed < notes.count);
}

void
footnotes_print(FILE *out)
{
	for (; printed < notes.count; printed++)
		grid_paragraph(out, (int)strlen(" [1] "), " [%u] %s",
		    printed + 1, (const char *)hash_key(&notes, printed));
}
