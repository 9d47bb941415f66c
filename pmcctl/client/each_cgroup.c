/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Turns the argument of --for-each-cgroup into paths.  Regular expressions are
 * matched here, since one can take longer than the daemon may be kept waiting.
 */

#include <sys/types.h>

#include <errno.h>
#include <fts.h>
#include <regex.h>
#include <string.h>

#include "pmcctl/base/bytes.h"
#include "pmcctl/base/os.h"
#include "pmcctl/base/util.h"
#include "pmcctl/client/each_cgroup.h"
#include "proto/text.h"

/* One of these anywhere in the list makes each of its words an expression. */
#define REGEX_CHARACTERS "{}[]()|*+?^$"

/* Quotes what is special in a pattern.  JSON can hold only text. */
static void
add_path(struct pmcd_spec *spec, const char *path)
{
	struct bytes text = { 0 };
	size_t len;

	if (path[0] == '!')
		put_bytes(&text, "/", 1);
	for (; *path != '\0'; path += len > 0 ? len : 1) {
		if ((len = proto_text_printable(path)) == 0)
			put_bytes(&text, "?", 1);
		else if (strchr("*?[{},", *path) != NULL)
			put_bytes(&text, (char[]){ '[', *path, ']' }, 3);
		else
			put_bytes(&text, path, len);
	}
	put_bytes(&text, "", 1);
	pmcd_spec_add_cgroup(spec, (const char *)text.data);
	free(text.data);
}

static size_t
add_matches(struct pmcd_spec *spec, const regex_t *regex)
{
	char *roots[] = { os_cgroup_root(), NULL };
	const FTSENT *entry;
	size_t count = 0;
	FTS *tree;

	if (roots[0] == NULL)
		die("--for-each-cgroup: no cgroup2 file system is mounted");
	tree = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);
	if (tree == NULL)
		die("cannot list %s: %s", roots[0], strerror(errno));
	while ((entry = fts_read(tree)) != NULL) {
		const char *path = entry->fts_level == FTS_ROOTLEVEL ?
		    "/" :
		    entry->fts_path + strlen(roots[0]) + 1;

		if (entry->fts_info != FTS_D ||
		    regexec(regex, path, 0, NULL, 0) != 0)
			continue;
		add_path(spec, path);
		count++;
	}
	fts_close(tree);
	free(roots[0]);
	return (count);
}

static void
add_expression(struct pmcd_spec *spec, const char *text)
{
	char problem[128];
	regex_t regex;
	int error = regcomp(&regex, text, REG_NOSUB);

	if (error != 0) {
		regerror(error, &regex, problem, sizeof(problem));
		die_usage("--for-each-cgroup: \"%s\" is not a basic regular "
			  "expression (%s); -G takes patterns like the shell's",
		    text, problem);
	}
	if (add_matches(spec, &regex) == 0)
		die("--for-each-cgroup: no cgroup matches the basic regular "
		    "expression \"%s\"; -G takes patterns like the shell's",
		    text);
	regfree(&regex);
}

void
each_cgroup_add(struct pmcd_spec *spec, const char *list)
{
	bool expressions = strpbrk(list, REGEX_CHARACTERS) != NULL;
	char *copy = must(strdup(list)), *rest = copy, *word;

	if (list[strspn(list, ",")] == '\0')
		die_usage("--for-each-cgroup needs a cgroup");
	while ((word = strsep(&rest, ",")) != NULL)
		if (*word != '\0')
			(expressions ? add_expression : add_path)(spec, word);
	free(copy);
}
