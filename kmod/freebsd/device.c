/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/* Provides /dev/pmcd on FreeBSD. */

#include "glue.h"

#include <sys/bus.h>
#include <sys/conf.h>
#include <sys/event.h>
#include <sys/interrupt.h>
#include <sys/jail.h>
#include <sys/poll.h>
#include <sys/priv.h>
#include <sys/selinfo.h>
#include <sys/uio.h>

static struct cdev *device;

static struct sx request_lock;
SX_SYSINIT(pmcd_request, &request_lock, "pmcd request");
static bool taken; /* by an opener, or for unloading; under request_lock */

static struct mtx readers_lock;
MTX_SYSINIT(pmcd_readers, &readers_lock, "pmcd readers", MTX_DEF);
static struct selinfo readers;
static u_int readable;
static void *waker;
static uintptr_t warning; /* the text of the first invariant that broke */

static void
wake_readers(void *argument __unused)
{
	static bool warned;

	if (!warned && atomic_load_ptr(&warning) != 0) {
		printf("pmcd: bug: %s\n", (const char *)warning);
		warned = true;
	}
	mtx_lock(&readers_lock);
	selwakeup(&readers);
	KNOTE_LOCKED(&readers.si_note, 0);
	mtx_unlock(&readers_lock);
}

/* SWI_FROMNMI takes no lock, so it is safe in the scheduler and in an NMI. */
void
pmk_os_wake(void)
{
	if (atomic_swap_int(&readable, 1) == 0)
		swi_sched(waker, SWI_FROMNMI);
}

/* printf(9) takes locks, so the waker's thread prints the warning. */
bool
pmk_os_warn(const char *condition)
{
	if (atomic_cmpset_ptr(&warning, 0, (uintptr_t)condition))
		swi_sched(waker, SWI_FROMNMI);
	return (true);
}

int
pmk_waker_init(void)
{
	knlist_init_mtx(&readers.si_note, &readers_lock);
	return (swi_add(&clk_intr_event, "pmcd", wake_readers, NULL, SWI_CLOCK,
	    INTR_MPSAFE, &waker));
}

void
pmk_waker_exit(void)
{
	swi_remove(waker);
	seldrain(&readers);
	knlist_clear(&readers.si_note, 0);
	knlist_destroy(&readers.si_note);
}

static void
device_release(void *data __unused)
{
	sx_xlock(&request_lock);
	pmk_close();
	pmk_clock_stop();
	taken = false;
	sx_xunlock(&request_lock);
}

static int
device_open(
    struct cdev *dev, int flags __unused, int type __unused, struct thread *td)
{
	int error;

	if (jailed(td->td_ucred))
		return (EPERM);
	if ((error = priv_check(td, PRIV_PMC_SYSTEM)) != 0 ||
	    (error = securelevel_gt(td->td_ucred, 0)) != 0)
		return (error);
	sx_xlock(&request_lock);
	error = taken ? EBUSY : devfs_set_cdevpriv(dev, device_release);
	if (error == 0) {
		taken = true;
		atomic_store_int(&readable, 0);
		pmk_clock_start();
	}
	sx_xunlock(&request_lock);
	return (error);
}

/* The kernel copies the argument in and out. */
static int
device_ioctl(struct cdev *dev __unused, u_long request, caddr_t argument,
    int flags __unused, struct thread *td)
{
	int error;

	/* The securelevel can rise at any time. */
	if (request == PMK_ACQUIRE &&
	    (error = securelevel_gt(td->td_ucred, 0)) != 0)
		return (error);
	sx_xlock(&request_lock);
	error = pmk_ioctl(request, argument);
	sx_xunlock(&request_lock);
	return (error);
}

static int
device_read(struct cdev *dev __unused, struct uio *uio, int flags __unused)
{
	uint64_t one = 1;

	if (uio->uio_resid < (ssize_t)sizeof(one))
		return (EINVAL);
	if (atomic_swap_int(&readable, 0) == 0)
		return (EAGAIN);
	return (uiomove(&one, sizeof(one), uio));
}

static int
device_poll(struct cdev *dev __unused, int events, struct thread *td)
{
	events &= POLLIN | POLLRDNORM;
	mtx_lock(&readers_lock);
	if (events != 0 && atomic_load_int(&readable) == 0) {
		selrecord(td, &readers);
		events = 0;
	}
	mtx_unlock(&readers_lock);
	return (events);
}

static void
filter_detach(struct knote *note)
{
	knlist_remove(&readers.si_note, note, 0);
}

static int
filter_event(struct knote *note, long hint __unused)
{
	note->kn_data = atomic_load_int(&readable) * sizeof(uint64_t);
	return (note->kn_data != 0);
}

static struct filterops filter = {
	.f_isfd = 1,
	.f_detach = filter_detach,
	.f_event = filter_event,
};

static int
device_kqfilter(struct cdev *dev __unused, struct knote *note)
{
	if (note->kn_filter != EVFILT_READ)
		return (EINVAL);
	note->kn_fop = &filter;
	knlist_add(&readers.si_note, note, 0);
	return (0);
}

static int
device_mmap(struct cdev *dev __unused, vm_ooffset_t *offset, vm_size_t size,
    struct vm_object **object, int protection __unused)
{
	void *ring;

	sx_xlock(&request_lock);
	if ((ring = pmk_ring_memory(*offset, size)) != NULL) {
		*object = pmk_ring_object(ring);
		*offset = 0;
	}
	sx_xunlock(&request_lock);
	return (ring != NULL ? 0 : EINVAL);
}

static struct cdevsw operations = {
	.d_version = D_VERSION,
	.d_name = "pmcd",
	.d_open = device_open,
	.d_ioctl = device_ioctl,
	.d_read = device_read,
	.d_poll = device_poll,
	.d_kqfilter = device_kqfilter,
	.d_mmap_single = device_mmap,
};

int
pmk_device_init(void)
{
	return (make_dev_p(MAKEDEV_CHECKNAME | MAKEDEV_WAITOK, &device,
	    &operations, NULL, UID_ROOT, GID_WHEEL, 0600, "pmcd"));
}

int
pmk_device_exit(void)
{
	bool busy;

	sx_xlock(&request_lock);
	if (!(busy = taken || pmk_views_open()))
		taken = true;
	sx_xunlock(&request_lock);
	if (busy)
		return (EBUSY);
	destroy_dev(device);
	return (0);
}
