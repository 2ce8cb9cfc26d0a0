"""`@pytest.mark.parity_cassette`, installed from the wheel."""

import re
import shlex

import pytest
from projects import Project
from stand_in import KEY, StandIn
from test_pytest_plugin import CLIENT, PYTEST

RECORD = "--parity-record=missing"
UNOWNED = "cassettes that no test owns"
HEADER = """
        import pytest
        from client import ask

        pytestmark = pytest.mark.parity_cassette
"""


@pytest.fixture
def project(python_project: Project) -> Project:
    python_project.write("client.py", CLIENT)
    return python_project


def cassettes(project: Project) -> list[str]:
    return sorted(str(file.relative_to(project.folder)) for file in project.folder.rglob("*.json"))


def test_it_records_once_and_a_swallowed_miss_shows_a_diff_and_a_command_that_works(
    project: Project, api: StandIn
) -> None:
    project.write(
        "tests/test_it.py",
        HEADER
        + """
        def test_summary(parity):
            assert ask("Lima") == "You said Lima"
            assert parity.requests[0].messages[0]["text"] == "Lima"

        @pytest.mark.parametrize("city", ["La Paz"])
        def test_swallows(city):
            ask("Quito")
        """,
    )
    project.run(*PYTEST, **api.variables()).expect(1, "2 failed", "test_summary.json does not exist", RECORD)
    assert not api.prompts
    project.run(*PYTEST, RECORD, **api.variables()).expect(0, "2 passed")
    assert KEY not in (project.folder / "tests/cassettes/test_it/test_summary.json").read_text()
    project.run(*PYTEST).expect(0, "2 passed")
    project.run("parity", "exec", "--", *PYTEST).expect(0, "2 passed")

    project.edit("tests/test_it.py", "Quito", "Cusco")
    output = project.run(*PYTEST).expect(1, "1 failed, 1 passed").output
    assert re.search(r"^ +- .*Quito.*\n +\+ .*Cusco", output, re.MULTILINE), output
    command = shlex.split(re.findall(r"to record it: (.*)", output)[0])
    project.run("python", "-m", *command, **api.variables()).expect(0, "1 passed")
    project.run(*PYTEST).expect(0, "2 passed")
    assert api.prompts == ["Lima", "Quito", "Cusco"]


def test_each_name_gets_a_file_of_its_own_that_any_system_takes(project: Project, api: StandIn) -> None:
    project.write(
        "test_it.py",
        HEADER
        + """
        @pytest.mark.parametrize("name", ["a/../b", "a:b*", "a" * 300, "a" * 301, "Fig", "fig", "é", "è"])
        def test_it(name):
            assert ask(name) == f"You said {name}"

        class TestOne:
            def test_same(self):
                assert ask("one") == "You said one"

        class TestTwo:
            def test_same(self):
                assert ask("two") == "You said two"
        """,
    )
    project.run(*PYTEST, RECORD, **api.variables()).expect(0, "10 passed")
    files = cassettes(project)
    assert len({file.lower() for file in files}) == 10
    assert all(re.fullmatch(r"cassettes/test_it/[\w-]{1,100}\.json", file, re.ASCII) for file in files), files
    assert "cassettes/test_it/test_it-Fig-8d50e83564.json" in files
    assert UNOWNED not in project.run(*PYTEST).expect(0, "10 passed").output


def test_a_test_that_fails_in_any_way_leaves_no_cassette(project: Project, api: StandIn) -> None:
    project.write(
        "test_it.py",
        HEADER
        + """
        import unittest

        def test_passes():
            ask("one")

        def test_fails():
            assert ask("two") == "wrong"

        def test_skips():
            ask("three")
            pytest.skip()

        def test_subtest(subtests):
            with subtests.test():
                assert ask("four") == "wrong"

        class Old(unittest.TestCase):
            def test_fails(self):
                self.assertEqual(ask("five"), "wrong")
        """,
    )
    project.run(*PYTEST, RECORD, **api.variables()).expect(1)
    assert cassettes(project) == ["cassettes/test_it/test_passes.json"]

    project.edit("test_it.py", '("two") == "wrong"', '("two") == "You said two"')
    project.run(*PYTEST, RECORD, **api.variables()).expect(1)
    assert cassettes(project) == ["cassettes/test_it/test_fails.json", "cassettes/test_it/test_passes.json"]
    assert api.prompts.count("one") == 1


def test_only_a_full_run_names_the_cassettes_that_no_test_owns(project: Project, api: StandIn) -> None:
    tests = "\n".join(f"\n        def test_{name}():\n            ask()" for name in ["kept", "old", "skipped"])
    for module in ["test_it.py", "test_gone.py", "test_optional.py"]:
        project.write(module, HEADER + tests)
    project.run(*PYTEST, RECORD, **api.variables()).expect(0, "9 passed")
    project.write("cassettes/test_it/test_of_vcrpy.json", '{"interactions": []}')
    before = cassettes(project)

    project.edit("test_it.py", "def test_old():\n    ask()", "")
    project.edit("test_it.py", "def test_skipped", "@pytest.mark.skip\ndef test_skipped")
    project.edit("test_optional.py", "pytestmark", "pytest.importorskip('absent')\npytestmark")
    (project.folder / "test_gone.py").unlink()
    for workers in [[], ["-n", "2"]]:
        named = project.run(*PYTEST, *workers).expect(0, UNOWNED).output.partition(UNOWNED)[2]
        assert re.findall(r"^cassettes/(.*)\.json", named, re.MULTILINE) == [
            "test_gone/test_kept",
            "test_gone/test_old",
            "test_gone/test_skipped",
            "test_it/test_old",
        ]
    for partial in [["test_it.py::test_kept"], ["-k", "kept"]]:
        assert UNOWNED not in project.run(*PYTEST, *partial).expect(0).output
    assert cassettes(project) == before


