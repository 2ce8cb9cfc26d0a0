"""The pytest plugin and `start_mock`, installed from the wheel."""

import pytest
from projects import assert_server_ends_with_killed_runner

PYTEST = ["python", "-m", "pytest", "-rA"]
# It imports no SDK, which would take longer than all else in most of these tests.
CLIENT = """
    import json, os, urllib.error, urllib.request

    def ask(prompt="Hi", url=None, **more):
        body = {"model": "m", "messages": [{"role": "user", "content": prompt}], **more}
        request = urllib.request.Request(
            (url or os.environ["OPENAI_BASE_URL"]) + "/chat/completions",
            json.dumps(body).encode(),
            {"authorization": "Bearer " + os.environ["OPENAI_API_KEY"]},
        )
        try:
            return json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"]
        except urllib.error.HTTPError as error:
            return error.code
"""


@pytest.fixture
def project(python_project):
    python_project.write("client.py", CLIENT)
    return python_project


def test_a_swallowed_miss_or_an_unused_reply_fails_its_own_test_only(project):
    project.write(
        "test_it.py",
        """
        import pytest
        from client import ask

        def test_miss(parity):
            parity.reply("Wet", when={"prompt_contains": "rain"}, times="any")
            ask("Will it snow?\\x1b[2J")

        def test_unused(parity):
            parity.reply("Never")

        def test_allowed(parity):
            parity.allow_misses()
            assert ask() == 400

        def test_one_too_many(parity):
            parity.allow_misses()
            ask(), ask()

        def test_skipped(parity):
            parity.reply("Never")
            pytest.skip()

        def test_wrong_key(parity):
            parity.reply(txt="Hello")

        def test_sound(parity):
            parity.reply("Hello")
            assert ask("Hi", temperature=0.5) == "Hello"
            (request,) = parity.requests
            assert (request.status, request.model, request.path) == (200, "m", "/v1/chat/completions")
            assert request.messages[0]["text"] == "Hi"
            assert request.body["temperature"] == 0.5
        """,
    )
    ran = project.run(*PYTEST).expect(
        1,
        "4 failed, 2 passed, 1 skipped in",
        "PASSED test_it.py::test_allowed",
        "PASSED test_it.py::test_sound",
        "Will it snow?",
        'reply 1 wants a prompt containing "rain"',
        'reply 1 was left unused: {"text":"Never"}',
        "ParityError: `txt`",
    )
    assert "\x1b" not in ran.output


def test_a_refused_request_is_a_warning_on_its_test(project):
    project.write("test_it.py", "from client import ask\ndef test_odd(parity): assert ask(messages=[]) == 400")
    project.run(*PYTEST).expect(0, "1 passed, 1 warning", "test_it.py::test_odd\n", "the real API would refuse 1")
    project.run(*PYTEST, "-W", "error").expect(1, "1 failed")


def test_it_changes_nothing_for_tests_that_do_not_use_it(project):
    project.write(
        "test_it.py",
        """
        import os

        def test_with(parity):
            assert os.environ["OPENAI_API_KEY"] == "test-parity-key"
            assert os.environ.get("ANTHROPIC_AUTH_TOKEN") != "real"

        def test_without():
            assert os.environ["OPENAI_API_KEY"] == os.environ["ANTHROPIC_AUTH_TOKEN"] == "real"
            assert "OPENAI_BASE_URL" not in os.environ
        """,
    )
    project.run(*PYTEST, OPENAI_API_KEY="real", ANTHROPIC_AUTH_TOKEN="real").expect(0, "2 passed")

    # With no binary to start, only a test that asks for the plugin's own fixture fails.
    project.write(
        "test_it.py", "import pytest\n@pytest.fixture\ndef parity(): return 1\ndef test_own(parity): assert parity == 1"
    )
    project.run(*PYTEST, PARITY_BIN="/nowhere").expect(0, "1 passed")
    project.write("test_it.py", "def test_it(parity): pass")
    project.run(*PYTEST, PARITY_BIN="/nowhere").expect(1, "/nowhere")


