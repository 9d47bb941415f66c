/* SPDX-License-Identifier: BSD-2-Clause */

/* Words an explanation's end: the bottleneck, any doubt, and what to run. */

#include <math.h>
#include <string.h>

#include "pmcctl/base/util.h"
#include "pmcctl/explain/advice.h"
#include "pmcctl/explain/explanation.h"
#include "pmcctl/text/escape.h"

#define SHELL_SAFE                                                         \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+" \
	",-./:=@_"

/* Returns the advice for a node, or else for the nearest one above it. */
static const struct advice *
nearest_advice(const struct node *node)
{
	const struct advice *advice = NULL;

	for (; advice == NULL && node != NULL && node->level > 0;
	     node = node->parent)
		advice = advice_for(node->name);
	return (advice);
}

static char *
sentence_of(const struct explanation *e)
{
	const struct node *node = e->bottleneck;
	const struct advice *advice = nearest_advice(node);

	if (node == NULL && e->doubt == DOUBT_UNSUPPORTED)
		return (formatted(
		    "No bottleneck is among the shares that were measured."));
	if (node == NULL &&
	    (e->root.children == NULL || isnan(e->root.children->share)))
		return (formatted("Too little ran to find a bottleneck."));
	if (node == NULL)
		return (formatted("No share is over its threshold, so there is "
				  "no one bottleneck."));
	return (formatted("The %sbottleneck is %s, at %.0f%%.%s%s",
	    e->doubt == DOUBT_NONE ? "" : "likeliest ", node->name, node->share,
	    advice != NULL ? " " : "", advice != NULL ? advice->text : ""));
}

static char *
caution_of(const struct explanation *e)
{
	char *cure, *text;

	if (e->doubt == DOUBT_NONE)
		return (NULL);
	if (e->doubt == DOUBT_MISSED)
		return (formatted("The run was too short to measure %s. A "
				  "second or two on a CPU is enough.",
		    e->rival->name));
	if (e->doubt == DOUBT_UNSUPPORTED)
		return (formatted("%s cannot be measured, and may be the "
				  "bottleneck.",
		    e->rival->name));
	cure = isnan(e->more_seconds) ?
	    formatted("No run of a sensible length would settle it.") :
	    formatted("A run about %.*f s longer would settle it.",
		e->more_seconds < 10, ceil(e->more_seconds * 10) / 10);
	text = e->doubt == DOUBT_THRESHOLD ?
	    formatted("%s is too near its threshold of %g%% to tell whether it "
		      "matters. %s",
		e->doubted->name, e->doubted->threshold, cure) :
	    formatted("The intervals of %s and %s overlap. %s",
		e->doubted->name, e->rival->name, cure);
	free(cure);
	return (text);
}

/* Writes a space, and a word as a shell would need it. */
static void
put_word(FILE *out, const char *word)
{
	static const char *const plain[][2] = { { "'", "'\\''" },
		{ NULL, NULL } };
	static const char *const dollar[][2] = { { "'", "\\'" },
		{ "\\", "\\\\" }, { NULL, NULL } };
	char *clean = cleaned(word);
	bool printable = strcmp(clean, word) == 0;

	free(clean);
	if (*word != '\0' && word[strspn(word, SHELL_SAFE)] == '\0') {
		fprintf(out, " %s", word);
		return;
	}
	fputs(printable ? " '" : " $'", out);
	text_put(out, word, printable ? plain : dollar);
	fputc('\'', out);
}

static void
put_option(FILE *out, const char *option, const char *value)
{
	if (value == NULL)
		return;
	put_word(out, option);
	put_word(out, value);
}

static void
put_target(FILE *out, const struct options *options)
{
	put_option(out, "-s", options->socket);
	if (options->all_cpus)
		put_word(out, "-a");
	if (options->no_inherit)
		put_word(out, "-i");
	put_option(out, "-C", options->cpus);
	for (size_t i = 0; i < options->cgroups.count; i++)
		put_option(out, "-G", options->cgroups.items[i]);
	for (size_t i = 0; i < options->pids.count; i++)
		put_option(out, "-p", options->pids.items[i]);
	for (size_t i = 0; i < options->tids.count; i++)
		put_option(out, "-t", options->tids.items[i]);
	if (options->noperands > 0)
		put_word(out, "--");
	for (int i = 0; i < options->noperands; i++)
		put_word(out, options->operands[i]);
}

static char *
command_of(const struct explanation *e, const struct options *options)
{
	const struct advice *advice = nearest_advice(e->bottleneck);
	char *text = NULL;
	size_t length;
	FILE *out = must(open_memstream(&text, &length));

	fputs("pmcctl record -g", out);
	if (e->bottleneck != NULL && e->bottleneck->locate != NULL)
		put_option(out, "-e", e->bottleneck->locate);
	else if (advice != NULL && *advice->record != '\0')
		fprintf(out, " %s", advice->record);
	put_target(out, options);
	fclose(out);
	return (must(text));
}

void
explanation_conclude(struct explanation *e, const struct options *options)
{
	e->sentence = sentence_of(e);
	e->caution = caution_of(e);
	e->command = command_of(e, options);
}
