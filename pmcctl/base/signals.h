/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Signals while a measurement runs.  One that comes outside signals_wait()
 * makes the next wait return at once, so none is lost.
 */

#ifndef PMCCTL_BASE_SIGNALS_H
#define PMCCTL_BASE_SIGNALS_H

#include <sys/types.h>

#include <poll.h>
#include <stdbool.h>
#include <stdint.h>

#define NEVER INT64_MAX

/* The daemon has this many seconds to answer after a signal asks us to stop. */
#define PATIENCE_S 3

/* If no command is wrapped, SIGINT is caught even if it was ignored. */
void signals_catch(bool wrapping);

/* SIGINT, SIGTERM and SIGHUP write to the descriptor, and give up at once. */
void signals_catch_for_loop(int fd);

/*
 * Names a function that ends any wait for the daemon.  A signal handler calls
 * it when the daemon's time is up, after which signals_gave_up() is true.
 */
void signals_on_giving_up(void (*)(void));
bool signals_gave_up(void);

/* fork(2), but the child's signals are blocked until signals_restore(). */
pid_t signals_fork(void);

/* Puts back the dispositions and the mask that the process started with. */
void signals_restore(void);

/*
 * Waits for a signal, the descriptor (unless that is NULL) or a monotonic time.
 * A signal that asks us to stop is passed on to the child, if there is one and
 * the terminal has not sent it the same.
 */
void signals_wait(struct pollfd *, int64_t deadline, pid_t child);

/* The same, for any number of descriptors. */
void signals_wait_any(struct pollfd *, nfds_t, int64_t deadline, pid_t child);

/* Whether any signal has asked us to stop. */
bool signals_interrupted(void);

/* Returns NEVER, or after a signal when to stop.  A command gets a second. */
int64_t signals_deadline(void);

/* Dies of a signal, with no core.  Returns if that signal does not kill. */
void signals_die(int);

#endif
