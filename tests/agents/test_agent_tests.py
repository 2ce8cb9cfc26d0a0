"""The scripts in examples/agent-tests pass on the agents that they are written for."""

import pytest
from running import ROOT

EXAMPLES = ROOT / "examples/agent-tests"


@pytest.mark.parametrize(("agent", "cases"), [("codex", 2), ("gemini", 1), ("opencode", 3)])
def test_the_examples_pass(not_passed, agent, cases):
    assert not_passed(EXAMPLES / f"{agent}.toml", "--scenarios", EXAMPLES / agent) == (cases, {})
