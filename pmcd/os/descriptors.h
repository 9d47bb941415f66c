/* SPDX-License-Identifier: BSD-2-Clause */

/* The daemon's own use of descriptors. */

#ifndef PMCD_OS_DESCRIPTORS_H
#define PMCD_OS_DESCRIPTORS_H

/* Returns how many are open, or -1 with errno. */
long descriptors_count(void);

#endif
