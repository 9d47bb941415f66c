/* SPDX-License-Identifier: BSD-2-Clause */

/* Implements os.h for FreeBSD. */

#include <sys/param.h>
#include <sys/cpuset.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysctl.h>
#include <sys/user.h>
#include <sys/wait.h>

#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>
#include <libutil.h>
#include <paths.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pmcctl/base/os.h"
#include "pmcctl/base/util.h"
#include "proto/region_shm.h"

static char region_shm_path[REGION_SHM_PATH_SIZE];
static char *shared_path;

char *
os_own_path(void)
{
	const int name[] = { CTL_KERN, KERN_PROC, KERN_PROC_PATHNAME, -1 };
	char path[PATH_MAX];
	size_t size = sizeof(path);

	if (sysctl(name, nitems(name), path, &size, NULL, 0) == -1 || size == 0)
		return (NULL);
	return (strdup(path));
}

/* pmcd reads the last of a child's usage from its zombie, so one is kept. */
pid_t
os_reap(pid_t pid, int *status, struct rusage *usage)
{
	static pid_t zombie;

	if (zombie != 0)
		waitpid(zombie, NULL, WNOHANG);
	pid = wait4(pid, status, WNOHANG | WNOWAIT, usage);
	zombie = MAX(pid, 0);
	return (pid);
}

/* FreeBSD has no abstract sockets, so any listener would leave a file. */
int
os_listen(char address[OS_ADDRESS_MAX] __unused)
{
	return (-1);
}

void
os_clean_up(void)
{
	if (region_shm_path[0] != '\0')
		shm_unlink(region_shm_path);
	if (shared_path != NULL)
		unlink(shared_path);
}

static int
resized(int fd, size_t size)
{
	if (fd == -1 || ftruncate(fd, size) == 0)
		return (fd);
	close(fd);
	return (-1);
}

int
os_make_region_shm(void)
{
	if (region_shm_path[0] == '\0')
		atexit(os_clean_up);
	snprintf(region_shm_path, sizeof(region_shm_path), REGION_SHM_PATH,
	    getpid());
	shm_unlink(region_shm_path);
	return (
	    resized(shm_open(region_shm_path, O_RDWR | O_CREAT | O_EXCL, 0600),
		sizeof(struct region_shm)));
}

/* With no /proc, only a file with a name can be opened by another process. */
int
os_shared_memory(size_t size)
{
	const char *folder = getenv("TMPDIR");
	int fd;

	shared_path = formatted("%s/pmcd-trace.XXXXXX",
	    folder != NULL && folder[0] == '/' ? folder : "/tmp");
	if ((fd = mkostemp(shared_path, O_CLOEXEC)) == -1)
		return (-1);
	atexit(os_clean_up);
	return (resized(fd, size));
}

char *
os_path_of(int fd)
{
	struct kinfo_file file = { .kf_structsize = sizeof(file) };
	struct stat open, named;

	/* The kernel may not know the name of a file that is new. */
	if (shared_path != NULL && fstat(fd, &open) == 0 &&
	    stat(shared_path, &named) == 0 && open.st_dev == named.st_dev &&
	    open.st_ino == named.st_ino)
		return (must(strdup(shared_path)));
	if (fcntl(fd, F_KINFO, &file) == -1 || file.kf_path[0] == '\0')
		die("cannot find the path of descriptor %d", fd);
	return (must(strdup(file.kf_path)));
}

size_t
os_allowed_cpus(int *cpus, size_t most)
{
	cpuset_t set;
	size_t count = 0;

	if (cpuset_getaffinity(
		CPU_LEVEL_WHICH, CPU_WHICH_TID, -1, sizeof(set), &set) == -1)
		return (0);
	for (int cpu = 0; cpu < CPU_SETSIZE && count < most; cpu++)
		if (CPU_ISSET(cpu, &set))
			cpus[count++] = cpu;
	return (count);
}

int
os_run_on(int cpu)
{
	return (os_run_on_any(&cpu, 1));
}

int
os_run_on_any(const int *cpus, size_t count)
{
	cpuset_t set;

	CPU_ZERO(&set);
	for (size_t i = 0; i < count; i++)
		CPU_SET(cpus[i], &set);
	return (cpuset_setaffinity(
	    CPU_LEVEL_WHICH, CPU_WHICH_TID, -1, sizeof(set), &set));
}

bool
os_trusts_tsc(void)
{
	char name[32];
	size_t size = sizeof(name);

	return (sysctlbyname(
		    "kern.timecounter.hardware", name, &size, NULL, 0) == 0 &&
	    strncmp(name, "TSC", strlen("TSC")) == 0);
}

const char *
os_boot_id(void)
{
	static char id[2 * 16 + 1];
	uint64_t bits[2];
	size_t size = sizeof(bits);

	if (sysctlbyname("kern.boot_id", bits, &size, NULL, 0) == 0)
		snprintf(id, sizeof(id), "%016" PRIx64 "%016" PRIx64, bits[0],
		    bits[1]);
	return (id);
}

/* FreeBSD's shared page holds no more code than the return from a signal. */
char *
os_vdso(size_t *size __unused)
{
	return (NULL);
}

int
os_process(pid_t pid, struct os_process *process)
{
	struct kinfo_proc *row = kinfo_getproc(pid);

	if (row == NULL)
		return (-1);
	*process = (struct os_process){ row->ki_uid, pid,
		row->ki_start.tv_sec * NS_PER_S +
		    row->ki_start.tv_usec * 1000 };
	free(row);
	return (0);
}

/* The kernel already gives paths from the reader's root, not the process's. */
char *
os_path_in(pid_t pid __unused, const char *path)
{
	return (must(strdup(path)));
}

static int
list_functions(
    Elf *elf, void (*each)(void *, uint64_t, const char *), void *arg)
{
	Elf_Scn *section = NULL;
	Elf_Data *table;
	GElf_Shdr header;
	GElf_Sym symbol;

	do {
		if ((section = elf_nextscn(elf, section)) == NULL)
			return (-1);
	} while (gelf_getshdr(section, &header) == NULL ||
	    header.sh_type != SHT_SYMTAB);
	table = elf_getdata(section, NULL);
	for (int n = 0; gelf_getsym(table, n, &symbol) != NULL; n++) {
		if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC)
			continue;
		each(arg, symbol.st_value + symbol.st_size, NULL);
		each(arg, symbol.st_value,
		    elf_strptr(elf, header.sh_link, symbol.st_name));
	}
	return (0);
}

/* The kernel runs at its linked addresses.  Modules do not, so lack names. */
int
os_kernel_symbols(uint64_t highest __unused,
    void (*each)(void *, uint64_t, const char *), void *arg)
{
	int fd = open(getbootfile(), O_RDONLY | O_CLOEXEC), result;
	Elf *elf;

	if (fd == -1)
		return (-1);
	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	result = list_functions(elf, each, arg);
	elf_end(elf);
	close(fd);
	return (result);
}

char *
os_cgroup_root(void)
{
	return (NULL);
}