def test_a_mark_names_its_file_policy_and_volatile_values(project: Project, api: StandIn) -> None:
    project.write("tests/policy.toml", "secrets = ['Bluebird']")
    project.write(
        "tests/test_it.py",
        HEADER
        + """
        import os

        @pytest.mark.parity_cassette("own.json", policy="policy.toml", volatile={"patterns": ["run [0-9]+"]})
        def test_it():
            assert ask(f"Bluebird, run {os.getpid()}") != 400
        """,
    )
    project.run(*PYTEST, RECORD, **api.variables()).expect(0)
    assert "Bluebird" not in (project.folder / "tests/own.json").read_text()
    project.run(*PYTEST).expect(0)

    project.edit("tests/test_it.py", "policy=", "polcy=")
    project.run(*PYTEST).expect(1, "unknown field `polcy`")


def test_no_settings_file_turns_recording_on(project: Project, api: StandIn) -> None:
    project.write("test_it.py", HEADER + "\n        def test_it():\n            ask()")
    project.run("parity", "exec", "--", *PYTEST, RECORD, **api.variables()).expect(1, "this server may not record")
    project.write("pytest.ini", f"[pytest]\naddopts = {RECORD}")
    project.run(*PYTEST, **api.variables()).expect(4, "a settings file cannot turn on")
    assert not api.prompts


def test_real_sdks_that_are_made_on_import_record_under_xdist(project: Project, api: StandIn) -> None:
    project.write("pytest.ini", "[pytest]\nparity_autouse = true")
    project.write(
        "test_it.py",
        HEADER
        + """
        import io
        import openai
        from google import genai

        chat = openai.OpenAI().chat.completions
        gemini = genai.Client()

        def test_chat():
            reply = chat.create(model="m", messages=[{"role": "user", "content": "Hi"}])
            assert reply.choices[0].message.content == "You said Hi"

        def test_upload(parity):
            file = gemini.files.upload(file=io.BytesIO(b"Hello"), config={"mime_type": "text/plain"})
            assert file.size_bytes == 5
            assert len(parity.requests) == 2
        """,
    )
    project.run(*PYTEST, RECORD, "-n", "1", **api.variables()).expect(0, "2 passed")
    api.shutdown()
    api.server_close()
    project.run(*PYTEST).expect(0, "2 passed")


def test_a_teardown_that_fails_leaves_no_cassette(project: Project, api: StandIn) -> None:
    project.write(
        "test_it.py",
        HEADER
        + """
        @pytest.fixture
        def checks_afterwards(parity):
            yield
            assert parity.requests[0].messages[0]["text"] == "right"

        def test_wrong(checks_afterwards):
            ask("wrong")

        @pytest.mark.xfail(strict=True)
        def test_should_fail():
            ask("right")

        def test_right(checks_afterwards):
            ask("right")
        """,
    )
    project.run(*PYTEST, RECORD, **api.variables()).expect(1, "1 failed, 2 passed, 1 error")
    assert cassettes(project) == ["cassettes/test_it/test_right.json"]

    under_exec = ["parity", "exec", "--cassettes", ".", "--record", "all", "--", *PYTEST, "-k", "not should_fail"]
    ran = project.run(*under_exec, **api.variables()).expect(1, "2 passed, 1 deselected, 1 error")
    assert "never ended" not in ran.output
    assert cassettes(project) == ["cassettes/test_it/test_right.json"]


def test_tests_share_a_file_only_if_they_make_the_same_calls(project: Project, api: StandIn) -> None:
    project.write(
        "test_it.py",
        HEADER
        + """
        @pytest.mark.parity_cassette("one.json")
        @pytest.mark.parametrize("prompt", ["Lima", "Lima", "Quito"], ids=["first", "alike", "other"])
        def test_it(prompt):
            assert ask(prompt) == f"You said {prompt}"
        """,
    )
    owned = 'it belongs to "test_it.py::test_it[first]"'
    project.run(*PYTEST, RECORD, **api.variables()).expect(1, "3 passed, 1 error", owned)
    project.run(*PYTEST, "--parity-record=all", "-k", "other", **api.variables()).expect(1, owned)
    project.run(*PYTEST, "-k", "not other").expect(0, "2 passed")

    project.edit("test_it.py", '"Lima", "Lima"', '"Cali", "Cali"')
    project.run(*PYTEST, RECORD, "-k", "not other", **api.variables()).expect(0, "2 passed")


def test_a_damaged_cassette_shows_a_command_that_mends_it(project: Project, api: StandIn) -> None:
    project.write("test_it.py", HEADER + "\n        def test_it():\n            ask()")
    project.run(*PYTEST, RECORD, **api.variables()).expect(0)
    project.edit("cassettes/test_it/test_it.json", '  "calls"', '<<<<<<< HEAD\n  "calls"')
    output = project.run(*PYTEST).expect(1, "line 4: it has a merge conflict").output
    command = shlex.split(re.findall(r"to record it: (.*)", output)[0])
    project.run("python", "-m", *command, **api.variables()).expect(0, "1 passed")
    project.run(*PYTEST).expect(0, "1 passed")


def test_the_mark_refuses_what_it_would_ignore(project: Project) -> None:
    project.write(
        "test_it.py",
        """
        import pytest

        @pytest.mark.parity_cassette(record="all")
        def test_recording(): ...

        @pytest.mark.parity_cassette("c.json", "none")
        def test_positional(): ...
        """,
    )
    project.run(*PYTEST).expect(1, "cannot turn on recording", "takes only the file by its position")
