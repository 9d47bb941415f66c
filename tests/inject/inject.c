/* SPDX-License-Identifier: BSD-2-Clause */

#include <sys/mman.h>

#include <dlfcn.h>
#include <err.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/inject/inject.h"

#define PROGRAM_MAX (UINT64_C(1) << 28) /* libraries are further away */
#define MIXER UINT64_C(0x9e3779b97f4a7c15)

static struct panel unshared;
struct panel *inject_panel = &unshared;

static uintptr_t base;
static int first_error;

/* False in other threads, and while this library is at work. */
static _Thread_local bool exposed __attribute__((tls_model("initial-exec")));

inject_function
inject_next(inject_function *cache, const char *name)
{
	if (*cache == NULL)
		*cache = (inject_function)dlsym(RTLD_NEXT, name);
	return (*cache);
}

/* Records the program's frames, and returns whether the place is new. */
static bool
visit(const char *name)
{
	struct panel *panel = inject_panel;
	void *frames[INJECT_FRAMES];
	uint64_t hash = 0;
	uint8_t *visited;
	bool fresh;
	int depth, own = 0;

	exposed = false;
	depth = backtrace(frames, INJECT_FRAMES - 1);
	exposed = true;
	for (const char *c = name; *c != '\0'; c++)
		hash = (hash + (unsigned char)*c) * MIXER;
	for (int i = 0; i < depth; i++) {
		uint64_t offset = (uintptr_t)frames[i] - base;

		if (offset >= PROGRAM_MAX)
			continue;
		if (own < panel->depth)
			hash = (hash + offset) * MIXER;
		panel->stack[own++] = offset;
	}
	panel->stack[own] = 0;
	strncpy(panel->name, name, sizeof(panel->name) - 1);
	visited = &panel->visited[(hash >> 32) % INJECT_PLACES];
	fresh = !*visited;
	*visited = true;
	return (fresh);
}

bool
inject_fails(const char *name, int error)
{
	struct panel *panel = inject_panel;
	int64_t nth = panel->nth;

	if (!exposed || nth == 0 || ++panel->calls < nth)
		return (false);
	if (panel->failures == 0) {
		if (!visit(name) && panel->calls > panel->thorough)
			return (false);
		panel->first = panel->calls;
		first_error = error;
	} else if (!panel->lasting || error != first_error) {
		return (false);
	}
	panel->failures++;
	errno = error;
	return (true);
}

bool
inject_lacks_memory(void)
{
	return (inject_panel->failures > 0 && first_error == ENOMEM);
}

static int
note_base(struct dl_phdr_info *program, size_t size, void *arg)
{
	(void)size, (void)arg;
	base = program->dlpi_addr;
	return (1);
}

__attribute__((constructor)) static void
start(void)
{
	const char *path = getenv("PMCD_INJECT");
	struct panel *panel;
	void *frame;
	int fd;

	if (path == NULL || (fd = open(path, O_RDWR)) == -1)
		errx(1, "PMCD_INJECT must name the panel");
	panel = mmap(
	    NULL, sizeof(*panel), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (panel == MAP_FAILED)
		err(1, "%s", path);
	close(fd);
	dl_iterate_phdr(note_base, NULL);
	backtrace(&frame, 1); /* the first loads the unwinder */
	inject_panel = panel;
	exposed = true;
}
