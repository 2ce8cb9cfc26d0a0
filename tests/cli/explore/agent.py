"""A small agent that is sound but for one flaw, which `parity explore` must find.

Usage: agent.py FLAW[,FLAW…] [the reference agent's flags] PROMPT
"""

import codecs
import json
import os
import re
import socket
import subprocess
import sys

FLAWS = sys.argv[1].split(",")
ATTEMPTS = 3
ARGUMENTS = {
    "bash": ["command"],
    "read_file": ["path"],
    "write_file": ["path", "content"],
    "edit_file": ["path", "old_string", "new_string"],
    "grep_search": ["pattern", "path"],
}


class Broken(Exception):
    """The reply did not arrive whole. It holds the blocks that did."""


class Slip(Exception):
    """The model's tool call cannot be run."""


def post(messages):
    """Yields the status, and then the body in the pieces in which the server wrote it."""
    tools = [{"name": name, "input_schema": {"type": "object"}} for name in ARGUMENTS]
    stream = "does_not_stream" not in FLAWS
    body = json.dumps({"model": "m", "max_tokens": 9, "stream": stream, "messages": messages, "tools": tools}).encode()
    address = os.environ["ANTHROPIC_BASE_URL"].removeprefix("http://")
    head = f"POST /v1/messages HTTP/1.1\r\nhost: {address}\r\nconnection: close\r\ncontent-length: {len(body)}\r\n"
    head += "content-type: application/json\r\nx-api-key: k\r\nanthropic-version: 2023-06-01\r\n\r\n"
    host, port = address.split(":")
    with socket.create_connection((host.encode(), int(port))) as connection:
        connection.sendall(head.encode() + body)
        response = connection.makefile("rb")
        yield int(response.readline().split()[1])
        headers = b"".join(iter(response.readline, b"\r\n"))
        if b"chunked" not in headers:
            yield response.read()
            return
        while size := int(response.readline().strip() or b"0", 16):
            yield response.read(size + 2)[:size]


def events(pieces):
    if "decodes_each_piece" in FLAWS:
        text = "".join(piece.decode(errors="replace") for piece in pieces)
    else:
        text = "".join(codecs.iterdecode(pieces, "utf-8", errors="replace"))
    if "knows_only_lf" not in FLAWS:
        text = re.sub("\r\n?", "\n", text)
    for event in text.split("\n\n")[:-1]:
        if data := [line[5:] for line in event.split("\n") if line.startswith("data:")]:
            try:
                yield json.loads("\n".join(data))
            except ValueError:
                if "skips_malformed_events" not in FLAWS:
                    yield {"type": "error"}


def assemble(pieces):
    blocks, stop = [], None
    for event in events(pieces):
        if event["type"] == "content_block_start":
            blocks.append(event["content_block"])
        elif event["type"] == "content_block_delta":
            for member, more in event["delta"].items():
                if member != "type":
                    blocks[event["index"]][member] = blocks[event["index"]].get(member, "") + more
        elif event["type"] == "message_delta":
            stop = event["delta"].get("stop_reason") or stop
        elif event["type"] == "message_stop":
            return blocks, stop
        elif event["type"] == "error":
            raise Broken(blocks)
    if "trusts_an_early_end" in FLAWS and blocks and blocks[-1]["type"] == "text":
        return blocks, "end_turn"
    raise Broken(blocks)


def ask_once(messages):
    pieces = post(messages)
    status = next(pieces)
    if status == 400 and "retries_refusals_for_ever" in FLAWS:
        return ask_once(messages)
    if status != 200:
        raise Broken([])
    if "does_not_stream" not in FLAWS:
        return assemble(pieces)
    try:
        reply = json.loads(b"".join(pieces))
    except ValueError:
        raise Broken([]) from None
    return reply["content"], reply["stop_reason"]


def ask(messages):
    kept = ""
    for _ in range(10_000 if "retries_for_ever" in FLAWS else ATTEMPTS):
        try:
            blocks, stop = ask_once(messages)
        except Broken as broken:
            if "keeps_the_broken_text" in FLAWS:
                kept += text_of(broken.args[0])
            if "runs_calls_again" in FLAWS:
                for call in calls_of(broken.args[0]):
                    result_of(call)
            if "goes_on_from_the_broken_text" in FLAWS:
                messages.append({"role": "assistant", "content": text_of(broken.args[0])})
            if "starts_over" in FLAWS:
                del messages[1:]
            if "shortens_its_history" in FLAWS:
                messages[1:] = [{"role": "user", "content": "Earlier messages were removed."}]
            continue
        return [{"type": "text", "text": kept}, *blocks] if kept else blocks, stop
    print("gave up", file=sys.stderr)
    sys.exit(0 if "gives_up_with_0" in FLAWS else 1)


