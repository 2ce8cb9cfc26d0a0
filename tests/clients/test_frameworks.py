"""Real frameworks, unchanged, each run a tool loop and a structured answer through the installed plugins."""

import shutil

from conftest import HERE, ROOT
from projects import Project, install_wheel


def test_python_frameworks(tmp_path):
    # They pin other versions of the SDKs than the other tests do, and so have an environment of their own.
    commands = install_wheel(tmp_path / "venv", beside=ROOT / ".clients/frameworks")
    project = Project(tmp_path / "project", commands)
    project.write("test_it.py", (HERE / "frameworks/python_frameworks.py").read_text())
    project.run("python", "-m", "pytest", "--tb=short", PYTEST_ADDOPTS="").expect(0, "21 passed")


def test_vercels_sdk(node_project):
    shutil.copy(HERE / "frameworks/vercel.mjs", node_project.folder / "it.test.mjs")
    node_project.run("vitest", "run", "--testTimeout=120000").expect(0, "6 passed")
