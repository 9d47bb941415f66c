# SPDX-License-Identifier: BSD-2-Clause
"""The arm64 guest's parts: Debian's kernel and libraries, and this checkout, cross-built.

It runs on Debian's QEMU as it comes, whose PMU counts cycles and instructions.
As a program, this is "make lint" for arm64.
"""

import fcntl
import functools
import os
import re
import shutil
import sys
from pathlib import Path

import cache

MODEL = "arm64"
BIG_LITTLE = "arm64,big.little"  # CPU 1 is the big one
MODELS = (MODEL, BIG_LITTLE)
CC = "aarch64-linux-gnu-gcc"
QEMU = "qemu-system-aarch64"
KERNELS = {"6.1": "linux-image-arm64", "6.12": "linux-image-6.12-arm64"}
LIBRARIES = "usr/lib/aarch64-linux-gnu"
LOADER = "/lib/ld-linux-aarch64.so.1"
BUILD = cache.TOP / "build/arm64"
PROGRAMS = ("pmcd/pmcd", "pmcctl/pmcctl", "pmcctl/pmcd-probe.so", "tests/programs/inside",
            "tests/programs/traced", "tests/programs/faults")
# What the smoke test finds below its folder, apart from the programs in PATH.
SMOKE = ("tests/smoke.sh", "tests/programs/toucher", "tests/programs/toucher-traced")
EMPTY_HOOKS = "libpmcd-trace.so.0"


def tool(name: str) -> str:
    if (path := shutil.which(name)) is None:
        raise cache.Unavailable(f"{name} is missing; run mk/packages.sh arm64")
    return path


def apt() -> cache.Apt:
    return cache.Apt(architecture="arm64")


