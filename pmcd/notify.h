/* SPDX-License-Identifier: BSD-2-Clause */

/* Tells a service manager, such as systemd, what state the daemon is in. */

#ifndef PMCD_NOTIFY_H
#define PMCD_NOTIFY_H

struct event_base;

enum notify_state {
	NOTIFY_READY,
	NOTIFY_RELOADING,
	NOTIFY_STOPPING,
	NOTIFY_ALIVE
};

/*
 * Sends a datagram to $NOTIFY_SOCKET, if that is set.  A failure is only
 * logged.  A reload ends with NOTIFY_READY, whether or not it succeeded.
 */
void notify(enum notify_state);

/*
 * Has the loop send NOTIFY_ALIVE as often as the manager's watchdog needs.
 * Without a watchdog there is no timer.  Returns -1 if memory ran out.
 */
int notify_init(struct event_base *);
void notify_fini(void);

#endif
