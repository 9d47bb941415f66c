/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/* Provides the descriptors of views on FreeBSD. */

#include "glue.h"

#include <sys/fcntl.h>
#include <sys/file.h>
#include <sys/filedesc.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/user.h>

static u_int nopen;

static int
view_read(struct file *file, struct uio *uio, struct ucred *cred __unused,
    int flags __unused, struct thread *td __unused)
{
	struct pmk_view_reading reading;
	size_t size;
	int error = pmk_view_read(file->f_data, &reading, &size);

	if (error != 0)
		return (error);
	if (uio->uio_resid < (ssize_t)size)
		return (EINVAL);
	return (uiomove(&reading, size, uio));
}

static int
view_stat(
    struct file *file __unused, struct stat *st, struct ucred *cred __unused)
{
	*st = (struct stat){ .st_mode = S_IRUSR };
	return (0);
}

static int
view_describe(struct file *file __unused, struct kinfo_file *info,
    struct filedesc *table __unused)
{
	info->kf_type = KF_TYPE_DEV;
	strlcpy(info->kf_path, "[pmcd]", sizeof(info->kf_path));
	return (0);
}

static int
view_close(struct file *file, struct thread *td __unused)
{
	file->f_ops = &badfileops;
	pmk_view_close(file->f_data);
	atomic_subtract_rel_int(&nopen, 1);
	return (0);
}

static struct fileops operations = {
	.fo_read = view_read,
	.fo_write = invfo_rdwr,
	.fo_truncate = invfo_truncate,
	.fo_ioctl = invfo_ioctl,
	.fo_poll = invfo_poll,
	.fo_kqfilter = invfo_kqfilter,
	.fo_stat = view_stat,
	.fo_close = view_close,
	.fo_chmod = invfo_chmod,
	.fo_chown = invfo_chown,
	.fo_sendfile = invfo_sendfile,
	.fo_fill_kinfo = view_describe,
	.fo_flags = DFLAG_PASSABLE,
};

int
pmk_os_view(struct pmk_viewer *viewer, int32_t *fd)
{
	struct file *file;
	int error = falloc(curthread, &file, fd, O_CLOEXEC);

	if (error != 0)
		return (error);
	atomic_add_int(&nopen, 1);
	finit(file, FREAD, DTYPE_DEV, viewer, &operations);
	fdrop(file, curthread);
	return (0);
}

bool
pmk_views_open(void)
{
	return (atomic_load_acq_int(&nopen) != 0);
}
