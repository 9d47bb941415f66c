# SPDX-License-Identifier: BSD-2-Clause
"""The links and paths in the documentation, in the checkout and once installed."""

import re

import pytest
from harness import ROOT, run
from links import broken_links, relative_links

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("proto/*.md")]
MANUALS = [path for top in ("kmod", "libpmcd", "pmcctl", "pmcd") for path in (ROOT / top).rglob("*.[1-9]")
           if ".so." not in path.name]
SOURCE_PATH = r"(?<![\w/.-])(?:docs|kmod|libpmcd|mk|pmcctl|pmcd|proto|rc\.d|tests)/[\w/.*-]*[\w/*]"
NOT_IN_A_CHECKOUT = {"kmod/pmcd.ko", "tests/fuzz/seeds/TARGET/"}


def test_a_broken_link_is_found(folder):
    (folder / "a.md").write_text("# It's here\n[1](#its-here) [2](b.md) [3](a.md#absent) [4](https://example.org/)\n")
    assert broken_links([folder / "a.md"]) == ["a.md: b.md", "a.md: a.md#absent"]


def test_the_links_work_in_the_checkout():
    assert broken_links(PAGES) == []


def test_the_readme_lists_every_page():
    linked = {ROOT / link for link in relative_links(ROOT / "README.md")}
    assert {*PAGES, *MANUALS} - linked == {ROOT / "README.md"}


def test_the_paths_that_are_named_exist():
    named = {(page.name, path) for page in PAGES + MANUALS for path in re.findall(SOURCE_PATH, page.read_text())}
    assert len(named) > 50
    assert sorted((page, path) for page, path in named if path not in NOT_IN_A_CHECKOUT
                  and not any(ROOT.glob(path.rstrip("/")))) == []


@pytest.mark.parametrize("examples", ["/opt/share/examples/pmcd", "/opt/share/doc/pmcd/examples", "/srv/examples"])
def test_the_links_work_once_installed(folder, examples):
    """tests/service checks the Debian package, in which some files are compressed."""
    result = run("env", "-u", "MAKEFLAGS", "-u", "MFLAGS", "make", "-s", "install", f"DESTDIR={folder}",
                 "PREFIX=/opt", f"EXAMPLESDIR={examples}", cwd=ROOT)
    assert result.returncode == 0, result.stderr
    docs = folder / "opt/share/doc/pmcd"
    assert {page.name for page in docs.glob("*.md")} == {page.name for page in PAGES}
    assert {path.name for path in folder.glob("opt/share/man/*/*")} >= {path.name for path in MANUALS}
    assert broken_links(docs.glob("*.md")) == []
    assert {"security.md#known-gaps", "protocol.md", "flamegraph.svg"} <= set(relative_links(docs / "README.md"))
    assert any(link.endswith("/rules.yml") for link in relative_links(docs / "prometheus.md"))
    assert "| pmcctl(1) |" in (docs / "README.md").read_text()
