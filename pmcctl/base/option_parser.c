/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Parses a command's options.  Where pmcctl and perf spell different options
 * alike, the name by which the program was called decides.
 */

#include <sys/stat.h>

#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "pmcctl/base/option_tables.h"
#include "pmcctl/base/util.h"

#define LONG_KEY 256 /* plus its index, what getopt_long() gives for a name */
#define NEGATION "no-"

/* One of the two rows is NULL. */
struct spelling {
	char letter;
	const char *name;
	int has_arg;
	const struct option_row *own;
	const struct perf_option *perf;
};

struct parser {
	struct options *options;
	unsigned sets;
	char **argv;
	struct spelling *spellings;
	size_t count;
	struct option *names; /* the same, as getopt_long() takes them */
	char *letters;
	char called[40]; /* what messages call the current option */
};

static const struct spelling *
find_letter(const struct parser *p, int letter)
{
	for (size_t i = 0; i < p->count && letter != 0; i++)
		if (p->spellings[i].letter == letter)
			return (&p->spellings[i]);
	return (NULL);
}

/* A letter or a name that is taken stays with the option that has it. */
static void
add_spelling(struct parser *p, struct spelling spelling)
{
	if (find_letter(p, spelling.letter) != NULL)
		spelling.letter = 0;
	for (size_t i = 0; i < p->count && spelling.name != NULL; i++)
		if (p->spellings[i].name != NULL &&
		    strcmp(p->spellings[i].name, spelling.name) == 0)
			spelling.name = NULL;
	p->spellings = grow(p->spellings, p->count, sizeof(spelling));
	p->spellings[p->count++] = spelling;
}

static void
add_own_spellings(struct parser *p)
{
	for (size_t i = 0; i < option_nrows; i++) {
		const struct option_row *row = &option_rows[i];

		if ((row->set & p->sets) != 0)
			add_spelling(p,
			    (struct spelling){ option_letter(row, p->sets),
				row->name,
				row->argument != NULL ? required_argument :
							no_argument,
				.own = row });
	}
}

static void
add_perf_spellings(struct parser *p)
{
	static const int has_arg[] = { [NO_VALUE] = no_argument,
		[VALUE] = required_argument,
		[ATTACHED_VALUE] = optional_argument,
		[OPTIONAL_VALUE] = optional_argument };
	const struct perf_option *row = NULL;

	while ((row = perf_option_next(p->options->command, row)) != NULL)
		add_spelling(p,
		    (struct spelling){ row->letter, row->name,
			has_arg[row->argument], .perf = row });
}

/* Returns the option that getopt_long() means by a key, and names it. */
static const struct spelling *
identify(struct parser *p, int key)
{
	for (size_t i = 0; i < p->count; i++)
		if (key == LONG_KEY + (int)i) {
			snprintf(p->called, sizeof(p->called), "--%s",
			    p->spellings[i].name);
			return (&p->spellings[i]);
		}
	snprintf(p->called, sizeof(p->called), "-%c", key);
	return (find_letter(p, key));
}

static int
parse_number(const struct parser *p, const char *text, unsigned lowest)
{
	uint64_t value;

	if (proto_u64_parse(text, &value) == -1 || value < lowest ||
	    value > INT_MAX)
		die_usage("%s takes a whole number from %u to %d, not \"%s\"",
		    p->called, lowest, INT_MAX, text);
	return ((int)value);
}

void
words_add(struct words *words, const char *word, size_t events_before)
{
	words->items = grow(words->items, words->count, sizeof(*words->items));
	words->events_before =
	    grow(words->events_before, words->count, sizeof(size_t));
	words->events_before[words->count] = events_before;
	words->items[words->count++] = word;
}

static void
store(const struct parser *p, const struct option_row *row, const char *value)
{
	void *member = (char *)p->options + row->offset;

	if (row->argument != NULL && (value == NULL || *value == '\0'))
		die_usage("the argument of %s is empty", p->called);
	switch (row->kind) {
	case FLAG:
		*(bool *)member = true;
		break;
	case LEVEL:
		++*(unsigned *)member;
		break;
	case TEXT:
		/* To perf, the last one counts. */
		if (*(const char **)member != NULL && !p->options->as_perf)
			die_usage("%s may be given only once", p->called);
		*(const char **)member = value;
		break;
	case WORDS:
		words_add(member, value, p->options->events.count);
		break;
	case POSITIVE:
	case NATURAL:
		*(int *)member = parse_number(p, value, row->kind == POSITIVE);
		break;
	}
}

/* The text is one of pmcctl's options, perhaps with "=" and a value. */
static const struct option_row *
find_own(const struct parser *p, const char *text)
{
	size_t len = strcspn(text, "=");

	for (size_t i = 0; i < option_nrows; i++) {
		const struct option_row *row = &option_rows[i];

		if ((row->set & p->sets) != 0 && strlen(row->name) == len &&
		    strncmp(row->name, text, len) == 0)
			return (row);
	}
	die_usage("unknown option %s; --help lists them", p->called);
}

static void
store_by_name(const struct parser *p, const char *text, const char *value)
{
	const char *given = strchr(text, '=');

	store(p, find_own(p, text), given != NULL ? given + 1 : value);
}

static bool
negates(const char *name, const char *other)
{
	return (strncmp(name, NEGATION, strlen(NEGATION)) == 0 &&
	    strcmp(name + strlen(NEGATION), other) == 0);
}

/*
 * To perf, "no-" before a flag's name, or taken from it, undoes the flag.  This
 * does that, and returns the flag's row, or NULL if perf has no such flag.
 */