@pytest.mark.parametrize("flags", [[], ["-n", "2"]])
def test_clients_made_at_import_time_and_in_earlier_fixtures_reach_each_tests_session(project, flags):
    project.write("pytest.ini", "[pytest]\nparity_autouse = true\nasyncio_mode = auto")
    project.write("conftest.py", "import os\nassert os.environ['OPENAI_API_KEY'] == 'test-parity-key'")
    project.write(
        "test_it.py",
        """
        import asyncio, subprocess, sys
        import openai, pytest

        CLIENT = openai.OpenAI()
        HI = {"model": "m", "messages": [{"role": "user", "content": "Hi"}]}

        @pytest.mark.parametrize("number", range(6))
        def test_each_has_its_own_fault(parity, number):
            parity.reply(f"Hello {number}", faults=[{"status": 429, "retry_after": 0, "attempts": [1]}])
            assert CLIENT.chat.completions.create(**HI).choices[0].message.content == f"Hello {number}"
            assert [request.status for request in parity.requests] == [429, 200]

        async def test_asyncio(parity):
            parity.reply("Hello", times=3)
            async with openai.AsyncOpenAI() as client:
                await asyncio.gather(*(client.chat.completions.create(**HI) for _ in range(3)))

        def test_subprocess(parity):
            parity.reply("Hello")
            assert subprocess.check_output([sys.executable, "-c", "import client; print(client.ask())"]) == b"Hello\\n"

        def test_that_does_not_ask_is_judged_too():
            with pytest.raises(openai.BadRequestError):
                CLIENT.chat.completions.create(**HI)
        """,
    )
    project.run(*PYTEST, *flags).expect(1, "1 failed, 8 passed", "FAILED test_it.py::test_that_does_not_ask")


def test_a_request_outside_every_test_fails_the_run(project):
    project.write(
        "test_it.py",
        """
        import pytest
        from client import ask

        @pytest.fixture
        def talks_in_teardown():
            yield
            ask()

        def test_it(talks_in_teardown, parity):
            pass
        """,
    )
    project.run(*PYTEST).expect(1, "while no test was running: 1")

    project.edit("test_it.py", "def test_", "@pytest.mark.xfail\ndef test_")
    project.run(*PYTEST).expect(1, "while no test was running: 1")


def test_it_uses_the_projects_scripts_and_says_why_one_does_not_load(project):
    project.write("parity.toml", "scenarios = ['scenarios']")
    project.write("scenarios/good.toml", "turn = [{ text = 'Scripted' }]")
    project.write("scenarios/bad.toml", "turn = [{ txet = 'Scripted' }]")
    project.write(
        "test_it.py",
        """
        from client import ask

        def test_good(parity):
            parity.scenario("good")
            assert ask() == "Scripted"

        def test_bad(parity):
            ask("PARITY_SCENARIO:bad")
        """,
    )
    project.run(*PYTEST).expect(1, "1 failed, 1 passed", "bad.toml:1:", "txet")


def test_a_proxy_of_the_users_is_not_asked_for_the_mock(project):
    project.write(
        "test_it.py", "from client import ask\ndef test_it(parity):\n parity.reply('Hi')\n assert ask() == 'Hi'"
    )
    # Nothing listens in this test's own namespace.
    project.run(*PYTEST, http_proxy="http://127.0.0.1:9").expect(0, "1 passed")


def test_under_exec_it_starts_no_server_and_an_allowed_miss_passes(project):
    project.write(
        "test_it.py", "from client import ask\ndef test_it(parity):\n parity.allow_misses()\n assert ask() == 400"
    )
    project.run("parity", "exec", "--", *PYTEST, "-n", "2", PARITY_BIN="/nowhere").expect(0, "1 passed")


def test_under_exec_a_client_made_at_import_time_is_told_of_autouse(project):
    project.write(
        "test_it.py",
        """
        import os
        from client import ask

        URL = os.environ["OPENAI_BASE_URL"]

        def test_it(parity):
            parity.reply("Hello")
            assert ask(url=URL) == "Hello"
        """,
    )
    project.run("parity", "exec", "--", *PYTEST).expect(1, "parity_autouse = true")
    project.write("pytest.ini", "[pytest]\nparity_autouse = true")
    project.run("parity", "exec", "--", *PYTEST).expect(0, "1 passed")


def test_the_server_ends_with_a_runner_that_is_killed(project):
    project.write("test_it.py", "import time\ndef test_it(parity):\n print('\\nready', flush=True)\n time.sleep(600)")
    assert_server_ends_with_killed_runner(project, *PYTEST, "-s")


def test_unittest_can_start_a_mock(project):
    project.write(
        "test_it.py",
        """
        import os, unittest
        from client import ask
        from parity_harness import start_mock

        class Test(unittest.TestCase):
            def test_sound(self):
                parity = self.enterContext(start_mock())
                parity.reply("Outer")
                with start_mock() as inner:
                    inner.reply("Inner")
                    self.assertEqual(ask(), "Inner")
                self.assertEqual(ask(), "Outer")

            def test_swallowed_miss(self):
                self.enterContext(start_mock())
                ask("Anyone there?")

            def test_the_variables_are_gone(self):
                self.assertNotIn("OPENAI_BASE_URL", os.environ)
        """,
    )
    project.run("python", "-m", "unittest").expect(1, "Ran 3 tests", "failures=1)", "Anyone there?")
