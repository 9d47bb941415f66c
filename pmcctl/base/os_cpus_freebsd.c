/* SPDX-License-Identifier: BSD-2-Clause */

/* Stands for os_cpus.h on FreeBSD, whose topology pmcctl does not read. */

#include "pmcctl/base/os_cpus.h"
#include "pmcctl/base/util.h"

struct os_cpu *
os_list_cpus(size_t *count)
{
	*count = 0;
	die("pmcctl cannot tell FreeBSD's cores and sockets apart; -A shows "
	    "each CPU, and -C sums a list of them");
}
