/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * libpmcd: a client of pmcd(8), the performance counter daemon.  pmcd(3) is
 * the manual.
 *
 * A call that fails returns -1 or NULL, sets errno, and leaves the cause for
 * the calling thread in pmcd_error_name() and pmcd_error_message().  Threads
 * may share any handle but a spec, until one of them frees it.  Strings and
 * counts that are returned as const live as long as the handle they came from.
 * Enumerations may gain members.
 */

#ifndef PMCD_H
#define PMCD_H

#include <sys/types.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pmcd;	     /* a connection */
struct pmcd_spec;    /* what a session is to count */
struct pmcd_session; /* a session, as seen through one connection */
struct pmcd_reading; /* a session's counts at one moment */
struct pmcd_count;   /* one row of a reading */
struct pmcd_message; /* a notification, or the reply to pmcd_send() */

const char *pmcd_version(void);
const char *pmcd_error_name(void);
const char *pmcd_error_message(void);

/* Connections */

/* A NULL path means $PMCD_CONTROL, or else the system's socket. */
struct pmcd *pmcd_connect(const char *path);
/* Owns the connected socket from then on, unless it fails. */
struct pmcd *pmcd_adopt(int fd);
void pmcd_disconnect(struct pmcd *);
/* Bounds each wait for a reply.  Negative, the default, is no bound. */
void pmcd_set_timeout(struct pmcd *, int ms);
/* Any method.  params is JSON text or NULL; free(3) the result's text. */
char *pmcd_call(struct pmcd *, const char *method, const char *params);

/* Describing a session */

enum pmcd_start {
	PMCD_START_NOW,
	PMCD_START_MANUAL, /* at pmcd_session_start() */
	PMCD_START_EXEC	   /* when the target next executes a program */
};

enum pmcd_option {
	PMCD_OPTION_INHERIT, /* count new threads and children; on by default */
	PMCD_OPTION_PER_CPU,
	PMCD_OPTION_PUBLIC,
	PMCD_OPTION_MERGE, /* sum the instances of a PMU; on by default */
	PMCD_OPTION_REST   /* count the rest of a pattern's parent; likewise */
};

enum pmcd_mode {
	PMCD_MODE_USER,
	PMCD_MODE_KERNEL,
	PMCD_MODE_HYPERVISOR,
	PMCD_MODE_GUEST
};

/*
 * A spec remembers its first failure, which pmcd_session_open() reports, and a
 * NULL spec counts as one.  So only that last call needs checking.
 */
struct pmcd_spec *pmcd_spec_new(void);
void pmcd_spec_free(struct pmcd_spec *);
void pmcd_spec_add_events(struct pmcd_spec *, const char *events);
void pmcd_spec_add_metrics(struct pmcd_spec *, const char *metrics);
void pmcd_spec_add_pid(struct pmcd_spec *, pid_t);
void pmcd_spec_add_tid(struct pmcd_spec *, pid_t);
void pmcd_spec_set_cpus(struct pmcd_spec *, const char *cpus);
void pmcd_spec_set_cgroup(struct pmcd_spec *, const char *path);
void pmcd_spec_add_cgroup(struct pmcd_spec *, const char *pattern);
void pmcd_spec_set_name(struct pmcd_spec *, const char *name);
void pmcd_spec_set_start(struct pmcd_spec *, enum pmcd_start);
/* Has every event count in user mode alone, or in kernel mode alone. */
void pmcd_spec_set_mode(struct pmcd_spec *, enum pmcd_mode);
void pmcd_spec_set_option(struct pmcd_spec *, enum pmcd_option, bool);

/* Sessions */

#define PMCD_READ_PER_CPU 0x1U	/* give each CPU's counts too */
#define PMCD_READ_TOTALS 0x2U	/* leave each CPU's counts out */
#define PMCD_READ_LAP 0x4U	/* end a lap, and give its counts too */
#define PMCD_READ_NO_MERGE 0x8U /* give each PMU instance its own count */
#define PMCD_READ_RECENT 0x10U	/* give the recent window's counts too */

