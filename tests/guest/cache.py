# SPDX-License-Identifier: BSD-2-Clause
"""Fetches and builds the guest's parts, and keeps them outside the checkout.

An entry is named after a digest of its inputs and built under its own lock, so
any number of checkouts can use the cache at once.
"""

import fcntl
import functools
import hashlib
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path

HERE = Path(__file__).resolve().parent
TOP = HERE.parents[1]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pmcd"
UNUSED_DAYS = 30

RELEASE = "bookworm"
NEXT_RELEASE = "trixie"  # its backports have the newest kernel
KERNELS = {"6.1": "linux-headers-amd64", "6.12": "linux-headers-6.12-amd64",
           "newest": "linux-headers-amd64"}
KVM_MODULES = ("irqbypass", "ccp", "kvm", "kvm-amd")  # in the order of loading
QEMU_DEVICES = ("I440FX", "ACPI_PIIX4", "VIRTIO_PCI")
QEMU_OPTIONS = """--target-list=x86_64-softmmu --without-default-features
    --without-default-devices --with-devices-x86_64=rig --enable-tcg
    --enable-fdt=system --disable-install-blobs --disable-debug-info
    --disable-werror --with-git-submodules=ignore""".split()
CC = ["gcc", "-std=gnu11", "-O2", "-g", "-D_GNU_SOURCE", f"-I{TOP}"]


class Unavailable(Exception):
    """This machine cannot have a guest, for the reason given."""


class BuildError(Exception):
    """A part failed to build."""


