/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Holds a connection to pmcd for a test outside the guest.  It sends each line
 * of its input to the socket that it is given, and prints the reply.
 * Notifications are dropped.
 */

#include <sys/socket.h>
#include <sys/un.h>

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NOTIFICATION "{\"jsonrpc\":\"2.0\",\"method\""

int
main(int argc, char **argv)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	char *line = NULL;
	size_t size = 0;
	FILE *replies;
	int fd;

	if (argc != 2)
		errx(2, "usage: relay socket");
	snprintf(address.sun_path, sizeof(address.sun_path), "%s", argv[1]);
	if ((fd = socket(AF_UNIX, SOCK_STREAM, 0)) == -1 ||
	    connect(fd, (struct sockaddr *)&address, sizeof(address)) == -1 ||
	    (replies = fdopen(fd, "r")) == NULL)
		err(1, "%s", argv[1]);
	setlinebuf(stdout);
	while (getline(&line, &size, stdin) != -1) {
		dprintf(fd, "%s", line);
		do {
			if (getline(&line, &size, replies) == -1)
				errx(1, "pmcd closed the connection");
		} while (strstr(line, NOTIFICATION) == line);
		fputs(line, stdout);
	}
	free(line);
	return (0);
}
