# SPDX-License-Identifier: BSD-2-Clause
"""What 24 multiplexed events on 256 simulated CPUs cost the daemon.

The model runs on a thread of its own, paced to the real clock, so the main
thread's time is the daemon's.  That still includes the module's work, and the
model's, within each request to the device.
"""

import sys
import time

from rig import call, daemon, dial, need_root

CPUS = "0-255"
EVENTS = [f"r{n:02x}7e" for n in range(1, 25)]
SECONDS = 10
STEP_NS = 10_000_000
STEPS_A_SECOND = 1_000_000_000 // STEP_NS


def measure(slice_ms: int) -> str:
    with (daemon(f"slice-ms={slice_ms}", model="skx,counters=4", cpus=CPUS) as sim,
          dial(sim.folder / "control") as model, dial(sim.socket) as client):
        model(f"rate {CPUS} user instructions 3000")
        model(f"rate {CPUS} user other 70")
        session = call(client, "session.open", events=EVENTS, target={"cpus": "all"})
        before, began = sim.cpu_ns(), time.monotonic()
        for step in range(1, SECONDS * STEPS_A_SECOND + 1):
            model(f"advance {STEP_NS}")
            time.sleep(max(0, began + step / STEPS_A_SECOND - time.monotonic()))
            if step % STEPS_A_SECOND == 0:
                rows = call(client, "session.read", **session)["counts"]
        used, took = sim.cpu_ns() - before, time.monotonic() - began
    if {row["state"] for row in rows} != {"estimated"}:
        sys.exit(f"the events were not multiplexed: {rows}")
    return (f"{slice_ms} ms slices: {100 * used / SECONDS / 1e9:.2f}% of one CPU "
            f"({SECONDS} simulated seconds in {took:.1f})")


def main() -> None:
    need_root("as a daemon that uses the module does")
    print(f"{len(EVENTS)} events on CPUs {CPUS}, read once a second, cost the daemon:")
    for slice_ms in 4, 1:
        print(f"  {measure(slice_ms)}", flush=True)


if __name__ == "__main__":
    main()
