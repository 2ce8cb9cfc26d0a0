"""The installed packages give the command, and pass the examples, which fail when the code under test is broken."""

import json
import tarfile

import pytest
from projects import built

PYTEST = ["python", "-m", "pytest"]
VITEST = ["vitest", "run"]


@pytest.mark.parametrize("kind", ["python_project", "node_project"])
def test_each_package_gives_the_command(request, kind):
    project = request.getfixturevalue(kind)
    project.run("parity", "run", "claw").expect(0, "12 of 12 passed")
    project.run("parity", "run", "nothing").expect(2, "no pack or scenario matches")


@pytest.mark.parametrize(("limit", "compiles"), [("unlimited", False), ("16000000", True)])
def test_a_package_compiles_its_built_ins_only_where_their_code_does_not_fit(python_project, tmp_path, limit, compiles):
    # With its address space limited, parity needs code that checks its own bounds.
    command = f"ulimit -v {limit}; XDG_CACHE_HOME={tmp_path}/cache parity list claw"
    python_project.run("sh", "-c", command).expect(0, "streaming_text")
    assert any(tmp_path.glob("cache/**/*.cwasm")) == compiles


def test_the_wheel_is_for_many_linuxes_and_no_tarball_has_a_script():
    assert "manylinux" in built("*.whl")[0].name
    for tarball in built("*.tgz"):
        with tarfile.open(tarball) as archive:
            assert "scripts" not in json.load(archive.extractfile("package/package.json"))


@pytest.mark.parametrize("wrapper", [[], ["parity", "exec", "--"]])
def test_the_examples_pass(python_project, wrapper):
    python_project.copy_example("pytest")
    ran = python_project.run(*wrapper, *PYTEST).expect(0, "2 passed")
    assert "warning" not in ran.output


@pytest.mark.parametrize("wrapper", [[], ["parity", "exec", "--"]])
def test_the_vitest_example_passes(node_project, wrapper):
    node_project.copy_example("vitest")
    ran = node_project.run(*wrapper, *VITEST).expect(0, "1 passed")
    assert "warning" not in ran.output.lower()


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ('str(block.input["city"])', '"Oslo"', "It is 4 degrees."),
        ('"tool_use_id": block.id', '"tool_use_id": "lost"', "BadRequestError"),
        ("if not results:", "if results:", "reply 2 was left unused"),
    ],
)
def test_a_bug_fails_the_pytest_example(python_project, old, new, problem):
    python_project.copy_example("pytest")
    python_project.edit("app.py", old, new)
    python_project.run(*PYTEST).expect(1, problem, "user: 'How warm is Lima?'")


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("text +=", "text =", "to be 'Hello, Ana.'"),
        ("maxRetries: 1", "maxRetries: 0", "no retry came"),
    ],
)
def test_a_bug_fails_the_vitest_example(node_project, old, new, problem):
    node_project.copy_example("vitest")
    node_project.edit("app.mjs", old, new)
    node_project.run(*VITEST).expect(1, problem, 'user: "Greet Ana."')
