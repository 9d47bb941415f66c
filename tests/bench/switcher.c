/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Two processes, each in one of the given cgroups, pass a byte to and fro.  Run
 * it on one CPU.  It prints the CPU time of a switch, in nanoseconds.
 *
 * usage: switcher rounds folder folder
 */

#include <sys/resource.h>
#include <sys/wait.h>

#include <err.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void
join(const char *folder)
{
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s/cgroup.procs", folder);
	if ((file = fopen(path, "w")) == NULL || fputs("0", file) == EOF ||
	    fclose(file) == EOF)
		err(1, "%s", path);
}

static void
play(const char *folder, long rounds, int in, int out)
{
	char ball;

	join(folder);
	while (rounds-- > 0)
		if (read(in, &ball, 1) != 1 || write(out, &ball, 1) != 1)
			err(1, "pipe");
	exit(0);
}

static double
nanoseconds(struct timeval time)
{
	return ((double)time.tv_sec * 1e9 + (double)time.tv_usec * 1e3);
}

int
main(int argc, char *argv[])
{
	long rounds = argc == 4 ? strtol(argv[1], NULL, 10) : 0;
	int pipes[2][2], status;
	struct rusage usage;

	if (rounds <= 0)
		errx(2, "usage: switcher rounds folder folder");
	if (pipe(pipes[0]) == -1 || pipe(pipes[1]) == -1 ||
	    write(pipes[0][1], "", 1) != 1)
		err(1, "pipe");
	alarm(60);
	for (int i = 0; i < 2; i++) {
		pid_t pid = fork();

		if (pid == -1)
			err(1, "fork");
		if (pid == 0) {
			alarm(60);
			play(argv[2 + i], rounds, pipes[i][0], pipes[!i][1]);
		}
	}
	while (wait(&status) != -1)
		if (status != 0)
			errx(1, "a player failed");
	getrusage(RUSAGE_CHILDREN, &usage);
	printf("%.0f\n",
	    (nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime)) /
		(2.0 * (double)rounds));
	return (0);
}
