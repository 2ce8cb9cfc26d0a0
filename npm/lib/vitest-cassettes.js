// `parity.cassette()` and PARITY_RECORD under Vitest. The server does all the recording and replaying.

const path = require("node:path");
const { fileName, folderOf, unowned } = require("./cassette-names.js");
const { printable } = require("./journal.js");

/** @import { RunnerTask, RunnerTestCase, RunnerTestFile } from "vitest" with { "resolution-mode": "import" } */
/** @import { CassetteOptions } from "../types.js" */

const RECORD = "PARITY_RECORD";
const MODES = ["missing", "all"];

/** @type {WeakMap<RunnerTask, string>} The file that each test has asked for. */
const filesInUse = new WeakMap();

/**
 * Vitest gives a worker its settings only in this way.
 * @returns {{ root?: string, env?: Record<string, string> }}
 */
function settings() {
  return Reflect.get(globalThis, "__vitest_worker__")?.config ?? {};
}

/** A recording spends the user's keys, so no file that came with the project may ask for one. */
function recordMode() {
  if (settings().env?.[RECORD]) {
    throw new Error(`a settings file cannot set ${RECORD}; set it on the command line`);
  }
  const mode = process.env[RECORD]?.trim().toLowerCase() || undefined;
  if (mode && !MODES.includes(mode)) {
    throw new Error(`${RECORD} must be ${MODES.join(" or ")}`);
  }
  return mode;
}

function serverFlags() {
  const folders = [process.cwd(), settings().root ?? process.cwd()];
  const mode = recordMode();
  return [...folders.flatMap((folder) => ["--cassettes", folder]), ...(mode ? ["--record", mode] : [])];
}

/**
 * The `cassette` option for a test's session. The server checks its keys.
 * @param {RunnerTestCase} task
 * @param {CassetteOptions} options
 */
function cassetteOption(task, options) {
  const besideTest = (/** @type {string} */ name) => path.resolve(path.dirname(task.file.filepath), name);
  const file = options.file ? besideTest(options.file) : defaultFile(task);
  filesInUse.set(task, file);

  const { redactor, policy } = options;
  return {
    ...options,
    file,
    test: options.file ? nameOf(task, file) : undefined,
    record: recordMode(),
    redactor: redactor && path.extname(redactor) ? besideTest(redactor) : redactor,
    policy: policy && besideTest(policy),
  };
}

/**
 * How a cassette that the test has named knows it from other tests.
 * @param {RunnerTask} task
 * @param {string} cassette
 */
function nameOf(task, cassette) {
  const file = path.relative(path.dirname(cassette), task.file.filepath);
  return printable([file, ...distinctTitlesOf(task)].join(" > "));
}

/** @param {RunnerTask} task */
function defaultFile(task) {
  return path.resolve(folderOf(task.file.filepath), fileName(distinctTitlesOf(task)));
}

/** @param {RunnerTask} task */
function distinctTitlesOf(task) {
  const titles = titlesOf(task);
  // Tests may have the same title, as those of `test.each` often do.
  const isNamesake = (/** @type {RunnerTask} */ other) =>
    other.name === task.name && JSON.stringify(titlesOf(other)) === JSON.stringify(titles);
  const earlierNamesakes = testsIn(task.file).filter(isNamesake).indexOf(task);
  return earlierNamesakes > 0 ? [...titles, "", String(earlierNamesakes + 1)] : titles;
}

/**
 * @param {RunnerTask} task
 * @returns {string[]}
 */
function titlesOf(task) {
  const { suite } = task;
  return suite && suite !== task.file ? [...titlesOf(suite), task.name] : [task.name];
}

/**
 * @param {RunnerTask} task
 * @returns {RunnerTask[]}
 */
function testsIn(task) {
  return "tasks" in task ? task.tasks.flatMap(testsIn) : [task];
}

/**
 * The command that records a test whose replay failed, or nothing if it replayed no cassette.
 * @param {RunnerTestCase} task
 */
function advice(task) {
  return filesInUse.has(task) && !recordMode() ? [toRecord(task, "missing")] : [];
}

/**
 * @param {RunnerTestCase} task
 * @param {string} mode
 */
function toRecord(task, mode) {
  const quoted = (/** @type {string} */ word) => `'${word.replaceAll("'", "'\\''")}'`;
  const file = path.relative(process.cwd(), task.file.filepath);
  const titles = titlesOf(task).map((title) => title.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  // Versions of Vitest join the titles with a space, or with a `>` too.
  const pattern = `^${titles.join(" (> )?")}$`;
  return printable(`to record it: ${RECORD}=${mode} npx vitest run ${quoted(file)} -t ${quoted(pattern)}`);
}

/**
 * Names the cassettes that no test owns. Only a test that has passed has surely said which is its own.
 * @param {RunnerTestFile} file
 */
function warnOfUnowned(file) {
  const tests = testsIn(file);
  if (!tests.every((test) => test.result?.state === "pass")) {
    return;
  }
  const owned = new Set(tests.flatMap((test) => filesInUse.get(test) ?? []));
  for (const cassette of unowned(path.resolve(file.filepath), owned)) {
    console.warn(printable(`warning: no test owns the cassette ${path.relative(process.cwd(), cassette)}`));
  }
}

module.exports = { advice, cassetteOption, serverFlags, toRecord, warnOfUnowned };