struct pmcd_session *pmcd_session_open(struct pmcd *, const struct pmcd_spec *);
/* A handle for "name", "user/name" or an id.  The daemon is not asked. */
struct pmcd_session *pmcd_session_attach(struct pmcd *, const char *name);
/* Ends the session, and frees the handle even if that fails. */
int pmcd_session_close(struct pmcd_session *);
/* Frees the handle, and leaves the session as it is. */
void pmcd_session_detach(struct pmcd_session *);
/* 0 if it was attached by name. */
uint64_t pmcd_session_id(const struct pmcd_session *);
int pmcd_session_start(struct pmcd_session *);
int pmcd_session_stop(struct pmcd_session *);
int pmcd_session_reset(struct pmcd_session *);
struct pmcd_reading *pmcd_session_read(struct pmcd_session *, unsigned flags);
/* The readings come through pmcd_receive(). */
int pmcd_session_subscribe(struct pmcd_session *, unsigned ms, unsigned flags);
int pmcd_session_unsubscribe(struct pmcd_session *);

/* Readings */

enum pmcd_state {
	PMCD_EXACT,
	PMCD_ESTIMATED,
	PMCD_PARTIAL, /* also any state that is newer than this library */
	PMCD_UNCOUNTED,
	PMCD_UNSUPPORTED
};

enum pmcd_field {
	PMCD_VALUE,
	PMCD_LOW,
	PMCD_HIGH,
	PMCD_RAW,
	PMCD_ENABLED_NS,
	PMCD_RUNNING_NS
};

struct pmcd_reading *pmcd_reading_parse(const char *json);
void pmcd_reading_free(struct pmcd_reading *);
const char *pmcd_reading_json(const struct pmcd_reading *);
uint64_t pmcd_reading_time_ns(const struct pmcd_reading *);
uint64_t pmcd_reading_elapsed_ns(const struct pmcd_reading *);
uint64_t pmcd_reading_recent_ns(const struct pmcd_reading *);
uint64_t pmcd_reading_gap_ns(const struct pmcd_reading *);
uint64_t pmcd_reading_epoch(const struct pmcd_reading *);
bool pmcd_reading_running(const struct pmcd_reading *);
bool pmcd_reading_idle(const struct pmcd_reading *);
bool pmcd_reading_exited(const struct pmcd_reading *);

/* Why some cgroups of a pattern are not counted or none matches, or NULL. */
const char *pmcd_reading_cgroup_trouble(
    const struct pmcd_reading *, size_t *failed);
/* NULL past the last row, or if no row has that name. */
const struct pmcd_count *pmcd_reading_count(
    const struct pmcd_reading *, size_t index);
const struct pmcd_count *pmcd_reading_find(
    const struct pmcd_reading *, const char *event);
/* A metric is a row too, whose numbers only pmcd_count_real() gives. */
const struct pmcd_count *pmcd_reading_metric(
    const struct pmcd_reading *, size_t index);

const char *pmcd_state_name(enum pmcd_state);
const char *pmcd_count_event(const struct pmcd_count *);
enum pmcd_state pmcd_count_state(const struct pmcd_count *);
/* False, with nothing stored, if the field is null. */
bool pmcd_count_get(const struct pmcd_count *, enum pmcd_field, uint64_t *);
/* The same for a value or bound in its unit, of an event or of a metric. */
bool pmcd_count_real(const struct pmcd_count *, enum pmcd_field, double *);
bool pmcd_count_is_metric(const struct pmcd_count *);
int pmcd_count_level(const struct pmcd_count *);	  /* top-down, or -1 */
bool pmcd_count_is_over(const struct pmcd_count *);	  /* its threshold */
const char *pmcd_count_reason(const struct pmcd_count *); /* or NULL */
const char *pmcd_count_unit(const struct pmcd_count *);	  /* or NULL */
const char *pmcd_count_cgroup(const struct pmcd_count *); /* or NULL */
const char *pmcd_count_area(const struct pmcd_count *);	  /* or NULL */
const char *pmcd_count_thread(const struct pmcd_count *); /* or NULL */
double pmcd_count_scale(const struct pmcd_count *);
bool pmcd_count_narrowed(const struct pmcd_count *);
int pmcd_count_group(const struct pmcd_count *); /* or -1 */
int pmcd_count_cpu(const struct pmcd_count *);	 /* -1 for a total */
/* The row's own epoch if it has one, and otherwise its reading's. */
uint64_t pmcd_count_epoch(const struct pmcd_count *);
/* The wall-clock time in which it was counted; 0 for a lap. */
uint64_t pmcd_count_elapsed_ns(const struct pmcd_count *);
/* Parts of a row, each a count itself.  NULL if it lacks that, or is NULL. */
const struct pmcd_count *pmcd_count_lap(const struct pmcd_count *);
const struct pmcd_count *pmcd_count_recent(const struct pmcd_count *);
const struct pmcd_count *pmcd_count_per_cpu(
    const struct pmcd_count *, size_t index);

