// A mock of the LLM APIs for any JavaScript test runner. Vitest has a fixture in "parity-harness/vitest".

const { Session } = require("./lib/session.js");

/** @returns {Promise<import("./types.js").Session>} */
function startMock() {
  return Session.open({ isConcurrent: false });
}

module.exports = { startMock };
