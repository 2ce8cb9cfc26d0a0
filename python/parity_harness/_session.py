"""One test's session with the mock: its replies, its requests and its verdict."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType
from typing import Any, Self
from urllib.parse import urlsplit

from ._environment import Variables, without_proxy
from ._journal import Request, transcript
from ._server import OUTER_URL, ParityError, Server, server_for

# The servers whose shared id a session of this process has now.
shared_id_in_use: set[Server] = set()


class ParityWarning(UserWarning):
    """The test sent a request that the real API would refuse."""


@dataclass(frozen=True)
class Verdict:
    failures: list[str]
    warnings: list[str]


class Session:
    """A test's private view of the mock. While it is open, this process's SDKs are pointed at it."""

    url: str
    """Its base URL. OpenAI's SDKs want `/v1` after it."""
    env: dict[str, str]
    """The variables that point the SDKs at it, for a subprocess that does not inherit them."""

    def __init__(self, server: Server, options: dict[str, Any] | None = None) -> None:
        self._server = server
        self._has_shared_id = server not in shared_id_in_use
        shared_id = {"id": server.shared_id} if self._has_shared_id else {}
        opened = server.call("POST", "sessions", {**shared_id, **(options or {})})
        shared_id_in_use.add(server)
        self.url = opened["url"]
        self.env = opened["env"]
        self._route = f"sessions/{opened['id']}"
        self._last_journal: list[dict[str, Any]] | None = None
        # The id under which the server holds the session's recording, until it hears how the test ended.
        self._held: str | None = None
        self._variables = Variables(
            {
                **dict.fromkeys(opened["unset"]),
                **self.env,
                **without_proxy(urlsplit(self.url).hostname or ""),
                OUTER_URL: server.outer_url(),
            }
        )

    def reply(self, text: str | Sequence[str] | None = None, **keys: Any) -> None:
        """Queues the model's next reply. It takes the keys of a script's turn, and `when` and `times`."""
        __tracebackhide__ = True
        if text is not None:
            keys["text"] = text
        try:
            self._server.call("POST", f"{self._route}/replies", keys)
        except ParityError as error:
            raise ParityError(*error.args) from None

    def scenario(self, name: str) -> None:
        """Has a script or a component answer the requests that no queued reply does."""
        self._server.call("PATCH", self._route, {"scenario": name})

    def allow_misses(self, count: int = 1) -> None:
        """Lets so many requests go unanswered without failing the test."""
        self._server.call("PATCH", self._route, {"allowed_misses": count})

    @property
    def requests(self) -> list[Request]:
        """The requests so far, oldest first."""
        return [Request.from_entry(entry) for entry in self._journal()]

    def _journal(self) -> list[dict[str, Any]]:
        if self._last_journal is not None:
            return self._last_journal
        entries: list[dict[str, Any]] = self._server.call("GET", f"{self._route}/requests")["requests"]
        return entries

    def end(self) -> None:
        """Ends the session. It raises AssertionError if a request missed or a reply was left unused."""
        __tracebackhide__ = True
        try:
            failures = self._judge()
        finally:
            self._release()
        if failures:
            raise AssertionError(f"{failures}\n\n{self._story()}")

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        __tracebackhide__ = True
        if error is None:
            self.end()
            return
        # The test's own error is the one to raise, and a miss is often its cause.
        try:
            error.add_note(f"{self._judge()}\n\n{self._story()}".strip())
        finally:
            self._release()

    def _judge(self, hold: bool = False) -> str:
        """Ends the session on the server, once. Returns its failures, a line each, and warns of its doubts."""
        verdict = self._close(hold)
        for warning in verdict.warnings:
            warnings.warn(printable(warning), ParityWarning, stacklevel=3)
        return "\n".join(printable_lines(failure) for failure in verdict.failures)

    def _close(self, hold: bool = False) -> Verdict:
        """Unless the server is to `hold` it for `_settle`, a recording is dropped."""
        if self._last_journal is not None:
            return Verdict(failures=[], warnings=[])
        self._last_journal = []
        answer = self._server.call("DELETE", self._route, {"hold": hold, "journal": True})
        self._last_journal = answer["journal"]["requests"]
        self._held = answer.get("held")
        return Verdict(failures=answer["failures"], warnings=answer.get("warnings", []))

    def _settle(self, passed: bool) -> str:
        """Has a recording that is held written, if its test has `passed`. Returns what went wrong with that."""
        if self._held is None:
            return ""
        answer = self._server.call("DELETE", f"sessions/{self._held}", {"passed": passed})
        self._held = None
        return "\n".join(printable_lines(failure) for failure in answer["failures"])

    def _release(self) -> None:
        """Gives the SDKs their own variables back, and the shared id to the next session."""
        self._variables.restore()
        self._free_shared_id()

    def _free_shared_id(self) -> None:
        if self._has_shared_id:
            self._has_shared_id = False
            shared_id_in_use.discard(self._server)

    def _story(self) -> str:
        """The conversation, and anything that the server has printed."""
        return f"{transcript(self.requests)}\n\n{self._server.log()}".strip()


def printable(text: str) -> str:
    """Escapes whatever a terminal would obey."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def printable_lines(text: str) -> str:
    """The same, but a line that is indented, as those of a diff are, stays a line."""
    return "\n  ".join(printable(line) for line in text.split("\n  "))


def start_mock() -> Session:
    """Opens a session, on a server that is started the first time. End it with `end`, or use it in `with`.

    In unittest: `parity = self.enterContext(start_mock())`.
    """
    return Session(server_for(Path.cwd()))
