"""Finds or starts this process's server, and calls its routes under /_parity/."""

import atexit
import functools
import importlib.metadata
import json
import os
import subprocess
import tempfile
import uuid
from http import HTTPStatus
from pathlib import Path
from typing import Any

from ._connection import Connection

# Where a process that points the SDKs at a session keeps the PARITY_URL that it was started with. A worker
# that inherits its environment can so tell `parity exec` from its parent's own server.
OUTER_URL = "PARITY_OUTER_URL"
ANNOUNCEMENT = "MOCK_ANTHROPIC_BASE_URL="


class ParityError(Exception):
    """The mock could not be started, or refused what it was asked."""


class NeedsRecording(ParityError):
    """The test's cassette cannot be played, and has to be recorded anew."""


class Server:
    """A running mock."""

    def __init__(self, url: str) -> None:
        self.url = url
        self._connection = Connection(url)
        # Sessions that follow each other share this id, and so their URL. A client that outlives one
        # test, or is made at import time, then reaches the session of the next.
        self.shared_id = uuid.uuid4().hex

    def call(self, method: str, route: str, body: object = None) -> Any:
        """Calls a route and returns its JSON. It goes past any proxy and any HTTP library that a test mocks."""
        payload = b"" if body is None else json.dumps(body, allow_nan=False).encode()
        try:
            response = self._connection.request(method, f"/_parity/{route}", payload)
            answer = json.loads(response.body)
        except (OSError, ValueError) as error:
            raise ParityError(f"no parity server answers at {self.url}: {error}\n{self.log()}".strip()) from None
        if response.status == HTTPStatus.CONFLICT:
            raise NeedsRecording(answer["error"]["message"])
        if response.status != HTTPStatus.OK:
            raise ParityError(answer["error"]["message"])
        return answer

    def outer_url(self) -> str:
        """The URL at which a child process should look for a server, or nothing if it should start its own."""
        return self.url

    def log(self) -> str:
        """What the server has printed, such as why a script does not load."""
        return ""

    def stray_misses(self) -> list[str]:
        """What was said to requests that came while no session was open. `parity exec` judges those itself."""
        return []


class OwnServer(Server):
    """A `parity serve` that ends with this process, however that ends: it exits when its stdin closes."""

    def __init__(self, folder: Path, flags: tuple[str, ...]) -> None:
        self._log = tempfile.TemporaryFile("a+", encoding="utf-8", errors="replace")  # noqa: SIM115
        self._process = subprocess.Popen(
            [find_binary(), "serve", "--until-stdin-closes", *flags],
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            text=True,
            # A Ctrl-C in a debugger must not end it.
            start_new_session=True,
        )
        self._owner = os.getpid()
        atexit.register(self._stop)

        first_line = self._process.stdout.readline() if self._process.stdout else ""
        if not first_line.startswith(ANNOUNCEMENT):
            self._process.wait()
            raise ParityError(f"`parity serve` did not start in {folder}:\n{self.log()}")
        super().__init__(first_line.removeprefix(ANNOUNCEMENT).strip())

    def outer_url(self) -> str:
        return ""

    def log(self) -> str:
        self._log.seek(0)
        return self._log.read().strip()

    def stray_misses(self) -> list[str]:
        entries = self.call("GET", "requests")["requests"]
        return [entry["error"] for entry in entries if entry["kind"] == "miss"]

    def _stop(self) -> None:
        is_forked_child = os.getpid() != self._owner
        if is_forked_child:
            return
        with self._process, self._log:
            self._process.kill()


@functools.cache
def server_for(folder: Path, flags: tuple[str, ...] = ()) -> Server:
    """The server of `parity exec`, if this process runs under it. Otherwise one that reads `folder`/parity.toml."""
    url = os.environ.get(OUTER_URL, os.environ.get("PARITY_URL", "")).rstrip("/")
    return Server(url) if url else OwnServer(folder, flags)


def find_binary() -> str:
    """The binary that PARITY_BIN names, or else the one that was installed with this package."""
    if chosen := os.environ.get("PARITY_BIN"):
        return chosen
    for file in importlib.metadata.files("parity-harness") or []:
        if file.name == "parity" and Path(file.locate()).is_file():
            return str(file.locate())
    raise ParityError("the parity-harness package has lost its binary; install it again, or set PARITY_BIN")
