/* SPDX-License-Identifier: BSD-2-Clause */

#include <sys/mman.h>
#include <sys/socket.h>

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/thread.h"
#include "daemon.h"
#include "events.h"
#include "os/machine.h"
#include "rpc/read_time.h"
#include "serve.h"
#include "session/create.h"
#include "session/state_recovery.h"
#include "source/backend.h"
#include "tests/sim/control.h"
#include "tests/sim/sim.h"

#define CPUS 2
#define TIMERS_MAX 64

WRAP(clock_gettime);
WRAP(event_add);
WRAP(fair_queue_init);
WRAP(shm_open);
WRAP(thread_start);

static struct event_base *base;

int
wrap_fair_queue_init(struct event_base *made)
{
	return (real_fair_queue_init(base = made));
}

/* So that a run repeats, no clock moves until pass_time() says so. */
int
wrap_clock_gettime(clockid_t clock, struct timespec *now)
{
	(void)clock;
	*now = (struct timespec){ .tv_sec = 1000000000 };
	return (0);
}

int
wrap_event_add(struct event *event, const struct timeval *delay)
{
	static const struct timeval never = { .tv_sec = 1000000 };

	return (real_event_add(event, delay != NULL ? &never : NULL));
}

/* The journal goes in the target's folder, which is removed at the end. */
int
wrap_shm_open(const char *name, int flags, mode_t mode)
{
	return (open(name + 1, flags, mode));
}

/* Without a thread, state-dir is written at once and in a repeatable order. */
int
wrap_thread_start(pthread_t *thread, void *(*run)(void *))
{
	(void)thread, (void)run;
	return (EAGAIN);
}

void
loop_catch_up(void)
{
}

void
control_before_request(void)
{
}

void
fuzz_setup(void)
{
	static const struct config_origin origin = { .path = "pmcd.conf" };
	struct fault fault;

	fuzz_make_sysfs();
	fuzz_write_text(origin.path,
	    "event-dir /dev/null\nmetric-dir /dev/null\nallow-pmu msr\n"
	    "max-sessions 4\nmax-events 24\nmax-buffered 20000\n");
	require(config_load(&config, &origin) == 0);
	require(state_open(FUZZ_STATE_DIR, &fault) == 0);
	require(sim_boot("skx", CPUS));
	require(serve_check() == 0);
	require(serve_prepare(&origin, -1, &fault) == 0);
	sim_shutdown();
	/* libFuzzer leaves alone the signals that have a handler. */
	signal(SIGHUP, SIG_DFL);
	signal(SIGINT, SIG_DFL);
	signal(SIGTERM, SIG_DFL);
}

bool
daemon_begin(const char *model)
{
	struct fault fault;

	if (!sim_boot(model, CPUS))
		return (false);
	for (int cpu = 0; cpu < CPUS; cpu++)
		for (int signal = 0; signal < PMU_SIGNALS; signal++)
			sim.cpus[cpu].rates[PMU_USER][signal] = 2;
	for (uint32_t id = 1; id < FUZZ_TASKS; id++)
		sim_spawn(id, id);
	(void)sim_load();
	config.backend = BACKEND_AUTO;
	require(backend_detect(&fault) == 0);
	read_time_refresh();
	return (true);
}

int
daemon_connect(uid_t uid)
{
	int ends[2];

	require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
	fuzz_uid = uid;
	require(conn_open(base, ends[0]) == 0);
	return (ends[1]);
}

struct timers {
	struct event *list[TIMERS_MAX];
	size_t count;
};

static int
note_timer(const struct event_base *its, const struct event *event, void *arg)
{
	struct timers *timers = arg;

	(void)its;
	if (event_get_fd(event) == -1 && event_pending(event, EV_TIMEOUT, NULL))
		timers->list[timers->count++] = (struct event *)event;
	return (timers->count == TIMERS_MAX);
}

/* Each task runs for a while, and then every timer fires. */
static void
pass_time(void)
{
	struct timers timers = { .count = 0 };

	for (uint32_t id = 1; id < FUZZ_TASKS; id++) {
		sim_switch((int)id % CPUS, sim_find(id));
		sim_advance(NS_PER_MS);
	}
	event_base_foreach_event(base, note_timer, &timers);
	while (timers.count > 0)
		event_active(timers.list[--timers.count], EV_TIMEOUT, 1);
}

/* Serves until the daemon has no more to do or to say. */
static void
settle(int client, struct buf *heard)
{
	char bytes[16384];
	bool busy;

	do {
		require(
		    event_base_loop(base, EVLOOP_ONCE | EVLOOP_NONBLOCK) != -1);
		busy = fair_queue_run();
		for (ssize_t n; (n = read(client, bytes, sizeof(bytes))) > 0;
		     busy = true)
			buf_add(heard, bytes, (size_t)n);
	} while (busy);
}

static const char *
text_of(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	require(text != NULL);
	return (text);
}

static void
check_message(const json_t *message)
{
	const json_t *error = json_object_get(message, "error");

	require(strcmp(text_of(message, "jsonrpc"), "2.0") == 0);
	require(json_object_size(message) == 3);
	if (json_object_get(message, "id") == NULL) {
		require(*text_of(message, "method") != '\0');
		require(json_is_object(json_object_get(message, "params")));
	} else if (error != NULL) {
		require(fuzz_is_clear(text_of(error, "message")));
		require(strcmp(text_of(json_object_get(error, "data"), "name"),
			    fault_name(FAULT_INTERNAL)) != 0);
	} else {
		require(json_is_object(json_object_get(message, "result")));
	}
}

json_t *
daemon_converse(int client, struct fuzz_input said)
{
	json_t *messages = json_array(), *message;
	struct buf heard = { 0 };
	size_t i;

	/* In two pieces, so that the daemon also sees a line in part. */
	for (size_t n = said.size / 2; said.size > 0; n = said.size) {
		require(write(client, said.data, n) == (ssize_t)n);
		said.data += n;
		said.size -= n;
		settle(client, &heard);
	}
	pass_time();
	settle(client, &heard);
	while (buf_length(&heard) > 0) {
		const char *line = buf_bytes(&heard);
		const char *end = memchr(line, '\n', buf_length(&heard));

		require(end != NULL);
		message =
		    json_loadb(line, end - line, JSON_REJECT_DUPLICATES, NULL);
		require(message != NULL);
		if (json_array_extend(messages, message) == -1)
			json_array_append(messages, message);
		json_decref(message);
		buf_consume(&heard, end + 1 - line);
	}
	buf_clear(&heard);
	json_array_foreach(messages, i, message)
		check_message(message);
	return (messages);
}

void
daemon_end(void)
{
	/* An account would go with its last connection or session. */
	struct user *users[] = { user_hold(0), user_hold(FUZZ_STRANGER),
		user_hold(USER_SYSTEM) };
	struct client_session *cs;

	conn_close_all();
	while ((cs = registry_next(NULL)) != NULL)
		session_destroy(cs);
	require(event_group_next(NULL) == NULL && sim.reservations == 0);
	for (size_t i = 0; i < nitems(users); i++) {
		for (int quota = 0; quota < QUOTA_COUNT; quota++)
			require(users[i]->used[quota] == 0);
		user_release(users[i]);
	}
	require(pmu_record(sim.pmu)->faults == 0);
	sim_shutdown();
}
