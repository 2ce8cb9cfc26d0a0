"""The requests that a session received, as a test sees them and as a failure shows them."""

import json
from dataclasses import dataclass
from typing import Any, Self, TypedDict

# How much of one text a failure shows.
SHOWN_CHARS = 500


class Message(TypedDict):
    """A message of a conversation, in no provider's words."""

    role: str
    """`system`, `user` or `assistant`."""
    text: str
    """All its texts, a line apart."""
    parts: list[dict[str, Any]]
    """Each has one key: `text`, `thinking`, `tool_call`, `tool_result` or `other`."""


@dataclass(frozen=True)
class Request:
    """One request to the mock, and what became of it."""

    method: str
    path: str
    headers: dict[str, str]
    """Names are in lower case, and a credential reads `[masked]`."""
    body: Any
    """The body as the client sent it: parsed if it is JSON, and otherwise its text."""
    model: str
    stream: bool
    system: str
    tools: list[str]
    """The names of the tools that the client offered."""
    messages: list[Message]
    status: int
    kind: str
    """`turn` if a reply or a scenario answered it. Otherwise a word such as `count_tokens`, `refused` or `miss`."""
    error: str | None
    """What the client was told, if the request was refused or missed."""
    left_early: bool
    """Whether the client hung up before the response was whole."""

    @classmethod
    def from_entry(cls, entry: dict[str, Any]) -> Self:
        """Reads an entry of the server's journal."""
        conversation = entry["conversation"] or {"system": "", "tools": [], "messages": []}
        return cls(
            method=entry["method"],
            path=entry["path"],
            headers=entry["headers"],
            body=parsed(entry["body"]),
            model=entry["model"],
            stream=entry["stream"],
            system=conversation["system"],
            tools=conversation["tools"],
            messages=[with_text(message) for message in conversation["messages"]],
            status=entry["status"],
            kind=entry["kind"],
            error=entry["error"],
            left_early=entry["left_early"],
        )


def parsed(body: str) -> Any:
    try:
        return json.loads(body)
    except ValueError:
        return body


def with_text(message: dict[str, Any]) -> Message:
    texts = [part["text"] for part in message["parts"] if "text" in part]
    return {"role": message["role"], "text": "\n".join(texts), "parts": message["parts"]}


def transcript(requests: list[Request]) -> str:
    """Lists the requests, each with what it added to the conversation of the one before."""
    lines = []
    earlier: Request | None = None
    for number, request in enumerate(requests, start=1):
        lines.append(f"{number}. {request.method} {request.path} -> {request.status} ({request.kind})")
        if request.system and (earlier is None or request.system != earlier.system):
            lines.append(f"     system: {shown(request.system)}")
        for message in new_messages(request, earlier):
            for part in message["parts"]:
                for kind, content in part.items():
                    label = message["role"] if kind == "text" else kind
                    lines.append(f"     {label}: {shown(content)}")
        if request.error:
            lines.append(f"     error: {shown(request.error)}")
        earlier = request
    return "\n".join(lines) or "The mock received no request."


def new_messages(request: Request, earlier: Request | None) -> list[Message]:
    known = earlier.messages if earlier else []
    goes_on = request.messages[: len(known)] == known
    return request.messages[len(known) :] if goes_on else request.messages


def shown(content: object) -> str:
    """The start of a value, quoted, so that a client's text cannot steer the terminal."""
    text = repr(content)
    return text if len(text) <= SHOWN_CHARS else f"{text[:SHOWN_CHARS]}…"
