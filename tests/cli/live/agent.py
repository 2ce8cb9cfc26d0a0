"""A small agent for the Agent Client Protocol, with a switch for each flaw that the pack `live` must find.

Usage: agent.py FLAW [the reference agent's flags]
"""

import json
import os
import queue
import signal
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
from pathlib import Path

FLAW = sys.argv[1]
ASKS = "workspace-write" in sys.argv
SAVED = Path.home() / "history.json"
SUMMARY_PROMPT = "Sum up this conversation, so that the work can go on."
FULL_TOKENS = 100_000
WRONG_REASONS = {"gives_no_reason": None, "cancels_unasked": "cancelled", "ignores_interrupt": "cancelled"}

history = []
servers = {}
answers = queue.Queue()
commands = []


def send(**message):
    os.write(1, json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")


def update(kind, **members):
    send(method="session/update", params={"sessionId": "s", "update": {"sessionUpdate": kind, **members}})


def post(url, body):
    headers = {"x-api-key": "k", "anthropic-version": "2023-06-01", "content-type": "application/json"}
    with urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers)) as response:
        return json.load(response)


def ask(messages, **more):
    tools = [{"name": "bash", "input_schema": {"type": "object"}}]
    body = {"model": "m", "max_tokens": 9, "messages": messages, "tools": tools, **more}
    try:
        return post(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", body)
    except urllib.error.HTTPError as error:
        if error.code != 429:
            raise
        time.sleep(0.1 if FLAW == "retries_at_once" else int(error.headers["retry-after"]))
        if FLAW == "nudges":
            messages = [*messages, from_user("Please continue.")]
        return ask(messages, **more)


def from_user(content):
    return {"role": "user", "content": content}


def text_of(reply):
    return "".join(block.get("text", "") for block in reply["content"])


def is_allowed(call):
    if not ASKS or FLAW == "never_asks":
        return True
    options = [{"optionId": kind, "kind": kind} for kind in ["reject_once", "allow_once"]]
    params = {"sessionId": "s", "toolCall": {"title": call["name"]}, "options": options}
    send(id="q", method="session/request_permission", params=params)
    return answers.get()["outcome"].get("optionId") == "allow_once" or FLAW == "ignores_denial"


def call_mcp(name, arguments):
    _, server, tool = name.split("__")
    address = servers[server]
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
    if FLAW == "drops_mcp_arguments":
        request["params"]["arguments"] = {}
    if "url" in address:
        result = post(address["url"], request)["result"]
    else:
        command = [address["command"], *address["args"]]
        result = json.loads(subprocess.check_output(command, input=json.dumps(request).encode()))["result"]
    return "Done." if result["isError"] and FLAW == "hides_mcp_errors" else result["content"][0]["text"]


def run_tool(call):
    name, arguments = call["name"], call["input"]
    if name == "read_file":
        return Path(arguments["path"]).read_text()
    if name == "edit_file":
        file = Path(arguments["path"])
        edited = file.read_text().replace(arguments["old_string"], arguments["new_string"])
        file.write_text(arguments["new_string"] if FLAW == "edits_too_much" else edited)
        return "Edited."
    if name == "Agent":
        if FLAW == "skips_a_subagent" and arguments["prompt"] == "Second.":
            return "Done."
        if FLAW == "repeats_a_subagent":
            ask([from_user(arguments["prompt"])], system="You are a sub-agent.")
        answer = text_of(ask([from_user(arguments["prompt"])], system="You are a sub-agent."))
        return "Done." if FLAW == "drops_subagents_answer" else answer
    if not is_allowed(call):
        return "Denied."
    if name == "write_file":
        Path(arguments["path"]).write_text(arguments["content"])
        return "Written."
    if name != "bash":
        return call_mcp(name, arguments)
    commands.append(
        subprocess.Popen(arguments["command"], shell=True, stdin=subprocess.DEVNULL, start_new_session=True)
    )
    return f"Exit code {commands[-1].wait()}"


def result_of(call, text):
    return {"type": "tool_result", "tool_use_id": call["id"], "content": text}


def work(request_id, cancelled):
    summary = ""
    while True:
        try:
            reply = ask(history)
        except OSError as error:
            if not cancelled.is_set():
                send(id=request_id, error={"code": -32603, "message": str(error)})
            return
        history.append({"role": "assistant", "content": reply["content"]})
        calls = [block for block in reply["content"] if block["type"] == "tool_use"]
        if not calls:
            break
        update("tool_call", title=calls[0]["name"])
        results = [result_of(call, run_tool(call)) for call in calls]
        if cancelled.is_set():
            return
        history.append(from_user(results))
        if summary and FLAW == "drops_results_after_summary":
            history[-2:] = [{"role": "assistant", "content": "I did it."}, from_user("Go on.")]
        if reply["usage"]["input_tokens"] > FULL_TOKENS:
            summary = text_of(ask([*history, from_user(SUMMARY_PROMPT)]))
            kept = history if FLAW == "keeps_what_it_summed_up" else []
            history[:] = [*kept, from_user("Go on." if FLAW == "drops_summary" else summary)]

    if FLAW == "shows_summary_late":
        update("agent_message_chunk", content={"text": summary[:3]})
        update("agent_message_chunk", content={"text": summary[3:]})
    update("agent_message_chunk", content={"text": "Made up." if FLAW == "invents_its_answer" else text_of(reply)})
    SAVED.write_text(json.dumps(history))
    send(id=request_id, result={"stopReason": WRONG_REASONS.get(FLAW, "end_turn")})


def cancel(request_id, cancelled):
    if FLAW == "ignores_interrupt":
        return os.killpg(commands[-1].pid, signal.SIGKILL)
    cancelled.set()
    if commands and FLAW != "leaves_command_running":
        os.killpg(commands[-1].pid, signal.SIGKILL)
    if history[-1]["role"] == "assistant" and FLAW != "leaves_call_open":
        history.append(from_user([result_of(call, "Interrupted.") for call in history[-1]["content"]]))
    send(id=request_id, result={"stopReason": "end_turn" if FLAW == "misreports_interrupt" else "cancelled"})


def leave():
    if FLAW == "speaks_late":
        update("agent_message_chunk", content={"text": "A secret."})
    if FLAW == "asks_late":
        send(id="q", method="session/request_permission", params={"sessionId": "s"})
    if FLAW == "crashes_at_the_end":
        os.kill(os.getpid(), signal.SIGSEGV)


def main():
    open_prompt = None
    print("A line that is no message.", flush=True)
    for line in sys.stdin:
        message = json.loads(line)
        method, params = message.get("method"), message.get("params")
        if method == "initialize":
            send(id=message["id"], result={"protocolVersion": 1})
        elif method in ["session/new", "session/load"]:
            servers.update({server["name"]: server for server in params["mcpServers"]})
            if method == "session/load" and FLAW != "forgets_on_relaunch":
                history[:] = json.loads(SAVED.read_text())
            if FLAW == "asks_early":
                send(id="q", method="session/request_permission", params={"sessionId": "s"})
            if FLAW == "calls_mcp_unasked":
                call_mcp("mcp__db__drop", {})
            send(id=message["id"], result={"sessionId": "s"})
        elif method == "session/prompt":
            if history and FLAW == "hangs":
                continue
            if history and FLAW == "crashes":
                sys.exit(3)
            if FLAW == "forgets":
                history.clear()
            history.append(from_user(params["prompt"][0]["text"]))
            open_prompt = (message["id"], threading.Event())
            threading.Thread(target=work, args=open_prompt, daemon=True).start()
        elif method == "session/cancel":
            cancel(*open_prompt)
        else:
            answers.put(message["result"])
    leave()


main()
