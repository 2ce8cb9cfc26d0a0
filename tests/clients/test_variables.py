"""The variables that `parity exec` sets suit every way of making a client."""

import subprocess
import sys

from conftest import environment

CLIENTS = """
import openai

messages = [{"role": "user", "content": "PARITY_SCENARIO:streaming_text"}]
for client in [openai, openai.OpenAI(), openai.AzureOpenAI(api_version="2024-10-21")]:
    print(client.chat.completions.create(model="m", messages=messages).choices[0].message.content)
"""


def test_the_module_level_client_works_beside_azures_variables(parity, tmp_path):
    ran = subprocess.run(
        [parity, "exec", "--", sys.executable, "-c", CLIENTS],
        cwd=tmp_path,
        env=environment(tmp_path),
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert ran.stdout.splitlines() == ["Mock streaming says hello from the parity harness."] * 3
