/**
 * Opens a session, on a server that is started the first time, and points `process.env` at it.
 * The test must call `end`, or declare the session with `await using`: that is where it is judged.
 */
export function startMock(): Promise<Session>;

/** A test's private view of the mock. */
export interface Session {
  /** Its base URL. OpenAI's SDKs want `/v1` after it. */
  readonly url: string;
  /** The variables that point the SDKs at it, for a subprocess that does not inherit them. */
  readonly env: Record<string, string>;
  /** Queues the model's next reply: a text, a text's deltas, or the keys of a script's turn. */
  reply(reply: string | string[] | Reply, keys?: Reply): Promise<void>;
  /** Has a script or a component answer the requests that no queued reply does. */
  scenario(name: string): Promise<void>;
  /** Lets so many requests go unanswered without failing the test; one by default. */
  allowMisses(count?: number): Promise<void>;
  /** The requests so far, oldest first. */
  requests(): Promise<Request[]>;
  /** Ends the session. It rejects if a request missed or a reply was left unused. */
  end(): Promise<void>;
}

/** The session of a test under Vitest. */
export interface TestSession extends Session {
  /**
   * Answers the test's calls from its cassette, which `PARITY_RECORD=missing` writes. Call it before the first request.
   * The default file is `cassettes/<test file>/<test>.json`.
   */
  cassette(file?: string | CassetteOptions, options?: CassetteOptions): Promise<void>;
}

/** A path starts in the folder of the test's file. */
export interface CassetteOptions {
  file?: string;
  /** A built-in redactor, or a `.wasm` file. */
  redactor?: string;
  /** The redactor's TOML policy. */
  policy?: string;
  /** What does not count in a request: paths such as `$.body.user`, regular expressions, and WebSocket messages. */
  volatile?: { fields?: string[]; patterns?: string[]; messages?: unknown[] };
}

/** A script's turn, with `when` and `times`. The server checks the keys, and names one that it does not know. */
export interface Reply {
  text?: string | string[];
  /** A value that is sent as the answer's text, in JSON. */
  json?: unknown;
  /** The words with which the model declines. */
  refusal?: string | string[];
  /** Vectors in the order of the inputs, or by their texts; `true` for derived ones. */
  embeddings?: number[] | number[][] | Record<string, number[]> | true;
  tools?: Record<string, unknown>[];
  faults?: Record<string, unknown>[];
  /** A request of more tokens than this gets the API's error for a prompt that is too long. */
  context_window?: number;
  /** Headers of the response. Each replaces the usual one of that name. */
  headers?: Record<string, string>;
  /** The conditions that a request must meet to take this reply. */
  when?: {
    prompt_contains?: string;
    prompt_matches?: string;
    system_contains?: string;
    tool_offered?: string;
    model?: string;
  };
  /** How many requests it is for; one by default. */
  times?: number | "any";
  [key: string]: unknown;
}

/** One request to the mock, and what became of it. */
export interface Request {
  method: string;
  path: string;
  /** Names are in lower case, and a credential reads `[masked]`. */
  headers: Record<string, string>;
  /** The body as the client sent it: parsed if it is JSON, and otherwise its text. */
  // biome-ignore lint/suspicious/noExplicitAny: each API has a body of its own shape.
  body: any;
  model: string;
  stream: boolean;
  system: string;
  /** The names of the tools that the client offered. */
  tools: string[];
  messages: Message[];
  status: number;
  /** `turn` if a reply or a scenario answered it. Otherwise a word such as `count_tokens`, `refused` or `miss`. */
  kind: string;
  /** What the client was told, if the request was refused or missed. */
  error: string | null;
  /** Whether the client hung up before the response was whole. */
  leftEarly: boolean;
}

/** A message of a conversation, in no provider's words. */
export interface Message {
  role: "system" | "user" | "assistant";
  /** All its texts, a line apart. */
  text: string;
  /** Each has one key: `text`, `thinking`, `tool_call`, `tool_result` or `other`. */
  parts: Record<string, unknown>[];
}
