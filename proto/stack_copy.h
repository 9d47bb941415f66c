/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The layout of a stack copy, in the memory that session.open passes to a
 * client which asks for copies.  Only the daemon can write to that memory.
 *
 * A sample gives its copy's position and length.  The copy starts at the
 * position modulo the size of the memory, and never straddles the end.  It is
 * whole when the sample is sent, and stays as it is until the client passes
 * its end, or a later position, to session.release.
 *
 * Numbers are in the machine's byte order.
 */

#ifndef PROTO_STACK_COPY_H
#define PROTO_STACK_COPY_H

#include <stdint.h>

#define PROTO_STACK_COPY_MAX 61440 /* bytes of stack */
#define PROTO_REGISTERS_MAX 64

/* libpmcd/copies.c asserts that these equal the constants in pmcd.h. */
enum proto_abi {
	PROTO_ABI_X86_64,
	PROTO_ABI_I386,
	PROTO_ABI_ARM64,
	PROTO_ABI_ARM
};

#define PROTO_COPY_TRUNCATED                            \
	0x1 /* it has all the bytes that were asked for \
	     */

/* The stack's bytes follow the registers, and are padded to a multiple of 8. */
struct proto_stack_copy {
	uint8_t abi;
	uint8_t flags;
	uint16_t nregisters;
	uint32_t size; /* of the stack, from sp upwards */
	uint64_t pc, sp;
	uint64_t known;	      /* bit n is set if registers[n] is given */
	uint64_t registers[]; /* by their DWARF numbers */
};

static inline uint64_t
proto_stack_copy_length(const struct proto_stack_copy *copy)
{
	return (sizeof(*copy) +
	    sizeof(uint64_t) * (copy->nregisters + (copy->size + 7ULL) / 8));
}

#endif
