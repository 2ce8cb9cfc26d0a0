import type { TestAPI } from "vitest";
import type { TestSession } from "./types.js";

/** Vitest's `test`, with the fixture `parity`: the test's own session, which is judged when the test ends. */
export const test: TestAPI<{ parity: TestSession }>;
export { test as it };
