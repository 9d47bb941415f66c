/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/*
 * The interface of /dev/pmcd, on Linux and FreeBSD.
 *
 * The module is mechanism only.  It knows no event names and no clients: the
 * daemon decides what goes on which counter, and the module carries that out
 * at the moments when the daemon cannot, which are task switches, timer ticks
 * and overflow interrupts.
 *
 * A SLOT is a small number by which the daemon names an event.  A SLICE says
 * which slot is on which counter, and for how long.  A TABLE is an immutable
 * list of slices that repeats for ever; a table of one slice runs no timer.
 * A CONTEXT is a set of threads that are charged together.  A table is bound
 * to CPUs, and is then in force on them; or to a context on some CPUs, and
 * then replaces the CPU's table while one of the context's threads runs there.
 *
 * Whatever table is in force, each slot that is on a counter is charged to the
 * CPU; under a context's table it is charged to that context as well.  So the
 * daemon repeats the CPU-wide events in each context's table, and an event
 * that both want takes one counter.  A counter whose setting is the same
 * before and after a change of slice or table is not stopped or written,
 * except for an instant on Nehalem and Westmere, whose erratum demands it.
 * One that only counts may also run on, charged to nothing, once its thread has
 * left the CPU, unless the kernel lets user mode use RDPMC.  It is stopped when
 * its table is unbound, if not before.
 *
 * A SEGMENT is the part of a slice between two charges of the counters, as at
 * a task switch, a tick, a read or a bind.
 *
 * Totals have 64 bits, start anywhere and only grow: take differences.  Over
 * an interval in which a slot's running_ns grew by as much as its owner's
 * time_ns, the slot's count is exact.
 *
 * One process may have the device open (else EBUSY).  It needs CAP_SYS_ADMIN,
 * and a kernel that is not locked down (else EPERM).  Closing the device
 * implies PMK_RELEASE.  A request that fails has changed nothing.  Any may
 * fail with:
 *
 *	EINVAL	a bad length, flag, period or duration, a reserved bit, a
 *		counter that the CPU lacks, or an unused field that is not 0
 *	EFAULT	a bad pointer
 *	ENXIO	a CPU that has not been online since the module was loaded
 *	ENOENT	an id that names no table, context or view, whichever is due
 *	EPERM	PMK_ACQUIRE must come first, as it must for all but PMK_INFO,
 *		PMK_CHECK, PMK_DESCRIBE, PMK_RING and a PMK_BATCH that only
 *		reads
 *	ENOMEM	no memory, or PMK_OBJECTS_MAX ids are in use
 *
 * Pointers are passed as uint64_t.  Times are CLOCK_MONOTONIC.  Process and
 * thread ids are those of the opener's pid namespace.  The module's own ids
 * are never 0, and do not come round again before 2^32 others have.
 *
 * The descriptor polls readable when a ring has taken another quarter of its
 * size or begins to lose records, and when pmk_info.changes has moved.  A
 * read(2) of 8 bytes clears that, as with an eventfd, and never blocks
 * (EAGAIN).  Read first and look afterwards.
 */

#ifndef PMCD_KMOD_ABI_H
#define PMCD_KMOD_ABI_H

#if defined(__KERNEL__)
#include <linux/ioctl.h>
#include <linux/types.h>
#elif defined(_KERNEL)
#include <sys/types.h>
#include <sys/ioccom.h>
#else
#include <sys/ioctl.h>
#include <stdint.h>
#endif

#define PMK_DEVICE "/dev/pmcd"
#define PMK_VERSION 4

#define PMK_CPUS_MAX 2048
#define PMK_SLOTS_MAX 1024
#define PMK_OBJECTS_MAX 262144 /* tables, contexts and views together */

/* General counter n is counter n; fixed counter n is counter PMK_FIXED + n. */
#define PMK_FIXED 16
#define PMK_COUNTERS 24

