// Keeps a part of a reply from vanishing on its way to the server.

/**
 * Throws at a value that `JSON.stringify` would drop or empty. A reply that had lost its condition would fit any request.
 * @param {any} value
 * @param {string} path Where the value is, for the message.
 */
function refuseWhatJsonLoses(value, path) {
  const kind = Object.prototype.toString.call(value).slice("[object ".length, -1);
  if (typeof value?.toJSON === "function" || ["Null", "Boolean", "String"].includes(kind) || Number.isFinite(value)) {
    return;
  }
  if (value === undefined && !path.startsWith("reply.when.")) {
    return;
  }
  if (kind !== "Object" && kind !== "Array") {
    const shown = kind === "Number" ? value : kind;
    throw new TypeError(`${path} is ${shown}, which JSON cannot hold; use plain objects, lists, strings and numbers`);
  }
  for (const [name, member] of Object.entries(value)) {
    refuseWhatJsonLoses(member, `${path}.${name}`);
  }
}

module.exports = { refuseWhatJsonLoses };
