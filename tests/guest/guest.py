# SPDX-License-Identifier: BSD-2-Clause
"""A Linux guest that runs shell scripts.  On x86 its CPU has the model's PMU."""

import os
import re
import select
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import arm64
import cache
import initramfs

STOCK = "stock"  # in place of a model: QEMU's own CPU, which has no PMU
TIMEOUT = 300

KERNEL_ARGUMENTS = """loglevel=5 panic=-1 oops=panic nmi_watchdog=0
    norandmaps mitigations=off cryptomgr.notests""".split()
STATUS = re.compile(rb"@@status (\d+)\n")
ALARMS = re.compile(
    r"WARNING:|BUG:|Oops|Call Trace|Kernel panic|unchecked MSR access"
    r"|NMI received for unknown reason|Dazed and confused|irq loop stuck")


class GuestError(Exception):
    """The guest died, hung, or its kernel raised an alarm."""


@dataclass(frozen=True)
class Options:
    model: str = "skx"  # see pmu_create() in tests/sim/model/pmu.h
    kernel: str = "6.1"
    cpus: int = 2
    icount: bool = False  # repeatable, on a clock that counts instructions; one CPU
    vmlinuz: bool = False  # boots slowly, but can suspend
    kvm: bool = False  # an AMD model has SVM, and KVM's modules are in /kvm
    arguments: str = ""  # for the kernel
    files: Mapping[str, Path] = field(default_factory=dict)  # by path in the guest


@dataclass(frozen=True)
class Result:
    status: int
    output: str  # with standard error


def libraries(program: Path) -> list[str]:
    listing = subprocess.run(["ldd", program], capture_output=True, text=True, check=False)
    return re.findall(r"(/\S+) \(0x", listing.stdout)


def x86_contents(options: Options) -> dict[str, Path]:
    files = {
        "/bin/busybox": cache.base() / "bin/busybox",
        **{f"/usr/bin/{path.name}": path for path in cache.programs().glob("bin/*")},
    }
    if (perf := shutil.which("perf")) is None:
        raise cache.Unavailable("perf is missing; run mk/packages.sh test")
    files["/usr/bin/perf"] = Path(perf)
    for name in ("pmcd", "pmcctl"):
        if (cache.TOP / name / name).exists():
            files[f"/usr/local/bin/{name}"] = cache.TOP / name / name
    for name in ("pmcctl/pmcd-probe.so", "tests/programs/inside", "tests/programs/traced"):
        if (cache.TOP / name).exists():
            files[f"/usr/local/bin/{Path(name).name}"] = cache.TOP / name
    if (cache.TOP / "kmod/Kbuild").exists():
        files["/pmcd.ko"] = cache.module(options.kernel)
    if options.kvm:
        files |= {f"/kvm/{path.name}": path for path in cache.kernel(options.kernel).glob("kvm/*")}
    files |= options.files
    return {name: Path(name) for program in files.values() for name in libraries(program)} | files


def contents(options: Options) -> dict[str, Path]:
    """By path in the guest.  Programs bring their libraries."""
    files = (arm64.contents(dict(options.files)) if options.model in arm64.MODELS else
             x86_contents(options))
    return {"/init": cache.HERE / "init", **files}


def clock_argument(options: Options) -> str:
    """Tells the kernel its TSC's rate, which on a busy host it can misjudge tenfold."""
    # QEMU passes the host's TSC on, and Linux gives twice that rate as BogoMIPS.
    found = re.search(r"bogomips\s*: ([\d.]+)", Path("/proc/cpuinfo").read_text())
    if options.icount or found is None:
        return ""
    return f"tsc_early_khz={round(float(found[1]) * 500)}"


def x86_machine(options: Options, folder: Path) -> list[str]:
    share = cache.base() / "usr/share"
    image = cache.kernel(options.kernel) / ("vmlinuz" if options.vmlinuz else "vmlinux")
    # The model trims the highest CPUID leaves to its family's.
    cpu = "qemu64" if options.model == STOCK else "qemu64,level=0x23,xlevel=0x80000022"
    return [
        str(cache.qemu()), "-L", f"{share}/seabios", "-L", f"{share}/qemu",
        "-cpu", f"{cpu},{'+svm,+npt' if options.kvm else '-svm'}", "-kernel", str(image),
        "-serial", f"file:{folder}/console", "-serial", "stdio",
    ]


