/* SPDX-License-Identifier: BSD-2-Clause */

/* pmcctl trace logs the calls of a program's functions, or the kernel's. */

#include <string.h>

#include "pmcctl/base/signals.h"
#include "pmcctl/client/child.h"
#include "pmcctl/client/on_off.h"
#include "pmcctl/command/command.h"
#include "pmcctl/trace/kernel_trace.h"
#include "pmcctl/trace/user_trace.h"

/* The hooks cannot wake us without a system call, so we poll this often. */
#define POLL_NS NS_PER_MS
#define KERNEL_POLL_NS (10 * NS_PER_MS)

struct tracing {
	struct trace_writer log;
	struct on_off control;
	struct child child;
	bool in_kernel;
	struct user_trace user;
	struct kernel_trace kernel;
};

static void
check_options(const struct options *options)
{
	bool in_kernel = options->kernel.count > 0;

	if (options->all_cpus && !in_kernel)
		die_usage("-a is for kernel functions; name one with -k");
	if (options->noperands == 0 && !options->all_cpus)
		die_usage("name a command to trace%s",
		    in_kernel ? ", or give -a for all processes" : "");
	if (in_kernel &&
	    (options->included.count + options->excluded.count > 0 ||
		options->depth > 0 || options->buffer > 0 ||
		options->min_time != NULL))
		die_usage("-F, -N, -D, -t and --buffer are for a program's own "
			  "functions; -k traces only those that it names");
	if (options->min_time != NULL)
		options_duration("-t", options->min_time, 0);
	if (options->output != NULL && strcmp(options->output, "-") == 0)
		die_usage("a trace cannot go to standard output; name a file");
}

static void
switch_to(void *arg, bool on)
{
	struct tracing *t = arg;

	if (t->in_kernel)
		kernel_trace_switch(&t->kernel, on);
	else
		user_trace_switch(&t->user, on);
}

static void
wait_for_end(struct tracing *t)
{
	int64_t interval = t->in_kernel ? KERNEL_POLL_NS : POLL_NS;
	bool wrapping = t->child.pid != 0;

	while (!(wrapping && child_reap(&t->child)) && !t->log.writer.failed &&
	    !t->kernel.lost) {
		struct pollfd pfd = { t->control.commands, POLLIN, 0 };
		bool more = t->in_kernel ? kernel_trace_drain(&t->kernel) :
					   user_trace_drain(&t->user, false);
		int64_t now = monotonic_ns();

		if (now >= signals_deadline())
			return;
		signals_wait(more ? NULL : &pfd, more ? 0 : now + interval,
		    t->child.pid);
		on_off_serve(&t->control, switch_to, t);
	}
}

int
command_trace(const struct options *options)
{
	static struct tracing t;
	bool wrapping = options->noperands > 0, failed = false;

	check_options(options);
	on_off_open(&t.control, options);
	signals_catch(wrapping);
	trace_open(&t.log, options);
	t.in_kernel = options->kernel.count > 0;
	if (!t.in_kernel)
		user_trace_open(&t.user, &t.log, options);
	if (wrapping)
		child_fork(&t.child, options->operands);
	on_off_catch_signals();
	if (t.in_kernel)
		kernel_trace_open(&t.kernel, &t.log, t.child.pid);
	switch_to(&t, !options->disabled);
	if (!wrapping || child_release(&t.child) == 0) {
		writer_publish(&t.log.writer);
		wait_for_end(&t);
		failed = (t.in_kernel ? kernel_trace_close(&t.kernel) :
					user_trace_close(&t.user)) == -1;
		t.log.writer.abandoned = failed;
		failed |= trace_close(&t.log) == -1;
	}
	child_wait(&t.child);
	return (child_exit_status(t.child.status, failed));
}