/* Polling with no system call */

struct pmcd_snapshot; /* a session's totals, in memory that pmcd refreshes */

enum pmcd_status {
	PMCD_STATUS_LIVE,
	PMCD_STATUS_STALE,  /* a refresh is overdue: pmcd is stuck or dead */
	PMCD_STATUS_EXITED, /* the target has ended, and the totals are final */
	PMCD_STATUS_CLOSED, /* the session has, likewise */
	PMCD_STATUS_DROPPED /* pmcd shut down, or lost the connection */
};

struct pmcd_moment {
	uint64_t time_ns;
	uint64_t epoch;
	uint64_t elapsed_ns;
	uint64_t gap_ns;
	bool running;
};

#define PMCD_NULL UINT64_MAX

struct pmcd_value {
	uint64_t value; /* these three may be PMCD_NULL, as the state has it */
	uint64_t low;
	uint64_t high;
	uint64_t raw;
	uint64_t enabled_ns;
	uint64_t running_ns;
	enum pmcd_state state;
};

/* The connection must outlive the handle; the session's handle need not. */
struct pmcd_snapshot *pmcd_snapshot_open(struct pmcd_session *, unsigned ms);
void pmcd_snapshot_close(struct pmcd_snapshot *);
size_t pmcd_snapshot_size(const struct pmcd_snapshot *);
/* An event's name, unit and scale, or why it is unsupported; or NULL. */
const struct pmcd_count *pmcd_snapshot_event(
    const struct pmcd_snapshot *, size_t);
/* Stores the latest moment and a value for each event, whatever the status. */
enum pmcd_status pmcd_snapshot_read(
    const struct pmcd_snapshot *, struct pmcd_moment *, struct pmcd_value *);

/* Reading one's own thread */

#define PMCD_SELF_MAX 16 /* events */

struct pmcd_self; /* the counters of the thread that opened it */

/* How an event is read, from the cheapest way to the dearest. */
enum pmcd_path {
	PMCD_PATH_NONE, /* it cannot be counted: its totals stay 0 */
	PMCD_PATH_RDPMC,
	PMCD_PATH_SYSCALL,
	PMCD_PATH_SOCKET
};

/*
 * Never scaled.  The difference between two counts is exact if running_ns grew
 * by as much as enabled_ns; otherwise the event was off its counter for a time.
 */
struct pmcd_total {
	uint64_t count;
	uint64_t enabled_ns;
	uint64_t running_ns;
};

/* The connection must outlive the handle.  Neither survives a fork. */
struct pmcd_self *pmcd_self_open(struct pmcd *, const char *events);
/* In the child of a fork, this only frees the child's copy. */
void pmcd_self_close(struct pmcd_self *);
size_t pmcd_self_size(const struct pmcd_self *);
/* An event's name, unit and scale, or why it is unsupported; or NULL. */
const struct pmcd_count *pmcd_self_event(const struct pmcd_self *, size_t);
enum pmcd_path pmcd_self_path(const struct pmcd_self *, size_t);
/*
 * Stores a total for each event.  Only the opening thread may call it.  Unless
 * an event's path is the socket it takes no lock and allocates nothing.
 */
int pmcd_self_read(struct pmcd_self *, struct pmcd_total *);

/* Regions, which do nothing unless the program runs under "pmcctl stat" */

