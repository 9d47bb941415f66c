/* SPDX-License-Identifier: BSD-2-Clause */

#include <dlfcn.h>
#include <string.h>

#include "pmcctl/library.h"
#include "pmcctl/util.h"

struct elfutils elfutils;
struct libevent libevent;
struct libm libm;
struct zlib zlib;

static void
load(const char *soname, const char *otherwise, const char *package)
{
	void *handle = dlopen(soname, RTLD_LAZY | RTLD_GLOBAL);

	if (handle == NULL && otherwise != NULL)
		handle = dlopen(otherwise, RTLD_LAZY | RTLD_GLOBAL);
	if (handle == NULL)
		die("%s; this command needs %s to be installed", dlerror(),
		    package);
}

static void *
find(const char *name)
{
	void *function = dlsym(RTLD_DEFAULT, name);

	if (function == NULL)
		die("%s; a newer release of it is needed", dlerror());
	return (function);
}

#define FIND(name) .name = (__typeof__(name) *)find(#name),

void
library_need_elfutils(void)
{
	if (elfutils.elf_version != NULL)
		return;
	library_need_zlib();
	load("libdw.so.1", NULL, "elfutils"); /* which brings its libelf */
	elfutils = (struct elfutils){ ELFUTILS_FUNCTIONS(FIND) };
	elfutils.elf_version(EV_CURRENT);
}

/* Its files are named by release; another's are found as the linker would. */
void
library_need_libevent(void)
{
	load("libevent_core-2.1.so.7", "libevent_core.so", "libevent");
	load("libevent_extra-2.1.so.7", "libevent_extra.so", "libevent");
	libevent = (struct libevent){ LIBEVENT_FUNCTIONS(FIND) };
}

void
library_need_libm(void)
{
	if (libm.sqrt != NULL)
		return;
	load("libm.so.5", "libm.so.6", "libm"); /* FreeBSD's, then Linux's */
	libm = (struct libm){ LIBM_FUNCTIONS(FIND) };
}

void
library_need_zlib(void)
{
	if (zlib.crc32 != NULL)
		return;
	load("libz.so.6", "libz.so.1", "zlib"); /* FreeBSD's, then Linux's */
	zlib = (struct zlib){ ZLIB_FUNCTIONS(FIND) };
}

char *
library_demangle(const char *name)
{
	static const char *const sonames[] = { "libstdc++.so.6",
		"libc++abi.so.1", "libcxxrt.so.1" };
	static char *(*demangle)(const char *, char *, size_t *, int *);
	static size_t tried;
	int status;

	/* It would also take a C function called "f" for the type float. */
	if (strncmp(name, "_Z", 2) != 0)
		return (NULL);
	while (demangle == NULL && tried < nitems(sonames)) {
		void *handle = dlopen(sonames[tried++], RTLD_LAZY);

		if (handle != NULL)
			demangle = (__typeof__(demangle))dlsym(
			    handle, "__cxa_demangle");
	}
	return (demangle != NULL ? demangle(name, NULL, NULL, &status) : NULL);
}
