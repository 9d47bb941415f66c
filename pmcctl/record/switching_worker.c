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

uint64_t
worker_begin(struct worker *worker)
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
	return ((uint64_t)from);
}

void
worker_prune(const struct worker *worker)
{
	const struct options *options = worker->options;

	if (options->switch_max_files > 0)
		series_prune(options->output, worker->path,
		    (size_t)options->switch_max_files);
}

bool
worker_is_relieved(struct worker *worker, uint64_t written, uint64_t *until_ns)
{
	int64_t latest = message_receive(worker->control, MSG_DONTWAIT);
	int64_t now = monotonic_ns();

	if (latest != MESSAGE_NONE) {
		*until_ns =
		    (uint64_t)(latest != MESSAGE_END ? MIN(now, latest) : now);
		message_send(worker->control, (int64_t)*until_ns);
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
