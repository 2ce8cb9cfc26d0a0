"""Records a real model server once through both plugins, and replays with the server stopped.

It also compares the answers of the Ollama provider with that server's.
"""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import urlopen

sys.path.insert(0, str(Path(__file__).parents[1] / "clients"))

from conftest import serving
from projects import ROOT, Project, install_tarballs, install_wheel

# Ollama takes a model only by a path that has no link in it.
OLLAMA = (ROOT / ".clients/ollama").resolve()
MODELFILE = f'''
FROM {OLLAMA / "SmolLM2-135M-Instruct"}
TEMPLATE """{{{{ range .Messages }}}}<|im_start|>{{{{ .Role }}}}
{{{{ .Content }}}}<|im_end|>
{{{{ end }}}}<|im_start|>assistant
"""
PARAMETER stop <|im_end|>
PARAMETER num_predict 24
'''
# The model samples, so each test prints what it said. A replay must say the same.
PYTHON_TESTS = """
    import anthropic, openai, pytest

    pytestmark = pytest.mark.parity_cassette
    QUESTION = [{"role": "user", "content": "What is the capital of Peru?"}]

    def said(*texts):
        assert all(texts)
        print("\\nSAID", repr(texts))

    def test_conversation():
        chat = openai.OpenAI().chat.completions
        first = chat.create(model="small", messages=QUESTION).choices[0].message.content
        messages = [*QUESTION, {"role": "assistant", "content": first}, {"role": "user", "content": "And of Chile?"}]
        chunks = chat.create(model="small", messages=messages, stream=True)
        said(first, [chunk.choices[0].delta.content for chunk in chunks])

    def test_two_apis():
        with anthropic.Anthropic().messages.stream(model="small", max_tokens=24, messages=QUESTION) as stream:
            deltas = list(stream.text_stream)
        said(deltas, openai.OpenAI().responses.create(model="small", input=QUESTION).output_text)
"""
VITEST_TESTS = """
    import { test } from "parity-harness/vitest";
    import Anthropic from "@anthropic-ai/sdk";
    import OpenAI from "openai";
    import { expect } from "vitest";

    const messages = [{ role: "user", content: "What is the capital of Peru?" }];

    test("two apis at once", async ({ parity }) => {
      await parity.cassette();
      const [completion, text] = await Promise.all([
        new OpenAI().chat.completions.create({ model: "small", messages }),
        new Anthropic().messages.stream({ model: "small", max_tokens: 24, messages }).finalText(),
      ]);
      expect(text && completion.choices[0].message.content).toBeTruthy();
      console.log("SAID", JSON.stringify([completion.choices[0].message.content, text]));
    });
"""
PYTEST = ["python", "-m", "pytest", "--capture=no"]
VITEST = ["vitest", "run", "--reporter=verbose", "--testTimeout=240000"]
ADDRESS = ("127.0.0.1", 11434)


@contextmanager
def model_server(home: Path) -> Iterator[dict[str, str]]:
    """Runs Ollama with the model `small`, and yields the variables that point the SDKs at it."""
    ollama = OLLAMA / "bin/ollama"
    variables = {"PATH": os.defpath, "HOME": str(home), "OLLAMA_NO_CLOUD": "1"}
    (home / "Modelfile").write_text(MODELFILE)
    with subprocess.Popen([ollama, "serve"], env=variables, stdin=subprocess.DEVNULL) as server:
        try:
            while not is_listening():
                assert server.poll() is None, "Ollama did not start"
                time.sleep(0.1)
            subprocess.run([ollama, "create", "small"], cwd=home, env=variables, check=True)
            url = "http://{}:{}".format(*ADDRESS)
            yield {"OPENAI_BASE_URL": f"{url}/v1", "ANTHROPIC_BASE_URL": url}
        finally:
            server.terminate()


def is_listening() -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(ADDRESS) == 0


