/* SPDX-License-Identifier: BSD-2-Clause */

/* Requests to the module's core, made out of an input. */

#ifndef TESTS_FUZZ_MODULE_H
#define TESTS_FUZZ_MODULE_H

#include "fuzz.h"

#define MODULE_REQUESTS 15

/* Forgets the last input's ids.  The functions below take from this one. */
void module_begin(struct fuzz_input *);

unsigned below(unsigned limit);

/* Mostly a small number, and sometimes one bit or any number at all. */
uint64_t number(void);

/* Makes a request of one of the kinds, and checks what came of it. */
void module_request(unsigned kind);

/* NULL if the CPU has none. */
struct pmk_ring *module_ring(unsigned cpu);

#endif
