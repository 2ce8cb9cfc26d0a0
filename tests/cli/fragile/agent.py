"""A small, correct agent with a switch for each bug that --stress and the resilience pack must find.

Usage: agent.py messages|chat BUG[+BUG...] URL PROMPT
"""

import codecs
import http.client
import json
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

API, BUGS, URL, PROMPT = sys.argv[1], sys.argv[2].split("+"), sys.argv[3], sys.argv[4]
PATHS = {"messages": "/v1/messages", "chat": "/v1/chat/completions"}
Json = dict[str, Any]
comments: list[str] = []


class Retry(Exception):
    """The API failed, and may not the next time."""


@dataclass
class Reply:
    text: str = ""
    calls: dict[int, Json] = field(default_factory=dict)
    tokens: int = 0
    pings: int = 0
    whole: bool = False
    last_delta: str | None = None

    def add_text(self, delta: str) -> None:
        assert delta or "needs_content" not in BUGS
        if delta != self.last_delta or "drops_repeats" not in BUGS:
            self.text += delta
        self.last_delta = delta


def texts(response: http.client.HTTPResponse) -> Iterator[str]:
    decoder = codecs.getincrementaldecoder("utf-8")()
    while data := response.read1():
        yield data.decode(errors="replace") if "decodes_each_read" in BUGS else decoder.decode(data)


def lines(response: http.client.HTTPResponse) -> Iterator[str]:
    end = "\r?\n" if "no_cr" in BUGS else "[\r\n]" if "crlf_is_two" in BUGS else "\r\n|[\r\n]"
    rest, after_cr = "", False
    for text in texts(response):
        joins = after_cr and not {"forgets_cr", "no_cr", "crlf_is_two"} & set(BUGS)
        *whole, rest = re.split(end, rest + (text.removeprefix("\n") if joins else text))
        after_cr = text.endswith("\r")
        yield from whole
        if "forgets_half_lines" in BUGS:
            rest = ""


def events(response: http.client.HTTPResponse) -> Iterator[tuple[str, str]]:
    name, data = "", []
    for line in lines(response):
        key, _, value = line.partition(":")
        if line.startswith(":"):
            comments.append(line)
        if not line:
            if data:
                yield name, data[-1] if "keeps_last_line" in BUGS else "\n".join(data)
            name, data = "", []
        elif key == "event":
            name = value.strip()
        elif key == "data" or (not key and "parses_comments" in BUGS):
            data.append(value.removeprefix(" "))


def take_messages(reply: Reply, name: str, event: Json) -> None:
    delta = event.get("delta", {})
    if name == "content_block_start" and event["content_block"]["type"] == "tool_use":
        reply.calls[event["index"]] = {"id": event["content_block"]["id"], "arguments": ""}
    elif name == "content_block_delta" and "text" in delta:
        reply.add_text(delta["text"])
    elif name == "content_block_delta":
        reply.calls[event["index"]]["arguments"] += delta["partial_json"]
    elif name == "message_delta":
        reply.tokens = event["usage"]["output_tokens"] + (reply.tokens if "sums_usage" in BUGS else 0)
    elif name == "message_stop":
        reply.whole = True
    elif name == "ping":
        # Every stream has one ping.
        reply.pings += 1
        assert reply.pings == 1 or "one_ping" not in BUGS
        assert reply.pings == 1 or not (comments and "one_ping_after_comments" in BUGS)
    elif name not in ("message_start", "content_block_start", "content_block_stop"):
        assert "knows_all_events" not in BUGS


def take_chat(reply: Reply, _name: str, event: Json) -> None:
    choice = event["choices"][0]
    reply.add_text(choice["delta"].get("content") or "")
    for piece in choice["delta"].get("tool_calls", []):
        if "id" in piece:
            reply.calls[piece["index"]] = {"id": piece["id"], "arguments": ""}
        index = max(reply.calls) if "ignores_index" in BUGS else piece["index"]
        reply.calls[index]["arguments"] += piece["function"]["arguments"]
    reply.whole = bool(choice["finish_reason"])


def read(response: http.client.HTTPResponse, reply: Reply) -> None:
    for name, data in events(response):
        if data == "[DONE]":
            continue
        try:
            event = json.loads(data)
        except ValueError as error:
            if "skips_bad_json" in BUGS:
                continue
            raise Retry("an event is not JSON") from error
        if "error" in event:
            raise Retry(data)
        (take_chat if API == "chat" else take_messages)(reply, name, event)


def ask_once(messages: list[Json]) -> Reply:
    connection = http.client.HTTPConnection(URL.removeprefix("http://"))
    body = json.dumps({"model": "m", "max_tokens": 100, "stream": True, "messages": messages})
    connection.request("POST", PATHS[API], body, {"authorization": "Bearer k", "anthropic-version": "2023-06-01"})
    response, reply = connection.getresponse(), Reply()
    if response.status != 200:
        raise Retry(response.read().decode())
    with suppress(http.client.IncompleteRead):
        read(response, reply)
    if not reply.whole and "takes_what_came" not in BUGS:
        raise Retry("the stream is not whole")
    return reply


def ask(messages: list[Json]) -> Reply:
    for attempt in range(1 if "never_retries" in BUGS else sys.maxsize if "never_stops" in BUGS else 3):
        try:
            return ask_once(messages)
        except Retry as error:
            print(error, file=sys.stderr)
        backs_off = "backs_off" in BUGS or (comments and "backs_off_after_comments" in BUGS)
        if "hangs" in BUGS or (attempt > 0 and backs_off):
            time.sleep(3600)
    sys.exit(0 if "exits_zero" in BUGS else 1)


def run_calls(reply: Reply) -> list[Json]:
    """The messages that carry the calls and their results."""
    done = []
    for call in reply.calls.values():
        arguments = json.loads(call["arguments"] + ("" if reply.whole else '"}'))
        output = subprocess.run(arguments["command"], shell=True, capture_output=True, text=True, check=False).stdout
        done.append((call["id"], arguments, output))
    if API == "chat":
        calls = [
            {"id": key, "type": "function", "function": {"name": "sh", "arguments": json.dumps(arguments)}}
            for key, arguments, _ in done
        ]
        results = [{"role": "tool", "tool_call_id": key, "content": output} for key, _, output in done]
        return [{"role": "assistant", "tool_calls": calls}, *results]
    uses = [{"type": "tool_use", "id": key, "name": "sh", "input": arguments} for key, arguments, _ in done]
    flag = {"is_error": bool(comments) and "fails_tools_after_comments" in BUGS}
    results = [{"type": "tool_result", "tool_use_id": key, "content": output, **flag} for key, _, output in done]
    said = [{"type": "text", "text": reply.text}] if reply.text else []
    return [{"role": "assistant", "content": said + uses}, {"role": "user", "content": results}]


def main() -> None:
    if "works_once" in BUGS:
        Path(__file__).with_name("has-run").touch(exist_ok=False)
    messages: list[Json] = [{"role": "user", "content": PROMPT}]
    while (reply := ask(messages)).calls:
        messages += run_calls(reply)
    if "hangs_at_the_end" in BUGS:
        time.sleep(3600)
    shown = reply.text.upper() if "shouts" in BUGS or (comments and "shouts_after_comments" in BUGS) else reply.text
    extra_tokens = len(comments) if "counts_comments" in BUGS else 0
    print(json.dumps({"message": shown, "tokens": reply.tokens + extra_tokens}))


main()