void pmcd_region_begin(const char *name);
/* Ends the thread's innermost open region of that name; with NULL, of any. */
void pmcd_region_end(const char *name);

/* Event loops */

/* Wait for pmcd_poll_events(), POLLIN and perhaps POLLOUT, on pmcd_fd(). */
int pmcd_fd(const struct pmcd *);
short pmcd_poll_events(struct pmcd *);
/* Queues a request without blocking, and returns its id, which is positive. */
int64_t pmcd_send(struct pmcd *, const char *method, const char *params);
/*
 * Moves what input and output it can, and waits for a message for that long
 * (0: not at all; negative: for ever).  Returns 1 with a message, or 0.
 */
int pmcd_receive(struct pmcd *, int ms, struct pmcd_message **);

void pmcd_message_free(struct pmcd_message *);
int64_t pmcd_message_id(const struct pmcd_message *); /* 0: a notification */
const char *pmcd_message_method(const struct pmcd_message *); /* or NULL */
uint64_t pmcd_message_session(const struct pmcd_message *);   /* or 0 */
/* The result or the parameters.  For an error, these fail with that error. */
const char *pmcd_message_json(const struct pmcd_message *);
struct pmcd_reading *pmcd_message_reading(const struct pmcd_message *);

/* Sampling */

/* Each makes it a sampling session.  0 leaves each event its default period. */
void pmcd_spec_set_period(struct pmcd_spec *, uint64_t period);
void pmcd_spec_set_frequency(struct pmcd_spec *, unsigned hz);
void pmcd_spec_set_callers(struct pmcd_spec *, bool);
/* Gives PMCD_DETAIL_DATA_ADDRESS to the samples of events that have one. */
void pmcd_spec_set_data_addresses(struct pmcd_spec *, bool);
/* Samples each hit of a tracepoint or a breakpoint, whatever the rate. */
void pmcd_spec_set_every_hit(struct pmcd_spec *, bool);
/* The size of the daemon's ring of samples on each CPU; 0 for the default. */
void pmcd_spec_set_buffer(struct pmcd_spec *, size_t bytes);

#define PMCD_STACK_COPY_MAX 61440 /* a larger size is lowered to this */

/* Gives each sample the user registers, and up to so many bytes of stack. */
void pmcd_spec_set_stack_copy(struct pmcd_spec *, size_t bytes);
/*
 * Adds a last event, which takes a sample each time that a thread leaves its
 * CPU, and records of when each thread leaves and returns.
 */
void pmcd_spec_set_off_cpu(struct pmcd_spec *, bool);
/* On CPUs or a cgroup, adds records of which cgroup each sampled thread is in.
 */
void pmcd_spec_set_sample_cgroups(struct pmcd_spec *, bool);

/* How one event is being sampled.  It may gain members at its end. */
struct pmcd_sampling {
	const char *event;
	uint64_t period; /* one of these two is 0 */
	uint64_t frequency;
	uint64_t delivered; /* these two add up to the overflows */
	uint64_t lost;
	uint64_t throttled;
	bool off_cpu; /* pmcd_spec_set_off_cpu() added this event */
};

/*
 * NULL past the last event.  The figures are those of the opening; each of the
 * three calls below updates them in place, so no other thread may be looking.
 */
const struct pmcd_sampling *pmcd_session_sampling(
    const struct pmcd_session *, size_t event);
/* For the event with that index, or with -1 for all. */
int pmcd_session_set_period(struct pmcd_session *, int event, uint64_t period);
int pmcd_session_set_frequency(struct pmcd_session *, int event, unsigned hz);
/* Afterwards pmcd_receive() has every record up to now, without waiting. */
int pmcd_session_flush(struct pmcd_session *);

enum pmcd_record_kind {
	PMCD_RECORD_SAMPLE,
	PMCD_RECORD_MAP,
	PMCD_RECORD_COMM,
	PMCD_RECORD_EXEC,
	PMCD_RECORD_FORK,
	PMCD_RECORD_EXIT,
	PMCD_RECORD_LOST,
	PMCD_RECORD_THROTTLE,
	PMCD_RECORD_CALL, /* of a kernel function, after session.trace */
	PMCD_RECORD_RETURN,
	PMCD_RECORD_SWITCH_OUT, /* these two need pmcd_spec_set_off_cpu() */
	PMCD_RECORD_SWITCH_IN,
	PMCD_RECORD_CGROUP /* needs pmcd_spec_set_sample_cgroups() */
};

