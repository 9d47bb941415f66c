/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Calls elfutils' debuginfod client.  The library is loaded only when it is
 * needed, as it brings in curl and thirty others, which slow every start.
 */

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "pmcctl/base/util.h"
#include "pmcctl/symbol/debuginfod.h"

#define LIBRARY "libdebuginfod.so.1"

static struct {
	void *(*begin)(void);
	int (*find)(void *, const unsigned char *id, int size, char **path);
	void (*end)(void *);
	bool failed; /* so that a dead server costs one time-out, not one a file
		      */
} client;

bool
debug_server_wanted(void)
{
	const char *urls = getenv("DEBUGINFOD_URLS");

	return (urls != NULL && urls[strspn(urls, " ")] != '\0');
}

static bool
load(void)
{
	void *library = dlopen(LIBRARY, RTLD_NOW);

	if (library != NULL) {
		client.begin = dlsym(library, "debuginfod_begin");
		client.find = dlsym(library, "debuginfod_find_debuginfo");
		client.end = dlsym(library, "debuginfod_end");
	}
	if (client.begin != NULL && client.find != NULL && client.end != NULL)
		return (true);
	complain("DEBUGINFOD_URLS is set, but " LIBRARY " cannot be loaded; "
		 "install elfutils' debuginfod library");
	client.failed = true;
	return (false);
}

int
debug_server_fetch(const char *build_id)
{
	void *handle;
	int result;

	if (*build_id == '\0' || !debug_server_wanted() || client.failed ||
	    (client.begin == NULL && !load()) ||
	    (handle = client.begin()) == NULL)
		return (-1);
	/* A size of 0 says that the id is in hex. */
	result = client.find(handle, (const unsigned char *)build_id, 0, NULL);
	client.end(handle);
	if (result < 0 && result != -ENOENT) {
		complain("cannot fetch debug files from DEBUGINFOD_URLS: %s",
		    strerror(-result));
		client.failed = true;
	}
	return (result >= 0 ? result : -1);
}
