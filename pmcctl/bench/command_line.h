/* SPDX-License-Identifier: BSD-2-Clause */

/* Turns the text of a command into the arguments of an exec. */

#ifndef PMCCTL_BENCH_COMMAND_LINE_H
#define PMCCTL_BENCH_COMMAND_LINE_H

#include <stdbool.h>

#define DEFAULT_SHELL "/bin/sh"

/* Whether it is anything but a program and its words, which may be quoted. */
bool command_line_needs_shell(const char *text);

/*
 * Returns arguments that end with NULL.  They give the text to that shell or,
 * if it is NULL, are the words of a text that needs none.
 */
char **command_line_arguments(const char *text, const char *shell);
void command_line_free(char **arguments);

#endif
