/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Splits simple commands as sh(1) would, so that the start of a shell need not
 * be measured with them.  Anything else is left to the shell.
 */

#include <string.h>

#include "pmcctl/base/util.h"
#include "pmcctl/bench/command_line.h"

#define BLANKS " \t"
#define SPECIAL "|&;<>()$`\\*?[]{}#~!\n"
#define SPECIAL_IN_DOUBLE_QUOTES "$`\\"

/* The shell runs these itself, and there may be no program of the name. */
static const char *const builtins[] = { ".", ":", "cd", "command", "eval",
	"exec", "exit", "export", "read", "set", "type", "ulimit", "umask",
	"wait" };

/* Copies a word, unquoted.  Returns its end, or NULL if it needs a shell. */
static const char *
take_word(const char *text, char *word)
{
	char quote = '\0';

	for (; *text != '\0'; text++) {
		if (quote == '\0' && strchr(BLANKS, *text) != NULL)
			break;
		if (*text == quote)
			quote = '\0';
		else if (quote == '\0' && (*text == '\'' || *text == '"'))
			quote = *text;
		else if (quote == '\'' ||
		    strchr(quote == '"' ? SPECIAL_IN_DOUBLE_QUOTES : SPECIAL,
			*text) == NULL)
			*word++ = *text;
		else
			return (NULL);
	}
	*word = '\0';
	return (quote == '\0' ? text : NULL);
}

/* Returns NULL if any word needs a shell. */
static char **
split(const char *text)
{
	char **words = must(calloc(strlen(text) + 1, sizeof(*words)));
	char *word = must(malloc(strlen(text) + 1));
	size_t count = 0;

	while (*(text += strspn(text, BLANKS)) != '\0' &&
	    (text = take_word(text, word)) != NULL)
		words[count++] = must(strdup(word));
	free(word);
	if (text != NULL)
		return (words);
	command_line_free(words);
	return (NULL);
}

bool
command_line_needs_shell(const char *text)
{
	char **words = split(text);
	bool needed =
	    words == NULL || words[0] == NULL || strchr(words[0], '=') != NULL;

	for (size_t i = 0; i < nitems(builtins) && !needed; i++)
		needed = strcmp(words[0], builtins[i]) == 0;
	command_line_free(words);
	return (needed);
}

char **
command_line_arguments(const char *text, const char *shell)
{
	char **arguments;

	if (shell == NULL)
		return (split(text));
	arguments = must(calloc(4, sizeof(*arguments)));
	arguments[0] = must(strdup(shell));
	arguments[1] = must(strdup("-c"));
	arguments[2] = must(strdup(text));
	return (arguments);
}

void
command_line_free(char **arguments)
{
	for (size_t i = 0; arguments != NULL && arguments[i] != NULL; i++)
		free(arguments[i]);
	free(arguments);
}
