/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * What the fuzz targets share.  Each runs in an empty folder of its own, which
 * is removed when it exits.
 */

#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/fault.h"
#include "proto/value.h"

/* A target defines these two.  The first is called once. */
void fuzz_setup(void);
int LLVMFuzzerTestOneInput(const uint8_t *, size_t);

/* libFuzzer's mutator, and the one that it prefers if a target has it. */
size_t LLVMFuzzerMutate(uint8_t *, size_t, size_t);
size_t LLVMFuzzerCustomMutator(uint8_t *, size_t, size_t, unsigned);

/* Reports a broken property, and ends the run as a crash does. */
_Noreturn void fuzz_fail(const char *file, int line, const char *property);
#define require(property) \
	((property) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #property))

/*
 * Declares wrap_NAME, which the linker puts in place of NAME wherever another
 * file uses that, and real_NAME.
 */
#define WRAP(name)                                                    \
	extern __typeof__(name) wrap_##name __asm__("__wrap_" #name), \
	    real_##name __asm__("__real_" #name)

/* Whether text is all printable UTF-8. */
bool fuzz_is_clean(const char *);

/* Whether a message is printable, and has some words in it. */
bool fuzz_is_clear(const char *);

/* The part of an input that is still to be used. */
struct fuzz_input {
	const uint8_t *data;
	size_t size;
};

/* Takes bytes, or a number of so many bytes.  Past the end they are zero. */
void fuzz_take(struct fuzz_input *, void *, size_t);
uint64_t fuzz_number(struct fuzz_input *, size_t bytes);

/* Takes all up to the next form feed, which separates the parts of an input. */
struct fuzz_input fuzz_part(struct fuzz_input *);

/* A copy as a string, with no room to spare.  The caller frees it. */
char *fuzz_string(struct fuzz_input);

/* The same of a part that names a PMU model.  It is "" if no CPU is so. */
char *fuzz_model(struct fuzz_input *);

/* Writes a file, making the folders on the way. */
void fuzz_write(const char *path, struct fuzz_input);
void fuzz_write_text(const char *path, const char *);

/* The daemon's warnings and errors since the last call.  None is printed. */
unsigned fuzz_complaints(void);

#endif
