#!/usr/bin/env node
// The `parity` command: runs this platform's binary, and ends as it does.

const { spawn } = require("node:child_process");
const { findBinary } = require("../lib/binary.js");

/** @param {Error} error */
function giveUp(error) {
  console.error(`error: ${error.message}`);
  process.exit(2);
}

function main() {
  const parity = spawn(findBinary(), process.argv.slice(2), { stdio: "inherit" });
  for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
    process.on(signal, () => parity.kill(signal));
  }
  parity.on("error", giveUp);
  parity.on("exit", (code, signal) => {
    if (signal) {
      process.removeAllListeners(signal);
      process.kill(process.pid, signal);
    }
    process.exitCode = code ?? 1;
  });
}

try {
  main();
} catch (error) {
  giveUp(/** @type {Error} */ (error));
}
