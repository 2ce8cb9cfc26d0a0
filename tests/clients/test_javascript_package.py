"""The Vitest fixture and `startMock`, installed from the npm tarballs."""

import pytest
from projects import assert_server_ends_with_killed_runner

VITEST = ["vitest", "run", "--reporter=verbose", "--testTimeout=120000"]
CLIENT = """
    async function ask(prompt = "Hi", more = {}) {
      const response = await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, {
        method: "POST",
        headers: { authorization: `Bearer ${process.env.OPENAI_API_KEY}` },
        body: JSON.stringify({ model: "m", messages: [{ role: "user", content: prompt }], ...more }),
      });
      const answer = await response.json();
      return response.ok ? answer.choices[0].message.content : response.status;
    }
    module.exports = { ask };
"""
IMPORTS = """
        import { test } from "parity-harness/vitest";
        import { expect } from "vitest";
        import { ask } from "./client.cjs";
"""


@pytest.fixture
def project(node_project):
    node_project.write("client.cjs", CLIENT)
    return node_project


def test_a_swallowed_miss_or_an_unused_reply_fails_its_own_test_only(project):
    project.write(
        "it.test.mjs",
        IMPORTS
        + """
        test("miss", async ({ parity }) => {
          await parity.reply({ text: "Wet", when: { prompt_contains: "rain" }, times: "any" });
          await ask("Will it snow?");
        });
        test("unused", async ({ parity }) => await parity.reply("Never"));
        test("wrong key", async ({ parity }) => await parity.reply({ txt: "Hello" }));
        test("allowed", async ({ parity }) => {
          await parity.allowMisses();
          expect(await ask()).toBe(400);
        });
        test("skipped", async ({ parity, skip }) => {
          await parity.reply("Never");
          skip();
        });
        test("refused", async ({ parity }) => expect(await ask("", { messages: [] })).toBe(400));
        test("scenario", async ({ parity }) => {
          await parity.scenario("streaming_text");
          expect(await ask()).toContain("Mock streaming");
          expect(await parity.requests()).toMatchObject([{ model: "m", messages: [{ text: "Hi" }] }]);
        });
        """,
    )
    project.run(*VITEST).expect(
        1,
        "3 failed | 3 passed | 1 skipped",
        'user: "Will it snow?"',
        'reply 1 wants a prompt containing "rain"',
        'reply 1 was left unused: {"text":"Never"}',
        "`txt`",
        "the real API would refuse 1",
    )


def test_a_test_that_forgets_the_fixture_cannot_miss_unnoticed(project):
    project.write("it.test.mjs", IMPORTS + 'test("forgets", async () => { await ask(); });')
    project.run(*VITEST).expect(1, "no open session")


@pytest.mark.parametrize("pool", ["forks", "threads"])
def test_concurrent_tests_and_clients_made_at_import_time_reach_their_own_sessions(project, pool):
    project.write(
        "it.test.mjs",
        IMPORTS
        + """
        import { execFile } from "node:child_process";
        import { promisify } from "node:util";
        import OpenAI from "openai";

        const early = new OpenAI();
        const hi = { model: "m", messages: [{ role: "user", content: "Hi" }] };
        const faults = [{ status: 429, retry_after: 0, attempts: [1] }];

        test.for([1, 2])("at import time %i", async (number, { parity }) => {
          await parity.reply(`Hello ${number}`);
          expect((await early.chat.completions.create(hi)).choices[0].message.content).toBe(`Hello ${number}`);
        });

        test.concurrent.for([1, 2, 3, 4])("concurrent %i", async (number, { parity }) => {
          await parity.reply(`Hello ${number}`, { faults });
          await new Promise((resolve) => setTimeout(resolve, 100));
          const completion = await new OpenAI().chat.completions.create(hi);
          expect(completion.choices[0].message.content).toBe(`Hello ${number}`);
          expect((await parity.requests()).map((request) => request.status)).toEqual([429, 200]);
          const child = await promisify(execFile)("sh", ["-c", "printf $PARITY_URL"]);
          expect(child.stdout).toBe(parity.url);
        });
        """,
    )
    project.run(*VITEST, f"--pool={pool}").expect(0, "6 passed")


@pytest.mark.parametrize(
    ("prelude", "command", "summary"),
    [
        ('const { test } = require("node:test");', ["node", "--test", "--test-reporter=tap"], "# pass 2\n# fail 1"),
        ("", ["jest", "--testTimeout=120000"], "1 failed, 2 passed"),
    ],
)
def test_any_runner_can_start_a_mock(project, prelude, command, summary):
    project.write(
        "it.test.js",
        prelude
        + """
        const assert = require("node:assert");
        const { startMock } = require("parity-harness");
        const { ask } = require("./client.cjs");

        test("sound", async () => {
          const parity = await startMock();
          await parity.reply("Hello");
          assert.equal(await ask(), "Hello");
          await parity.end();
        });
        test("swallowed miss", async () => {
          const parity = await startMock();
          await ask("Anyone there?");
          await parity.end();
        });
        test("the variables are as they were", () => {
          assert.equal(process.env.OPENAI_API_KEY, "real");
          assert.equal(process.env.OPENAI_BASE_URL, undefined);
        });
        """,
    )
    project.run(*command, OPENAI_API_KEY="real").expect(1, summary, "Anyone there?")


def test_the_server_ends_with_a_runner_that_is_killed(project):
    script = 'require("parity-harness").startMock().then(() => console.log("ready")); setInterval(() => {}, 1000)'
    assert_server_ends_with_killed_runner(project, "node", "-e", script)


def test_a_reply_that_would_lose_a_part_on_its_way_is_refused(project):
    project.write(
        "it.js",
        """
        const { startMock } = require("parity-harness");

        startMock().then(async (parity) => {
          for (const keys of [
            { when: /Lima/ },
            { when: () => false },
            { when: { prompt_contains: undefined } },
            { headers: new Headers({ a: "b" }) },
            { json: { degrees: NaN } },
          ]) {
            await parity.reply("Hi", keys).catch((error) => console.log(error.message));
          }
          await parity.reply({ json: { at: new Date(0), note: undefined }, when: undefined, times: "any" });
          await parity.end();
        });
        """,
    )
    project.run("node", "it.js").expect(
        0,
        "reply.when is RegExp",
        "reply.when is Function",
        "reply.when.prompt_contains is Undefined",
        "reply.headers is Headers",
        "reply.json.degrees is NaN",
    )
