"""Speaks just enough HTTP for the server's own routes, over a connection that it keeps.

Every test makes several such calls. With http.client they would cost more than the rest of the test, and a library
that mocks HTTP could intercept them.
"""

import atexit
import os
import re
import socket
import threading
from dataclasses import dataclass
from http import HTTPStatus
from time import monotonic
from urllib.parse import urlsplit

# The server closes a connection that stays idle, so one that has rested for this many seconds is not used again.
MAX_REST = 60
READ_BYTES = 65536
END_OF_HEAD = b"\r\n\r\n"
HEAD = re.compile(rb"HTTP/1\.1 (?P<status>\d+) .*\r\ncontent-length: (?P<length>\d+)", re.DOTALL | re.IGNORECASE)


@dataclass(frozen=True)
class Response:
    status: int
    body: bytearray


class Connection:
    """The way to one server. Threads take turns on it, and a forked child opens its own socket."""

    def __init__(self, url: str) -> None:
        self._address = urlsplit(url)
        self._lock = threading.Lock()
        self._socket: socket.socket | None = None
        self._owner = os.getpid()
        self._last_used = 0.0
        atexit.register(self._close)

    def request(self, method: str, path: str, body: bytes) -> Response:
        """Raises OSError if no whole response comes."""
        head = (
            f"{method} {self._address.path}{path} HTTP/1.1\r\n"
            f"host: {self._address.netloc}\r\n"
            f"content-length: {len(body)}\r\n\r\n"
        )
        with self._lock:
            try:
                connected = self._connected()
                connected.sendall(head.encode() + body)
                response = read_response(connected)
            except BaseException:
                # What is left of this response must not be taken for the next.
                self._close()
                raise
            self._last_used = monotonic()
            # The server may have refused the request without reading all of it.
            if response.status != HTTPStatus.OK:
                self._close()
            return response

    def _connected(self) -> socket.socket:
        # A test may have turned the clock back.
        rest = abs(monotonic() - self._last_used)
        if rest > MAX_REST or self._owner != os.getpid():
            self._close()
        if self._socket is None:
            self._socket = socket.create_connection((self._address.hostname, self._address.port or 80), timeout=None)
            self._owner = os.getpid()
        return self._socket

    def _close(self) -> None:
        if self._socket is not None:
            self._socket.close()
            self._socket = None


def read_response(connected: socket.socket) -> Response:
    received = bytearray()
    while END_OF_HEAD not in received:
        received += read_more(connected)
    head, _, body = received.partition(END_OF_HEAD)

    parts = HEAD.match(head)
    if parts is None:
        raise ConnectionError("its response is not one of parity's")
    while len(body) < int(parts["length"]):
        body += read_more(connected)
    return Response(status=int(parts["status"]), body=body)


def read_more(connected: socket.socket) -> bytes:
    more = connected.recv(READ_BYTES)
    if not more:
        raise ConnectionError("it closed the connection")
    return more
