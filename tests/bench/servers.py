"""Starts parity and its peers, each with an empty environment and a folder of its own."""

import http.client
import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import urlsplit

from bodies import PROMPT

REPO = Path(__file__).resolve().parents[2]
# The first is what `cargo install` gives, and the second is the one in the wheel and in the npm package.
PARITY = str(REPO / "target/bench/installed")
PACKAGED = str(REPO / "target/bench/packaged")
SERVER_CORE, CLIENT_CORE = sorted(os.sched_getaffinity(0))[:2]
PATH = "/v1/messages"
HEADERS = {"content-type": "application/json", "authorization": "Bearer test", "anthropic-version": "2023-06-01"}
REPLY = "Mock streaming says hello from the parity harness."


@dataclass
class Kind:
    """A way to start a server. `{port}` in its command is a free one."""

    name: str
    command: list[str]
    files: dict[str, bytes] = field(default_factory=dict)
    # A reply to queue in a session, which then gets all the requests.
    inline: dict[str, object] | None = None


def parity(name: str, *flags: str, files: dict[str, bytes] | None = None) -> Kind:
    return Kind(name, [PARITY, "serve", "--bind", "127.0.0.1:{port}", *flags], files or {})


def dropped_in(name: str, file: str, content: bytes) -> Kind:
    return parity(name, "--scenarios", "scenarios", files={f"scenarios/{file}": content})


BUILT_IN = parity("parity, built-in scenario")
SCRIPT = f'name = "streaming_text"\n[[turn]]\ntext = "{REPLY}"\nchunk_chars = 25\n'.encode()
SCRIPTED = dropped_in("parity, script", "mine.toml", SCRIPT)
INLINE = replace(parity("parity, inline reply"), inline={"text": REPLY, "chunk_chars": 25, "times": "any"})
CLAW = (REPO / "host/builtin/scenarios/claw.wasm").read_bytes()
COMPONENT = dropped_in("parity, dropped-in component", "mine.wasm", CLAW)
OURS = [BUILT_IN, SCRIPTED, INLINE, COMPONENT]


def fixtures(prompt_key: str) -> dict[str, bytes]:
    fixture = {"match": {prompt_key: PROMPT}, "response": {"content": REPLY}}
    return {"fixtures.json": json.dumps({"fixtures": [fixture]}).encode()}


# Each is quiet and has no delay, and is otherwise as it comes. VidaiMock gives a reply of its own.
AIMOCK_COMMAND = ["llmock", "-p", "{port}", "-f", "fixtures.json", "--log-level", "silent"]
AIMOCK = Kind("aimock", AIMOCK_COMMAND, fixtures("userMessage"))
PEERS = [
    AIMOCK,
    Kind("llmposter", ["llmposter", "--port", "{port}", "--fixtures", "fixtures.json"], fixtures("user_message")),
    Kind("VidaiMock", ["vidaimock", "--host", "127.0.0.1", "--port", "{port}", "--mode", "benchmark"]),
]


def installed(kind: Kind) -> bool:
    return shutil.which(kind.command[0]) is not None


@dataclass
class Server:
    process: subprocess.Popen[bytes]
    port: int
    started: float
    # What comes before each path.
    root: str = ""

    def ask(self, body: bytes, path: str = PATH) -> bytes:
        """Posts as soon as the server listens. Anything but success is an error."""
        while True:
            connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
            try:
                connection.request("POST", self.root + path, body, HEADERS)
                break
            except ConnectionRefusedError:
                if self.process.poll() is not None or time.perf_counter() > self.started + 60:
                    raise
                time.sleep(0.0005)
        response = connection.getresponse()
        answer = response.read()
        connection.close()
        if response.status >= 300:
            raise RuntimeError(f"{self.process.args!r} answered {response.status}: {answer[:300]!r}")
        return answer

    def enter_session(self, reply: dict[str, object]) -> None:
        session = json.loads(self.ask(b"{}", "/_parity/sessions"))
        self.ask(json.dumps(reply).encode(), f"/_parity/sessions/{session['id']}/replies")
        self.root = urlsplit(session["url"]).path

    def megabytes(self, which: str = "VmRSS") -> float:
        """Resident memory now, or with `VmHWM` at its peak."""
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(which)) * 1024 / 1e6


def environment(home: str) -> dict[str, str]:
    return {"PATH": os.environ["PATH"], "HOME": home}


@contextmanager
def running(kind: Kind, home: str, pinned: bool = True) -> Iterator[Server]:
    """parity keeps compiled code under `home`."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [word.format(port=port) for word in kind.command]
    if pinned:
        command = ["taskset", "--cpu-list", str(SERVER_CORE), *command]
    with tempfile.TemporaryDirectory() as folder:
        for name, content in kind.files.items():
            Path(folder, name).parent.mkdir(exist_ok=True)
            Path(folder, name).write_bytes(content)
        # parity waits for a file that was saved in the last few milliseconds, in case it is still being written.
        time.sleep(0.05)
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=environment(home), stdout=subprocess.DEVNULL)
        try:
            server = Server(process, port, started)
            if kind.inline:
                server.enter_session(kind.inline)
            yield server
        finally:
            process.kill()
            process.wait()
