/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Implements os_threads.h for FreeBSD, which keeps no total of the time that a
 * thread has waited for a CPU.  So it finds no threads.
 */

#include "pmcctl/explain/os_threads.h"

bool
os_thread(pid_t tid __unused, struct os_thread *thread __unused)
{
	return (false);
}

bool
os_in_cgroup(pid_t pid __unused, const char *path __unused)
{
	return (false);
}

void
os_each_process(id_visitor *visit __unused, void *arg __unused)
{
}

void
os_each_thread(
    pid_t pid __unused, id_visitor *visit __unused, void *arg __unused)
{
}

void
os_each_child(
    pid_t tid __unused, id_visitor *visit __unused, void *arg __unused)
{
}
