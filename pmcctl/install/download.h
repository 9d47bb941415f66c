/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_INSTALL_DOWNLOAD_H
#define PMCCTL_INSTALL_DOWNLOAD_H

#include <stddef.h>

/*
 * Returns what a URL holds and a NUL, for free(3), or NULL if the server says
 * that there is no such file.  Dies after any other failure.
 */
char *download(const char *url, size_t *length);

#endif
