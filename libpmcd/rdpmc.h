/* SPDX-License-Identifier: BSD-2-Clause */

/* The instructions with which a thread reads a counter and the clock itself. */

#ifndef LIBPMCD_RDPMC_H
#define LIBPMCD_RDPMC_H

#if defined(__x86_64__)
#define HAVE_RDPMC true
#define read_counter(number) __builtin_ia32_rdpmc(number)
#define read_ticks() __builtin_ia32_rdtsc()
#else
/* On arm64, that would open the counters of whole CPUs too, so pmcd refuses. */
#define HAVE_RDPMC false
#define read_counter(number) ((void)(number), 0)
#define read_ticks() 0
#endif

#endif
