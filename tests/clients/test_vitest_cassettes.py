"""`parity.cassette()` under Vitest, installed from the npm tarballs."""

import re

import pytest
from projects import Project
from stand_in import StandIn
from test_javascript_package import CLIENT, IMPORTS, VITEST
from test_pytest_cassettes import cassettes

UNOWNED = "no test owns the cassette"
ASKS = """
        const asks = (prompt, ...options) => async ({ parity }) => {
          await parity.cassette(...options);
          expect(await ask(prompt)).toBe(`You said ${prompt}`);
        };
"""


@pytest.fixture
def project(node_project: Project) -> Project:
    node_project.write("client.cjs", CLIENT)
    return node_project


def recorded(project: Project) -> list[str]:
    return [file for file in cassettes(project) if file != "package.json"]


def test_it_records_what_passes_and_a_swallowed_miss_shows_a_diff_and_a_command_that_works(
    project: Project, api: StandIn
) -> None:
    project.write(
        "it.test.mjs",
        IMPORTS
        + ASKS
        + """
        test("asks for Lima", asks("Lima", "own.json", { volatile: { fields: ["$.body.user"] } }));
        test("swallows (it's so)", async ({ parity }) => {
          await parity.cassette();
          await ask("Quito");
        });
        test("fails at first", async ({ parity }) => {
          await parity.cassette();
          expect.soft(await ask("Cali")).toBe("wrong");
        });
        """,
    )
    project.run(*VITEST, PARITY_RECORD="missing", **api.variables()).expect(1, "1 failed | 2 passed")
    assert len(recorded(project)) == 2
    project.edit("it.test.mjs", "wrong", "You said Cali")
    project.run(*VITEST, PARITY_RECORD="missing", **api.variables()).expect(0, "3 passed")
    assert {"own.json", "cassettes/it.test.mjs/fails-at-first.json"} < set(recorded(project))

    project.edit("it.test.mjs", "Quito", "Cusco")
    output = project.run(*VITEST, **api.variables()).expect(1, "1 failed | 2 passed").output
    assert re.search(r"^ +- .*Quito.*\n +\+ .*Cusco", output, re.MULTILINE), output
    command = re.findall(r"to record it: (.*)", output)[0]
    project.run("sh", "-c", command.replace("npx ", ""), **api.variables()).expect(0, "1 passed | 2 skipped")
    project.run(*VITEST).expect(0, "3 passed")
    assert api.prompts == ["Lima", "Quito", "Cali", "Cali", "Cusco"]


def test_each_name_gets_a_file_and_only_a_full_run_names_those_that_no_test_owns(
    project: Project, api: StandIn
) -> None:
    project.write(
        "it.test.mjs",
        IMPORTS
        + ASKS
        + """
        import { describe } from "vitest";

        for (const name of ["a/../b", "a:b*", "a".repeat(300), "Fig", "fig", "con", "é", "old"]) {
          test(name, asks(name));
        }
        describe("one", () => test("same", asks("one")));
        describe("two", () => {
          test.concurrent("same", asks("two"));
          test.concurrent("same", asks("three"));
        });
        """,
    )
    project.write("gone.test.mjs", IMPORTS + ASKS + '        test("gone", asks("gone"));')
    project.run(*VITEST, PARITY_RECORD="all", **api.variables()).expect(0, "12 passed")
    files = recorded(project)
    assert len({file.lower() for file in files}) == 12
    assert all(re.fullmatch(r"cassettes/\w+\.test\.mjs/(?!con\.)[\w-]{1,100}\.json", file, re.ASCII) for file in files)

    project.edit("it.test.mjs", ', "old"', "")
    (project.folder / "gone.test.mjs").unlink()
    named = re.findall(f"{UNOWNED} cassettes/(.*)", project.run(*VITEST).expect(0, "10 passed").output)
    assert named == ["it.test.mjs/old.json", "gone.test.mjs/gone.json"]
    assert UNOWNED not in project.run(*VITEST, "-t", "Fig").expect(0).output
    assert recorded(project) == files


def test_no_settings_file_turns_recording_on(project: Project, api: StandIn) -> None:
    project.write("it.test.mjs", IMPORTS + ASKS + '        test("it", asks("Hi"));')
    project.write("vitest.config.mjs", 'export default { test: { env: { PARITY_RECORD: "all" } } };')
    project.run(*VITEST, **api.variables()).expect(1, "a settings file cannot set PARITY_RECORD")
    assert not api.prompts


def test_a_teardown_that_fails_or_a_second_owner_writes_nothing(project: Project, api: StandIn) -> None:
    project.write(
        "it.test.mjs",
        IMPORTS
        + ASKS
        + """
        test("first", asks("Lima", "one.json"));
        test("other", asks("Quito", "one.json"));

        const withTeardown = test.extend({
          broken: async ({}, use) => {
            await use(1);
            throw new Error("in teardown");
          },
        });
        withTeardown("tears down", ({ parity, broken }) => asks("Cali")({ parity }));
        """,
    )
    ran = project.run(*VITEST, PARITY_RECORD="missing", **api.variables())
    ran.expect(1, "2 failed | 1 passed", 'it belongs to "it.test.mjs > first"', "in teardown")
    assert recorded(project) == ["one.json"]

    project.edit("one.json", "You said Lima", "You said Cusco")
    output = project.run(*VITEST, "-t", "first").expect(1, "it has changed since it was recorded").output
    command = re.findall(r"to record it: (.*)", output)[0]
    project.run("sh", "-c", command.replace("npx ", ""), **api.variables()).expect(0, "1 passed | 2 skipped")


def test_the_advice_records_one_test_and_one_that_should_have_failed_records_nothing(
    project: Project, api: StandIn
) -> None:
    project.write(
        "it.test.mjs",
        IMPORTS
        + ASKS
        + """
        test.describe("mine", () => test("works", asks("Lima")));
        test.describe("other", () => test("works", asks("Quito")));
        test("networks", asks("Cali"));
        test.fails("should fail", asks("Cusco"));
        """,
    )
    command = re.findall(r"to record it: (.*)", project.run(*VITEST).expect(1).output)[0]
    project.run("sh", "-c", command.replace("npx ", ""), **api.variables()).expect(0, "1 passed")
    assert api.prompts == ["Lima"]

    project.run(*VITEST, "-t", "should fail", PARITY_RECORD="missing", **api.variables()).expect(1)
    assert len(recorded(project)) == 1
