"""Real frameworks, unchanged, each run a tool loop and a structured answer through the installed plugins."""

import shutil

from conftest import HERE


def test_python_frameworks(python_project):
    shutil.copy(HERE / "frameworks/python_frameworks.py", python_project.folder / "test_it.py")
    python_project.run("python", "-m", "pytest", "--tb=short").expect(0, "30 passed")


def test_vercels_sdk(node_project):
    shutil.copy(HERE / "frameworks/vercel.mjs", node_project.folder / "it.test.mjs")
    node_project.run("vitest", "run", "--testTimeout=120000").expect(0, "6 passed")
