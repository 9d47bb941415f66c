# SPDX-License-Identifier: BSD-2-Clause
"""Checks the relative links of Markdown pages."""

import re


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def relative_links(page):
    return [link for link in re.findall(r"\]\(([^) ]+)\)", prose(page)) if not re.match(r"[a-z]+:", link)]


def anchors(page):
    """The names that GitHub gives to the page's headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(pages):
    """Each link to a file or a heading that does not exist, as "page: link"."""
    broken = []
    for page in pages:
        for link in relative_links(page):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            if name.startswith("/") or not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {link}")
    return broken
