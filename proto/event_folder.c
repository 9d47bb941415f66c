/* SPDX-License-Identifier: BSD-2-Clause */

/* Finds and reads the files in a folder of vendors' event files. */

#include <sys/stat.h>

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proto/event_folder.h"
#include "proto/json.h"
#include "proto/text.h"

/* pmcctl installs into the first three below the top.  The rest are Linux's. */
const char *const proto_folder_places[] = { "", "perfmon/", "x86/", "arm64/",
	"arch/x86/", "arch/arm64/", "pmu-events/x86/", "pmu-events/arm64/",
	NULL };

bool
proto_folder_of_user(char path[PATH_MAX])
{
	const char *base = getenv("XDG_DATA_HOME"), *below = "";

	if (base == NULL || base[0] != '/') {
		base = getenv("HOME");
		below = "/.local/share";
	}
	return (geteuid() != 0 && base != NULL && base[0] == '/' &&
	    snprintf(path, PATH_MAX, "%s%s/pmcd/events", base, below) <
		PATH_MAX);
}

int
proto_folder_holds(const char *folder, const char *path)
{
	char outer[PATH_MAX], inner[PATH_MAX];
	size_t length;

	if (realpath(folder, outer) == NULL || realpath(path, inner) == NULL)
		return (-1);
	length = strcmp(outer, "/") == 0 ? 0 : strlen(outer);
	if (strncmp(outer, inner, length) == 0 &&
	    (inner[length] == '/' || inner[length] == '\0'))
		return (0);
	errno = EXDEV;
	return (-1);
}

bool
proto_folder_is_event_file(const char *name)
{
	const char *suffix = strrchr(name, '.');

	/* That one file only describes the groups of metrics. */
	return (name[0] != '.' && suffix != NULL &&
	    strcmp(suffix, ".json") == 0 &&
	    strcmp(name, "metricgroups.json") != 0);
}

static int
is_listed(const struct dirent *entry)
{
	return (proto_folder_is_event_file(entry->d_name));
}

int
proto_folder_list(const char *folder, struct dirent ***entries)
{
	return (scandir(folder, entries, is_listed, alphasort));
}

static char *
read_whole(int fd, size_t *length)
{
	struct stat st;
	ssize_t got = 1;
	char *text;

	if (fstat(fd, &st) == -1)
		return (NULL);
	/* Reading anything but a regular file could block the daemon. */
	if (!S_ISREG(st.st_mode) || st.st_size > PROTO_FILE_MAX) {
		errno = S_ISREG(st.st_mode) ? EFBIG : EINVAL;
		return (NULL);
	}
	if ((text = malloc(st.st_size + 1)) == NULL)
		return (NULL);
	for (*length = 0; got > 0; *length += got)
		if ((got = read(fd, text + *length, st.st_size - *length)) ==
		    -1) {
			free(text);
			return (NULL);
		}
	text[*length] = '\0';
	return (text);
}

char *
proto_folder_read(const char *path, size_t *length)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC), error;
	char *text;

	if (fd == -1)
		return (NULL);
	text = read_whole(fd, length);
	error = errno;
	close(fd);
	errno = error;
	return (text);
}

json_t *
proto_folder_load(const char *path, size_t flags, json_error_t *error)
{
	size_t length, bom;
	char *text = proto_folder_read(path, &length);
	json_t *root;

	if (text == NULL) {
		*error = (json_error_t){ 0 };
		strlcpy(error->text, proto_folder_error(errno),
		    sizeof(error->text));
		return (NULL);
	}
	bom = proto_text_bom(text, length);
	root = proto_json_load(text + bom, length - bom, flags, error);
	free(text);
	return (root);
}

const char *
proto_folder_error(int error)
{
	if (error == EXDEV)
		return (
		    "a link leads out of the map's folder; copy the file in");
	return (error == EINVAL ? "it is not a regular file" : strerror(error));
}
