/* SPDX-License-Identifier: BSD-2-Clause */

/* The entry point, which is apart so that the simulator can have its own. */

#include "daemon.h"

int
main(int argc, char *argv[])
{
	return (daemon_main(argc, argv));
}
