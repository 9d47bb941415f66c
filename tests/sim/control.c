/* SPDX-License-Identifier: BSD-2-Clause */

#include <sys/socket.h>
#include <sys/un.h>

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "os/machine.h"
#include "tests/sim/control.h"
#include "tests/sim/sim.h"

#define LINE_MAX_BYTES 4096

/* How late the daemon's timers can be in a repeatable run. */
#define TIMER_SLACK_NS (10 * NS_PER_MS)

static int listener = -1, controller = -1;
static json_t *reply; /* to the command that is under way */
static uint64_t advancing_to;

static uint64_t requests, exec_due, pause_due = UINT64_MAX;
static struct sim_task *exec_task;

int
control_fd(void)
{
	return (controller != -1 ? controller : listener);
}

bool
control_is_busy(void)
{
	return (reply != NULL);
}

void
control_advance(uint64_t ns)
{
	advancing_to = sim.now + ns;
}

static void
go_on(void)
{
	uint64_t wakes = sim.wakes, until = advancing_to;

	if (loop_repeatable && until - sim.now > TIMER_SLACK_NS)
		until = sim.now + TIMER_SLACK_NS;
	while (sim.now < until && sim.wakes == wakes)
		sim_step(until);
}

/* Later lines stay in the socket, so that it stays readable. */
static bool
read_line(char line[LINE_MAX_BYTES])
{
	ssize_t size = 0, more;
	char *end = NULL;

	while (end == NULL) {
		if ((more = recv(controller, line + size, LINE_MAX_BYTES - size,
			 MSG_PEEK)) <= 0)
			return (false);
		if ((end = memchr(line + size, '\n', more)) != NULL)
			more = end + 1 - (line + size);
		if (recv(controller, line + size, more, 0) != more ||
		    (size += more) == LINE_MAX_BYTES)
			return (false);
	}
	*end = '\0';
	return (true);
}

static void
take_command(void)
{
	char line[LINE_MAX_BYTES];
	struct fault fault;

	if (!read_line(line)) {
		close(controller);
		controller = -1;
		return;
	}
	reply = json_object();
	if (command_run(line, reply, &fault) == -1)
		json_object_set_new(reply, "error", json_string(fault.message));
}

static void
answer(void)
{
	char *text = json_dumps(reply, JSON_COMPACT);

	if (text == NULL)
		errx(1, "out of memory");
	dprintf(controller, "%s\n", text);
	free(text);
	json_decref(reply);
	reply = NULL;
}

static void
serve(void)
{
	if (controller == -1)
		controller = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	else if (reply == NULL)
		take_command();
	else if (sim.now < advancing_to)
		go_on();
	else
		answer();
}

static void
pause_if_due(void)
{
	while (requests >= pause_due && controller != -1)
		serve();
}

void
control_turn(void)
{
	serve();
	pause_if_due();
}

void
control_pause(uint64_t later)
{
	pause_due = requests + later;
}

void
control_resume(void)
{
	pause_due = UINT64_MAX;
}

void
control_before_request(void)
{
	requests++;
	pause_if_due();
	if (requests <= exec_due || exec_task == NULL)
		return;
	if (!exec_task->exiting)
		sim_exec(exec_task, false);
	exec_task = NULL;
}

uint64_t
control_requests(void)
{
	return (requests);
}

void
control_exec_before(struct sim_task *task, uint64_t request)
{
	exec_task = task;
	exec_due = request;
}

void
control_start(const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	if (strlcpy(address.sun_path, path, sizeof(address.sun_path)) >=
	    sizeof(address.sun_path))
		errx(1, "%s is too long for a socket's path", path);
	listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (listener == -1 ||
	    bind(listener, (struct sockaddr *)&address, sizeof(address)) ==
		-1 ||
	    listen(listener, 4) == -1)
		err(1, "%s", path);
}
