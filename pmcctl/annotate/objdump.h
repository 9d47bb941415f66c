/* SPDX-License-Identifier: BSD-2-Clause */

#ifndef PMCCTL_ANNOTATE_OBJDUMP_H
#define PMCCTL_ANNOTATE_OBJDUMP_H

#include "pmcctl/base/options.h"
#include "pmcctl/base/util.h"

typedef void instruction_fn(void *, uint64_t address, const char *text);

/*
 * Calls back with each instruction of an open ELF file that begins from "start"
 * and before "end", in order.  It uses --objdump and -M from the options.
 * Returns NULL, or else a sentence on what went wrong, for free(3).
 */
char *objdump_run(const struct options *, int fd, uint64_t start, uint64_t end,
    instruction_fn *, void *);

/*
 * If an instruction ends in an address with an offset from a symbol, as in
 * "call 1234 <f+0x34>", gives that address and returns where "<" is.  Or NULL.
 */
const char *objdump_offset_operand(const char *text, uint64_t *address);

#endif
