// Usage: parity exec -- node vercel.mjs PROMPT RESULTS
// Runs a tool loop with Vercel's AI SDK on each API, answering the model's tool calls from RESULTS, a JSON object by
// tool name. Then it asks the official Anthropic SDK too. Prints what each saw, and the paths that were posted to.
import { anthropic } from "@ai-sdk/anthropic";
import { createGoogleGenerativeAI } from "@ai-sdk/google";
import { createOpenAI, openai } from "@ai-sdk/openai";
import Anthropic from "@anthropic-ai/sdk";
import { generateText, jsonSchema, stepCountIs, streamText } from "ai";

const [prompt, json] = process.argv.slice(2);
const { PARITY_URL, GOOGLE_GEMINI_BASE_URL, GEMINI_API_KEY } = process.env;

const tools = {};
for (const [name, result] of Object.entries(JSON.parse(json))) {
  const inputSchema = jsonSchema({ type: "object", properties: { path: { type: "string" } } });
  tools[name] = { inputSchema, execute: async () => result };
}

// The Anthropic and OpenAI providers read their base URL from the environment. Google's must be given one.
const google = createGoogleGenerativeAI({ baseURL: GOOGLE_GEMINI_BASE_URL, apiKey: GEMINI_API_KEY });
const bareOpenai = createOpenAI({ baseURL: PARITY_URL });
const models = {
  anthropic: anthropic("claude-sonnet-4-6"),
  openai: openai("gpt-5.5"),
  "bare responses": bareOpenai.responses("gpt-5.5"),
  "bare chat": bareOpenai.chat("gpt-5.5"),
  google: google("gemini-2.5-pro"),
};

const finals = {};
for (const [name, model] of Object.entries(models)) {
  const request = { model, prompt, tools, stopWhen: stepCountIs(2), maxRetries: 0 };
  const whole = await generateText(request);
  const streamed = await streamText(request).text;
  finals[name] = [whole.text, streamed];
}

const messages = [{ role: "user", content: "PARITY_SCENARIO:streaming_text" }];
const official = await new Anthropic({ maxRetries: 0 }).messages.create({ model: "m", max_tokens: 100, messages });

const journal = await fetch(`${PARITY_URL}/_parity/requests`);
const { requests } = await journal.json();
const paths = [...new Set(requests.map((request) => request.path))];
console.log(JSON.stringify({ finals, official: official.content[0].text, paths }));
