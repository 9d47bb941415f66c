/* SPDX-License-Identifier: BSD-2-Clause */

/* An event as the sources see it, with no trace of how it was spelled. */

#ifndef PMCD_CORE_ENCODING_H
#define PMCD_CORE_ENCODING_H

#include <stdbool.h>
#include <stdint.h>

#define CORE_TYPES_MAX 3 /* core types in one machine */
#define GROUP_MAX 32	 /* events in a group */

enum event_class {
	EVENT_CORE,	  /* the CPU's own PMU, through either source */
	EVENT_SOFTWARE,	  /* kept by the kernel */
	EVENT_TSC,	  /* msr/tsc/ */
	EVENT_TRACEPOINT, /* root's */
	EVENT_PMU,     /* any other PMU: root's, unless the config lists it */
	EVENT_DURATION /* the session's own running time; needs no source */
};

#define ENC_USER 0x001
#define ENC_KERNEL 0x002
#define ENC_HYPERVISOR 0x004
#define ENC_MODES (ENC_USER | ENC_KERNEL | ENC_HYPERVISOR)
#define ENC_GUEST_ONLY 0x008
#define ENC_HOST_ONLY 0x010
#define ENC_SIDES (ENC_GUEST_ONLY | ENC_HOST_ONLY)
#define ENC_NOT_IDLE 0x020
#define ENC_PINNED 0x040
#define ENC_ANYTHREAD 0x080 /* sees more than its target, however spelled */
#define ENC_PRECISE_ONE 0x100
#define ENC_PRECISE (3 * ENC_PRECISE_ONE) /* how many of :p there were */
#define ENC_MOST_PRECISE 0x400		  /* as many as the CPU allows */
#define ENC_SAMPLED 0x800

/*
 * A set of counters is a 64-bit mask.  General counter n is bit n, fixed
 * counter n is bit COUNTER_FIXED + n, and the counters that a whole package
 * shares (Nehalem's uncore) start at COUNTER_UNCORE.
 */
#define COUNTERS_MAX 64
#define COUNTER_FIXED 32
#define COUNTER_IBS 40 /* AMD's fetch unit, and then its op unit */
#define COUNTER_UNCORE 48
#define COUNTER_UNCORE_FIXED 56
#define COUNTER_BIT(n) (UINT64_C(1) << (n))
#define COUNTERS_GENERAL (COUNTER_BIT(COUNTER_FIXED) - 1)
#define COUNTERS_UNCORE (UINT64_MAX << COUNTER_UNCORE)
#define COUNTERS_IBS (UINT64_C(3) << COUNTER_IBS)
#define COUNTERS_FIXED (~COUNTERS_GENERAL & ~COUNTERS_UNCORE)

#define EXTRAS_MAX 4 /* registers that hold a second value for an event */

#define CODE_PAIR 0x1	 /* takes an even counter and the odd one after it */
#define CODE_LEAKS 0x2	 /* corrupts the same counter of the sibling thread */
#define CODE_PACKAGE 0x4 /* counts for the whole package, not for its CPU */
#define CODE_UNKNOWN 0x8 /* a generic event whose code only perf may know */
#define CODE_UNCHARTED                                         \
	0x10 /* pmcd does not know which counters can count it \
	      */
#define CODE_SHARE                                                \
	0x20 /* a share of the slots; its group needs that leader \
	      */

/* What selects an event on one core type.  Every row of a session has some. */
struct code {
	uint8_t valid;	    /* 0 if that core type has no such event */
	uint8_t traits;	    /* CODE_* */
	uint8_t extras;	    /* a bit for each extra register that will do */
	uint8_t bp_type;    /* for a breakpoint */
	uint32_t type;	    /* perf_event_attr's type, */
	uint64_t config[3]; /* and its config, config1 and config2 */

	/* For EVENT_CORE alone, but a tracepoint's extra names its filter. */
	uint64_t select;  /* without the ring, interrupt and enable bits */
	uint64_t allowed; /* the counters; none if only perf can count it */
	uint64_t extra;	  /* a value for an extra register, or 0 */
};

#define code_is_ibs(code) (((code)->allowed & COUNTERS_IBS) != 0)

_Static_assert(sizeof(struct code) == 56, "a code has no padding");

/*
 * Two requests are the same exactly when their encodings are equal byte for
 * byte, so an encoding has no padding and no pointers.  The privilege modes
 * are in flags alone.  Outside EVENT_CORE only codes[0] is used.
 */
struct encoding {
	uint32_t class; /* enum event_class */
	uint32_t flags;
	uint64_t sample_event; /* its index, if its group has a sampler */
	struct code codes[CORE_TYPES_MAX];
};

/* Returns a bit for each core type that has the event. */
static inline unsigned
encoding_core_types(const struct encoding *encoding)
{
	unsigned types = 0;

	for (int type = 0; type < CORE_TYPES_MAX; type++)
		types |= (unsigned)(encoding->codes[type].valid != 0) << type;
	return (types);
}

/* Returns the traits that the event has on any core type. */
static inline unsigned
encoding_traits(const struct encoding *encoding)
{
	unsigned traits = 0;

	for (int type = 0; type < CORE_TYPES_MAX; type++)
		traits |= encoding->codes[type].traits;
	return (traits);
}

#endif
