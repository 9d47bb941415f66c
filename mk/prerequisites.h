/* SPDX-License-Identifier: BSD-2-Clause */

/* A header from each library that the build cannot do without. */

#include <elfutils/libdw.h>
#include <event2/event.h>
#include <jansson.h>
#include <libutil.h> /* libbsd on Linux, found by pkg-config */
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty declares its own */
#include <libiberty/demangle.h>
