/* SPDX-License-Identifier: BSD-2-Clause */

/* Implements libpmcd/os.h for FreeBSD. */

#include <sys/param.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysctl.h>
#include <sys/user.h>

#include <fcntl.h>
#include <pthread_np.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "libpmcd/os.h"

#define ANCESTORS_MAX 256

pid_t
libpmcd_os_thread(void)
{
	return (pthread_getthreadid_np());
}

uid_t
libpmcd_os_peer(int fd)
{
	uid_t uid;
	gid_t gid;

	return (getpeereid(fd, &uid, &gid) == 0 ? uid : (uid_t)-1);
}

/* Only a perf event has such a page; the module's views need read(2). */
const void *
libpmcd_os_map(int fd __unused)
{
	return (NULL);
}

void
libpmcd_os_unmap(const void *page __unused)
{
}

bool
libpmcd_os_rdpmc(const void *page __unused, struct pmcd_total *total __unused)
{
	return (false);
}

/* Anyone can make an object of that name, so only the user's own will do. */
static struct region_shm *
map_shm(pid_t owner)
{
	char path[REGION_SHM_PATH_SIZE];
	void *shm = MAP_FAILED;
	struct stat st;
	int fd;

	snprintf(path, sizeof(path), REGION_SHM_PATH, owner);
	if ((fd = shm_open(path, O_RDWR, 0)) == -1)
		return (NULL);
	if (fstat(fd, &st) == 0 && st.st_uid == geteuid() &&
	    st.st_size == sizeof(struct region_shm))
		shm = mmap(NULL, st.st_size, PROT_READ | PROT_WRITE,
		    MAP_SHARED | MAP_NOCORE, fd, 0);
	close(fd);
	return (shm != MAP_FAILED ? shm : NULL);
}

struct region_shm *
libpmcd_os_find_region_shm(void)
{
	int name[] = { CTL_KERN, KERN_PROC, KERN_PROC_PID, getppid() };
	struct region_shm *shm = NULL;
	struct kinfo_proc row;
	size_t size = sizeof(row);

	if (issetugid())
		return (NULL);
	for (int i = 0; shm == NULL && name[3] > 0 && i < ANCESTORS_MAX; i++) {
		if (sysctl(name, nitems(name), &row, &size, NULL, 0) == -1 ||
		    size != sizeof(row))
			break;
		if (strcmp(row.ki_comm, REGION_SHM_OWNER) == 0)
			shm = map_shm(row.ki_pid);
		name[3] = row.ki_ppid;
	}
	return (shm);
}
