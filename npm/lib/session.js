// One test's session with the mock: its replies, its requests and its verdict.

const { setVariables, withoutProxy } = require("./environment.js");
const { printable, readEntry, transcript } = require("./journal.js");
const { refuseWhatJsonLoses } = require("./json.js");
const { OUTER_URL, workerServer } = require("./server.js");

/** @import { Reply, Request, Session as PublicSession } from "../types.js" */
/** @typedef {Awaited<ReturnType<typeof workerServer>>} Server */
/** @typedef {{ failures: string[], warnings: string[] }} Verdict */

/** @implements {PublicSession} */
class Session {
  #server;
  #route;
  #hasSharedId;
  #restoreVariables;
  /** @type {Request[] | undefined} The journal as it was when the session ended. */
  #lastRequests;

  /**
   * Opens a session, and points the SDKs at it.
   * @param {{ isConcurrent: boolean }} test A concurrent test never gets the URL that the others share.
   */
  static async open({ isConcurrent }) {
    const server = await workerServer();
    const hasSharedId = !isConcurrent && !server.isSharedIdInUse;
    server.isSharedIdInUse ||= hasSharedId;
    const opened = await server.call("POST", "sessions", hasSharedId ? { id: server.sharedId } : {});
    return new Session(server, opened, hasSharedId);
  }

  /**
   * @param {Server} server
   * @param {{ id: string, url: string, env: Record<string, string>, unset: string[] }} opened
   * @param {boolean} hasSharedId
   */
  constructor(server, { id, url, env, unset }, hasSharedId) {
    this.url = url;
    this.env = env;
    this.#server = server;
    this.#route = `sessions/${id}`;
    this.#hasSharedId = hasSharedId;
    this.#restoreVariables = setVariables({
      ...Object.fromEntries(unset.map((name) => [name, undefined])),
      ...env,
      ...withoutProxy(new URL(url).hostname),
      [OUTER_URL]: server.isOwn ? "" : server.url,
    });
  }

  /**
   * @param {string | string[] | Reply} reply
   * @param {Reply} [keys]
   */
  async reply(reply, keys) {
    const isText = typeof reply === "string" || Array.isArray(reply);
    const first = isText ? { text: reply } : reply;
    const whole = { ...first, ...keys };
    refuseWhatJsonLoses(whole, "reply");
    await this.#server.call("POST", `${this.#route}/replies`, whole);
  }

  /** @param {string} name */
  async scenario(name) {
    await this.#server.call("PATCH", this.#route, { scenario: name });
  }

  async allowMisses(count = 1) {
    await this.#server.call("PATCH", this.#route, { allowed_misses: count });
  }

  /** @param {object} cassette The session's option of that name. */
  async useCassette(cassette) {
    await this.#server.call("PATCH", this.#route, { cassette });
  }

  /** @returns {Promise<Request[]>} */
  async requests() {
    if (this.#lastRequests) {
      return this.#lastRequests;
    }
    const journal = await this.#server.call("GET", `${this.#route}/requests`);
    return journal.requests.map(readEntry);
  }

  async end() {
    const { failures, warnings } = await this.close().finally(() => this.restoreVariables());
    const strayFailure = await this.#server.strayFailure();
    if (strayFailure) {
      failures.push(strayFailure);
    }
    for (const warning of warnings) {
      process.emitWarning(warning, "ParityWarning");
    }
    if (failures.length > 0) {
      throw new Error(`${failures.join("\n")}\n\n${this.story()}`);
    }
  }

  [Symbol.asyncDispose]() {
    return this.end();
  }

  /**
   * Ends the session on the server, once, and returns its verdict. Only if the test has passed is its cassette written.
   * @returns {Promise<Verdict>}
   */
  async close({ passed = false } = {}) {
    if (this.#lastRequests) {
      return { failures: [], warnings: [] };
    }
    this.#lastRequests = [];
    /** @type {{ failures: string[], warnings?: string[], journal: { requests: any[] } }} */
    const ended = await this.#server.call("DELETE", this.#route, { passed, journal: true });
    const { failures, warnings = [], journal } = ended;
    this.#lastRequests = journal.requests.map(readEntry);
    if (this.#hasSharedId) {
      this.#server.isSharedIdInUse = false;
    }
    return { failures: failures.map(printableLines), warnings: warnings.map(printable) };
  }

  /** Gives the SDKs their own variables back. */
  restoreVariables() {
    this.#restoreVariables();
  }

  /** The conversation of a session that has ended, and anything that the server has printed. */
  story() {
    return `${transcript(this.#lastRequests ?? [])}\n\n${this.#server.log()}`.trim();
  }
}

/**
 * A line that is indented, as those of a diff are, stays a line.
 * @param {string} text
 */
function printableLines(text) {
  return text.split("\n  ").map(printable).join("\n  ");
}

module.exports = { Session };
