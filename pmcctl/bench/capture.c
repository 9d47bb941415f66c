/* SPDX-License-Identifier: BSD-2-Clause */

/* Reads the output of measured commands from a pipe into a ring. */

#include <sys/param.h>

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/base/util.h"
#include "pmcctl/bench/capture.h"

#define READS_AT_ONCE 32
#define LINES_SHOWN 100

void
capture_open(struct capture *capture, bool shown)
{
	int input = open("/dev/null", O_RDONLY | O_CLOEXEC);
	int ends[2] = { -1, STDERR_FILENO };

	if (input == -1 ||
	    (!shown &&
		(pipe2(ends, O_CLOEXEC) == -1 ||
		    fcntl(ends[0], F_SETFL, O_NONBLOCK) == -1)))
		die("cannot make the commands' input and output: %s",
		    strerror(errno));
	*capture = (struct capture){ .streams = { input, ends[1], ends[1] },
		.fd = ends[0],
		.ring = must(malloc(CAPTURE_SIZE)) };
}

void
capture_close(struct capture *capture)
{
	close(capture->streams[STDIN_FILENO]);
	if (capture->fd != -1) {
		close(capture->fd);
		close(capture->streams[STDOUT_FILENO]);
	}
	free(capture->ring);
}

void
capture_read(struct capture *capture)
{
	for (int n = 0; n < READS_AT_ONCE && capture->fd != -1; n++) {
		size_t at = capture->total % CAPTURE_SIZE;
		ssize_t len =
		    read(capture->fd, capture->ring + at, CAPTURE_SIZE - at);

		if (len <= 0)
			return;
		capture->total += (uint64_t)len;
	}
}

void
capture_clear(struct capture *capture)
{
	capture->total = 0;
}

static char
byte_at(const struct capture *capture, uint64_t position)
{
	return (capture->ring[position % CAPTURE_SIZE]);
}

static uint64_t
first_shown(const struct capture *capture)
{
	uint64_t oldest = capture->total - MIN(capture->total, CAPTURE_SIZE);
	int lines = 0;

	for (uint64_t at = capture->total - 1; at > oldest; at--)
		if (byte_at(capture, at - 1) == '\n' && ++lines == LINES_SHOWN)
			return (at);
	return (oldest);
}

static void
print_piece(char *piece, size_t len)
{
	char *clean;

	piece[len] = '\0';
	clean = cleaned(piece);
	fputs(clean, stderr);
	free(clean);
}

void
capture_print(const struct capture *capture)
{
	uint64_t at;
	size_t len = 0;
	char *piece;

	if (capture->total == 0)
		return;
	piece = must(malloc(CAPTURE_SIZE + 1));
	at = first_shown(capture);
	complain("%s:", at > 0 ? "the end of its output" : "its output");
	for (; at < capture->total; at++) {
		char byte = byte_at(capture, at);

		if (byte != '\n' && byte != '\t' && byte != '\0') {
			piece[len++] = byte;
			continue;
		}
		print_piece(piece, len);
		fputs(byte == '\0' ? "\\x00" : (char[]){ byte, '\0' }, stderr);
		len = 0;
	}
	print_piece(piece, len);
	if (byte_at(capture, at - 1) != '\n')
		fputc('\n', stderr);
	fflush(stderr);
	free(piece);
}