/* AMD's two IBS units come after the counters, and only sample. */
#define PMK_IBS_FETCH 24
#define PMK_IBS_OP 25
#define PMK_UNITS 26

/* Intel's extra registers. */
#define PMK_OFFCORE_0 0 /* MSR 0x1a6 */
#define PMK_OFFCORE_1 1 /* MSR 0x1a7 */
#define PMK_LATENCY 2	/* MSR 0x3f6 */
#define PMK_FRONTEND 3	/* MSR 0x3f7 */
#define PMK_EXTRAS 4

/* CPU n is bit n % 64 of bits[n / 64].  An empty set is EINVAL. */
struct pmk_cpus {
	uint64_t bits[PMK_CPUS_MAX / 64];
};

/* PMK_INFO: the same request in every version.  It interrupts no CPU. */
#define PMK_HELD 1
#define PMK_YIELDED 2

struct pmk_info {
	uint32_t version;
	uint32_t acquired; /* 0, PMK_HELD or PMK_YIELDED */
	uint64_t changes;  /* grows as CPUs come, go or lose counters */
	struct pmk_cpus online;
};

/* Kind 2 is a low-power E-core whose PMU differs from the other E-cores'. */
#define PMK_KINDS 3

/*
 * PMK_DESCRIBE: what the module allows on one CPU, which it derives from CPUID
 * by itself.  It interrupts no CPU.  A counter that an erratum makes unsafe is
 * left out.  Held and stolen counters are never written; a table may name
 * them, but their slots gain neither counts nor running time.
 */
struct pmk_description {
	uint32_t cpu;  /* in; the rest is out */
	uint32_t kind; /* 1 for a hybrid CPU's E-core, else 0; see PMK_KINDS */
	uint32_t counters; /* a bit for each that exists, */
	uint32_t held;	   /* that ran for another at the acquire or check, */
	uint32_t stolen;   /* and that another has reprogrammed since */
	uint8_t version;   /* Intel's architectural one; 2 for PerfMonV2 */
	uint8_t width;	   /* bits used of a general counter */
	uint8_t fixed_width;
	uint8_t ibs; /* bit 0 if it has a fetch unit, and 1 for an op unit */
	uint64_t select_bits;		 /* those that a select may have */
	uint64_t extra_bits[PMK_EXTRAS]; /* 0 if there is no such register */
};

/*
 * PMK_ACQUIRE takes a uint32_t, PMK_VERSION (else EPROTO), and reserves the
 * PMU, which locks the kernel's own profiler out.  It fails with EBUSY if that
 * has the PMU, EALREADY if the caller has, and EIO if an idle counter refuses
 * a write or does not keep it.  EOPNOTSUPP means that on this kernel the module
 * cannot do as PMK_GIVE_WAY asks, or cannot lock the profiler out of this PMU.
 *
 * With PMK_GIVE_WAY added to the version, the profiler is not locked out.  When
 * it asks for the PMU, and before it has it, the module YIELDS: it charges what
 * it has counted, clears every register that it programmed, drops the
 * reservation, and moves pmk_info.changes.  At reboot it yields in any case.
 *
 * From then until PMK_RELEASE, requests succeed as before, but no table is in
 * force and nothing is logged.  Only a PMK_BATCH still reads registers, and its
 * writes are dropped; the uncore's selects read 0, and its counters stand
 * still.  Threads are still followed, and CPUs, contexts and views are still
 * charged time, but no slot gains counts or running time.  A reading's
 * yielded_ns is the part of its time that went uncounted in this way.  For a
 * context it stays 0 until one of its threads runs.
 *
 * PMK_CHECK takes the same argument and fails as PMK_ACQUIRE would, but
 * reserves nothing, and never makes the profiler fail.  If it succeeds,
 * PMK_DESCRIBE shows the held counters.  On a kernel that does not let the
 * module watch its profiler, the check cannot give EBUSY or EIO, and the
 * profiler's counters show as held.
 *
 * PMK_RELEASE drops every table, context and view, clears every register that
 * the module programmed, and gives the PMU back.  Only the extra registers of
 * an offline CPU, which do nothing by themselves, keep their values.
 *
 * A CPU that goes offline or to sleep keeps its totals and its bindings, and
 * takes them up again when it returns.  Its time stands still meanwhile.
 */