static const struct perf_option *
undo_opposite(const struct parser *p, const char *name)
{
	const struct perf_option *row = NULL;
	const struct option_row *own;
	void *member;

	while ((row = perf_option_next(p->options->command, row)) != NULL)
		if (row->argument == NO_VALUE &&
		    (negates(name, row->name) || negates(row->name, name)))
			break;
	if (row == NULL || row->handling != IMPLEMENTED)
		return (row);
	own = find_own(p, row->text != NULL ? row->text : row->name);
	member = (char *)p->options + own->offset;
	if (own->kind == FLAG)
		*(bool *)member = false;
	else if (own->kind == LEVEL)
		*(unsigned *)member = 0;
	return (row);
}

static _Noreturn void
refuse_by_name(const struct parser *p, const char *value, const char *advice)
{
	const char *command = p->options->command;

	die_usage("perf %s%s%s%s%s is not supported: %s",
	    command != NULL ? command : "", command != NULL ? " " : "",
	    p->called, value != NULL ? " " : "", value != NULL ? value : "",
	    advice);
}

static void
take_perf_option(const struct parser *p, const struct perf_option *first)
{
	const char *value = optarg, *next = p->argv[optind];
	const struct perf_option *row;

	if (first->argument == OPTIONAL_VALUE && value == NULL &&
	    next != NULL && *next != '-')
		value = p->argv[optind++];
	row = perf_option_for(first, value);
	if (row->handling == REFUSED)
		refuse_by_name(p, row != first ? value : NULL, row->text);
	if (row->handling == IMPLEMENTED)
		store_by_name(
		    p, row->text != NULL ? row->text : row->name, value);
	else
		undo_opposite(p, row->name);
	if (row->also != NULL)
		store_by_name(p, row->also, value);
}

/* The word starts with "--", and getopt_long() has no one option for it. */
static void
take_other_name(struct parser *p, const char *word)
{
	const char *name = word + strlen("--");
	const struct perf_option *opposite = undo_opposite(p, name);
	size_t len = strcspn(name, "=");

	snprintf(p->called, sizeof(p->called), "%s", word);
	if (opposite != NULL && opposite->handling == ACCEPTED)
		refuse_by_name(p, NULL, opposite->text);
	if (opposite != NULL)
		return;
	for (size_t i = 0; i < p->count && len > 0; i++)
		if (p->spellings[i].name != NULL &&
		    strncmp(p->spellings[i].name, name, len) == 0)
			die_usage(
			    "%s is the start of several options, such as --%s",
			    word, p->spellings[i].name);
	die_usage("unknown option %s; --help lists them", word);
}

static _Noreturn void
refuse(struct parser *p, int key)
{
	if (identify(p, optopt) != NULL)
		die_usage(key == ':' ? "%s needs an argument" :
				       "%s takes no argument",
		    p->called);
	die_usage("unknown option %s; --help lists them", p->called);
}

static void
parse(struct parser *p, int argc)
{
	struct option *names = p->names =
	    must(calloc(p->count + 1, sizeof(*names)));
	char *letters = p->letters = must(calloc(p->count + 1, strlen("a::")));
	size_t nnames = 0, len = 0;
	int key;

	if ((p->sets & OPTIONS_WRAPPER) != 0)
		letters[len++] = '+';
	letters[len++] = ':';
	for (size_t i = 0; i < p->count; i++) {
		const struct spelling *s = &p->spellings[i];

		if (s->name != NULL)
			names[nnames++] = (struct option){ s->name, s->has_arg,
				NULL, LONG_KEY + (int)i };
		if (s->letter == 0)
			continue;
		letters[len++] = s->letter;
		if (s->has_arg != no_argument)
			letters[len++] = ':';
		if (s->has_arg == optional_argument)
			letters[len++] = ':';
	}
	optind = 0; /* start afresh, in glibc and in the BSDs */
	while ((key = getopt_long(argc, p->argv, letters, names, NULL)) != -1) {
		const struct spelling *spelling = identify(p, key);

		if (spelling == NULL && optopt == 0)
			take_other_name(p, p->argv[optind - 1]);
		else if (spelling == NULL)
			refuse(p, key);
		else if (spelling->own != NULL)
			store(p, spelling->own, optarg);
		else
			take_perf_option(p, spelling->perf);
	}
}

/* As in perf, level 0 is the default. */
static void
add_topdown(struct options *options)
{
	static char tree[] = "TopdownL1";

	if (options->topdown_level > 9)
		die_usage("--td-level takes a level from 1 to 9, not %d",
		    options->topdown_level);
	tree[strlen(tree) - 1] = (char)('0' + options->topdown_level);
	if (options->topdown_level > 0)
		words_add(&options->metrics, tree, 0);
	else if (options->topdown)
		words_add(&options->metrics, "topdown", 0);
}

/* A mistyped folder would only leave functions without their names. */
static void
check_debug_dir(const char *path)
{
	struct stat st;

	if (path != NULL && stat(path, &st) == -1)
		complain("--debug-dir %s: %s", path, strerror(errno));
	else if (path != NULL && !S_ISDIR(st.st_mode))
		complain(
		    "--debug-dir %s is a file; name the folder that holds it",
		    path);
}

void
options_parse(struct options *options, unsigned sets, int argc, char **argv)
{
	struct parser p = { .options = options, .sets = sets, .argv = argv };
	/* diff is there only for perf's users, so it has perf's letters. */
	bool perf_first = options->as_perf ||
	    (options->command != NULL && strcmp(options->command, "diff") == 0);

	if (perf_first)
		add_perf_spellings(&p);
	add_own_spellings(&p);
	if (!perf_first)
		add_perf_spellings(&p);
	parse(&p, argc);
	free(p.letters);
	free(p.names);
	free(p.spellings);
	add_topdown(options);
	check_debug_dir(options->debug_dir);
	options->operands = argv + optind;
	options->noperands = argc - optind;
}
