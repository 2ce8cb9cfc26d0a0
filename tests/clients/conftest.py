"""Starts the built binary for tests with real clients. `scripts/clients` installs the clients."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest
from projects import Project, install_tarballs, install_wheel
from sessions import Session
from stand_in import StandIn, standing_in

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent


@pytest.fixture(scope="session")
def parity() -> Path:
    binary = ROOT / "target/debug/parity"
    assert binary.exists(), f"{binary} is missing; run `cargo build`"
    return binary


def environment(home: Path) -> dict[str, str]:
    """All that the binary is given. Tests share one compile cache, under the build folder."""
    return {
        "PATH": os.defpath,
        "HOME": str(home),
        "XDG_CACHE_HOME": str(ROOT / "target/tmp"),
    }


def node_command(script: str, folder: Path) -> list[str]:
    """Copies one of the scripts here into an empty folder, and returns the command that runs it."""
    node = shutil.which("node")
    assert node, "node is not on PATH"
    # Node looks for packages beside the script that imports them.
    (folder / "node_modules").symlink_to(ROOT / ".clients/node/node_modules")
    return [node, str(shutil.copy(HERE / script, folder))]


@contextmanager
def serving(parity: Path, home: Path, flags: list[str | Path]) -> Iterator[str]:
    """Runs `parity serve`, and yields its address."""
    command = [parity, "serve", "--bind", "127.0.0.1:0", *flags]
    with subprocess.Popen(command, cwd=home, env=environment(home), stdout=subprocess.PIPE, text=True) as server:
        try:
            name, _, address = server.stdout.readline().strip().partition("=")
            assert name == "MOCK_ANTHROPIC_BASE_URL", "the server did not start"
            yield address
        finally:
            server.terminate()


@pytest.fixture(scope="session")
def url(parity: Path, tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    """The address of one `parity serve`, which all tests share."""
    with serving(parity, tmp_path_factory.mktemp("home"), ["--scenarios", HERE / "scenarios"]) as address:
        yield address


@pytest.fixture
def session(url: str) -> Iterator[Session]:
    """A session that must pass, and whose variables are all that the test has."""
    session = Session(url)
    with session.environment():
        yield session
    assert session.end()["failures"] == []


@pytest.fixture(scope="session")
def python_commands(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return install_wheel(tmp_path_factory.mktemp("venv"))


@pytest.fixture
def python_project(tmp_path: Path, python_commands: Path) -> Project:
    """An empty project that has installed the wheel."""
    folder = tmp_path / "project"
    folder.mkdir()
    return Project(folder, python_commands)


@pytest.fixture(scope="session")
def node_modules(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return install_tarballs(tmp_path_factory.mktemp("npm"))


@pytest.fixture
def node_project(tmp_path: Path, node_modules: Path) -> Project:
    """An empty project that has installed the npm tarballs."""
    folder = tmp_path / "project"
    folder.mkdir()
    (folder / "package.json").write_text("{}")
    (folder / "node_modules").symlink_to(node_modules)
    return Project(folder, node_modules / ".bin")


@pytest.fixture
def api() -> Iterator[StandIn]:
    with standing_in() as server:
        yield server
