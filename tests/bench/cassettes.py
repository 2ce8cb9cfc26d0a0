"""200 tests that replay a cassette each, from launch to exit: with parity's mark, and with pytest-recording's."""

import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from servers import PARITY, REPO, environment
from targets import judge

TESTS = 200
ROUNDS = 5
PYTHON = REPO / ".clients/venv/bin/python"

# Each test has a conversation of two calls through OpenAI's SDK, of which the second is streamed.
SUITE = """
import openai, pytest

@pytest.fixture(scope="module")
def chat():
    return openai.OpenAI().chat.completions

@pytest.mark.{mark}
@pytest.mark.parametrize("number", range({tests}))
def test_it(chat, number):
    messages = [{{"role": "user", "content": f"Question {{number}}"}}]
    answer = chat.create(model="m", messages=messages).choices[0].message.content
    messages += [{{"role": "assistant", "content": answer}}, {{"role": "user", "content": "Again?"}}]
    chunks = chat.create(model="m", messages=messages, stream=True)
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == answer
"""
SCRIPT = f"""
name = "answers"
turn = [{{ text = {["word "] * 40} }}, {{ text = {["word "] * 40} }}]
"""


@dataclass
class Suite:
    folder: Path
    flags: list[str]
    record_flag: str
    variables: dict[str, str]

    def write(self, mark: str) -> None:
        self.folder.mkdir()
        (self.folder / "test_it.py").write_text(SUITE.format(mark=mark, tests=TESTS))

    def seconds(self, *more_flags: str) -> float:
        command = [str(PYTHON), "-m", "pytest", "--quiet", "--disable-plugin-autoload", *self.flags, *more_flags]
        started = time.perf_counter()
        ran = subprocess.run(command, cwd=self.folder, env=self.variables, capture_output=True, text=True, check=False)
        assert f"{TESTS} passed" in ran.stdout, ran.stdout + ran.stderr
        return time.perf_counter() - started


def record(folder: Path, variables: dict[str, str], suites: list[Suite]) -> None:
    """Records each suite from a mock, which is stopped afterwards."""
    (folder / "answers.toml").write_text(SCRIPT)
    command = [PARITY, "serve", "--until-stdin-closes", "--scenarios", str(folder), "--scenario", "answers"]
    with subprocess.Popen(command, env=variables, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as mock:
        assert mock.stdout
        url = mock.stdout.readline().strip().partition("=")[2]
        for suite in suites:
            suite.variables.update(OPENAI_BASE_URL=f"{url}/v1", OPENAI_API_KEY="made-up-key")
            suite.seconds(suite.record_flag)


def main(home: str) -> None:
    plain = environment(home)
    with tempfile.TemporaryDirectory() as folder:
        ours = Suite(
            folder=Path(folder, "ours"),
            flags=["-p", "parity_harness.pytest_plugin"],
            record_flag="--parity-record=all",
            variables={**plain, "PARITY_BIN": PARITY, "PYTHONPATH": str(REPO / "python")},
        )
        peer = Suite(
            folder=Path(folder, "peer"),
            flags=["-p", "pytest_recording.plugin"],
            record_flag="--record-mode=once",
            variables={**plain, "PYTHONPATH": str(REPO / ".clients/pytest-recording")},
        )
        ours.write("parity_cassette")
        peer.write("vcr")
        record(Path(folder), plain, [ours, peer])

        our_times = []
        peer_times = []
        # The suites take turns, because a shared core changes speed from one moment to the next.
        for _ in range(ROUNDS):
            our_times.append(ours.seconds())
            peer_times.append(peer.seconds())

    lead = median(peer_times) / median(our_times)
    figure = f"{median(our_times):.2f} s, pytest-recording {median(peer_times):.2f} s: {lead:.2f} times as fast"
    judge(f"{TESTS} cassette tests, from launch to exit", figure, "over 1", lead > 1)
