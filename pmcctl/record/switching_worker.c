/* SPDX-License-Identifier: BSD-2-Clause */

/* A worker's side of switching output, and the messages that both sides use. */

#include <sys/param.h>
#include <sys/socket.h>

#include <errno.h>
#include <unistd.h>

#include "pmcctl/base/util.h"
#include "pmcctl/client/private_daemon.h"
#include "pmcctl/datafile/container.h"
#include "pmcctl/datafile/series.h"
#include "pmcctl/record/switching.h"
#include "pmcctl/record/switching_messages.h"

/* The list of what is mapped may alone be as large as the limit. */
#define FULL_AFTER_NS NS_PER_S

void
message_send(int fd, int64_t message)
{
	(void)send(fd, &message, sizeof(message), MSG_NOSIGNAL);
}

int64_t
message_receive(int fd, int flags)
{
	int64_t message;
	ssize_t len = recv(fd, &message, sizeof(message), flags);

	if (len == -1 && errno == EAGAIN)
		return (MESSAGE_NONE);
	return (len == (ssize_t)sizeof(message) ? message : MESSAGE_END);
}

void
worker_begin(struct worker *worker, struct boundary *boundary)
{
	int64_t from;

	message_send(worker->control,
	    private_address() != NULL ? MESSAGE_READY_ALONE : MESSAGE_READY);
	fflush(stderr);
	dup2(worker->saved_stderr, STDERR_FILENO);
	close(worker->saved_stderr);
	if ((from = message_receive(worker->control, 0)) == MESSAGE_END)
		exit(EXIT_SUCCESS);
	worker->began_ns = monotonic_ns();
	*boundary = *worker->handover;
	boundary->time_ns = (uint64_t)from;
}

void
worker_prune(const struct worker *worker)
{
	const struct options *options = worker->options;

	if (options->switch_max_files > 0)
		series_prune(options->output, worker->path,
		    (size_t)options->switch_max_files);
}

/*
 * The parent passes the time on to the next worker, and the CPUs' own times go
 * by shared memory.  Those of an earlier switch are too old to have any effect.
 */
static void
hand_over(
    struct worker *worker, int64_t now, int64_t latest, struct boundary *until)
{
	until->time_ns =
	    (uint64_t)(latest != MESSAGE_END ? MIN(now, latest) : now);
	if (worker->samples_all && now < latest) {
		boundary_visit_cpus(until, latest);
		if (monotonic_ns() < latest)
			*worker->handover = *until;
		else
			*until =
			    (struct boundary){ .time_ns = (uint64_t)latest };
	}
	message_send(worker->control, (int64_t)until->time_ns);
}

bool
worker_is_relieved(
    struct worker *worker, uint64_t written, struct boundary *until)
{
	int64_t latest = message_receive(worker->control, MSG_DONTWAIT);
	int64_t now = monotonic_ns();

	if (latest != MESSAGE_NONE) {
		hand_over(worker, now, latest, until);
		return (true);
	}
	if (worker->size_limit != 0 && written >= worker->size_limit &&
	    now - worker->began_ns >= FULL_AFTER_NS) {
		message_send(worker->control, MESSAGE_FULL);
		worker->size_limit = 0;
	}
	return (false);
}

void
worker_end(struct worker *worker)
{
	shutdown(worker->control, SHUT_WR);
}
