"""What a session costs: the time to open and end one, and the memory that very many leave behind."""

import http.client
import json
import time
from statistics import median
from typing import Any

from bodies import bodies
from servers import BUILT_IN, HEADERS, PATH, running
from targets import judge

SESSIONS = 100_000
TIMED_SESSIONS = 2000
OPEN_AND_END_MS = 2
# What the allocator may add without anything having leaked: ten bytes a session.
SLACK_MB = 1
REQUEST = bodies()["171 B"]


class Client:
    """Talks to a server over one connection, as a test runner does."""

    def __init__(self, port: int) -> None:
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
        self.origin = f"http://127.0.0.1:{port}"

    def send(self, method: str, path: str, body: bytes = b"") -> bytes:
        self.connection.request(method, path, body, HEADERS)
        response = self.connection.getresponse()
        answer = response.read()
        if response.status != 200:
            raise RuntimeError(f"{method} {path} answered {response.status}: {answer[:300]!r}")
        return answer

    def open(self) -> Any:
        return json.loads(self.send("POST", "/_parity/sessions", b"{}"))

    def end(self, session: Any) -> None:
        verdict = json.loads(self.send("DELETE", f"/_parity/sessions/{session['id']}"))
        if not verdict["ok"]:
            raise RuntimeError(f"a session failed: {verdict}")

    def empty_test(self) -> float:
        """Opens a session and ends it. Returns the milliseconds that this took."""
        started = time.perf_counter()
        self.end(self.open())
        return (time.perf_counter() - started) * 1000

    def test_with_a_reply(self) -> float:
        """The same, with one reply queued and asked for in between."""
        started = time.perf_counter()
        session = self.open()
        self.send("POST", f"/_parity/sessions/{session['id']}/replies", b'{"text": "Hello"}')
        self.send("POST", session["url"].removeprefix(self.origin) + PATH, REQUEST)
        self.end(session)
        return (time.perf_counter() - started) * 1000


def main(home: str) -> None:
    with running(BUILT_IN, home, pinned=False) as server:
        server.ask(REQUEST)
        client = Client(server.port)
        empty = median(client.empty_test() for _ in range(TIMED_SESSIONS))
        with_reply = median(client.test_with_a_reply() for _ in range(TIMED_SESSIONS))

        before = server.megabytes()
        for _ in range(SESSIONS):
            client.test_with_a_reply()
        after = server.megabytes()

    judge("opening and ending a session", f"{empty:.2f} ms", f"under {OPEN_AND_END_MS}", empty < OPEN_AND_END_MS)
    print(f"       the same with one reply queued and asked for: {with_reply:.2f} ms")
    figure = f"from {before:.1f} to {after:.1f} MB"
    judge(f"memory over {SESSIONS:,} sessions", figure, "no growth", after - before < SLACK_MB)
