import json

import pytest
from running import run_on


@pytest.fixture
def not_passed(tmp_path):
    """Runs `parity run`, which must succeed. Returns the number of cases, and the status of each that did not pass."""

    def run(agent, *args):
        ran = run_on(agent, [*args, "--timeout", "300"], tmp_path)
        assert ran.returncode == 0, ran.stdout + ran.stderr
        cases = json.loads((tmp_path / "report.json").read_text())["scenarios"]
        return len(cases), {case["name"]: case["status"] for case in cases if case["status"] != "pass"}

    return run