def said(output: str) -> list[str]:
    return [line for line in output.splitlines() if line.startswith("SAID")]


def test_both_plugins_replay_what_the_model_said(tmp_path: Path) -> None:
    assert not is_listening(), (
        "another server has Ollama's port; `make test-real-model` runs this on a network of its own"
    )
    python = Project(tmp_path / "python", install_wheel(tmp_path / "venv"))
    python.write("test_model.py", PYTHON_TESTS)
    node = Project(tmp_path / "node", tmp_path / "node/node_modules/.bin")
    node.write("model.test.mjs", VITEST_TESTS)
    install_tarballs(node.folder)

    with model_server(tmp_path) as variables:
        live = python.run(*PYTEST, "--parity-record=missing", **variables).expect(0, "2 passed").output
        live += node.run(*VITEST, PARITY_RECORD="missing", **variables).expect(0, "1 passed").output
    assert not is_listening()

    replayed = python.run(*PYTEST).expect(0, "2 passed").output
    replayed += node.run(*VITEST).expect(0, "1 passed").output
    print(*said(live), sep="\n")
    assert len(said(live)) == 3
    assert said(replayed) == said(live)


HI = [{"role": "user", "content": "Hi"}]
SMALL = {"model": "small"}
OLLAMA_REQUESTS = [
    ("tags", None),
    ("version", None),
    ("show", SMALL),
    ("show", {}),
    ("chat", SMALL | {"messages": HI}),
    ("chat", SMALL | {"messages": HI, "stream": False}),
    ("chat", SMALL),
    ("chat", {"messages": HI}),
    ("chat", SMALL | {"messages": [{"role": "user", "content": ["Hi"]}]}),
    ("chat", SMALL | {"messages": [{"role": "wizard", "content": "Hi"}, {"role": "tool", "content": "Hi"}]}),
    ("chat", SMALL | {"messages": [{"role": "assistant", "tool_calls": [{"function": {"arguments": "{}"}}]}]}),
    ("generate", SMALL | {"prompt": "Hi"}),
    ("generate", SMALL | {"prompt": "Hi", "stream": False}),
    ("generate", SMALL | {"prompt": "Hi", "raw": True, "system": "Be brief."}),
    ("generate", SMALL),
    ("generate", {"prompt": "Hi"}),
    ("embed", SMALL | {"input": ["a", "b"]}),
    ("embed", SMALL | {"input": 3}),
    ("embed", SMALL),
    ("embeddings", SMALL | {"prompt": "a"}),
    ("embeddings", SMALL),
]


def shape(value: Any, name: str = "") -> Any:
    """The names and types in a value, without what describes one model's insides."""
    if isinstance(value, dict) and name != "model_info":
        return {member: shape(inner, member) for member, inner in value.items()}
    if isinstance(value, list) and name != "tensors":
        return [shape(item) for item in value[:1]]
    return "number" if type(value) in (int, float) else type(value).__name__


def answer(url: str, endpoint: str, request: Any) -> Any:
    """An answer's status, its type, and the shapes of its first and last lines."""
    try:
        response = urlopen(f"{url}/api/{endpoint}", None if request is None else json.dumps(request).encode())
    except HTTPError as refusal:
        response = refusal
    with response:
        lines = response.read().splitlines()
    return response.status, response.headers["content-type"], shape(json.loads(lines[0])), shape(json.loads(lines[-1]))


def test_the_provider_answers_in_the_shapes_of_the_real_server(tmp_path: Path) -> None:
    assert not is_listening()
    with model_server(tmp_path) as variables:
        real = [answer(variables["ANTHROPIC_BASE_URL"], *request) for request in OLLAMA_REQUESTS]
    with serving(ROOT / "target/debug/parity", tmp_path, ["--scenario", "streaming_text"]) as url:
        for request, expected in zip(OLLAMA_REQUESTS, real, strict=True):
            assert answer(url, *request) == expected, request
