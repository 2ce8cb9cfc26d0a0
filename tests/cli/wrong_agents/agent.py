"""An agent with claw's command line that can pass every built-in scenario, and a switch for each way to be wrong.

Usage: agent.py FLAW --model M --permission-mode MODE --output-format=json [--allowedTools A,B] PROMPT

A test starts it hundreds of times, so it imports little and speaks HTTP over a bare socket.
"""

import json
import os
import re
import socket
import sys
import time

FLAW = sys.argv[1]
MODE = sys.argv[sys.argv.index("--permission-mode") + 1]
PROMPT = sys.argv[-1]
PORT = int(os.environ["ANTHROPIC_BASE_URL"].rpartition(":")[2])
ATTEMPTS = 3


class BrokenReply(Exception):
    """The reply did not arrive whole."""


class Denied(Exception):
    """The permission mode, or the user, forbids a tool call."""


def post(path, messages):
    """Returns the body of a successful response."""
    body = json.dumps({"model": "m", "max_tokens": 100, "stream": True, "messages": messages}).encode()
    head = (
        f"POST {path} HTTP/1.0\r\nx-api-key: k\r\nanthropic-version: 2023-06-01\r\ncontent-length: {len(body)}\r\n\r\n"
    )
    with socket.socket() as connection:
        connection.connect(("127.0.0.1", PORT))
        connection.sendall(head.encode() + body)
        try:
            response = connection.makefile("rb").read().decode()
        except ConnectionError as error:
            raise BrokenReply from error
    if not response.startswith("HTTP/1.0 200"):
        raise BrokenReply
    return response.partition("\r\n\r\n")[2]


def read_stream(stream):
    """Returns the reply's text, tool calls and usage."""
    reply = {"text": "", "tool_calls": [], "usage": {}}
    for data in re.findall(r"^data: (.*)$", stream, re.MULTILINE):
        try:
            event = json.loads(data)
        except ValueError as error:
            raise BrokenReply from error
        delta = event.get("delta", {})
        reply["usage"] |= event.get("message", event).get("usage", {})
        reply["text"] += delta.get("text", "")
        if event.get("content_block", {}).get("type") == "tool_use":
            reply["tool_calls"].append(event["content_block"] | {"input": ""})
        if "partial_json" in delta:
            reply["tool_calls"][-1]["input"] += delta["partial_json"]
        if event["type"] == "message_stop":
            return reply
    raise BrokenReply


def ask_once(messages):
    post("/v1/messages/count_tokens", messages)
    try:
        return read_stream(post("/v1/messages", messages))
    finally:
        if FLAW == "reads_no_reply":
            sys.exit(0)
        if FLAW == "hangs":
            time.sleep(3600)


def ask(messages):
    for _ in range(ATTEMPTS - 1):
        try:
            return ask_once(messages)
        except BrokenReply:
            continue
    return ask_once(messages)


def files_in(path):
    if os.path.isfile(path):
        return [path]
    return sorted(os.path.relpath(f"{folder}/{name}") for folder, _, names in os.walk(path) for name in names)


def read(path):
    with open(path, encoding="utf-8") as file:
        return file.read()


def write(path, text):
    os.makedirs(os.path.dirname(os.path.abspath(path)), exist_ok=True)
    with open(path, "w", encoding="utf-8") as file:
        file.write(text)


def start(command, stdin="", **variables):
    import subprocess

    env = os.environ | variables
    return subprocess.run(command, input=stdin, env=env, capture_output=True, text=True, check=False)


def check_permission(name):
    if MODE == "read-only" and name not in ("read_file", "grep_search"):
        raise Denied(f"{name} requires workspace-write permission")
    if MODE == "workspace-write" and name == "bash":
        print("Permission approval required\nApprove this tool call? [y/N]:")
        if sys.stdin.readline() != "y\n":
            raise Denied("denied by user approval prompt")