def unpack_sysroot(packages: list[str], folder: Path) -> None:
    source = apt()
    plan = source.run("apt-get", "install", "--simulate", "--no-install-recommends", *packages)
    source.unpack(folder, *re.findall(r"(?m)^Inst (\S+)", plan))
    # As on an installed system /lib is /usr/lib, but no link may lead out of the folder.
    cache.call("cp", "-al", folder / "lib", folder / "usr")
    shutil.rmtree(folder / "lib")
    (folder / "lib").symlink_to("usr/lib")
    for link in (folder / LIBRARIES).iterdir():
        if link.is_symlink() and (target := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(folder / target.relative_to("/"))


@functools.cache
def sysroot() -> Path:
    """A tree with the libraries that pmcd is built on, busybox and perf."""
    build = cache.call("sh", cache.TOP / "mk/packages.sh", "-l", "build").split()
    packages = [*(name for name in build if name.endswith("-dev")), "libcmocka-dev",
                "busybox-static", "linux-perf"]
    return cache.entry("arm64-sysroot", packages, functools.partial(unpack_sysroot, packages))


def unpack_kernel(series: str, folder: Path) -> None:
    source = apt()
    image = source.folder / "image"
    source.unpack(image, *source.needs(KERNELS[series], "linux-image-"))
    shutil.copy(next(image.rglob("vmlinuz*")), folder / "vmlinuz")


@functools.cache
def kernel(series: str) -> Path:
    if series not in KERNELS:
        raise cache.Unavailable(f"the arm64 guest's kernels are {' and '.join(KERNELS)}")
    build = functools.partial(unpack_kernel, series)
    return cache.entry(f"arm64-linux-{series}", [], build) / "vmlinuz"


def is_source(path: Path) -> bool:
    with open(path, "rb") as file:
        return path.suffix not in (".d", ".pyc") and file.read(4) not in (b"\x7fELF", b"!<ar")


def copy_sources() -> None:
    """Keeps the files' times, so that make rebuilds only what has changed."""
    for top in cache.TOP.iterdir():
        if top.name == "build" or top.name == ".git":
            continue
        for path in [top, *top.rglob("*")]:
            if path.is_file() and is_source(path):
                copy = BUILD / path.relative_to(cache.TOP)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(path, copy)


def compiler() -> list[str]:
    return [tool(CC), f"--sysroot={sysroot()}"]


@functools.cache
def make(*targets: str) -> Path:
    """Cross-builds in build/arm64, with warnings as errors, and returns that folder."""
    root, cc = sysroot(), " ".join(compiler())
    BUILD.mkdir(parents=True, exist_ok=True)
    with open(BUILD / ".lock", "wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        copy_sources()
        cache.call("env", f"PKG_CONFIG_SYSROOT_DIR={root}",
                   f"PKG_CONFIG_LIBDIR={root / LIBRARIES}/pkgconfig",
                   "make", "-s", f"-j{len(os.sched_getaffinity(0))}", f"CC={cc}",
                   "CFLAGS=-Werror", f"LDFLAGS=-L{root / LIBRARIES}", *targets, cwd=BUILD)
    return BUILD


def libraries(program: Path, found: dict[str, Path]) -> None:
    """Adds what a program links to, by path in the guest."""
    if is_source(program):
        return
    for name in re.findall(r"\(NEEDED\).*\[(.*)\]", cache.call("readelf", "-d", program)):
        if (place := f"/{LIBRARIES}/{name}") not in found:
            found[place] = sysroot() / LIBRARIES / name
            libraries(found[place], found)


def contents(extra: dict[str, Path]) -> dict[str, Path]:
    root = sysroot()
    files = {
        "/bin/busybox": root / "bin/busybox",
        "/usr/bin/perf": root / "usr/bin/perf",
        LOADER: root / LIBRARIES / Path(LOADER).name,
        # These two are loaded by name: by the daemon, and when a thread exits.
        **{f"/{LIBRARIES}/{name}": root / LIBRARIES / name
           for name in ("libpfm.so.4", "libgcc_s.so.1")},
        **{f"/usr/local/bin/{Path(name).name}": make(*PROGRAMS) / name for name in PROGRAMS},
        "/usr/local/sbin/pmcd": BUILD / "pmcd/pmcd",
        **{f"/src/{name}": make(*SMOKE) / name for name in SMOKE},
        f"/{LIBRARIES}/{EMPTY_HOOKS}": BUILD / "pmcctl" / EMPTY_HOOKS,
        **extra,
    }
    for program in list(files.values()):
        libraries(program, files)
    return files


def split_pmu(board: list[str], folder: Path) -> Path:
    """Returns a device tree that gives each of two CPUs a PMU of its own."""
    tree = folder / "board.dtb"
    cache.call(*board, "-machine", f"dumpdtb={tree}", "-smp", "2", "-m", "768", "-nodefaults",
               "-display", "none")
    put = functools.partial(cache.call, tool("fdtput"), "-p", tree)
    get = functools.partial(cache.call, tool("fdtget"), tree)
    controller = "/intc@8000000"
    put(controller, "#interrupt-cells", "4")
    # Every interrupt then has a fourth cell, for the CPUs that it is on.
    for node in get("-l", "/").split():
        if "interrupts" in get("-p", f"/{node}").split():
            cells = get("-tu", f"/{node}", "interrupts").split()
            put("-tu", f"/{node}", "interrupts", *widen(cells, 3))
    pci = "/pcie@10000000"
    put("-tu", pci, "interrupt-map", *widen(get("-tu", pci, "interrupt-map").split(), 10))
    cache.call(tool("fdtput"), "-r", tree, "/pmu")
    for cpu, (core, capacity) in enumerate((("a53", "400"), ("a72", "1024"))):
        part, handle = f"{controller}/ppi-partitions/part-{cpu}", str(1000 + cpu)
        put(f"/cpus/cpu@{cpu}", "capacity-dmips-mhz", capacity)
        put(part, "phandle", handle)
        put(part, "affinity", get(f"/cpus/cpu@{cpu}", "phandle").strip())
        put("-ts", f"/pmu-{core}", "compatible", f"arm,cortex-{core}-pmu")
        put(f"/pmu-{core}", "interrupts", "1", "7", "4", handle)
    return tree


def widen(cells: list[str], size: int) -> list[str]:
    """Adds a zero to each entry of so many cells."""
    return [cell for at in range(0, len(cells), size) for cell in (*cells[at:at + size], "0")]


def machine(model: str, series: str, folder: Path) -> list[str]:
    """QEMU's options.  The board has one serial port, so the scripts' is on a PCI card."""
    # The architected way to sign pointers is very slow in QEMU.
    board = [tool(QEMU), "-machine", "virt,gic-version=3",
             "-cpu", "max,pauth-impdef=on,sve=off,sme=off"]
    return [
        *board, "-kernel", str(kernel(series)),
        *(["-dtb", str(split_pmu(board, folder))] if model == BIG_LITTLE else []),
        "-serial", f"file:{folder}/console", "-chardev", "null,id=first",
        "-chardev", "stdio,id=second", "-device", "pci-serial-2x,chardev1=first,chardev2=second",
    ]


def lint() -> None:
    """Builds the portable tests, and runs clang-tidy on the files that only this architecture compiles."""
    sources = [str(path.relative_to(cache.TOP)) for top in ("pmcd", "pmcctl")
               for path in (cache.TOP / top).rglob("*.c")
               if re.search(r"(/arm64/.*|_arm64|/absent)\.c$", str(path.relative_to(cache.TOP)))]
    make("test-programs", "layers", "tidy", f"SRCS={' '.join(sources)}",
         f"TIDY_FLAGS=--target=aarch64-linux-gnu --sysroot={sysroot()}")


if __name__ == "__main__":
    try:
        lint()
    except (cache.Unavailable, cache.BuildError) as error:
        sys.exit(str(error))
