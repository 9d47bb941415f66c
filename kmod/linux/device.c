/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/* Provides /dev/pmcd, the descriptors of views, and memory, on Linux. */

#include "glue.h"

#include <linux/anon_inodes.h>
#include <linux/capability.h>
#include <linux/fs.h>
#include <linux/irq_work.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/pid_namespace.h>
#include <linux/poll.h>
#include <linux/security.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

static DEFINE_MUTEX(request_mutex);
static DECLARE_WAIT_QUEUE_HEAD(readers);
static atomic_t readable;

/* The opener's namespace, or NULL while closed.  request_mutex guards it. */
static struct pid_namespace *namespace;

void *
pmk_os_alloc(size_t size)
{
	return (kvzalloc(size, GFP_KERNEL | __GFP_NOWARN));
}

void
pmk_os_free(void *memory)
{
	kvfree(memory);
}

void *
pmk_os_ring_alloc(size_t size)
{
	return (vmalloc_user(size));
}

void
pmk_os_ring_free(void *memory, size_t size)
{
	vfree(memory);
}

int
pmk_os_copyin(void *to, uint64_t from, size_t size)
{
	return (
	    copy_from_user(to, u64_to_user_ptr(from), size) != 0 ? EFAULT : 0);
}

int
pmk_os_copyout(uint64_t to, const void *from, size_t size)
{
	return (
	    copy_to_user(u64_to_user_ptr(to), from, size) != 0 ? EFAULT : 0);
}

static void
wake_readers(struct irq_work *work)
{
	wake_up_interruptible(&readers);
}

static DEFINE_IRQ_WORK(wake_work, wake_readers);

void
pmk_os_wake(void)
{
	if (atomic_xchg(&readable, 1) == 0)
		irq_work_queue(&wake_work);
}

void
pmk_device_identify(struct pmk_frame *frame)
{
	struct pid_namespace *ns = READ_ONCE(namespace);

	if (ns != NULL) {
		frame->pid = task_tgid_nr_ns(current, ns);
		frame->tid = task_pid_nr_ns(current, ns);
	}
}

static ssize_t
give(char __user *buffer, size_t room, const void *data, size_t size)
{
	if (room < size)
		return (-EINVAL);
	return (copy_to_user(buffer, data, size) != 0 ? -EFAULT : size);
}

static ssize_t
view_read(struct file *file, char __user *buffer, size_t room, loff_t *offset)
{
	struct pmk_view_reading reading;
	size_t size;
	int error = pmk_view_read(file->private_data, &reading, &size);

	return (error != 0 ? -error : give(buffer, room, &reading, size));
}

static int
view_release(struct inode *inode, struct file *file)
{
	pmk_view_close(file->private_data);
	return (0);
}

static const struct file_operations view_operations = {
	.owner = THIS_MODULE,
	.read = view_read,
	.release = view_release,
};

int
pmk_os_view(struct pmk_viewer *viewer, int32_t *fd)
{
	*fd = anon_inode_getfd(
	    "[pmcd]", &view_operations, viewer, O_RDONLY | O_CLOEXEC);
	return (*fd < 0 ? -*fd : 0);
}

static int
device_open(struct inode *inode, struct file *file)
{
	int error;

	if (!capable(CAP_SYS_ADMIN))
		return (-EPERM);
	if ((error = security_locked_down(LOCKDOWN_MSR)) != 0)
		return (error);
	mutex_lock(&request_mutex);
	if (namespace != NULL)
		error = -EBUSY;
	else {
		WRITE_ONCE(namespace, get_pid_ns(task_active_pid_ns(current)));
		atomic_set(&readable, 0);
		pmk_profiler_init();
		pmk_shutdown_init();
	}
	mutex_unlock(&request_mutex);
	return (error != 0 ? error : nonseekable_open(inode, file));
}

/* An NMI that is still using the namespace is safe, as RCU frees it. */
static int
device_release(struct inode *inode, struct file *file)
{
	struct pid_namespace *ns;

	mutex_lock(&request_mutex);
	pmk_close();
	ns = xchg(&namespace, NULL);
	mutex_unlock(&request_mutex);
	put_pid_ns(ns);
	return (0);
}

static long
device_ioctl(struct file *file, unsigned request, unsigned long address)
{
	size_t size = _IOC_SIZE(request);
	bool out = (_IOC_DIR(request) & _IOC_READ) != 0;
	union pmk_argument argument;
	int error;

	if (size > sizeof(argument))
		return (-ENOTTY);
	/* Lockdown can begin at any time. */
	if ((request == PMK_ACQUIRE || request == PMK_CHECK) &&
	    (error = security_locked_down(LOCKDOWN_MSR)) != 0)
		return (error);
	/* Copying straight back finds a bad pointer before anything changes. */
	if (pmk_os_copyin(&argument, address, size) != 0 ||
	    (out && pmk_os_copyout(address, &argument, size) != 0))
		return (-EFAULT);
	mutex_lock(&request_mutex);
	error = pmk_ioctl(request, &argument);
	mutex_unlock(&request_mutex);
	if (error == 0 && out)
		error = pmk_os_copyout(address, &argument, size);
	return (-error);
}

static ssize_t
device_read(struct file *file, char __user *buffer, size_t room, loff_t *offset)
{
	const uint64_t one = 1;

	if (room >= sizeof(one) && atomic_xchg(&readable, 0) == 0)
		return (-EAGAIN);
	return (give(buffer, room, &one, sizeof(one)));
}

static __poll_t
device_poll(struct file *file, poll_table *table)
{
	poll_wait(file, &readers, table);
	smp_mb(); /* either this sees the flag, or the waker sees the waiter */
	return (atomic_read(&readable) != 0 ? EPOLLIN | EPOLLRDNORM : 0);
}

/* A mapping holds the file open, and so the ring outlives it. */
static int
device_mmap(struct file *file, struct vm_area_struct *area)
{
	void *ring = pmk_ring_memory((uint64_t)area->vm_pgoff << PAGE_SHIFT,
	    area->vm_end - area->vm_start);

	if (ring == NULL || (area->vm_flags & VM_SHARED) == 0)
		return (-EINVAL);
	return (remap_vmalloc_range(area, ring, 0));
}

static const struct file_operations device_operations = {
	.owner = THIS_MODULE,
	.open = device_open,
	.release = device_release,
	.unlocked_ioctl = device_ioctl,
	.read = device_read,
	.poll = device_poll,
	.mmap = device_mmap,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "pmcd",
	.fops = &device_operations,
	.mode = 0600,
};

int
pmk_device_init(void)
{
	return (misc_register(&device));
}

void
pmk_device_exit(void)
{
	misc_deregister(&device);
}

void
pmk_device_quiesce(void)
{
	irq_work_sync(&wake_work);
}
