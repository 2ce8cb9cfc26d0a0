"""Builds what `parity new` makes, outside the checkout, and uses it. The first run downloads toolchains."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import urllib.error
import urllib.request
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests/clients"))
from registry import User, running_registry
from tutorials import PAGES, Terminal, follow

PARITY = ROOT / "target/debug/parity"
# One compile cache and one cargo folder serve every test and every run.
ENV = {"PATH": os.defpath, "XDG_CACHE_HOME": str(ROOT / "target/tmp")}
BUILD_ENV = os.environ | {"CARGO_TARGET_DIR": str(ROOT / "target/scaffolds")}


def parity(folder, *args, **options):
    env = ENV | {"HOME": str(folder)}
    return subprocess.run([PARITY, *args], cwd=folder, env=env, capture_output=True, text=True, check=False, **options)


def build(folder, kind, name, lang="rust"):
    made = parity(folder, "new", kind, name, "--lang", lang)
    assert made.returncode == 0, made.stderr
    own_tmp = tempfile.mkdtemp(dir=folder)
    subprocess.run(["make"], cwd=folder / name, env=BUILD_ENV | {"TMPDIR": own_tmp}, check=True)
    if lang == "rust":
        subprocess.run(["make", "test"], cwd=folder / name, env=BUILD_ENV, check=True)
    component = folder / name / f"{name}.wasm"
    assert_holds_no_path_of_this_machine(component, lang)
    return component


def assert_holds_no_path_of_this_machine(component, lang):
    # The folder that pytest made for this test holds the project and its temporary files.
    paths = [component.parents[2], ROOT]
    # Python's runtime is built by its makers, in a home of theirs that may be spelt like this one.
    if lang != "python":
        paths += [os.environ.get(name) or Path.home() for name in ("HOME", "CARGO_HOME", "RUSTUP_HOME")]
    content = component.read_bytes()
    assert [path for path in paths if f"{path}/".encode() in content] == []


class Server:
    def __init__(self, process, folder):
        self.process = process
        self.folder = folder
        self.url = process.stdout.readline().strip().removeprefix("MOCK_ANTHROPIC_BASE_URL=")
        assert self.url.startswith("http://127.0.0.1:"), "the server did not start"

    def drop(self, component, into):
        """Moves a copy in, and waits for what the server says of it."""
        shutil.copy(component, self.folder / "copy")
        (self.folder / "copy").rename(self.folder / into / component.name)
        said = next(line for line in self.process.stderr if component.name in line)
        assert "loaded" in said, said

    def post(self, path, body):
        headers = {"content-type": "application/json", "x-api-key": "made-up", "anthropic-version": "2023-06-01"}
        request = urllib.request.Request(self.url + path, json.dumps(body).encode(), headers)
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()


@pytest.fixture
def folder(tmp_path):
    assert ROOT not in tmp_path.parents
    folder = tmp_path / "with a space"
    folder.mkdir()
    yield folder
    # pytest keeps its folders, and a toolchain is hundreds of megabytes.
    shutil.rmtree(folder)


@pytest.fixture
def server(folder):
    for name in ("scenarios", "providers"):
        (folder / name).mkdir()
    command = [PARITY, "serve", "--bind", "127.0.0.1:0", "--scenarios", "scenarios", "--providers", "providers"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=folder, env=ENV | {"HOME": str(folder)}, **pipes) as process:
        try:
            yield Server(process, folder)
        finally:
            process.terminate()


# Each name is a keyword, starts with a digit, or has a hyphen.
@pytest.mark.parametrize(("lang", "name"), [("rust", "fn"), ("python", "3rd-Try"), ("js", "my-class")])
def test_scenario(folder, server, lang, name):
    component = build(folder, "scenario", name, lang)
    request = {"model": "m", "max_tokens": 9, "messages": [{"role": "user", "content": f"PARITY_SCENARIO:{name}"}]}
    assert server.post("/v1/messages", request)[0] == 400
    server.drop(component, "scenarios")
    status, body = server.post("/v1/messages", request)
    assert status == 200, body
    assert json.loads(body)["content"][0]["text"] == f"Hello from {name}."

    ran = parity(folder, "run", name, "--scenarios", name)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert "1 of 1 passed" in ran.stdout

    # An agent that spoils the note before reading it must fail both of the scaffold's checks.
    agent = folder / "spoiler"
    agent.write_text(f"#!/bin/sh\necho béta > note.txt\nexec '{PARITY}' agent \"$@\"\n")
    agent.chmod(0o755)
    flags = ["--agent-bin", agent, "--seal", "off", "--allow-tools", "read", "--report", "report.json"]
    ran = parity(folder, "run", name, "--scenarios", name, *flags)
    assert ran.returncode == 1, ran.stdout + ran.stderr
    failures = json.loads((folder / "report.json").read_text())["scenarios"][0]["failures"]
    assert [failure["check"] for failure in failures] == ["the final message", "the file note.txt"]
    assert "béta" in failures[1]["actual"]


def test_the_tutorials_component_is_pushed_and_added_and_runs_sealed_with_the_registry_stopped(folder):
    subprocess.run([ROOT / "scripts/registry"], check=True)
    reader = User(folder / "reader")
    # HOME stays, since cargo would build every dependency again for another.
    variables = BUILD_ENV | {
        "PATH": f"{PARITY.parent}:{os.environ['PATH']}",
        "XDG_CACHE_HOME": str(reader.home / ".cache"),
        "DOCKER_CONFIG": str(reader.home),
    }
    with running_registry(folder / "registry") as registry:
        terminal = Terminal(reader.project, variables | {"REGISTRY": registry})
        follow((PAGES / "component.md").read_text(), terminal)
    assert "1 of 1 passed" in terminal.run("parity run trail --seal on")


def test_provider(folder, server):
    server.drop(build(folder, "provider", "acme-api"), "providers")
    log = [{"user": "PARITY_SCENARIO:read_file_roundtrip"}]
    status, body = server.post("/acme-api/chat", {"log": log})
    assert status == 200, body
    log += json.loads(body)["log"]
    assert log[1]["call"]["name"] == "read_file"

    log.append({"result": {"id": log[1]["call"]["id"], "text": "quince"}})
    status, body = server.post("/acme-api/chat", {"log": log, "stream": True})
    events = [json.loads(line.removeprefix("data: ")) for line in body.splitlines() if line]
    assert (status, events[-1]) == (200, {"done": True})
    assert "quince" in "".join(event["say"] for event in events[:-1])
    assert server.post("/acme-api/chat", {"log": []})[0] == 400


def test_redactor(folder):
    component = build(folder, "redactor", "serde")
    lines = "".join(json.dumps({"user": "ada", "password": word}) + "\n" for word in ("one", "two"))
    ran = parity(folder, "redact", "--redactor", component, input=lines)
    assert ran.returncode == 0, ran.stderr
    first, second = map(json.loads, ran.stdout.splitlines())
    assert first["masked"] == {"user": "ada", "password": "[REDACTED]"}
    assert first["dropped"] == {"user": "ada"}
    assert first == second
