/* SPDX-License-Identifier: BSD-2-Clause */

/* Opens an object's own file, if it is still the one that ran. */

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/base/os.h"
#include "pmcctl/symbol/object_files.h"

static const char *
open_vdso(struct binary *binary, const struct profile *profile)
{
	size_t size;
	const char *image = os_vdso(&size);
	int fd;

	if (strcmp(profile->boot_id, os_boot_id()) != 0)
		return ("was recorded on another machine or before a reboot");
	if (image == NULL || (fd = os_shared_memory(size)) == -1)
		return ("cannot be read");
	if (pwrite(fd, image, size, 0) != (ssize_t)size) {
		close(fd);
		return ("cannot be read");
	}
	return (binary_adopt(binary, fd) == 0 ? NULL : "cannot be read");
}

const char *
object_open(
    struct binary *binary, struct profile *profile, const struct object *object)
{
	int result;

	*binary = (struct binary){ .fd = -1 };
	if (object->kind == OBJECT_VDSO)
		return (open_vdso(binary, profile));
	if (object->kind != OBJECT_FILE)
		return ("is not a file");
	if (object->unplaced)
		return ("could not be read when it ran");
	result = object->fd != -1 ?
	    binary_adopt(binary, fcntl(object->fd, F_DUPFD_CLOEXEC, 0)) :
	    binary_open(binary, object->path);
	if (result == -1 && errno == ENOENT)
		return ("has been deleted, or is on another machine");
	if (result == -1 && errno != ENOEXEC)
		return (profile_format(
		    profile, "cannot be read (%s)", strerror(errno)));
	if (result == 0 && strcmp(object->build_id, binary->build_id) == 0 &&
	    (*object->build_id != '\0' ||
		binary_unchanged(object, &binary->st)))
		return (NULL);
	binary_close(binary);
	return ("has been replaced");
}
