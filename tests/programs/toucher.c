/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Work of known size for smoke.sh, on any system.
 *
 * usage: toucher pages [milliseconds]
 *
 * Takes a fault on that many pages, uses that much CPU time, and prints a line.
 * Each line of its input is a further number of pages, and gets an answer too.
 */

#include <sys/mman.h>

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* A mapping of one page can be neither a huge page nor faulted in ahead. */
static void
touch(long pages)
{
	size_t size = (size_t)sysconf(_SC_PAGESIZE);

	while (pages-- > 0) {
		volatile char *page = mmap(NULL, size, PROT_READ | PROT_WRITE,
		    MAP_ANON | MAP_PRIVATE, -1, 0);

		if (page == MAP_FAILED)
			err(1, "mmap");
		*page = 1;
		munmap((void *)page, size);
	}
}

static void
answer(void)
{
	if (puts("done") == EOF || fflush(stdout) == EOF)
		err(1, "standard output");
}

int
main(int argc, char **argv)
{
	long milliseconds = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	char line[32];

	if (argc < 2)
		errx(2, "usage: toucher pages [milliseconds]");
	touch(strtol(argv[1], NULL, 10));
	while (clock() < milliseconds * CLOCKS_PER_SEC / 1000)
		continue;
	answer();
	while (fgets(line, sizeof(line), stdin) != NULL) {
		touch(strtol(line, NULL, 10));
		answer();
	}
	return (0);
}
