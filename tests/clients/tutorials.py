"""Follows a page of docs/tutorials as its reader would. Every fenced block is a step:

- A `console` block has commands, each after `$ ` and above all that it prints. `…` stands for any text in a line, and
  alone in a line for any lines. A command must exit with 0, unless the next is `echo $?`.
- A `diff` block changes the file that the line before it names last, as in "Change `app.py`:".
- Any other block is the whole of the file that is named so.
"""

import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

PAGES = Path(__file__).resolve().parents[2] / "docs/tutorials"
BLOCK = re.compile(r"^(?P<lead>[^\n]*)\n\n```(?P<kind>\w+)\n(?P<text>.*?)^```$", re.MULTILINE | re.DOTALL)


@dataclass
class Terminal:
    """Runs one command at a time, and keeps the folder, the variables and the exit code that each leaves."""

    folder: Path
    variables: dict[str, str]
    code: int = 0

    def run(self, command: str) -> str:
        with tempfile.NamedTemporaryFile("r") as left:
            script = f"trap 'env -0 >{left.name}' EXIT\n(exit {self.code})\n{command}"
            ran = subprocess.run(
                ["bash", "-c", script],
                cwd=self.folder,
                env=self.variables,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                timeout=900,
                check=False,
            )
            self.variables = dict(entry.split("=", 1) for entry in left.read().split("\0") if entry)
        self.folder = Path(self.variables["PWD"])
        self.code = ran.returncode
        return ran.stdout


def fits(shown: str, printed: str) -> bool:
    pattern = "".join(
        r"(?:.*\n)*" if line == "…" else ".*".join(map(re.escape, line.split("…"))) + "\n"
        for line in shown.splitlines()
    )
    return re.fullmatch(pattern, "".join(line.rstrip() + "\n" for line in printed.splitlines())) is not None


def run_commands(block: str, terminal: Terminal) -> None:
    before, *entries = re.split(r"^\$ ", block, flags=re.MULTILINE)
    assert entries and not before, f"this block does not start with a command:\n{block}"
    for entry, following in zip(entries, [*entries[1:], ""], strict=True):
        command, _, shown = entry.partition("\n")
        printed = terminal.run(command)
        assert fits(shown, printed), f"the page shows:\n$ {entry}\nbut the command printed:\n{printed}"
        may_fail = following.startswith("echo $?\n")
        assert terminal.code == 0 or may_fail, f"`{command}` exited with {terminal.code}:\n{printed}"


def change(file: Path, diff: str) -> None:
    lines = diff.splitlines(keepends=True)
    old = "".join(line[1:] for line in lines if not line.startswith("+"))
    new = "".join(line[1:] for line in lines if not line.startswith("-"))
    text = file.read_text()
    assert text.count(old) == 1, f"{file.name} does not have this just once:\n{old}"
    file.write_text(text.replace(old, new))


def follow(page: str, terminal: Terminal) -> None:
    blocks = list(BLOCK.finditer(page))
    assert blocks and page.count("```") == 2 * len(blocks), "the page has no step, or a block that is not one"
    for block in blocks:
        if block["kind"] == "console":
            run_commands(block["text"], terminal)
            continue
        name = re.search(r"`([^`]+)`:$", block["lead"])
        assert name, f"this line names no file for the block below it: {block['lead']}"
        file = terminal.folder / name[1]
        if block["kind"] == "diff":
            change(file, block["text"])
        else:
            file.write_text(block["text"])
