// Where a test's cassette is, and which cassettes no test owns.

const { createHash } = require("node:crypto");
const fs = require("node:fs");
const path = require("node:path");

const FOLDER = "cassettes";
const ENDING = ".json";
/** How much of a test's name is in its file's name. */
const KEPT_CHARS = 80;
const HASH_DIGITS = 10;
/** Windows has devices of these names, whatever their ending. */
const DEVICE = /^(con|prn|aux|nul|com\d|lpt\d)$/;
const MODULE = /\.[cm]?[jt]sx?$/;
const MARK = '"parity_cassette"';

/**
 * The folder of the cassettes of the tests in one file.
 * @param {string} module
 */
function folderOf(module) {
  return path.join(path.dirname(module), FOLDER, path.basename(module));
}

/**
 * A name that is valid on any system, and that no other test has even where letter case does not count.
 * @param {string[]} titles Those of the test's suites, and then its own.
 */
function fileName(titles) {
  const words = titles.join(" ");
  const isPlain = titles.length === 1 && /^[a-z0-9_]+( [a-z0-9_]+)*$/.test(words);
  if (isPlain && words.length <= KEPT_CHARS && !DEVICE.test(words)) {
    return words.replaceAll(" ", "-") + ENDING;
  }
  const readable = words.replace(/[^A-Za-z0-9_]+/g, "-").slice(0, KEPT_CHARS);
  const digest = createHash("sha256").update(JSON.stringify(titles)).digest("hex");
  // No plain name has two dashes in a row.
  return `${readable.replace(/^-|-$/g, "") || "test"}--${digest.slice(0, HASH_DIGITS)}${ENDING}`;
}

/**
 * The cassettes of this test file that are not `owned`, and those of test files beside it that are gone.
 * @param {string} module
 * @param {Set<string>} owned
 */
function unowned(module, owned) {
  const beside = path.dirname(module);
  const modules = namesIn(path.join(beside, FOLDER)).filter((name) => MODULE.test(name));
  const exists = (/** @type {string} */ name) => fs.existsSync(path.join(beside, name));

  const folders = [folderOf(module)];
  // Only one of the files in a folder speaks for those that are gone.
  const speaker = modules.find(exists) ?? path.basename(module);
  if (speaker === path.basename(module)) {
    const gone = modules.filter((name) => !exists(name));
    folders.push(...gone.map((name) => path.join(beside, FOLDER, name)));
  }
  const files = folders.flatMap((folder) => namesIn(folder).map((name) => path.join(folder, name)));
  return files.filter((file) => !owned.has(file) && isCassette(file));
}

/** @param {string} folder */
function namesIn(folder) {
  try {
    return fs.readdirSync(folder).sort();
  } catch {
    return [];
  }
}

/** @param {string} file */
function isCassette(file) {
  try {
    return file.endsWith(ENDING) && fs.readFileSync(file).includes(MARK);
  } catch {
    return false;
  }
}

module.exports = { fileName, folderOf, unowned };
