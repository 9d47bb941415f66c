/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */

/*
 * Stops the counters when Linux goes down.  A kernel that kexec starts takes a
 * running counter for the firmware's, and knows nothing of its interrupts.
 */

#include "glue.h"

#include <linux/kprobes.h>
#include <linux/panic_notifier.h>
#include <linux/reboot.h>

static bool going_down;

static int
on_reboot(struct notifier_block *block, unsigned long event, void *unused)
{
	WRITE_ONCE(going_down, true);
	pmk_yield(true);
	return (NOTIFY_DONE);
}

bool
pmk_going_down(void)
{
	return (READ_ONCE(going_down));
}

static int
on_panic(struct notifier_block *block, unsigned long event, void *unused)
{
	pmk_halt();
	return (NOTIFY_DONE);
}

static int
on_stop(struct kprobe *probe, struct pt_regs *regs)
{
	pmk_halt();
	return (0);
}

static struct notifier_block reboot_block = { .notifier_call = on_reboot };
static struct notifier_block panic_block = { .notifier_call = on_panic };

/*
 * A panic has stopped the other CPUs before its notifiers run, and a crash
 * kernel starts without them.  Each CPU passes through one of these on its way.
 */
static struct kprobe probes[] = {
	{ .symbol_name = "stop_this_cpu", .pre_handler = on_stop },
	{ .symbol_name = "crash_save_cpu", .pre_handler = on_stop },
};
static bool watching, probed[ARRAY_SIZE(probes)];

void
pmk_shutdown_init(void)
{
	if (watching)
		return;
	watching = true;
	register_reboot_notifier(&reboot_block);
	atomic_notifier_chain_register(&panic_notifier_list, &panic_block);
	for (size_t i = 0; i < ARRAY_SIZE(probes); i++)
		probed[i] = register_kprobe(&probes[i]) == 0;
}

void
pmk_shutdown_exit(void)
{
	if (!watching)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(probes); i++)
		if (probed[i])
			unregister_kprobe(&probes[i]);
	atomic_notifier_chain_unregister(&panic_notifier_list, &panic_block);
	unregister_reboot_notifier(&reboot_block);
}
