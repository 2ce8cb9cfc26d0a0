// Run in this folder: npx vitest run
import { test } from "parity-harness/vitest";
import { expect } from "vitest";
import { greet } from "./app.mjs";

test("the greeting survives one failure of the API", async ({ parity }) => {
  await parity.reply(["Hello, ", "Ana."], { faults: [{ status: 503, attempts: [1], retry_after: 0 }] });

  expect(await greet("Ana")).toBe("Hello, Ana.");
  const requests = await parity.requests();
  expect(requests.map((request) => request.status)).toEqual([503, 200]);
});