#define PMK_GIVE_WAY 0x10000

/*
 * PMK_BATCH runs operations in order on one online CPU (else ENXIO), with one
 * interrupt, and stores a pmk_result for each.  An MSR that is not listed here,
 * or that the CPU lacks, is EACCES.
 *
 * Reading needs no PMK_ACQUIRE.  It covers the selects, counters and extra
 * registers, the fixed and global controls, the global status, IN_USE,
 * PERF_CAPABILITIES, the three PMU bits of MISC_ENABLE, and Nehalem's uncore.
 *
 * Only Nehalem's uncore may be written.  The daemon programs it, from one CPU
 * of each package, and widens its counts.  A write is EBUSY if the uncore was
 * running when the PMU was acquired.  What a CPU wrote there is cleared at
 * release, and when that CPU goes offline.
 */
#define PMK_OP_READ 1
#define PMK_OP_WRITE 2
#define PMK_OPS_MAX 128

struct pmk_op {
	uint32_t op;
	uint32_t address;
	uint64_t value;
};

struct pmk_result {
	uint64_t value;	  /* what was read */
	uint32_t faulted; /* the CPU refused; later operations still ran */
	uint32_t unused;
};

struct pmk_batch {
	uint32_t cpu;
	uint32_t nops;
	uint64_t ops;	  /* const struct pmk_op[nops] */
	uint64_t results; /* struct pmk_result[nops] */
};

/*
 * PMK_LOAD copies a table in and gives it an id.  What depends on the CPU is
 * checked when the table is bound.
 *
 * A select is in the general counters' format.  The module supplies the enable
 * and interrupt bits, so they may have any value.  For a fixed counter the
 * event and unit mask are ignored, and only the ring bits and AnyThread may be
 * set besides.  A slot may be on one counter of a slice at most.
 *
 * With a period, the counter also writes a pmk_sample each time that it has
 * counted so many events.  The progress towards the next sample belongs to the
 * CPU, or with PMK_PER_THREAD to the running thread.  Each remembers it for
 * PMK_SAMPLED_MAX slots while they are off the counters.  A new period or tag
 * starts afresh.  With PMK_TIMED the period is the running time to aim for
 * between samples, in ns, and the module adapts the number of events to it.
 *
 * An IBS unit needs a period that its control register can hold.  Its select
 * has that register's options, such as counting ops, in their places.  A unit
 * that another has enabled is left alone, and gains no running time.
 */
#define PMK_SLICES_MAX 1024
#define PMK_SLICE_MIN_NS 250000
#define PMK_SLICE_MAX_NS 1000000000
#define PMK_PERIOD_MIN 1000
#define PMK_PERIOD_MAX ((1ULL << 47) - 1)
#define PMK_TIMED_MAX_NS 1000000000
#define PMK_SAMPLED_MAX 16
#define PMK_STACK_BYTES_MAX 61440

#define PMK_PER_THREAD 0x1
#define PMK_PAIR 0x2 /* Zen: merge in the next counter, odd and left idle */
#define PMK_TIMED 0x4
#define PMK_CALLERS 0x8 /* samples have the call chain */

struct pmk_setting {
	uint64_t select;
	uint64_t period; /* 0 to count only */
	uint32_t slot;
	uint16_t flags;
	uint16_t
	    stack_bytes; /* to copy with each sample; a multiple of 8, or 0 */
	uint64_t tag;	 /* copied into its samples */
};

