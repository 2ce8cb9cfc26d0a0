"""Sends each prompt in prompts.txt, as `API PROMPT`, and prints each answer. It swallows every error."""

import json
import os
import sys
import urllib.error
import urllib.request
from pathlib import Path

for line in Path("prompts.txt").read_text().splitlines():
    api, _, prompt = line.partition(" ")
    if api == "anthropic":
        url = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages"
        headers = {"x-api-key": os.environ["ANTHROPIC_API_KEY"], "anthropic-version": "2023-06-01"}
    else:
        url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
        headers = {"authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
    body = {"model": "m", "max_tokens": 9, "temperature": 1.0, "messages": [{"role": "user", "content": prompt}]}
    try:
        print(urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers)).read().decode())
    except urllib.error.HTTPError as error:
        print(error.code)
sys.exit(int(os.environ.get("EXIT", "0")))
