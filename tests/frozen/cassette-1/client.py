"""The program that cassette.json was recorded from. It prints each response's body."""

import json
import os
import urllib.request
from typing import Any

SYSTEM = "You answer questions about the weather.\nKeep each answer to one sentence.\n" * 3


def post(url: str, body: dict[str, Any]) -> None:
    headers = {"authorization": "Bearer " + os.environ["OPENAI_API_KEY"], "anthropic-version": "2023-06-01"}
    request = urllib.request.Request(url, json.dumps({"model": "m", **body}).encode(), headers)
    print(urllib.request.urlopen(request).read().decode())


messages = [{"role": "user", "content": f"Weather in Lima? I am in {os.getcwd()}, as process {os.getpid()}."}]
anthropic = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages"
post(anthropic, {"max_tokens": 99, "system": SYSTEM, "messages": messages, "stream": True})
messages += [{"role": "assistant", "content": "It is 18°."}, {"role": "user", "content": "¿Y mañana?"}]
post(anthropic, {"max_tokens": 99, "system": SYSTEM, "messages": messages})
post(os.environ["OPENAI_BASE_URL"] + "/chat/completions", {"temperature": 1.0, "messages": messages[2:]})
