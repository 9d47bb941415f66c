/* SPDX-License-Identifier: BSD-2-Clause */

/* Implements libpmcd/os.h for Linux. */

#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <linux/perf_event.h>

#include <dirent.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libpmcd/os.h"
#include "libpmcd/rdpmc.h"

#define ANCESTORS_MAX 256

pid_t
libpmcd_os_thread(void)
{
	return (gettid());
}

uid_t
libpmcd_os_peer(int fd)
{
	struct ucred peer;
	socklen_t len = sizeof(peer);

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &len) == -1)
		return ((uid_t)-1);
	return (peer.uid);
}

const void *
libpmcd_os_map(int fd)
{
	const struct perf_event_mmap_page *page = !HAVE_RDPMC ?
	    MAP_FAILED :
	    mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, fd, 0);

	if (page == MAP_FAILED)
		return (NULL);
	if (page->cap_user_rdpmc)
		return (page);
	libpmcd_os_unmap(page);
	return (NULL);
}

void
libpmcd_os_unmap(const void *page)
{
	munmap((void *)page, (size_t)getpagesize());
}

/* Returns the nanoseconds since the kernel wrote the page's times. */
static uint64_t
page_age(const volatile struct perf_event_mmap_page *page)
{
	if (!page->cap_user_time)
		return (0);
	return (page->time_offset +
	    (uint64_t)((unsigned __int128)read_ticks() * page->time_mult >>
		page->time_shift));
}

/* The kernel changes the page only on this thread's own CPU. */
bool
libpmcd_os_rdpmc(const void *mapped, struct pmcd_total *total)
{
	const volatile struct perf_event_mmap_page *page = mapped;
	struct pmcd_total now;
	uint32_t version;
	int unused;

	do {
		uint64_t age, bits;
		uint32_t index;

		version = page->lock;
		atomic_signal_fence(memory_order_seq_cst);
		if ((index = page->index) == 0 || !page->cap_user_rdpmc)
			return (false);
		unused = 64 - page->pmc_width;
		bits = (uint64_t)read_counter((int)index - 1) << unused;
		age = page_age(page);
		now.count = (uint64_t)page->offset +
		    (uint64_t)((int64_t)bits >> unused);
		now.enabled_ns = page->time_enabled + age;
		now.running_ns = page->time_running + age;
		atomic_signal_fence(memory_order_seq_cst);
	} while (page->lock != version);
	/*
	 * A page that was written just after a read(2), as by mapping it, has
	 * an offset that takes the counter to be unsigned.
	 */
	if ((int64_t)(now.count - total->count) < 0)
		now.count += (UINT64_MAX >> unused) + 1;
	*total = now;
	return (true);
}

/* The memory must be the user's own, and sealed so that it cannot shrink. */
static struct region_shm *
map_shm(int folder, const char *name)
{
	int fd = openat(folder, name, O_RDWR | O_CLOEXEC), seals;
	void *shm = MAP_FAILED;
	struct stat st;

	if (fd == -1)
		return (NULL);
	if ((seals = fcntl(fd, F_GET_SEALS)) != -1 &&
	    (seals & F_SEAL_SHRINK) != 0 && fstat(fd, &st) == 0 &&
	    st.st_uid == geteuid() && st.st_size == sizeof(struct region_shm))
		shm = mmap(NULL, sizeof(struct region_shm),
		    PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	if (shm == MAP_FAILED)
		return (NULL);
	madvise(shm, sizeof(struct region_shm), MADV_DONTDUMP);
	return (shm);
}

static struct region_shm *
search_descriptors(pid_t pid)
{
	static const char wanted[] = "/memfd:" REGION_SHM_NAME " (deleted)";
	struct region_shm *shm = NULL;
	struct dirent *entry;
	char text[sizeof(wanted)];
	DIR *folder;

	snprintf(text, sizeof(text), "/proc/%d/fd", (int)pid);
	if ((folder = opendir(text)) == NULL)
		return (NULL);
	while (shm == NULL && (entry = readdir(folder)) != NULL)
		if (readlinkat(dirfd(folder), entry->d_name, text,
			sizeof(text)) == sizeof(wanted) - 1 &&
		    memcmp(text, wanted, sizeof(wanted) - 1) == 0)
			shm = map_shm(dirfd(folder), entry->d_name);
	closedir(folder);
	return (shm);
}

/* The line starts "pid (name) S parent", and the name may hold anything. */
static pid_t
parent_of(pid_t pid, bool *is_owner)
{
	char text[96];
	const char *end;
	ssize_t len;
	int fd;

	snprintf(text, sizeof(text), "/proc/%d/stat", (int)pid);
	if ((fd = open(text, O_RDONLY | O_CLOEXEC)) == -1)
		return (0);
	len = read(fd, text, sizeof(text) - 1);
	close(fd);
	text[len > 0 ? len : 0] = '\0';
	if ((end = strrchr(text, ')')) == NULL || strlen(end) < sizeof(") S "))
		return (0);
	*is_owner = strstr(text, " (" REGION_SHM_OWNER ") ") != NULL;
	return ((pid_t)strtol(end + strlen(") S "), NULL, 10));
}

struct region_shm *
libpmcd_os_find_region_shm(void)
{
	struct region_shm *shm = NULL;
	pid_t pid = getauxval(AT_SECURE) == 0 ? getppid() : 0;

	for (int i = 0; shm == NULL && pid > 0 && i < ANCESTORS_MAX; i++) {
		bool is_owner = false;
		pid_t parent = parent_of(pid, &is_owner);

		if (is_owner)
			shm = search_descriptors(pid);
		pid = parent;
	}
	return (shm);
}