struct pmk_slice {
	uint32_t duration_ns; /* ignored in a table of one slice */
	uint32_t counters;    /* a bit for each setting that is to be used */
	uint64_t extra[PMK_EXTRAS]; /* 0 where no event needs the register */
	struct pmk_setting settings[PMK_UNITS];
};

#define PMK_LOGGED 0x1 /* write a pmk_segment for all time under this table */

struct pmk_load {
	uint64_t slices; /* const struct pmk_slice[nslices] */
	uint32_t nslices;
	uint32_t flags;
	uint32_t id; /* out */
	uint32_t unused;
};

/*
 * PMK_BIND puts a table in force, from its first slice, before it returns.
 * Table 0 unbinds.  Where a context has no table the CPU's stays in force, and
 * the context is charged time alone.
 *
 * A table advances only while it is in force.  Each CPU has its own cursor in
 * its table.  A context's threads share a cursor for each PMK_BIND: a thread
 * loads it when it gets a CPU and saves it when it gives the CPU up, so that
 * threads which run for less than a slice still rotate.
 */
struct pmk_bind {
	struct pmk_cpus cpus;
	uint32_t context; /* 0 for the CPUs themselves */
	uint32_t table;
};

/*
 * PMK_DROP takes a uint32_t, an id, and ends it.  A table lives on while it is
 * bound.  A context's threads are detached.  A view is revoked.
 */

/*
 * PMK_CONTEXT makes a context if id is 0, and otherwise changes one.  It says
 * where a member's new threads and child processes go (0: they are not
 * watched), and where a member goes when it has executed a program (0: it
 * stays).  A context that is dropped later on counts as 0.
 *
 * To wait for exec, attach to a context whose at_exec is the one that counts.
 * A thread that gains privilege by exec is detached instead.
 */
#define PMK_SAME 0xffffffffU /* this context */

struct pmk_context {
	uint32_t id; /* in and out */
	uint32_t at_thread;
	uint32_t at_fork;
	uint32_t at_exec;
};

/*
 * PMK_MOVE takes a thread, or with PMK_PROCESS each thread of its process, and
 * if it is in context `from', puts it in context `to' before it returns.
 * Context 0 stands for all unwatched threads, so this attaches and detaches
 * too.  Threads that start meanwhile are not missed, provided that `to' has an
 * at_thread.  Processes forked earlier stay where they are.  ESRCH means that
 * there is no such thread, or that all are exiting.
 *
 * To visit all the contexts that a process is spread over, start from 0 and go
 * on from `next' until that is 0.  With `to' equal to `from' nothing moves.
 * With pid 0 all the members of `from', which is not 0 then, are moved.
 */
#define PMK_PROCESS 0x1

struct pmk_move {
	uint32_t pid;
	uint32_t flags;
	uint32_t from;
	uint32_t to;
	uint32_t found; /* out: not 0 if any thread was in `from' */
	uint32_t next;	/* out: the lowest context above `from' that holds a
			   thread which this call did not move, or 0 */
};

/*
 * PMK_READ_CPUS and PMK_READ_CONTEXT bring totals up to date, with one
 * interrupt for each CPU concerned, and copy out those of the first nslots
 * slots.  Under a logged table this ends a segment, so the rings then hold all
 * that the totals do.
 *
 * The selects are compared with what was written at each read, bind and
 * rotation, and before a task switch charges or writes a counter whose select
 * has not been compared for PMK_TRUST_NS.  A counter that differs is stolen,
 * and its last segment is not charged.
 */
#define PMK_TRUST_NS 1000000

struct pmk_total {
	uint64_t count;
	uint64_t running_ns;
	uint64_t overflows; /* periods completed, with a sample or without */
	uint64_t lost;	    /* those of them that will never have one */
};

struct pmk_cpu_reading {
	uint64_t time_ns;    /* spent online with the PMU acquired */
	uint64_t yielded_ns; /* the part of it after a yield */
	uint32_t cpu;
	uint32_t online;
	struct pmk_total totals[]; /* nslots of them */
};

