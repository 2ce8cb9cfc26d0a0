"""Checks that each relative link in the tracked Markdown files leads to a tracked file or folder, and to a heading."""

import os
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

FENCED_BLOCK = re.compile(r"^ *(`{3,}|~{3,}).*?^ *\1 *$", re.MULTILINE | re.DOTALL)
CODE_SPAN = re.compile(r"(`+).+?\1")
HEADING = re.compile(r"^#{1,6} +(.+?)[ #]*$", re.MULTILINE)
# The target of an inline link or an image, or that of a link's definition.
TARGET = re.compile(r"(?:\]\(|^\[[^\]]+\]: *)<?([^\s()<>]+)", re.MULTILINE)


def without_blocks(page: Path) -> str:
    """The page's text with its fenced blocks emptied. Each line keeps its number."""
    return FENCED_BLOCK.sub(lambda block: "\n" * block[0].count("\n"), page.read_text(encoding="utf-8"))


def anchors(page: Path) -> set[str]:
    """The anchors that GitHub gives the page's headings. One that repeats gets a number."""
    seen: Counter[str] = Counter()
    found = set()
    for heading in HEADING.findall(without_blocks(page)):
        words = re.sub(r"\]\([^)]*\)", "", heading).lower()
        anchor = re.sub(r"[^\w -]", "", words).replace(" ", "-")
        found.add(f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor)
        seen[anchor] += 1
    return found


def links(page: Path) -> Iterator[tuple[int, str]]:
    """Each link's line and target."""
    text = CODE_SPAN.sub("", without_blocks(page))
    for link in TARGET.finditer(text):
        yield text.count("\n", 0, link.start()) + 1, link[1]


def problem(page: Path, target: str, tracked: set[Path]) -> str | None:
    url = urlsplit(target)
    if url.scheme or url.netloc:
        return None
    path = Path(os.path.normpath(page.parent / unquote(url.path))) if url.path else page
    if path not in tracked:
        return f"git tracks no {path}"
    if url.fragment and path.suffix == ".md" and unquote(url.fragment) not in anchors(path):
        return f"{path} has no such heading"
    return None


def main() -> int:
    listing = subprocess.run(["git", "ls-files", "-z"], check=True, stdout=subprocess.PIPE, text=True).stdout
    files = [Path(name) for name in listing.split("\0") if name and Path(name).exists()]
    tracked = {path for file in files for path in (file, *file.parents)}
    broken = [
        f"{page}:{line}: {target}: {why}"
        for page in files
        if page.suffix == ".md"
        for line, target in links(page)
        if (why := problem(page, target, tracked))
    ]
    for message in broken:
        print(message, file=sys.stderr)
    return 1 if broken else 0


if __name__ == "__main__":
    sys.exit(main())
