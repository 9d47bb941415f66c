/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Keeps one hidden connection for the whole process, for counting within a
 * program that did not ask for it and must not be disturbed.
 */

#include <pthread.h>
#include <unistd.h>

#include "libpmcd/connection.h"
#include "libpmcd/implicit_conn.h"

/* A stuck daemon delays a process for this long at most, and only once. */
#define TIMEOUT_MS 2000

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct pmcd *connection;
static struct error timed_out;

static struct pmcd_self *
open_locked(const char *address, const char *events)
{
	struct pmcd_self *self;

	if (timed_out.number != 0) {
		libpmcd_error_raise(&timed_out);
		return (NULL);
	}
	if (connection == NULL) {
		if ((connection = pmcd_connect(address)) == NULL)
			return (NULL);
		libpmcd_raise_fd(&connection->stream.fd);
		pmcd_set_timeout(connection, TIMEOUT_MS);
	}
	self = pmcd_self_open(connection, events);
	if (self == NULL && errno == ETIMEDOUT)
		timed_out = *libpmcd_error();
	return (self);
}

struct pmcd_self *
libpmcd_implicit_open(const char *address, const char *events)
{
	struct pmcd_self *self;

	pthread_mutex_lock(&lock);
	self = open_locked(address, events);
	pthread_mutex_unlock(&lock);
	return (self);
}

/* Another thread may have been changing the connection, so it is not freed. */
void
libpmcd_implicit_forked(void)
{
	if (connection != NULL)
		close(pmcd_fd(connection));
	connection = NULL;
	lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}