struct pmk_read_cpus {
	struct pmk_cpus cpus;
	uint64_t readings; /* a pmk_cpu_reading for each CPU, lowest first */
	uint32_t nslots;
	uint32_t unused;
};

struct pmk_read_context {
	uint64_t totals; /* struct pmk_total[nslots] */
	uint32_t nslots;
	uint32_t id;		     /* the rest is out */
	uint64_t time_ns[PMK_KINDS]; /* that members ran, on each kind of CPU */
	uint64_t yielded_ns;	     /* the part of that after a yield */
	uint64_t threads;	     /* members now */
	uint64_t missed; /* threads that were due here, but memory was out */
	uint64_t
	    privileged; /* members, or threads due here at exec, detached */
};

/*
 * PMK_RING gives a CPU its ring, which lasts until the device is closed (a
 * second is EEXIST).  Without one the CPU logs nothing.  Map PMK_RING_DATA +
 * size bytes, shared and writable, at PMK_RING_OFFSET(cpu): a pmk_ring, and
 * the records from PMK_RING_DATA on.
 *
 * With PMK_COPY_RING(cpu) in place of cpu, these give the CPU a second ring.
 * All samples of settings that have stack_bytes go there, so that they never
 * displace other records.  Each needs room for the longest copy.
 *
 * head and tail count bytes and never wrap.  Load head with acquire order,
 * take the records from tail % size on, and store tail with release order.  A
 * record is a multiple of 8 bytes long and never straddles the end.  One that
 * does not fit is lost.  The module trusts nothing in the mapping: a tail that
 * makes no sense reads as a full ring.
 */
#define PMK_RING_MIN 4096
#define PMK_RING_MAX (16 << 20)
#define PMK_RING_DATA 4096
#define PMK_COPY_RING(cpu) (PMK_CPUS_MAX + (cpu))
#define PMK_RING_OFFSET(cpu) ((uint64_t)(cpu) << 32)

struct pmk_make_ring {
	uint32_t cpu;
	uint32_t size; /* a power of two */
};

struct pmk_ring {
	uint64_t head;
	uint64_t lost; /* records */
	uint64_t unused[14];
	uint64_t tail; /* the daemon's, on a cache line of its own */
};

#define PMK_RECORD_PAD 1 /* fills the end of the ring; skip it */
#define PMK_RECORD_SEGMENT 2
#define PMK_RECORD_SAMPLE 3

#define PMK_FINISHED 0x1  /* segment: its slice ran out with it */
#define PMK_USER 0x2	  /* sample: taken in user mode */
#define PMK_THROTTLED 0x4 /* sample: the next few overflows will give none */
#define PMK_IBS 0x8	  /* sample: the unit's registers follow the callers */
#define PMK_COPIED 0x10	  /* sample: it ends with a pmk_stack_copy */

/* Step by size: later versions may lengthen a record or add types. */
struct pmk_record {
	uint8_t type;
	uint8_t flags;
	uint16_t size;
	uint32_t context; /* of the thread that was running, or 0 */
};

/* A slice or part of one.  It has a word for each counter that ran. */
#define PMK_WORD_SLOT(word) ((uint32_t)((word) % PMK_SLOTS_MAX))
#define PMK_WORD_COUNT(word) ((word) / PMK_SLOTS_MAX)

struct pmk_segment {
	struct pmk_record record;
	uint64_t end_ns;
	uint64_t duration_ns;
	uint32_t table;
	uint32_t slice;
	uint64_t words[];
};

/*
 * An overflow.  A CPU spends about a quarter of its time on them at most.
 * Beyond that it skips interrupts; counts and pmk_total.overflows stay exact.
 *
 * The callers are the kernel's return addresses, then the thread's address in
 * user mode if it was in the kernel, then its own return addresses, found by
 * frame pointers.  With PMK_PER_THREAD, an overflow is lost if its interrupt
 * finds another task running.
 *
 * IBS gives the address of the instruction that it tagged, and its registers
 * in the order of their MSRs: for a fetch the control and the linear address;
 * for an op the control, address, three data words, the two data addresses and
 * the branch target.  The physical address, and any that the CPU lacks, is 0.
 */
