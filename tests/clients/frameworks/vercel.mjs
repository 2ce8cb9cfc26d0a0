// Runs in a project that has installed the npm tarballs. No provider is given a base URL or a key.
import { test } from "parity-harness/vitest";

import { anthropic } from "@ai-sdk/anthropic";
import { openai } from "@ai-sdk/openai";
import { generateText, Output, stepCountIs, streamText } from "ai";
import { describe, expect } from "vitest";
import { z } from "zod";

const prompt = "How warm is Lima?";
const models = [openai("gpt-5"), openai.chat("gpt-5"), anthropic("claude-sonnet-4-6")];

describe.for(models)("$provider", (model) => {
  test("a tool loop", async ({ parity }) => {
    await parity.reply({ tools: [{ name: "temperature", input: { city: "Lima" } }] });
    await parity.reply("It is {{ results[0].text }} degrees.");
    const temperature = {
      inputSchema: z.object({ city: z.string() }),
      execute: async ({ city }) => ({ Lima: "18" })[city],
    };
    const answer = streamText({ model, prompt, tools: { temperature }, stopWhen: stepCountIs(2) });
    expect(await answer.text).toBe("It is 18 degrees.");
  });

  test("a structured answer", async ({ parity }) => {
    const lima = { city: "Lima", degrees: 18 };
    await parity.reply({ json: lima });
    const schema = z.object({ city: z.string(), degrees: z.number() });
    const answer = await generateText({ model, prompt, output: Output.object({ schema }) });
    expect(answer.output).toEqual(lima);
  });
});
