"""The mark `parity_cassette` and the flag `--parity-record`. The server does all the recording and replaying."""

import os
import shlex
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from . import _cassette_names as names
from ._session import printable

MARK = "parity_cassette"
FLAG = "--parity-record"
# With one of these options, pytest may leave tests out without collecting them.
NARROWING_OPTIONS = ["lf", "stepwise", "ignore", "ignore_glob", "pyargs", "keyword", "markexpr", "deselect"]
HAS_FAILED = pytest.StashKey[bool]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        FLAG,
        choices=["missing", "all"],
        help=f"call the real APIs, and write the cassette of each test that has the mark {MARK} and passes",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        f"{MARK}(file=None, *, redactor=None, policy=None, volatile=None): "
        f"answer the test's calls from its cassette, which {FLAG} writes",
    )
    record_mode(config)
    config.pluginmanager.register(Owners(config))


def record_mode(config: pytest.Config) -> str | None:
    """A recording spends the user's keys, so no file that came with the project may ask for one."""
    mode: str | None = getattr(config.known_args_namespace, "parity_record", None)
    typed = [*map(str, config.invocation_params.args), *shlex.split(os.environ.get("PYTEST_ADDOPTS", ""))]
    if mode and not any(word.partition("=")[0] == FLAG for word in typed):
        raise pytest.UsageError(f"a settings file cannot turn on {FLAG}; give it on the command line")
    return mode


def server_flags(config: pytest.Config) -> tuple[str, ...]:
    flags = ["--cassettes", str(config.rootpath), "--cassettes", str(config.invocation_params.dir)]
    if mode := record_mode(config):
        flags += ["--record", mode]
    return tuple(flags)


def is_marked(item: pytest.Item) -> bool:
    return item.get_closest_marker(MARK) is not None


def session_options(item: pytest.Item) -> dict[str, Any]:
    """What the test's session is opened with. The server checks the mark's keys."""
    if not is_marked(item):
        return {}
    cassette = mark_keys(item)
    if "record" in cassette:
        pytest.fail(f"{MARK} cannot turn on recording; give {FLAG} on the command line", pytrace=False)
    if any(len(mark.args) > 1 for mark in item.iter_markers(MARK)):
        pytest.fail(f"{MARK} takes only the file by its position; name the other options", pytrace=False)
    if cassette.get("file"):
        module = os.path.relpath(item.path, file_of(item).parent)
        cassette["test"] = printable(f"{module}::{name_of(item)}")
    cassette["file"] = str(file_of(item))
    cassette["record"] = record_mode(item.config)
    if cassette.get("policy"):
        cassette["policy"] = str(item.path.parent / cassette["policy"])
    if Path(cassette.get("redactor") or "").suffix:
        cassette["redactor"] = str(item.path.parent / cassette["redactor"])
    return {"cassette": cassette}


def mark_keys(item: pytest.Item) -> dict[str, Any]:
    """The keys of the test's own mark, over those of its class's and its module's."""
    keys: dict[str, Any] = {}
    for mark in reversed(list(item.iter_markers(MARK))):
        keys.update(mark.kwargs)
        if mark.args:
            keys["file"] = mark.args[0]
    return keys


def file_of(item: pytest.Item) -> Path:
    if named := mark_keys(item).get("file"):
        return Path(os.path.normpath(item.path.parent / str(named)))
    return names.default_file(item.path, name_of(item))


def name_of(item: pytest.Item) -> str:
    classes = [node.name for node in item.listchain() if isinstance(node, pytest.Class)]
    return ".".join([*classes, item.name])


def with_advice(failures: str, item: pytest.Item) -> str:
    """Adds the command that records the test to the failures of its replay."""
    if not failures or not is_marked(item) or record_mode(item.config):
        return failures
    return f"{failures}\n{to_record(item, 'missing')}"


def to_record(item: pytest.Item, mode: str) -> str:
    module = os.path.relpath(item.path, item.config.invocation_params.dir)
    test = item.nodeid.partition("::")[2]
    command = shlex.join(["pytest", f"{FLAG}={mode}", f"{module}::{test}"])
    return f"to record it: {printable(command)}"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    is_new_attempt = report.when == "setup"
    item.stash[HAS_FAILED] = report.failed or (item.stash.get(HAS_FAILED, False) and not is_new_attempt)
    return report


def has_passed(item: pytest.Item) -> bool:
    """For a test that raised nothing. A subtest fails without raising, and so does a test of unittest's."""
    return not item.stash.get(HAS_FAILED, False) and not getattr(item, "_excinfo", None)


class Owners:
    """Learns which cassettes the collected tests own, and names the others at the end of a full run."""

    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.folders: set[Path] = set()
        self.modules: set[Path] = set()
        self.items: list[pytest.Item] = []
        self.is_partial = any(config.getoption(name, None) for name in NARROWING_OPTIONS)
        self.found_by_workers: set[str] = set()

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        self.is_partial |= report.failed
        if isinstance(collector, pytest.Directory):
            self.folders.add(collector.path)
        elif isinstance(collector, pytest.Module) and report.passed:
            self.modules.add(collector.path)
        return report

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self.items.append(item)

    def unowned(self) -> list[str]:
        asked_for = [(self.config.invocation_params.dir / word).resolve() for word in self.config.args]
        if self.is_partial or not all(path.is_dir() for path in asked_for):
            return []
        folders = [folder for folder in self.folders if any(map(folder.resolve().is_relative_to, asked_for))]
        owned = {file_of(item) for item in self.items if is_marked(item)}
        return [str(file) for file in names.unowned(folders, self.modules, owned)]

    def pytest_sessionfinish(self) -> None:
        """Under xdist, only the workers collect."""
        if (output := getattr(self.config, "workeroutput", None)) is not None:
            output[MARK] = self.unowned()

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: object) -> None:
        self.found_by_workers.update(getattr(node, "workeroutput", {}).get(MARK, []))

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter, exitstatus: int) -> None:
        files = sorted({*self.unowned(), *self.found_by_workers})
        if files and exitstatus != pytest.ExitCode.INTERRUPTED:
            terminalreporter.section("cassettes that no test owns", yellow=True)
            for file in files:
                terminalreporter.line(printable(os.path.relpath(file, self.config.invocation_params.dir)))
