/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Read before each source file.  A -D flag would clash with the level that the
 * user or the compiler chose, draw a warning at -O0, and hide from ASan the
 * calls that it checks.
 */

#if !defined(_FORTIFY_SOURCE) && defined(__OPTIMIZE__) && \
    !defined(__SANITIZE_ADDRESS__)
#ifndef __has_feature
#define _FORTIFY_SOURCE 2
#elif !__has_feature(address_sanitizer)
#define _FORTIFY_SOURCE 2
#endif
#endif
