"""Vercel's AI SDK takes the version to be part of a base URL, while the official Anthropic SDK adds it."""

import json
import subprocess

from conftest import environment, node_command
from round_trip import FINAL, PROMPT, RESULTS


def test_both_kinds_of_client_work_in_one_environment(parity, tmp_path):
    client = [*node_command("vercel.mjs", tmp_path), PROMPT, json.dumps(RESULTS)]
    ran = subprocess.run(
        [parity, "exec", "--", *client],
        cwd=tmp_path,
        env=environment(tmp_path),
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr

    seen = json.loads(ran.stdout.splitlines()[-1])
    clients = ["anthropic", "openai", "bare responses", "bare chat", "google"]
    assert seen["finals"] == {client: [FINAL, FINAL] for client in clients}
    assert seen["official"] == "Mock streaming says hello from the parity harness."
    assert seen["paths"] == [
        "/messages",
        "/v1/responses",
        "/responses",
        "/chat/completions",
        "/models/gemini-2.5-pro:generateContent",
        "/models/gemini-2.5-pro:streamGenerateContent",
        "/v1/messages",
    ]