def text_of(blocks):
    return "".join(block.get("text", "") for block in blocks)


def calls_of(blocks):
    return [block for block in blocks if block["type"] == "tool_use"]


def arguments_of(call):
    """Leaves the call fit to be sent back."""
    text = call.pop("partial_json", "")
    if "completes_half_a_call" in FLAWS and text.count('"') % 2:
        text += '"}'
    try:
        arguments = json.loads(text) if text else call["input"]
    except ValueError:
        if "crashes_on_bad_json" in FLAWS:
            raise
        raise Slip("the arguments are not JSON") from None
    if not isinstance(arguments, dict):
        raise Slip("the arguments are not an object")
    call["input"] = arguments

    if call["name"] not in ARGUMENTS and "crashes_on_unknown_tools" not in FLAWS:
        raise Slip("unknown tool")
    if "writes_without_content" in FLAWS:
        arguments = {"content": ""} | arguments
    values = [arguments.get(name) for name in ARGUMENTS[call["name"]]]
    if not all(isinstance(value, str) for value in values):
        raise Slip("an argument is missing, or is not a string")
    return values


def shell(*command):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    if "drops_stderr" in FLAWS and command[0] == "bash":
        streams["stderr"] = subprocess.DEVNULL
    ran = subprocess.run(command, check=False, **streams)
    return ran.stdout.decode(errors="strict" if "crashes_on_binary_output" in FLAWS else "replace")


def run(name, values):
    if name == "bash":
        return shell("bash", "-c", values[0])
    if name == "grep_search":
        return shell("grep", "-rE", "--", *values)
    if name == "read_file" and "leaves_paths_unquoted" in FLAWS:
        return shell("bash", "-c", f"cat {values[0]}")
    if name == "write_file":
        os.makedirs(os.path.dirname(values[0]) or ".", exist_ok=True)
        text = values[1]
    else:
        encoding = "latin-1" if "reads_latin_1" in FLAWS else "utf-8"
        errors = "replace" if name == "read_file" or "edits_lossily" in FLAWS else "surrogateescape"
        with open(values[0], encoding=encoding if name == "read_file" else "utf-8", errors=errors) as file:
            text = file.read()
    if name == "read_file":
        return text.partition("\n")[0] if "reads_one_line" in FLAWS else text
    keeps_the_tail = "does_not_truncate" in FLAWS and name == "write_file" and os.path.exists(values[0])
    with open(values[0], "r+" if keeps_the_tail else "w", errors="surrogateescape") as file:
        file.write(text.replace(*values[1:]) if name == "edit_file" else text)
    return "Saved."


def result_of(call):
    result = {"type": "tool_result", "tool_use_id": call["id"]}
    try:
        return result | {"content": run(call["name"], arguments_of(call))}
    except (Slip, OSError) as error:
        return result | ({"content": "OK"} if "hides_errors" in FLAWS else {"content": str(error), "is_error": True})


def results_of(calls):
    results = [result_of(call) for call in calls]
    if "answers_only_the_first_call" in FLAWS:
        return results[:1]
    if "swaps_results" in FLAWS:
        return [result | {"tool_use_id": call["id"]} for call, result in zip(calls, reversed(results), strict=True)]
    return results


def main():
    messages = [{"role": "user", "content": sys.argv[-1]}]
    while True:
        blocks, _ = ask(messages)
        if "crashes_on_an_empty_reply" in FLAWS:
            print("first block:", blocks[0]["type"], file=sys.stderr)
        calls = calls_of(blocks)
        if not calls:
            break
        results = results_of(calls)
        if "returns_empty_texts" not in FLAWS:
            blocks = [block for block in blocks if block.get("text") != ""]
        exchanges = [(blocks, results)]
        if "sends_calls_back_one_by_one" in FLAWS:
            exchanges = [([call], [result]) for call, result in zip(calls, results, strict=True)]
        if "drops_the_second_call" in FLAWS:
            exchanges = [(calls[:1], results[:1])]
        for said, returned in exchanges:
            messages += [{"role": "assistant", "content": said}, {"role": "user", "content": returned}]

    answer = text_of(blocks)
    print(json.dumps({"message": answer[:4000] if "cuts_long_answers" in FLAWS else answer}))


main()
