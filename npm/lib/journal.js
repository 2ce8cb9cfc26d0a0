// The requests that a session received, as a test sees them and as a failure shows them.

const { isDeepStrictEqual } = require("node:util");

/** @import { Message, Request } from "../types.js" */

/** How much of one text a failure shows. */
const SHOWN_CHARS = 500;

/**
 * Reads an entry of the server's journal.
 * @param {any} entry
 * @returns {Request}
 */
function readEntry(entry) {
  const conversation = entry.conversation ?? { system: "", tools: [], messages: [] };
  return {
    method: entry.method,
    path: entry.path,
    headers: entry.headers,
    body: parsed(entry.body),
    model: entry.model,
    stream: entry.stream,
    system: conversation.system,
    tools: conversation.tools,
    messages: conversation.messages.map(withText),
    status: entry.status,
    kind: entry.kind,
    error: entry.error,
    leftEarly: entry.left_early,
  };
}

/** @param {string} body */
function parsed(body) {
  try {
    return JSON.parse(body);
  } catch {
    return body;
  }
}

/**
 * @param {Omit<Message, "text">} message
 * @returns {Message}
 */
function withText({ role, parts }) {
  const texts = parts.filter((part) => "text" in part).map((part) => part.text);
  return { role, text: texts.join("\n"), parts };
}

/**
 * Lists the requests, each with what it added to the conversation of the one before.
 * @param {Request[]} requests
 */
function transcript(requests) {
  const lines = [];
  for (const [index, request] of requests.entries()) {
    const earlier = requests[index - 1];
    lines.push(`${index + 1}. ${request.method} ${request.path} -> ${request.status} (${request.kind})`);
    if (request.system && request.system !== earlier?.system) {
      lines.push(`     system: ${shown(request.system)}`);
    }
    for (const message of newMessages(request, earlier?.messages ?? [])) {
      for (const [kind, content] of message.parts.flatMap(Object.entries)) {
        const label = kind === "text" ? message.role : kind;
        lines.push(`     ${label}: ${shown(content)}`);
      }
    }
    if (request.error) {
      lines.push(`     error: ${shown(request.error)}`);
    }
  }
  return lines.join("\n") || "The mock received no request.";
}

/**
 * @param {Request} request
 * @param {Message[]} known
 */
function newMessages({ messages }, known) {
  const goesOn = isDeepStrictEqual(messages.slice(0, known.length), known);
  return goesOn ? messages.slice(known.length) : messages;
}

/**
 * The start of a value, quoted.
 * @param {unknown} content
 */
function shown(content) {
  const text = printable(JSON.stringify(content));
  return text.length <= SHOWN_CHARS ? text : `${text.slice(0, SHOWN_CHARS)}…`;
}

/**
 * Escapes whatever a terminal would obey.
 * @param {string} text
 */
function printable(text) {
  return text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (found) => `\\u{${found.codePointAt(0)?.toString(16)}}`);
}

module.exports = { printable, readEntry, transcript };