def call(*command: str | Path, cwd: Path | None = None) -> str:
    # A calling make's variables and flags are not meant for these builds.
    unwanted = ("MAKEFLAGS", "MFLAGS", "CC", "CFLAGS", "CPPFLAGS", "LDFLAGS")
    env = {k: v for k, v in os.environ.items() if k not in unwanted}
    done = subprocess.run(
        command, cwd=cwd, env=env | {"LC_ALL": "C"}, text=True, check=False,
        stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if done.returncode != 0:
        raise BuildError(f"{' '.join(map(str, command))}:\n{done.stdout[-4000:]}")
    return done.stdout


def require_debian() -> None:
    try:
        release = platform.freedesktop_os_release()
    except OSError:
        release = {}
    found = (release.get("ID"), release.get("VERSION_ID"), platform.machine())
    if found != ("debian", "12", "x86_64"):
        raise Unavailable("the guest is built from Debian 12's x86-64 packages")


def prune() -> None:
    for stamp in CACHE.glob("*/.built"):
        if stamp.stat().st_mtime < time.time() - UNUSED_DAYS * 86400:
            stamp.unlink(missing_ok=True)
            shutil.rmtree(stamp.parent, ignore_errors=True)


def entry(name: str, inputs: Iterable[str | Path], build: Callable[[Path], None]) -> Path:
    """The folder that `build` fills from these files and strings."""
    require_debian()
    digest = hashlib.sha256()
    for item in inputs:
        digest.update(item.read_bytes() if isinstance(item, Path) else item.encode())
    folder = CACHE / f"{name}-{digest.hexdigest()[:16]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{name}.lock", "wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".built").exists():
            print(f"building {folder}", file=sys.stderr)
            prune()
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            build(folder)
        (folder / ".built").touch()
    return folder


class Apt:
    """The machine's Debian sources, with private lists: this needs no root.

    With `backports`, the same archive's next release and its backports instead.
    With an `architecture`, that one's packages, of which none counts as installed.
    """

    def __init__(self, backports: bool = False, architecture: str = "") -> None:
        self.scratch = tempfile.TemporaryDirectory(prefix="pmcd-apt.")
        self.folder = Path(self.scratch.name)
        self.options: list[str] = []
        if architecture:
            self.options = ["-o", "Dir::State::status=/dev/null",
                            "-o", f"APT::Architecture={architecture}",
                            "-o", f"APT::Architectures={architecture}"]
        for part in ("sources", "lists/partial", "cache"):
            (self.folder / part).mkdir(parents=True)
        etc = Path("/etc/apt")
        derive = self.with_backports if backports else self.with_sources
        for path in [*etc.glob("sources.list"), *etc.glob("sources.list.d/*")]:
            (self.folder / "sources" / path.name).write_text(derive(path))
        self.run("apt-get", "update")
        if backports:
            self.options = ["-o", "Dir::State::status=/dev/null",
                            "-o", f"APT::Default-Release={NEXT_RELEASE}-backports"]

    @staticmethod
    def with_sources(path: Path) -> str:
        text = path.read_text()
        if path.suffix == ".sources":
            stanzas = [s for s in text.split("\n\n") if re.search(rf"\s{RELEASE}", s)]
            return re.sub(r"(?m)^Types:.*", "Types: deb deb-src", "\n\n".join(stanzas))
        lines = re.findall(rf"(?m)^deb(\s.*\s{RELEASE}.*)", text)
        return "".join(f"deb{line}\ndeb-src{line}\n" for line in lines)

    @staticmethod
    def with_backports(path: Path) -> str:
        """Other archives have suites of the release's name too, but none for its updates."""
        text = path.read_text()
        suites = (NEXT_RELEASE, f"{NEXT_RELEASE}-backports")
        if path.suffix == ".sources":
            stanzas = [s for s in text.split("\n\n")
                       if re.search(rf"(?m)^Suites:.*\s{RELEASE}-updates", s)]
            return re.sub(r"(?m)^Suites:.*", f"Suites: {' '.join(suites)}", "\n\n".join(stanzas))
        archives = re.findall(rf"(?m)^(deb\s.*)\s{RELEASE}-updates\s", text)
        return "".join(f"{archive} {suite} main\n" for archive in archives for suite in suites)

    def run(self, program: str, *arguments: str) -> str:
        try:
            return call(
                program, "-o", "Dir::Etc::SourceList=/dev/null",
                "-o", f"Dir::Etc::SourceParts={self.folder}/sources",
                "-o", f"Dir::State::Lists={self.folder}/lists",
                "-o", f"Dir::Cache={self.folder}/cache", *self.options, *arguments,
                cwd=self.folder)
        except BuildError as error:
            last = str(error).strip().splitlines()[-1]
            raise Unavailable(f"Debian's packages cannot be had: {last}") from error

    def needs(self, package: str, pattern: str) -> list[str]:
        depends = self.run("apt-cache", "depends", package)
        return re.findall(rf"Depends: ({pattern}\S*)", depends)

    def unpack(self, into: Path, *packages: str) -> None:
        self.run("apt-get", "download", *packages)
        for deb in self.folder.glob("*.deb"):
            call("dpkg", "-x", deb, into)
            deb.unlink()


def build_qemu(folder: Path) -> None:
    needed = ("meson", "ninja", "dpkg-source")
    if missing := [tool for tool in needed if not shutil.which(tool)]:
        raise Unavailable(f"{missing[0]} is missing; run mk/packages.sh guest")
    apt = Apt()
    apt.run("apt-get", "source", "qemu")
    source = next(apt.folder.glob("qemu-7.2*/"))
    call("sh", HERE / "qemu/hooks.sh", cwd=source)
    devices = "".join(f"CONFIG_{device}=y\n" for device in QEMU_DEVICES)
    (source / "configs/devices/x86_64-softmmu/rig.mak").write_text(devices)
    call("./configure", *QEMU_OPTIONS, cwd=source)
    call("ninja", f"-j{len(os.sched_getaffinity(0))}", "qemu-system-x86_64",
         cwd=source / "build")
    shutil.copy(source / "build/qemu-system-x86_64", folder)


@functools.cache
def qemu() -> Path:
    hooks = sorted((HERE / "qemu").iterdir())
    return entry("qemu", [*hooks, *QEMU_OPTIONS, *QEMU_DEVICES], build_qemu) / "qemu-system-x86_64"


@functools.cache
def base() -> Path:
    """A tree that holds busybox and QEMU's firmware."""
    packages = ("busybox-static", "seabios", "qemu-system-data")
    return entry("base", packages, lambda folder: Apt().unpack(folder, *packages))


def use_own_libraries(folder: Path) -> None:
    """Makes the next release's build tools run on the C library that came with them."""
    libraries = folder / "usr/lib/x86_64-linux-gnu"
    loader = libraries / "ld-linux-x86-64.so.2"
    places = ("usr/bin/*", "usr/libexec/**/*", "usr/lib/linux-kbuild-*/**/*")
    for path in [path for place in places for path in folder.glob(place)]:
        if path.is_symlink() or not path.is_file():
            continue
        with open(path, "rb") as file:
            head = file.read(4096)
        if head.startswith(b"\x7fELF") and loader.name.encode() in head:
            program = path.rename(f"{path}.elf")
            command = shlex.join(map(str, [
                loader, "--library-path", libraries, "--argv0", path, program]))
            path.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
            path.chmod(0o755)


def unpack_compiler(apt: Apt, headers: str, folder: Path) -> None:
    """The compiler that a backported kernel was built with, and what its tools need."""
    gcc = apt.needs(headers, "gcc-")[0].replace("for-host", "x86-64-linux-gnu")
    tools = [gcc, *apt.needs(gcc, "cpp-"), *apt.needs(headers, "linux-kbuild-")]
    libraries = {name for tool in tools for name in apt.needs(tool, "(?:lib|zlib)")}
    apt.unpack(folder, *tools[:2], *libraries)
    use_own_libraries(folder)


def build_kernel(series: str, folder: Path) -> None:
    backported = series == "newest"
    apt = Apt(backported)
    headers = apt.needs(KERNELS[series], "linux-headers-")[0]
    apt.unpack(folder, headers, *apt.needs(headers, "linux-(?:headers|kbuild|base)-"))
    tree = folder / "usr/src" / headers
    for makefile in (tree / "Makefile", tree / ".kernelvariables"):
        if makefile.exists():
            text = re.sub(r"(?<=[ =])/usr/src/", f"{folder}/usr/src/", makefile.read_text())
            makefile.write_text(text)
    (folder / "build").symlink_to(tree)
    if backported:
        unpack_compiler(apt, headers, folder)

    image, package = apt.folder / "image", headers.replace("headers", "image")
    apt.unpack(image, *apt.needs(package, "linux-(?:binary|modules)-") or [package])
    shutil.copy(next(image.rglob("vmlinuz*")), folder / "vmlinuz")
    unpack_kernel(folder / "vmlinuz", folder / "vmlinux")
    (folder / "kvm").mkdir()
    for name in KVM_MODULES:
        packed = next(image.rglob(f"{name}.ko*"))
        (folder / f"kvm/{name}.ko").write_bytes(subprocess.check_output(["xz", "-dcf", packed]))


def unpack_kernel(vmlinuz: Path, vmlinux: Path) -> None:
    """Saves the guest from decompressing itself, which takes most of a boot."""
    data = vmlinuz.read_bytes()
    # The x86 boot protocol's header gives the payload's place.
    start = (data[0x1F1] + 1) * 512 + int.from_bytes(data[0x248:0x24C], "little")
    length = int.from_bytes(data[0x24C:0x250], "little") - 4
    payload = data[start:start + length]
    tool = "xz" if payload.startswith(b"\xfd7zXZ") else "zstd"
    vmlinux.write_bytes(subprocess.check_output([tool, "-dc"], input=payload))


@functools.cache
def kernel(series: str) -> Path:
    """A folder with vmlinuz, vmlinux, build and kvm, of Debian's newest in a series."""
    return entry(f"linux-{series}", KVM_MODULES, functools.partial(build_kernel, series))


@functools.cache
def module(series: str) -> Path:
    """pmcd.ko, built from a copy of this checkout's kmod folder."""
    headers = (kernel(series) / "build").resolve()
    sources = sorted(
        path for path in (TOP / "kmod").rglob("*")
        if re.fullmatch(r"Kbuild|[^.]+\.[ch]", path.name))

    def build(folder: Path) -> None:
        for path in sources:
            copy = folder / path.relative_to(TOP / "kmod")
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, copy)
        call("env", f"PATH={kernel(series)}/usr/bin:{os.environ['PATH']}",
             "make", "-j2", "-C", headers, f"M={folder}", "KCFLAGS=-Werror",
             "CONFIG_DEBUG_INFO_BTF_MODULES=", "modules")

    return entry(f"kmod-{series}", [str(headers), *sources], build) / "pmcd.ko"


@functools.cache
def programs() -> Path:
    """A folder with the model as model.so, and each of programs/*.c in bin."""
    folders = (HERE, HERE / "programs", TOP / "tests/sim/model")
    inputs = sorted(path for folder in folders for path in folder.glob("*.[ch]"))

    def build(folder: Path) -> None:
        call(*CC, "-c", "-fPIC", *(TOP / "tests/sim/model").glob("*.c"), cwd=folder)
        call("ar", "rcs", "model.a", *folder.glob("*.o"), cwd=folder)
        call(*CC, "-shared", "-fPIC", "-o", "model.so", *HERE.glob("*.c"), "model.a",
             cwd=folder)
        (folder / "bin").mkdir()
        for source in HERE.glob("programs/*.c"):
            # The model knows the workload by its address, WORKLOAD_BASE.
            place = ["-Wl,-Ttext-segment=0x70000000"] if source.stem == "work" else []
            call(*CC, "-static", *place, "-o", f"bin/{source.stem}", source, "model.a",
                 cwd=folder)

    return entry("programs", [*inputs, TOP / "kmod/abi.h"], build)
