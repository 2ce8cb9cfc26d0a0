"""Projects outside the checkout that have installed the packages in target/dist, as a user's would."""

import os
import shutil
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DIST = ROOT / "target/dist"
NODE_MODULES = ROOT / ".clients/node/node_modules"


@dataclass
class Ran:
    code: int
    output: str

    def expect(self, code, *words):
        assert self.code == code, self.output
        for text in words:
            assert text in self.output, f"no {text!r} in:\n{self.output}"
        return self


@dataclass
class Project:
    folder: Path
    # The folder that has the commands which the project has installed.
    commands: Path

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))

    def copy_example(self, name):
        shutil.copytree(ROOT / "examples" / name, self.folder, dirs_exist_ok=True)

    def edit(self, name, old, new):
        path = self.folder / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    def environment(self, **more):
        """No Rust is on its PATH. Tests share one compile cache, under the build folder."""
        node = Path(shutil.which("node")).parent
        return {
            "PATH": f"{self.commands}:{node}:{os.defpath}",
            "HOME": str(self.folder.parent),
            "XDG_CACHE_HOME": str(ROOT / "target/tmp"),
            "NO_COLOR": "1",
            # Without this setting, pytest-asyncio warns in every run.
            "PYTEST_ADDOPTS": "-o asyncio_default_fixture_loop_scope=function",
            **more,
        }

    def start(self, *command, **variables):
        return subprocess.Popen(
            command,
            cwd=self.folder,
            env=self.environment(**variables),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def run(self, *command, **variables):
        with self.start(*command, **variables) as process:
            try:
                output, _ = process.communicate(timeout=300)
            finally:
                process.kill()
        return Ran(process.returncode, output)


def built(pattern):
    found = sorted(DIST.glob(pattern))
    assert found, f"{DIST} has no {pattern}; `make test-clients` builds it"
    return found


def install_wheel(folder):
    """Makes an environment with the wheel, which also sees the pinned clients. Returns its commands' folder."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    pip = [sys.executable, "-m", "pip", "--quiet", "--python", folder / "bin/python"]
    subprocess.run([*pip, "install", "--no-index", "--no-deps", *built("*.whl")], check=True)
    (own_packages,) = folder.glob("lib/*/site-packages")
    (other_packages,) = Path(sys.prefix).glob("lib/*/site-packages")
    (own_packages / "clients.pth").write_text(f"{other_packages}\n")
    return folder / "bin"


def install_tarballs(folder):
    """Installs the npm packages in the folder, beside the pinned clients. Returns its node_modules."""
    (folder / "package.json").write_text("{}")
    install = ["npm", "install", "--offline", "--no-audit", "--no-fund", "--loglevel=error", *built("*.tgz")]
    subprocess.run(install, cwd=folder, env={"PATH": os.environ["PATH"], "HOME": str(folder)}, check=True)
    modules = folder / "node_modules"
    for package in [*NODE_MODULES.glob("[!.]*"), *NODE_MODULES.glob(".bin/*")]:
        (modules / package.relative_to(NODE_MODULES)).symlink_to(package.resolve())
    return modules


def assert_server_ends_with_killed_runner(project, *command):
    """The command prints `ready` once it has a session, and then waits."""
    with project.start(*command) as runner:
        try:
            assert "ready\n" in runner.stdout
            assert len(servers_of(project)) == 1
        finally:
            runner.kill()
    deadline = time.monotonic() + 60
    while servers_of(project):
        assert time.monotonic() < deadline, "the server outlived its runner"
        time.sleep(0.05)


def servers_of(project):
    """The ids of the `parity serve` processes that run in the project's folder."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            is_server = b"\0serve\0" in (process / "cmdline").read_bytes()
            if is_server and (process / "cwd").resolve() == project.folder.resolve():
                found.append(int(process.name))
        except OSError:
            continue
    return found
