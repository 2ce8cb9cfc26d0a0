"""A real OCI registry on loopback, and users of parity who each have a home of their own."""

import json
import os
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
REGISTRY = ROOT / ".clients/registry/docker-registry"
USER = "tester"
PASSWORD = "made-up-password"
# The registry takes only bcrypt.
PASSWORD_HASH = "$2b$04$2Y2MQhtJHitQmLDs/sj2POSqPlPiotCnXGlwCLjDUolcbGDIdNPS."


@contextmanager
def running_registry(folder: Path, *, wants_password: bool = False, tls: dict[str, str] | None = None) -> Iterator[str]:
    """Runs docker-registry on a free port, and yields its host and port."""
    assert REGISTRY.exists(), f"{REGISTRY} is missing; run scripts/registry"
    folder.mkdir(exist_ok=True)
    http = {"addr": "127.0.0.1:0", "tls": tls or {}}
    settings = {"version": "0.1", "storage": {"filesystem": {"rootdirectory": str(folder / "data")}}, "http": http}
    if wants_password:
        (folder / "passwords").write_text(f"{USER}:{PASSWORD_HASH}\n")
        settings["auth"] = {"htpasswd": {"realm": "packs", "path": str(folder / "passwords")}}
    (folder / "settings.yml").write_text(json.dumps(settings))

    log = folder / "log"
    command = [REGISTRY, "serve", folder / "settings.yml"]
    with log.open("w") as output, subprocess.Popen(command, env={}, stdout=output, stderr=output) as server:
        try:
            while not (listening := re.search(r'listening on (127\.0\.0\.1:\d+)[",]', log.read_text())):
                assert server.poll() is None, log.read_text()
                time.sleep(0.02)
            yield listening[1]
        finally:
            server.kill()


class User:
    """An empty project and a new home. Only the compiled code is shared with other tests."""

    def __init__(self, folder: Path) -> None:
        self.project = folder / "project"
        self.home = folder / "home"
        self.env = {"PATH": os.defpath, "HOME": str(self.home)}
        self.project.mkdir(parents=True)

        own, shared = self.home / ".cache/parity/compiled", ROOT / "target/tmp/parity/compiled"
        for compiled in (own, shared):
            compiled.mkdir(mode=0o700, parents=True, exist_ok=True)
        (shared / "modules").mkdir(exist_ok=True)
        (own / "modules").symlink_to(shared / "modules")

    def run(self, *command: str | Path, code: int = 0) -> subprocess.CompletedProcess[str]:
        ran = subprocess.run(command, cwd=self.project, env=self.env, capture_output=True, text=True, check=False)
        assert ran.returncode == code, ran.stdout + ran.stderr
        return ran

    def parity(self, *args: str | Path, code: int = 0) -> subprocess.CompletedProcess[str]:
        return self.run(ROOT / "target/debug/parity", *args, code=code)
