/* SPDX-License-Identifier: BSD-2-Clause */

/* Writes untrusted text and large numbers safely as JSON, CSV and the like. */

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "pmcctl/base/util.h"
#include "pmcctl/text/escape.h"
#include "proto/text.h"

void
text_put(FILE *out, const char *text, const char *const special[][2])
{
	const char *unwritten = text;

	while (*text != '\0') {
		size_t len = proto_text_printable(text), i = 0;

		while (special[i][0] != NULL &&
		    (special[i][0][0] != *text ||
			strncmp(special[i][0], text, len) != 0))
			i++;
		if (len > 0 && special[i][0] == NULL) {
			text += len;
			continue;
		}
		fwrite(unwritten, 1, (size_t)(text - unwritten), out);
		if (len > 0)
			fputs(special[i][1], out);
		else
			fprintf(out, "\\x%02x", (unsigned char)*text++);
		unwritten = text += len;
	}
	fputs(unwritten, out);
}

json_t *
text_json(const char *text)
{
	json_t *string;
	char *clean;

	if (text == NULL)
		return (json_null());
	clean = cleaned(text);
	string = must(json_string(clean));
	free(clean);
	return (string);
}

json_t *
text_json_count(uint64_t count)
{
	return (must(json_sprintf("%" PRIu64, count)));
}

void
text_json_line(FILE *out, json_t *value)
{
	json_dumpf(must(value), out, JSON_COMPACT | JSON_REAL_PRECISION(6));
	fputc('\n', out);
	json_decref(value);
}

void
csv_put_text(FILE *out, const char *raw)
{
	char *text = cleaned(raw != NULL ? raw : "");
	bool quoted = strpbrk(text, ",\"") != NULL;

	fputs(quoted ? ",\"" : ",", out);
	/* Other users name events, and a spreadsheet would run a formula. */
	if (strspn(text, "=+-@") > 0)
		fputc('\'', out);
	for (const char *p = text; *p != '\0'; p++) {
		if (*p == '"')
			fputc('"', out);
		fputc(*p, out);
	}
	if (quoted)
		fputc('"', out);
	free(text);
}
