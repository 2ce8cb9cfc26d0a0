"""Where a test's cassette is, and which cassettes no test owns."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

FOLDER = "cassettes"
ENDING = ".json"
# How much of a test's name is in its file's name.
KEPT_CHARS = 80
HASH_DIGITS = 10
# Windows has devices of these names, whatever their ending.
DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)", re.IGNORECASE)
MARK = b'"parity_cassette"'


def default_file(module: Path, test: str) -> Path:
    return module.parent / FOLDER / module.stem / file_name(test)


def file_name(test: str) -> str:
    """A name that is valid on any system, and that no other test has even where letter case does not count."""
    if re.fullmatch(r"[a-z0-9_]+", test) and len(test) <= KEPT_CHARS and not DEVICE.fullmatch(test):
        return test + ENDING
    readable = re.sub(r"[^A-Za-z0-9_]+", "-", test)[:KEPT_CHARS].strip("-")
    digest = hashlib.sha256(test.encode(errors="backslashreplace")).hexdigest()
    return f"{readable}-{digest[:HASH_DIGITS]}{ENDING}"


def unowned(folders: Iterable[Path], modules: set[Path], owned: set[Path]) -> list[Path]:
    """The cassettes of the tests in these folders that are not `owned`.

    A module that exists but is not among the collected `modules`, as one that was skipped whole, keeps all its own.
    """
    found = []
    for folder in folders:
        for file in folder.glob(f"{FOLDER}/*/*{ENDING}"):
            module = folder / f"{file.parent.name}.py"
            is_known = module in modules or (module.stem.isidentifier() and not module.exists())
            if is_known and file not in owned and is_cassette(file):
                found.append(file)
    return sorted(found)


def is_cassette(file: Path) -> bool:
    """Other tools keep their recordings in the same folders."""
    try:
        return MARK in file.read_bytes()
    except OSError:
        return False
