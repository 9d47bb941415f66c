/* SPDX-License-Identifier: BSD-2-Clause */

/* Reads and lists the event files in a folder or on a web server. */

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "pmcctl/base/util.h"
#include "pmcctl/install/download.h"
#include "pmcctl/install/origin.h"
#include "proto/event_folder.h"

/* These characters need no escaping in a URL. */
#define PLAIN \
	"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._+"

static char *
download_below(const char *base, const char *name, size_t *length)
{
	char *url, *text;

	if (name[strspn(name, PLAIN "/")] != '\0')
		die("the map at %s names \"%s\", which cannot be part of a URL; "
		    "use letters, digits and -._+/",
		    base, name);
	url = formatted("%s%s", base, name);
	text = download(url, length);
	free(url);
	return (text);
}

static void
die_unless_missing(const char *path)
{
	if (errno != ENOENT && errno != ENOTDIR)
		die("%s: %s", path, proto_folder_error(errno));
}

char *
origin_read(const struct origin *origin, const char *name, size_t *length)
{
	char *path, *text = NULL;

	if (origin->remote)
		return (download_below(origin->base, name, length));
	path = formatted("%s%s", origin->base, name);
	if (proto_folder_holds(origin->base, path) == -1 ||
	    (text = proto_folder_read(path, length)) == NULL)
		die_unless_missing(path);
	free(path);
	return (text);
}

static void
take_name(const char *folder, const char *name,
    void (*take)(void *, const char *), void *argument)
{
	char *path = formatted("%s%s", folder, name);

	take(argument, path);
	free(path);
}

/* A reply that states no length can end early, and curl does not notice. */
static bool
is_whole_index(const char *text)
{
	const char *end = strchr(text, '\0');

	while (end > text && isspace((unsigned char)end[-1]))
		end--;
	if (*text == '[')
		return (end[-1] == ']');
	return (strcasestr(text, "<html") == NULL ||
	    strcasestr(text, "</html>") != NULL);
}

/*
 * A web server's index has href="NAME", and GitHub's has "name": "NAME".  So
 * every file name between quotation marks is taken.
 */
static void
list_remote(const struct origin *origin, const char *folder,
    void (*take)(void *, const char *), void *argument)
{
	char *asked = must(strdup(folder)), *text, *rest, *word;
	size_t length = strlen(asked);

	if (origin->index != NULL && length > 0)
		asked[length - 1] = '\0';
	rest = text =
	    download_below(origin->index != NULL ? origin->index : origin->base,
		asked, &length);
	if (text != NULL && !is_whole_index(text))
		die("the list of %s%s was cut short", origin->base, folder);
	while ((word = strsep(&rest, "\"")) != NULL) {
		if (strncmp(word, "./", 2) == 0)
			word += 2;
		if (word[strspn(word, PLAIN)] == '\0' &&
		    proto_folder_is_event_file(word))
			take_name(folder, word, take, argument);
	}
	free(text);
	free(asked);
}

void
origin_list(const struct origin *origin, const char *folder,
    void (*take)(void *, const char *), void *argument)
{
	struct dirent **entries = NULL;
	char *path;
	int count;

	if (origin->remote) {
		list_remote(origin, folder, take, argument);
		return;
	}
	path = formatted("%s%s", origin->base, folder);
	if ((count = proto_folder_list(path, &entries)) == -1)
		die_unless_missing(path);
	for (int i = 0; i < count; i++) {
		take_name(folder, entries[i]->d_name, take, argument);
		free(entries[i]);
	}
	free(entries);
	free(path);
}
