"""A suite of 500 tests under pytest, from launch to exit: empty, with parity's fixture, and with aimock's."""

import os
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from servers import PARITY, REPO, environment
from targets import judge

TESTS = 500
ROUNDS = 5
EXTRA_MS = 5
LEAD = 2
PYTHON = REPO / ".clients/venv/bin/python"

# Every suite asks with the standard library, so that no SDK's own time hides the difference.
COMMON = f"""
import http.client, json, pytest
from urllib.parse import urlsplit

each = pytest.mark.parametrize("number", range({TESTS}))

def ask(url):
    address = urlsplit(url)
    connection = http.client.HTTPConnection(address.netloc)
    body = json.dumps({{"model": "m", "messages": [{{"role": "user", "content": "Hi"}}]}})
    headers = {{"authorization": "Bearer k", "content-type": "application/json"}}
    connection.request("POST", address.path + "/v1/chat/completions", body, headers)
    return json.load(connection.getresponse())["choices"][0]["message"]["content"]
"""
EMPTY = """
@each
def test_it(number):
    pass
"""
OURS = """
@each
def test_it(parity, number):
    parity.reply(f"Hello {number}")
    assert ask(parity.url) == f"Hello {number}"
"""
# aimock's own fixture starts a server for each test. Its quickest way is one server, cleared by each test.
AIMOCKS = """
@each
def test_it(aimock_session, number):
    aimock_session.reset()
    aimock_session.on_message("Hi", {"content": f"Hello {number}"})
    assert ask(aimock_session.base_url) == f"Hello {number}"
"""


def seconds(tests: str, plugins: list[str], variables: dict[str, str]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "test_it.py").write_text(COMMON + tests)
        command = [str(PYTHON), "-m", "pytest", "--quiet", "--disable-plugin-autoload", *plugins]
        started = time.perf_counter()
        subprocess.run(command, cwd=folder, env=variables, stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - started


def main(home: str) -> None:
    plain = environment(home)
    ours = {**plain, "PARITY_BIN": PARITY, "PYTHONPATH": str(REPO / "python")}
    peer_folder = os.environ.get("AIMOCK_FOLDER", "")
    peers = {
        **plain,
        "PYTHONPATH": f"{peer_folder}/python",
        "AIMOCK_CLI_PATH": f"{peer_folder}/node_modules/@copilotkit/aimock/dist/cli.js",
    }

    empty_times = []
    our_times = []
    peer_times = []
    # The suites take turns, because a shared core changes speed from one moment to the next.
    for _ in range(ROUNDS):
        empty_times.append(seconds(EMPTY, [], plain))
        our_times.append(seconds(OURS, ["-p", "parity_harness.pytest_plugin"], ours))
        if peer_folder:
            peer_times.append(seconds(AIMOCKS, ["-p", "aimock_pytest.plugin"], peers))

    extra_ms = (median(our_times) - median(empty_times)) * 1000 / TESTS
    judge("a test with one reply, beyond an empty one", f"{extra_ms:.1f} ms", f"under {EXTRA_MS}", extra_ms < EXTRA_MS)
    what = f"{TESTS} tests, from launch to exit"
    if not peer_times:
        judge(what, "AIMOCK_FOLDER is not set", "see docs/performance.md", False)
        return
    lead = median(peer_times) / median(our_times)
    figure = f"{median(our_times):.2f} s, aimock-pytest {median(peer_times):.2f} s, empty {median(empty_times):.2f} s"
    judge(what, f"{figure}: {lead:.1f} times as fast", f"{LEAD}", lead >= LEAD)
