"""The built-in profiles, with the real agent CLIs."""

import json
import os
import socket
import subprocess
from pathlib import Path
from urllib.request import urlopen

import pytest

ROOT = Path(__file__).resolve().parents[2]
INSTALLED = ROOT / ".clients/agents/node_modules/.bin"
AGENTS = ["claude-code", "codex", "opencode", "gemini"]
SIDE_REQUESTS = {"opencode": 1, "gemini": 1}
EXPECTED_FAILURES = {"opencode": ["shell_failure"]}

RESTRICTED = """
name = "restricted"
[setup]
only_tools = ["read", "write"]
files = { "a.txt" = "alpha" }
[[turn]]
tools = [
    { use = "read", path = "a.txt" },
    { use = "search", pattern = "al", path = "." },
    { use = "write", path = "new.txt", content = "text" },
]
[[turn]]
text = "{% for result in results %}{{ 'yes' if 'alpha' in result.text else 'no' }}.{% endfor %}"
[expect]
final_contains = ["yes.no.no."]
absent = ["new.txt"]
"""

PIPED = """
name = "piped"
setup.stdin = "words from a pipe"
[[turn]]
text = "Heard."
"""

# The seal lets an agent write to its home, so only the agent's own sandbox can refuse that.
NESTED = """
name = "nested"
setup.permission = "workspace-write"
[[turn]]
tools = [{ use = "shell", command = "ulimit -Hf; touch inside; touch $HOME/outside || echo refused" }]
[[turn]]
text = "{{ results[0].text }}"
[expect]
final_contains = ["1048576", "refused"]
files = { inside = "" }
"""

# The shared server answers this with its own `plain_text`.
RESUMED = """
name = "plain_text"
setup.resume = [{ role = "user", text = "an earlier question" }, { role = "assistant", text = "an earlier answer" }]
[[turn]]
text = "Unused."
"""


@pytest.fixture
def run(parity, tmp_path):
    """Runs `parity run`, and returns how it ended and the cases of its report."""
    assert INSTALLED.is_dir(), "the agents are missing; run scripts/clients"

    def run(agent, *args, seal="on"):
        path = f"{INSTALLED}:{os.environ['PATH']}"
        env = {"PATH": path, "HOME": str(tmp_path), "XDG_CACHE_HOME": str(ROOT / "target/tmp")}
        flags = ["--agent", agent, "--seal", seal, "--timeout", "300", "--report", "report.json"]
        command = [parity, "run", *args, *flags]
        ran = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, check=False)
        assert ran.returncode in (0, 1), ran.stdout + ran.stderr
        return ran, json.loads((tmp_path / "report.json").read_text())["scenarios"]

    return run


@pytest.fixture
def served(run, url, tmp_path):
    """Runs one case against the shared `parity serve`, and returns it with the requests that the server saw."""
    # The agent must reach that server, so it cannot have a network of its own.
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run these tests through scripts/offline"

    def journal():
        with urlopen(f"{url}/_parity/requests") as response:
            return json.load(response)["requests"]

    def served(agent, *args):
        profile = (ROOT / f"host/profiles/{agent}.toml").read_text()
        (tmp_path / "served.profile").write_text(profile.replace("{{ url }}", url))
        urlopen(f"{url}/_parity/reset", data=b"").close()
        _, [case] = run("served.profile", *args, seal="off")
        return case, journal()

    return served


@pytest.mark.parametrize("agent", AGENTS)
def test_the_portable_pack_passes_sealed(run, agent):
    ran, cases = run(agent, "portable")
    assert ran.returncode == 0, ran.stdout
    assert len(cases) == 13
    assert [case["name"] for case in cases if case["status"] != "pass"] == EXPECTED_FAILURES.get(agent, [])
    for case in cases:
        kinds = sorted(request["kind"] for request in case["requests"])
        assert kinds == ["side"] * SIDE_REQUESTS.get(agent, 0) + ["turn"] * case["iterations"]


@pytest.mark.parametrize("agent", AGENTS)
def test_piped_text_reaches_the_model_and_claws_scenarios_are_skipped(run, agent, tmp_path):
    (tmp_path / "piped.toml").write_text(PIPED)
    ran, cases = run(agent, "piped", "claw", "--scenarios", ".")
    assert ran.returncode == 0, ran.stdout
    [piped] = [case for case in cases if "lacks claw-contract" not in (case["reason"] or "")]
    assert any("words from a pipe" in line["text"] for line in piped["conversation"])


def test_codex_still_builds_its_own_sandbox_under_the_filter(run, tmp_path):
    (tmp_path / "nested.toml").write_text(NESTED)
    ran, _ = run("codex", "--scenarios", ".")
    assert ran.returncode == 0, ran.stdout


@pytest.mark.parametrize("agent", ["claude-code", "opencode"])
def test_a_list_of_tools_restricts_and_grants_nothing(run, agent, tmp_path):
    (tmp_path / "restricted.toml").write_text(RESTRICTED)
    ran, _ = run(agent, "--scenarios", ".")
    assert ran.returncode == 0, ran.stdout


@pytest.mark.parametrize("agent", AGENTS)
def test_serve_recognises_the_agent(served, agent):
    case, requests = served(agent, "shell_output")
    assert case["final_message"] == "That is all I needed.", case
    assert sorted(request["kind"] for request in requests) == ["side"] * SIDE_REQUESTS.get(agent, 0) + ["turn"] * 2
    assert any("product=699678" in request["body"] for request in requests)


@pytest.mark.parametrize("agent", ["claude-code", "codex", "gemini"])
def test_a_resumed_conversation_reaches_the_model(served, agent, tmp_path):
    (tmp_path / "resumed.toml").write_text(RESUMED)
    case, requests = served(agent, "--scenarios", ".")
    assert case["final_message"].startswith("The first line"), case["stderr"]
    [body] = [request["body"] for request in requests if request["kind"] == "turn"]
    assert body.index("an earlier question") < body.index("an earlier answer") < body.rindex("PARITY_SCENARIO")


def test_codex_runs_its_tools_over_a_websocket(run, tmp_path):
    profile = (ROOT / "host/profiles/codex.toml").read_text()
    key = 'env_key = "PARITY_API_KEY"\n'
    (tmp_path / "socket.profile").write_text(profile.replace(key, key + "supports_websockets = true\n"))
    ran, [case] = run("socket.profile", "shell_output")
    assert ran.returncode == 0, ran.stdout
    asked = [(request["method"], request["kind"]) for request in case["requests"]]
    assert asked == [("GET", "socket"), ("MESSAGE", "turn"), ("MESSAGE", "turn")]
