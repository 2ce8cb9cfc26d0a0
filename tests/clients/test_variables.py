"""The variables that `parity exec` sets suit every way of making a client."""

import subprocess
import sys

import pytest
from conftest import environment

OPENAIS_CLIENTS = """
import openai

messages = [{"role": "user", "content": "PARITY_SCENARIO:streaming_text"}]
for client in [openai, openai.OpenAI(), openai.AzureOpenAI(api_version="2024-10-21"), openai.BedrockOpenAI()]:
    print(client.chat.completions.create(model="m", messages=messages).choices[0].message.content)
"""
ANTHROPICS_CLIENTS = """
import anthropic

messages = [{"role": "user", "content": "PARITY_SCENARIO:streaming_text"}]
for client in [
    anthropic.AnthropicAWS(workspace_id="w"),
    anthropic.AnthropicBedrockMantle(),
    anthropic.AnthropicFoundry(),
    anthropic.AnthropicGoogleCloud(workspace_id="w", token_provider=lambda: "made-up"),
]:
    print(client.messages.create(model="m", max_tokens=9, messages=messages).content[0].text)
"""


@pytest.mark.parametrize("clients", [OPENAIS_CLIENTS, ANTHROPICS_CLIENTS], ids=["openai", "anthropic"])
def test_each_client_of_an_sdk_reaches_the_mock(parity, tmp_path, clients):
    ran = subprocess.run(
        [parity, "exec", "--", sys.executable, "-c", clients],
        cwd=tmp_path,
        env=environment(tmp_path),
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert ran.stdout.splitlines() == ["Mock streaming says hello from the parity harness."] * 4
