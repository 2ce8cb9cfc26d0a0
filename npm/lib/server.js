// Finds or starts this worker's server, and calls its routes under /_parity/.

const { spawn } = require("node:child_process");
const { randomUUID } = require("node:crypto");
const { once } = require("node:events");
const http = require("node:http");
const { createInterface } = require("node:readline");
const { json } = require("node:stream/consumers");
const { findBinary } = require("./binary.js");
const { printable } = require("./journal.js");

/**
 * Where a process that points the SDKs at a session keeps the PARITY_URL that it was started with. A child
 * that inherits its environment can so tell `parity exec` from its parent's own server.
 */
const OUTER_URL = "PARITY_OUTER_URL";
const ANNOUNCEMENT = "MOCK_ANTHROPIC_BASE_URL=";
const SERVER = Symbol.for("parity-harness.server");

/** The test's cassette cannot be played, and has to be recorded anew. */
class NeedsRecording extends Error {}

/** A running mock. */
class Server {
  /**
   * @param {string} url
   * @param {{ isOwn: boolean, log: () => string }} origin Whether this worker started it, and what it has printed.
   */
  constructor(url, { isOwn, log }) {
    this.url = url;
    this.isOwn = isOwn;
    this.log = log;
    /**
     * Sessions that follow each other share this id, and so their URL. A client that outlives one test, or is
     * made at import time, then reaches the session of the next.
     */
    this.sharedId = randomUUID();
    this.isSharedIdInUse = false;
    this.reportedStrays = 0;
  }

  /**
   * Calls a route and returns its JSON. It does not use `fetch`, which tests often replace.
   * @param {string} method
   * @param {string} route
   * @param {object} [body]
   * @returns {Promise<any>}
   */
  async call(method, route, body) {
    const request = http.request(`${this.url}/_parity/${route}`, { method, agent: false });
    const payload = JSON.stringify(body) ?? "";
    // Node does not frame the body of a DELETE by itself.
    request.setHeader("content-length", Buffer.byteLength(payload));
    request.end(payload);
    const [response] = await once(request, "response").catch((error) => {
      throw new Error(`no parity server answers at ${this.url}: ${error.message}\n${this.log()}`.trim());
    });
    const answer = /** @type {any} */ (await json(response));
    if (response.statusCode !== 200) {
      const Kind = response.statusCode === 409 ? NeedsRecording : Error;
      throw new Kind(answer.error.message);
    }
    return answer;
  }

  /**
   * A failure, if requests have come outside every session since this was last asked. `parity exec` judges those itself.
   * @returns {Promise<string | undefined>}
   */
  async strayFailure() {
    if (!this.isOwn) {
      return undefined;
    }
    /** @type {{ requests: { kind: string, error: string }[], dropped: number }} */
    const { requests, dropped } = await this.call("GET", "requests");
    const unreported = requests.slice(Math.max(0, this.reportedStrays - dropped));
    this.reportedStrays = dropped + requests.length;
    const misses = unreported.filter((entry) => entry.kind === "miss");
    if (misses.length === 0) {
      return undefined;
    }
    return `requests that came while no test had a session: ${misses.length}; the first: ${printable(misses[0].error)}`;
  }
}

/**
 * The server of `parity exec`, if this process runs under it. Otherwise one that is started the first time.
 * @param {string[]} flags More flags for a server that this call starts.
 * @returns {Promise<Server>}
 */
function workerServer(flags = []) {
  // Jest loads this module again for each test file. Only Node's own modules are shared by all of them.
  const shared = /** @type {{ [SERVER]?: Promise<Server> }} */ (http);
  shared[SERVER] ??= connect(flags);
  return shared[SERVER];
}

/** @param {string[]} flags */
async function connect(flags) {
  const outerUrl = process.env[OUTER_URL] ?? process.env.PARITY_URL;
  if (outerUrl) {
    return new Server(outerUrl.replace(/\/$/, ""), { isOwn: false, log: () => "" });
  }
  return await start(flags);
}

/**
 * Starts a `parity serve` that ends with this process, however that ends: it exits when its stdin closes.
 * @param {string[]} flags
 */
async function start(flags) {
  const child = spawn(findBinary(), ["serve", "--until-stdin-closes", ...flags]);
  let log = "";
  child.stderr.setEncoding("utf8").on("data", (text) => {
    log += text;
  });

  const firstLine = once(createInterface(child.stdout), "line");
  const [announcement] = await Promise.race([firstLine, once(child, "close")]);
  if (!String(announcement).startsWith(ANNOUNCEMENT)) {
    throw new Error(`\`parity serve\` did not start in ${process.cwd()}:\n${log}`);
  }

  // The server must not keep its runner alive.
  child.unref();
  for (const pipe of [child.stdin, child.stdout, child.stderr]) {
    /** @type {import("node:net").Socket} */ (pipe).unref();
  }
  return new Server(announcement.slice(ANNOUNCEMENT.length), { isOwn: true, log: () => log.trim() });
}

module.exports = { NeedsRecording, OUTER_URL, workerServer };
