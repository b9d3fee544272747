#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Usage: .ci/links.py FILE...

Checks that each relative link in a Markdown file leads to a file, and to a
heading if it names one. In any file, a path of a page under docs/ must exist
too. Run it from the top of the tree. Links to other sites are not followed.
"""
import re
import sys
from collections.abc import Iterator
from pathlib import Path

FENCED = re.compile(r"^ *```.*?^ *```", re.MULTILINE | re.DOTALL)
HEADING = re.compile(r"^#+ (.*)", re.MULTILINE)
LINK = re.compile(r"\]\(([^):\s]+)\)")
MENTION = re.compile(r"(?<![a-zA-Z0-9/])docs/[\w/-]+\.md(?:#[\w-]+)?")


def prose(text: str) -> str:
    """Empties the blocks of code, and keeps the numbers of the lines."""
    return FENCED.sub(lambda block: "\n" * block[0].count("\n"), text)


def anchors(page: Path) -> set[str]:
    """Names the headings as GitHub does, which numbers those that repeat."""
    found: set[str] = set()
    if page.suffix != ".md":
        return found
    for heading in HEADING.findall(prose(page.read_text(encoding="utf-8"))):
        name = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        anchor, repeats = name, 0
        while anchor in found:
            repeats += 1
            anchor = f"{name}-{repeats}"
        found.add(anchor)
    return found


def faults(file: Path) -> Iterator[str]:
    text = file.read_text(encoding="utf-8", errors="replace")
    links = [(match, match[0], Path()) for match in MENTION.finditer(text)]
    if file.suffix == ".md":
        for match in LINK.finditer(prose(text)):
            links.append((match, match[1], file.parent))
    for match, link, folder in links:
        path, _, anchor = link.partition("#")
        target = folder / path if path else file
        line = match.string.count("\n", 0, match.start()) + 1
        if not target.exists():
            yield f"{file}:{line}: {link}: no such file"
        elif anchor and anchor not in anchors(target):
            yield f"{file}:{line}: {link}: no such heading"


if __name__ == "__main__":
    broken = {fault for name in sys.argv[1:] for fault in faults(Path(name))}
    sys.exit("\n".join(sorted(broken)) or None)