#define PMK_CALLERS_MAX 127
#define PMK_IBS_WORDS 8

struct pmk_sample {
	struct pmk_record record;
	uint64_t time_ns;
	uint64_t address;
	uint64_t period;
	uint32_t pid; /* 0 if idle, or outside the opener's namespace */
	uint32_t tid;
	uint32_t cpu;
	uint32_t slot;
	uint64_t tag;
	uint32_t callers;
	uint32_t kernel_callers; /* how many of them are the kernel's */
	uint64_t words[];
};

/*
 * The state of a sample's thread in user mode, if it has one.  The registers
 * are ax, bx, cx, dx, si, di, bp, sp, ip, and r8 to r15.  The bytes start at
 * sp, and end early at the first page that is not in memory.
 */
#define PMK_REGISTERS 17
#define PMK_REGISTER_SP 7

struct pmk_stack_copy {
	uint64_t registers[PMK_REGISTERS];
	uint32_t bits; /* 32 or 64, as the thread's mode is */
	uint32_t size;
	uint8_t bytes[]; /* are padded to a multiple of 8 */
};

/*
 * PMK_VIEW makes a descriptor, close-on-exec, that shows some slots of one
 * watched thread (else ESRCH) and can do nothing else, so that it may be
 * handed to a client.  A thread can have PMK_VIEWS_MAX (else EMFILE).
 *
 * Each read(2) gives a pmk_view_reading, cut to nslots totals; a shorter buffer
 * is EINVAL.  The thread itself gets its totals as they are now, and any other
 * reader as they were at the last switch or tick.  Once the id is dropped, a
 * read fails with ENXIO.  Drop it before giving one of its slots a new meaning.
 * The first segment that a view is charged began before it was made, and may
 * include other threads of the context.
 */
#define PMK_VIEW_SLOTS 16
#define PMK_VIEWS_MAX 8

struct pmk_view {
	uint32_t tid;
	uint32_t nslots;
	uint32_t slots[PMK_VIEW_SLOTS];
	uint32_t id; /* out */
	int32_t fd;  /* out */
};

struct pmk_view_reading {
	uint64_t time_ns; /* that the thread ran */
	uint64_t ended;	  /* it exited or was detached: these are final */
	struct pmk_total totals[PMK_VIEW_SLOTS];
};

#define PMK_INFO _IOR(0xbc, 0, struct pmk_info)
#define PMK_DESCRIBE _IOWR(0xbc, 1, struct pmk_description)
#define PMK_ACQUIRE _IOW(0xbc, 2, uint32_t)
#define PMK_RELEASE _IO(0xbc, 3)
#define PMK_BATCH _IOW(0xbc, 4, struct pmk_batch)
#define PMK_LOAD _IOWR(0xbc, 5, struct pmk_load)
#define PMK_BIND _IOW(0xbc, 6, struct pmk_bind)
#define PMK_DROP _IOW(0xbc, 7, uint32_t)
#define PMK_CONTEXT _IOWR(0xbc, 8, struct pmk_context)
#define PMK_MOVE _IOWR(0xbc, 9, struct pmk_move)
#define PMK_READ_CPUS _IOW(0xbc, 10, struct pmk_read_cpus)
#define PMK_READ_CONTEXT _IOWR(0xbc, 11, struct pmk_read_context)
#define PMK_RING _IOW(0xbc, 12, struct pmk_make_ring)
#define PMK_VIEW _IOWR(0xbc, 13, struct pmk_view)
#define PMK_CHECK _IOW(0xbc, 14, uint32_t)

#endif
