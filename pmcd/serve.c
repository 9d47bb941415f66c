/* SPDX-License-Identifier: BSD-2-Clause */

/* Connects the daemon's parts, runs its event loop, and handles its signals. */

#include <event2/event.h>
#include <signal.h>
#include <string.h>

#include "access/access.h"
#include "access/membership.h"
#include "base/log.h"
#include "method/info.h"
#include "method/table.h"
#include "metrics/definition.h"
#include "notify.h"
#include "os/privilege.h"
#include "proto/event_folder.h"
#include "proto/value.h"
#include "rpc/listen.h"
#include "rpc/read_time.h"
#include "serve.h"
#include "session/cgroup_set.h"
#include "session/checkpoint.h"
#include "session/create.h"
#include "session/former_member.h"
#include "session/migrate.h"
#include "session/reopen.h"
#include "session/restore.h"
#include "session/standing.h"
#include "session/state_writer.h"
#include "session/update.h"
#include "source/backend.h"

static const int signal_numbers[] = { SIGTERM, SIGINT, SIGHUP };

static struct event *signals[nitems(signal_numbers)];
static struct event_base *base;
static const struct config_origin *origin;
static bool one_client, stopping;

/* A user who names an event-dir for a daemon of their own gets that alone. */
static void
set_event_folders(const struct config *conf)
{
	bool named =
	    !conf->private && strcmp(conf->event_dir, CONFIG_EVENT_DIR) != 0;
	char own[PATH_MAX];

	event_set_folders(
	    !named && proto_folder_of_user(own) ? own : "", conf->event_dir);
}

static int
load_definitions(const struct config *conf)
{
	set_event_folders(conf);
	return (definitions_load(conf->metric_dir));
}

/* Checks what config_load() cannot know, and loads the metrics. */
static int
check_config(const struct config *conf)
{
	struct fault fault;

	if (backend_check_choice(conf->backend, &fault) == -1) {
		log_error("%s", fault.message);
		return (-1);
	}
	return (load_definitions(conf) == -1 ? -1 : standing_check(conf));
}

int
serve_check(void)
{
	struct fault fault;

	if (backend_detect(&fault) == -1) {
		log_error("%s", fault.message);
		return (-1);
	}
	return (check_config(&config));
}

static void
reload(void)
{
	struct config fresh;

	config.refused = true; /* until the fresh settings replace these */
	if (config_load(&fresh, origin) == -1) {
		log_error("keeping the old configuration");
		return;
	}
	if (check_config(&fresh) == -1) {
		load_definitions(&config);
		log_error("keeping the old configuration");
		return;
	}
	config = fresh;
	config_keep_copy(&config, origin);
	log_set_level(config.log_level);
	access_configure();
	standing_prepare_backend();
	migrate_follow_config();
	standing_apply(base);
	checkpoint_schedule();
	log_info("reloaded %s", origin->path);
}

static void
on_signal(int number, short what, void *arg)
{
	(void)what, (void)arg;
	if (number != SIGHUP) {
		stopping = true;
		return;
	}
	notify(NOTIFY_RELOADING);
	reload();
	notify(NOTIFY_READY);
}

/* A private daemon outlasts the terminal's signals, to give the last counts. */
static int
handle_signals(void)
{
	sigset_t none;

	for (size_t i = 0; i < nitems(signals); i++) {
		if (one_client && signal_numbers[i] != SIGTERM) {
			signal(signal_numbers[i], SIG_IGN);
			continue;
		}
		signals[i] =
		    evsignal_new(base, signal_numbers[i], on_signal, NULL);
		if (signals[i] == NULL || event_add(signals[i], NULL) == -1)
			return (-1);
	}
	if (one_client)
		signal(SIGQUIT, SIG_IGN);
	sigemptyset(&none);
	return (sigprocmask(SIG_SETMASK, &none, NULL));
}

/*
 * Freeing a signal's event restores its default action, which would let a
 * second SIGTERM or a late SIGHUP kill the daemon before it has cleaned up.
 */
static void
release_signals(void)
{
	sigset_t blocked;

	sigemptyset(&blocked);
	for (size_t i = 0; i < nitems(signals); i++)
		sigaddset(&blocked, signal_numbers[i]);
	pthread_sigmask(SIG_BLOCK, &blocked, NULL);
	for (size_t i = 0; i < nitems(signals); i++)
		if (signals[i] != NULL)
			event_free(signals[i]);
}

static void
on_library_message(int severity, const char *message)
{
	log_write(severity >= EVENT_LOG_WARN ? LOG_WARNING : LOG_DEBUG,
	    "libevent: %s", message);
}

static void
start_sessions(void)
{
	read_time_refresh();
	standing_prepare_backend();
	if (state_is_open()) {
		restore_all();
		former_member_check_all();
		standing_prepare_backend();
	}
	standing_apply(base);
	if (registry_next(NULL) != NULL)
		checkpoint_schedule();
}

int
serve_prepare(
    const struct config_origin *from, int connection, struct fault *fault)
{
	struct event_config *options = event_config_new();

	info_start_time = time(NULL);
	rpc_hooks = (struct rpc_hooks){ method_call, session_disconnect };
	method_load_files = load_definitions;
	origin = from;
	one_client = connection != -1;
	event_set_log_callback(on_library_message);
	if (options == NULL)
		return (fail_memory(fault));
	/* The default clock is too coarse for intervals of a millisecond. */
	event_config_set_flag(options,
	    EVENT_BASE_FLAG_PRECISE_TIMER | EVENT_BASE_FLAG_IGNORE_ENV);
	base = event_base_new_with_config(options);
	event_config_free(options);
	if (base == NULL || fair_queue_init(base) == -1 ||
	    checkpoint_init(base) == -1 || update_init(base) == -1 ||
	    reopen_init(base) == -1 || notify_init(base) == -1 ||
	    membership_init(base, former_member_check_all) == -1 ||
	    handle_signals() == -1)
		return (
		    fail(fault, FAULT_RESOURCES, "cannot make an event loop"));
	if (privilege_drop(fault) == -1 || backend_init(base, fault) == -1)
		return (-1);
	migrate_init();
	cgroup_set_init(base);
	access_configure();
	peer_reserve();
	if (!one_client) {
		start_sessions();
		return (listen_start(base, fault));
	}
	quota_disable();
	if (conn_open(base, connection) == -1)
		return (fail(fault, FAULT_PARAMS,
		    "descriptor %d is not a connected Unix socket",
		    connection));
	return (listen_start(base, fault));
}

int
serve_run(void)
{
	bool busy = false;

	while (!stopping && (!one_client || conn_first_is_open())) {
		if (event_base_loop(base,
			EVLOOP_ONCE | (busy ? EVLOOP_NONBLOCK : 0)) == -1) {
			log_error("the event loop failed");
			return (-1);
		}
		busy = fair_queue_run();
	}
	return (0);
}

void
serve_finish(void)
{
	listen_close();
	standing_fini();
	session_destroy_all();
	checkpoint_fini();
	membership_fini();
	conn_close_all();
	update_fini();
	reopen_fini();
	notify_fini();
	backend_fini();
	/* This may wait for the disk, so the clients and counters go first. */
	state_close();
	definitions_free();
	fair_queue_fini();
	release_signals();
	if (base != NULL)
		event_base_free(base);
}
