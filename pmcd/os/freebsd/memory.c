/* SPDX-License-Identifier: BSD-2-Clause */

/*
 * Makes the memory that is shared with clients read-only on FreeBSD.
 * F_SEAL_WRITE would bar the daemon's own mapping too.  Capsicum's rights do
 * not: they belong to the descriptor, and go with every copy of it.
 */

#include <sys/capsicum.h>

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "os/memory.h"

int
memory_share(int fd, size_t size, uid_t uid, enum memory_use use,
    uint64_t limit, struct fault *fault)
{
	cap_rights_t rights;

	(void)size, (void)uid, (void)limit;
	cap_rights_init(&rights, CAP_MMAP_R, CAP_FSTAT);
	if (fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) ==
		-1 ||
	    cap_rights_limit(fd, &rights) == -1)
		return (fail(fault, FAULT_UNSUPPORTED,
		    "cannot make memory read-only: %s; it takes a kernel with "
		    "Capsicum, so %s",
		    strerror(errno),
		    use == MEMORY_SNAPSHOTS ? "subscribe instead" :
					      "sample without stack copies"));
	return (0);
}
