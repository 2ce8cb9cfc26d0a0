// Vitest's `test`, with the fixture `parity`. Importing this points the SDKs at the mock for the rest of the file.

import { afterAll, test as base } from "vitest";
import { withOwnVariables } from "./lib/environment.js";
import { NeedsRecording, workerServer } from "./lib/server.js";
import { Session } from "./lib/session.js";
import { advice, cassetteOption, serverFlags, toRecord, warnOfUnowned } from "./lib/vitest-cassettes.js";

await prepare();

/** @type {typeof import("./vitest-types.mjs").test} */
export const test = base.extend({
  /**
   * @param {import("vitest").TestContext} context
   * @param {(session: import("./types.js").TestSession) => Promise<void>} use
   */
  parity: async ({ task, onTestFailed, onTestFinished }, use) => {
    const session = await Session.open({ isConcurrent: task.concurrent === true });
    // These run after the test's hooks and its other fixtures have ended, so their requests count too.
    onTestFinished(() => judge(session, task));
    onTestFailed(() => showConversation(session, task));
    /** @type {import("./types.js").TestSession["cassette"]} */
    const cassette = async (file, options) => {
      const named = typeof file === "string" ? { file } : file;
      await session.useCassette(cassetteOption(task, { ...named, ...options })).catch((error) => {
        throw error instanceof NeedsRecording ? new Error(`${error.message}\n${toRecord(task, "all")}`) : error;
      });
    };
    await use(Object.assign(session, { cassette }));
  },
});
export { test as it };

// A test that does not ask for the fixture has no session, but its requests still come to the mock.
afterAll(async () => {
  const server = await workerServer();
  const failure = await server.strayFailure();
  if (failure) {
    throw new Error(failure);
  }
});

// biome-ignore lint/correctness/noEmptyPattern: Vitest reads the names of fixtures from the pattern.
afterAll(({}, suite) => warnOfUnowned(suite.file));

test.aroundEach((runTest, { task }) => (task.concurrent ? withOwnVariables(runTest) : runTest()));

/**
 * Sets the variables before a later import can make a client. Each test that is not concurrent gets this session's
 * URL again. The reply has the server compile its interpreter now, outside any test's time limit.
 */
async function prepare() {
  await workerServer(serverFlags());
  const session = await Session.open({ isConcurrent: false });
  await session.reply("ready", { times: "any" });
  await session.close();
}

/**
 * @param {InstanceType<typeof Session>} session
 * @param {import("vitest").RunnerTestCase} task
 */
async function judge(session, task) {
  // Vitest turns the result of `test.fails` round only later.
  const passed = task.result?.state === "pass" && !task.fails;
  const { failures, warnings } = await session.close({ passed }).finally(() => session.restoreVariables());
  for (const warning of warnings) {
    console.warn(`warning: ${task.name}: ${warning}`);
  }
  const wasSkipped = task.result?.state === "skip";
  if (failures.length > 0 && !wasSkipped) {
    throw new Error([...failures, ...advice(task)].join("\n"));
  }
}

/**
 * @param {InstanceType<typeof Session>} session
 * @param {import("vitest").RunnerTestCase} task
 */
function showConversation(session, task) {
  const lastError = task.result?.errors?.at(-1);
  if (lastError) {
    lastError.message += `\n\n${session.story()}`;
  }
}
