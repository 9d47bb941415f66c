/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * The simulator's control socket.  The commands are listed in docs/testing.md.
 * They run in the daemon's thread whenever it has nothing to do, and each is
 * answered once the daemon has dealt with what came of it.
 */

#ifndef SIM_CONTROL_H
#define SIM_CONTROL_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/fault.h"

struct sim_task;

/* Listens at once, and exits if it cannot. */
void control_start(const char *path);

/* The descriptor on which the next command or controller comes, or -1. */
int control_fd(void);

/* Whether a command is under way, and so control_turn() will not wait. */
bool control_is_busy(void);

/* Takes a command, goes on with one, or answers it. */
void control_turn(void);

/* The daemon gets a turn at each wake-up on the way. */
void control_advance(uint64_t ns);

/* The daemon's requests to the module are numbered from 0. */
void control_before_request(void);
uint64_t control_requests(void);
void control_exec_before(struct sim_task *, uint64_t request);

/* The daemon stands still so many requests from now, until it is resumed. */
void control_pause(uint64_t requests);
void control_resume(void);

/* command.c: runs one line, and adds its results to the reply. */
int command_run(char *line, json_t *reply, struct fault *);

/*
 * loop.c: in a repeatable run the daemon's timers keep the simulated time, and
 * its perf events on whole CPUs see only the daemon itself.
 */
extern bool loop_repeatable;

/* Lets the clock follow real time, which loop_catch_up() then adds to it. */
void loop_follow(bool);
void loop_catch_up(void);

#endif