#define PMCD_CALL_COUNTS 4

/* What a sample may tell beyond its address.  Most need AMD's IBS. */
enum pmcd_detail {
	PMCD_DETAIL_FLAGS, /* PMCD_SAMPLE_* */
	PMCD_DETAIL_LATENCY,
	PMCD_DETAIL_MISS_LATENCY,
	PMCD_DETAIL_DATA_ADDRESS,
	PMCD_DETAIL_BRANCH_TARGET
};

#define PMCD_SAMPLE_LOAD 0x001U
#define PMCD_SAMPLE_STORE 0x002U
#define PMCD_SAMPLE_L1_MISS 0x004U
#define PMCD_SAMPLE_L2_MISS 0x008U
#define PMCD_SAMPLE_L3_MISS 0x010U
#define PMCD_SAMPLE_L1_TLB_MISS 0x020U
#define PMCD_SAMPLE_L2_TLB_MISS 0x040U
#define PMCD_SAMPLE_BRANCH 0x080U
#define PMCD_SAMPLE_TAKEN 0x100U
#define PMCD_SAMPLE_MISPREDICTED 0x200U
#define PMCD_SAMPLE_RETURN 0x400U
#define PMCD_SAMPLE_COMPLETED 0x800U

/* The instruction set of a thread, which decides how registers are numbered. */
enum pmcd_abi {
	PMCD_ABI_X86_64,
	PMCD_ABI_I386,
	PMCD_ABI_ARM64,
	PMCD_ABI_ARM
};

/* A thread's state in user mode.  It may gain members at its end. */
struct pmcd_stack_copy {
	enum pmcd_abi abi;
	bool truncated; /* the stack may go on beyond the size asked for */
	uint64_t pc;
	uint64_t sp;
	uint64_t known;		   /* bit n is set if registers[n] is given */
	const uint64_t *registers; /* by their DWARF numbers */
	const void *bytes;	   /* the stack from sp upwards */
	size_t size;		   /* may be 0 */
};

/* Members that its kind lacks are 0.  It may gain members at its end. */
struct pmcd_record {
	enum pmcd_record_kind kind;
	int cpu; /* these three are -1 if unknown or hidden */
	pid_t pid;
	pid_t tid;
	uint64_t time_ns;

	int event;	/* SAMPLE, LOST, THROTTLE: an index; -1: not samples */
	uint64_t count; /* LOST */

	/* SAMPLE */
	enum pmcd_mode mode;
	uint64_t period;
	const uint64_t *stack; /* the address, then its callers */
	unsigned depth;	       /* may be 0 */
	unsigned kernel_depth; /* how many of those are the kernel's */
	unsigned details;      /* bit n is set if detail[n] is given */
	const uint64_t *detail;

	const char *name; /* MAP, CGROUP, COMM, EXEC.  Any bytes but NUL. */

	/* MAP */
	uint64_t address;
	uint64_t length;
	uint64_t offset;
	const char *build_id; /* in hex; if NULL, the next three are given */
	unsigned major;
	unsigned minor;
	uint64_t inode;

	pid_t parent_pid; /* FORK */
	pid_t parent_tid;

	/* CALL, RETURN: also address, and in event the function's index */
	uint64_t stack_pointer;
	uint64_t switches; /* this and the counts are the CPU's totals */
	unsigned ncounts;
	uint64_t counts[PMCD_CALL_COUNTS];

	/* SAMPLE, after pmcd_spec_set_stack_copy() */
	const struct pmcd_stack_copy *copy; /* or NULL */
	bool copy_lost; /* it is NULL because a buffer was full */

	bool preempted; /* SWITCH_OUT: the thread could have gone on running */
};

/* Of a session.records notification.  NULL past the last, and for others. */
const struct pmcd_record *pmcd_message_record(
    const struct pmcd_message *, size_t index);

#ifdef __cplusplus
}
#endif

#endif
