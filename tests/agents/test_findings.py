"""Each script in examples/findings still fails, on its agent, the check that its comment names."""

import json
import re

import pytest
from running import ROOT, run_on

SCRIPTS = sorted((ROOT / "examples/findings").glob("*/*.toml"))
# These show in only some runs, so they run until they do.
RACES = {"command_runs_twice"}
MAX_RUNS_OF_A_RACE = 25


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: f"{script.parent.name}/{script.stem}")
def test_the_finding_holds(tmp_path, script):
    for _ in range(MAX_RUNS_OF_A_RACE if script.stem in RACES else 1):
        ran = run_on(script.parent.name, [script.stem, "--scenarios", script.parent, "--timeout", "90"], tmp_path)
        if ran.returncode != 0:
            break
    assert ran.returncode == 1, ran.stdout + ran.stderr

    [case] = json.loads((tmp_path / "report.json").read_text())["scenarios"]
    assert case["failures"][0]["check"] == re.search("# What went wrong: (.*)", script.read_text())[1]