def command(options: Options, folder: Path) -> list[str]:
    if options.model in arm64.MODELS:
        machine = arm64.machine(options.model, options.kernel, folder)
        arguments = ["console=ttyAMA0"]
    else:
        machine = x86_machine(options, folder)
        arguments = ["console=ttyS0", "no_timer_check", "tsc=reliable", clock_argument(options)]
    return [
        *machine,
        # With a thread for each CPU, QEMU 7.2 can keep a stale translation of kernel text
        # that was being patched, as at hooking a tracepoint, and the guest hangs there.
        "-accel", "tcg,thread=single", "-m", "768",
        *(["-icount", "shift=1,sleep=off"] if options.icount else
          ["-smp", str(options.cpus)]),
        "-nodefaults", "-nic", "none", "-display", "none", "-no-reboot",
        "-initrd", f"{folder}/initramfs",
        "-append", " ".join([*KERNEL_ARGUMENTS, *arguments, options.arguments]),
    ]


class Guest:
    """Boots on creation.  Use it in a `with` statement, which ends it."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.scratch = tempfile.TemporaryDirectory(prefix="pmcd-guest.")
        folder = Path(self.scratch.name)
        self.console_path = folder / "console"
        self.console_path.touch()
        self.checked = 0
        initramfs.write(folder / "initramfs", contents(options))
        env = {} if options.model in (STOCK, *arm64.MODELS) else {
            "PMU_MODEL": options.model, "PMU_CPUS": str(1 if options.icount else options.cpus),
            "PMU_LIBRARY": f"{cache.programs()}/model.so"}
        # setpriv ends QEMU if this process is killed.
        self.qemu = subprocess.Popen(
            ["setpriv", "--pdeathsig", "KILL", *command(options, folder)], bufsize=0,
            env=env | {"PATH": os.environ["PATH"]},
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        try:
            self.collect(TIMEOUT, None)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> "Guest":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.qemu.kill()
        self.qemu.communicate()
        self.scratch.cleanup()

    def console(self) -> str:
        """The kernel's warnings and worse; `dmesg` in the guest has the rest."""
        return self.console_path.read_text(errors="replace")

    def run(self, script: str, timeout: float = TIMEOUT,
            echo: Callable[[str], object] | None = None) -> Result:
        """Runs a script as root.  Background jobs must redirect their output."""
        assert self.qemu.stdin is not None
        if self.qemu.poll() is not None:
            raise GuestError("the guest has died")
        escaped = script.replace("\\", "\\\\").replace("\n", "\\n")
        self.qemu.stdin.write(f"{escaped}\n".encode())
        return self.collect(timeout, echo)

    def sh(self, script: str, timeout: float = TIMEOUT) -> str:
        """The output of a script in which every command must succeed."""
        result = self.run(f"set -e\n{script}", timeout)
        if result.status != 0:
            raise GuestError(f"status {result.status} from:\n{script}\n{result.output}")
        return result.output

    def collect(self, timeout: float, echo: Callable[[str], object] | None) -> Result:
        assert self.qemu.stdout is not None
        deadline = time.monotonic() + timeout
        output = bytearray()
        shown = 0
        while not (status := STATUS.search(output, shown)):
            whole_lines = output.rfind(b"\n") + 1
            if echo is not None:
                echo(output[shown:whole_lines].decode(errors="replace"))
            shown = whole_lines
            left = max(0, deadline - time.monotonic())
            ready = select.select([self.qemu.stdout], [], [], left)[0]
            if not (more := self.qemu.stdout.read(65536) if ready else b""):
                self.qemu.kill()
                self.qemu.wait()
                raise GuestError(
                    f"the guest {'died' if ready else 'timed out'} and gave no status:\n"
                    f"{output.decode(errors='replace')}\n{self.console()[-8000:]}")
            output += more
        if echo is not None:
            echo(output[shown:status.start()].decode(errors="replace"))
        self.check_console()
        return Result(int(status[1]), output[:status.start()].decode(errors="replace"))

    def check_console(self) -> None:
        log = self.console()
        news, self.checked = log[self.checked:], log.rfind("\n") + 1
        if ALARMS.search(news):
            raise GuestError(f"the guest's kernel raised an alarm:\n{news[:8000]}")
