/* SPDX-License-Identifier: BSD-2-Clause */

/* Finds out whether standard error leads to systemd's journal. */

#include <sys/stat.h>

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proto/journal.h"

/* The variable is inherited even where the stream has been redirected. */
bool
proto_stderr_is_journal(void)
{
	const char *journal = getenv("JOURNAL_STREAM");
	char identity[48];
	struct stat st;

	if (journal == NULL || fstat(STDERR_FILENO, &st) == -1)
		return (false);
	snprintf(identity, sizeof(identity), "%ju:%ju", (uintmax_t)st.st_dev,
	    (uintmax_t)st.st_ino);
	return (strcmp(journal, identity) == 0);
}
