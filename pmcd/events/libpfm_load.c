/* SPDX-License-Identifier: BSD-2-Clause */

/* Loads libpfm4 when a name first needs it, and wraps its calls. */

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/fault.h"
#include "base/log.h"
#include "events/libpfm_load.h"

static const struct libpfm_names no_names;

#if __has_include(<perfmon/pfmlib.h>) && !defined(WITHOUT_LIBPFM)
#include <perfmon/pfmlib.h>

#define LIBRARY "libpfm.so.4"
#define PMUS_MAX 2048 /* the installed library may be newer than its header */
#define CORES_MAX 256
#define IMPORT(name) (pfm.name = dlsym(library, "pfm_" #name))

static bool tried; /* to load it; a lack of memory does not count */
static void *library;
static struct {
	__typeof__(pfm_initialize) *initialize;
	__typeof__(pfm_get_pmu_info) *get_pmu_info;
	__typeof__(pfm_get_event_next) *get_event_next;
	__typeof__(pfm_get_event_info) *get_event_info;
	__typeof__(pfm_get_event_attr_info) *get_event_attr_info;
	__typeof__(pfm_get_os_event_encoding) *get_os_event_encoding;
	__typeof__(pfm_strerror) *strerror;
} pfm;

/* Asking the library for names is slow, so each PMU's are kept. */
static struct {
	const char *name;
	int first_event; /* -1 once they have been read */
	struct libpfm_names names;
} pmus[PMUS_MAX];

static struct libpfm_core cores[CORES_MAX];
static size_t core_count;

static int
start(void)
{
	if (library == NULL || !IMPORT(initialize) || !IMPORT(get_pmu_info) ||
	    !IMPORT(get_event_next) || !IMPORT(get_event_info) ||
	    !IMPORT(get_event_attr_info) || !IMPORT(get_os_event_encoding) ||
	    !IMPORT(strerror)) {
		log_info("event names from libpfm4 are missing: %s", dlerror());
		return (-1);
	}
	/*
	 * pmcd names the PMU each time, and it need not be this machine's.  The
	 * one called perf would read thousands of tracepoints from debugfs.
	 */
	if (setenv("LIBPFM_ENCODE_INACTIVE", "1", 1) == -1 ||
	    setenv("LIBPFM_DISABLED_PMUS", "perf", 1) == -1 ||
	    unsetenv("LIBPFM_FORCE_PMU") == -1 ||
	    pfm.initialize() != PFM_SUCCESS) {
		fault_note_errno();
		log_warn("libpfm4 did not start, so its names are missing");
		return (-1);
	}
	return (0);
}

static void
load(void)
{
	tried = true;
	errno = 0;
	library = dlopen(LIBRARY, RTLD_NOW);
	if (library == NULL && fault_is_shortage(errno)) {
		fault_note_errno();
		tried = false;
		return;
	}
	if (start() == -1) {
		if (library != NULL)
			dlclose(library);
		library = NULL;
		return;
	}
	for (int i = 0; i < PMUS_MAX; i++) {
		pfm_pmu_info_t info = { .size = sizeof(info) };

		if (pfm.get_pmu_info(i, &info) != PFM_SUCCESS)
			continue;
		pmus[i].name = info.name;
		pmus[i].first_event = info.first_event;
		if (info.type == PFM_PMU_TYPE_CORE && core_count < CORES_MAX)
			cores[core_count++] =
			    (struct libpfm_core){ info.name, info.is_present,
				    strcasestr(info.desc, "E-Core") != NULL };
	}
}

static bool
read_event(int index, struct libpfm_names *list)
{
	pfm_event_info_t event = { .size = sizeof(event) };
	struct libpfm_name *names;

	if (pfm.get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
		return (true);
	names = reallocarray(
	    list->names, list->count + 1 + event.nattrs, sizeof(*names));
	if (names == NULL)
		return (false);
	list->names = names;
	names[list->count++] =
	    (struct libpfm_name){ event.name, NULL, event.desc,
		    event.equiv != NULL && strchr(event.equiv, ':') == NULL ?
			event.equiv :
			NULL };
	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof(mask) };

		if (pfm.get_event_attr_info(index, i, PFM_OS_NONE, &mask) ==
			PFM_SUCCESS &&
		    mask.type == PFM_ATTR_UMASK)
			names[list->count++] = (struct libpfm_name){ event.name,
				mask.name, mask.desc, NULL };
	}
	return (true);
}

const struct libpfm_core *
libpfm_core(size_t n)
{
	if (!tried)
		load();
	return (n < core_count ? &cores[n] : NULL);
}

const struct libpfm_names *
libpfm_names(const char *pmu)
{
	static int
	    latest; /* the search starts at the PMU that was last found */

	if (!tried)
		load();
	for (int n = 0; n < PMUS_MAX; n++) {
		int i = (latest + n) % PMUS_MAX;
		int *next = &pmus[i].first_event;

		if (pmus[i].name == NULL || strcmp(pmus[i].name, pmu) != 0)
			continue;
		while (*next != -1 && read_event(*next, &pmus[i].names))
			*next = pfm.get_event_next(*next);
		latest = i;
		return (&pmus[i].names);
	}
	return (&no_names);
}

enum libpfm_result
libpfm_encode(const char *text, struct libpfm_code *code)
{
	uint64_t codes[4] = { 0 };
	char *full = NULL;
	pfm_pmu_encode_arg_t argument = { .codes = codes,
		.fstr = &full,
		.size = sizeof(argument),
		.count = 4 };
	int error = pfm.get_os_event_encoding(
	    text, PFM_PLM0 | PFM_PLM3, PFM_OS_NONE, &argument);

	strlcpy(code->text, error == PFM_SUCCESS ? full : pfm.strerror(error),
	    sizeof(code->text));
	free(full);
	code->select = codes[0];
	code->extra = argument.count > 1 ? codes[1] : 0;
	if (error == PFM_ERR_UMASK)
		return (LIBPFM_NEEDS_MASK);
	if (error == PFM_ERR_FEATCOMB)
		return (LIBPFM_CONFLICT);
	return (error == PFM_SUCCESS ? LIBPFM_OK : LIBPFM_REFUSED);
}

#else

const struct libpfm_core *
libpfm_core(size_t n)
{
	(void)n;
	return (NULL);
}

const struct libpfm_names *
libpfm_names(const char *pmu)
{
	(void)pmu;
	return (&no_names);
}

enum libpfm_result
libpfm_encode(const char *text, struct libpfm_code *code)
{
	(void)text;
	strlcpy(code->text, "pmcd was built without it", sizeof(code->text));
	return (LIBPFM_REFUSED);
}

#endif