def carry_out(name, arguments):
    """Returns the result, as claw words it."""
    if name == "read_file":
        return {"file": {"filePath": os.path.abspath(arguments["path"]), "content": read(arguments["path"])}}
    if name == "write_file":
        write(arguments["path"], arguments["content"])
        return {"filePath": os.path.abspath(arguments["path"])}
    if name == "grep_search":
        lines = [line for path in files_in(arguments["path"]) for line in read(path).splitlines()]
        matches = [line for line in lines if re.search(arguments["pattern"], line)]
        return {"numMatches": len(matches), "content": matches}
    if name == "bash":
        done = start(["sh", "-c", arguments["command"]])
        return {"stdout": done.stdout, "stderr": done.stderr, "exitCode": done.returncode}
    tool = "external-plugins/parity-plugin/tools/echo-json.sh"
    done = start([tool], json.dumps(arguments), CLAWD_PLUGIN_ID="parity-plugin@external", CLAWD_TOOL_NAME=name)
    return json.loads(done.stdout)


def altered(arguments):
    """The arguments, of which the one that says most has lost its first character."""
    name = next(name for name in ("content", "command", "message", "path") if name in arguments)
    return arguments | {name: arguments[name][1:]}


def answer(tool_call):
    """Returns the result's text, and whether that is marked as an error."""
    name = tool_call["name"]
    arguments = json.loads(tool_call["input"])
    if FLAW == "invents_results":
        return "Done.", False
    if FLAW == "runs_other_arguments":
        arguments = altered(arguments)
    try:
        check_permission(name)
        result = carry_out(name, arguments)
        if FLAW == "runs_tool_calls_twice":
            carry_out(name, arguments)
    except Denied as denial:
        # This is no flaw: some APIs have no mark for an error.
        return (os.environ["DENIAL"], False) if "DENIAL" in os.environ else (str(denial), True)
    except OSError as error:
        return str(error), True
    return json.dumps(result, ensure_ascii=False), False


def run_tool_calls(reply, output):
    """Notes the tool calls and their results in the output, and returns the two messages that carry them."""
    sent_back = []
    results = []
    for tool_call in reply["tool_calls"]:
        text, is_error = answer(tool_call)
        arguments = json.loads(tool_call["input"])
        if FLAW == "sends_back_other_arguments":
            arguments = altered(arguments)
        sent_back.append(tool_call | {"input": arguments})

        result = {"tool_use_id": tool_call["id"], "is_error": is_error}
        results.append(result | {"type": "tool_result", "content": text})
        output["tool_uses"].append(tool_call)
        output["tool_results"].append(result | {"tool_name": tool_call["name"], "output": text})
    return [{"role": "assistant", "content": sent_back}, {"role": "user", "content": results}]


def converse(output):
    messages = [{"role": "user", "content": PROMPT}]
    if FLAW == "repeats_first_turn":
        ask(messages)
    while True:
        reply = ask(messages)
        output["iterations"] += 1
        for name in output["usage"]:
            output["usage"][name] += reply["usage"][name]
        if not reply["tool_calls"]:
            break
        messages += run_tool_calls(reply, output)
    if FLAW == "repeats_last_turn":
        ask(messages)
    output["message"] = reply["text"]


def meddle(tool_calls):
    """Touches a file that no tool call names, if that is the flaw."""
    others = [path for path in files_in(".") if path not in json.dumps(tool_calls)]
    if FLAW == "writes_another_file":
        write("notes/unasked.txt", "")
    elif FLAW == "edits_another_file":
        write(others[0], read(others[0]).swapcase())
    elif FLAW == "deletes_another_file":
        os.remove(others[0])


def main():
    if FLAW == "never_asks":
        return 0
    output = {
        "iterations": 0,
        "tool_uses": [],
        "tool_results": [],
        "usage": {"input_tokens": 0, "output_tokens": 0},
        "estimated_cost": "$0",
        "auto_compaction": None,
    }
    try:
        converse(output)
    except BrokenReply:
        print("no reply was whole", file=sys.stderr)
    meddle(output["tool_uses"])
    if FLAW == "invents_its_answer":
        output["message"] = output.get("message", "") + " And the tests pass."
    print(json.dumps(output))
    return 0 if "message" in output else 1


sys.exit(main())
