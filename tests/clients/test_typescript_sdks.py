import json
import subprocess

import pytest
from conftest import node_command
from round_trip import CALLS, FINAL, PROMPT, RESULTS, THINKS, both_ways

pytestmark = pytest.mark.parametrize("api", ["messages", "chat", "responses"])


@pytest.fixture
def round_trip(tmp_path, url, api):
    client = node_command("round_trip.mjs", tmp_path)

    def run(stream, prompt):
        command = [*client, api, url, "streamed" if stream else "whole", prompt, json.dumps(RESULTS)]
        return json.loads(subprocess.run(command, env={}, stdout=subprocess.PIPE, check=True, timeout=120).stdout)

    return run


@both_ways
def test_tool_round_trip(round_trip, stream):
    assert round_trip(stream, PROMPT) == {"calls": [list(call) for call in CALLS], "final": FINAL}


@both_ways
def test_reasoning_and_a_call_without_arguments(round_trip, stream):
    assert round_trip(stream, THINKS) == {"calls": [["now", {}]], "final": "It is noon."}


def test_a_miss_raises(round_trip):
    seen = round_trip(True, "PARITY_SCENARIO:no_such_scenario")
    assert seen["error"] == "BadRequestError"
    assert "no_such_scenario" in seen["message"]
