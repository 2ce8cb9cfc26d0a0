"""Runs `parity run` with the installed agents on its PATH."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# The agents come before the adapters, which have an older Codex among their dependencies.
INSTALLED = ["nodejs/bin", *[f"{name}/node_modules/.bin" for name in ["agents", "more-agents", "adapters"]]]


def run_on(agent, args, folder):
    """The report is written to report.json in the folder."""
    path = os.pathsep.join([*[str(ROOT / ".clients" / installed) for installed in INSTALLED], os.environ["PATH"]])
    env = {"PATH": path, "HOME": str(folder), "XDG_CACHE_HOME": str(ROOT / "target/tmp")}
    command = [ROOT / "target/debug/parity", "run", *args, "--agent", agent, "--seal", "on", "--report", "report.json"]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False)
