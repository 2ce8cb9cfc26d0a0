// Usage: node ask.mjs CLIENT whole|streamed PROMPT RESULT
// Asks with an SDK that has its address and key from the environment alone, and answers each tool call with RESULT.
// Prints the model's last text.
import { anthropic } from "@ai-sdk/anthropic";
import Anthropic from "@anthropic-ai/sdk";
import { generateText, jsonSchema, stepCountIs, streamText } from "ai";
import OpenAI, { AzureOpenAI } from "openai";

const [name, mode, prompt, result] = process.argv.slice(2);
const streamed = mode === "streamed";
const schema = { type: "object", properties: { city: { type: "string" } } };

async function askMessages(client) {
  const messages = [{ role: "user", content: prompt }];
  const request = { model: "m", max_tokens: 100, tools: [{ name: "weather", input_schema: schema }], messages };
  while (true) {
    const { content } = await (streamed ? client.stream(request).finalMessage() : client.create(request));
    const call = content.find((block) => block.type === "tool_use");
    if (!call) return content[0].text;
    messages.push({ role: "assistant", content });
    messages.push({ role: "user", content: [{ type: "tool_result", tool_use_id: call.id, content: result }] });
  }
}

async function askChat(client) {
  const messages = [{ role: "user", content: prompt }];
  const tools = [{ type: "function", function: { name: "weather", parameters: schema } }];
  const request = { model: "m", tools, messages };
  while (true) {
    const completion = await (streamed ? client.stream(request).finalChatCompletion() : client.create(request));
    const { message } = completion.choices[0];
    const call = message.tool_calls?.[0];
    if (!call) return message.content;
    messages.push(message, { role: "tool", tool_call_id: call.id, content: result });
  }
}

async function askResponses(client) {
  const request = { model: "m", tools: [{ type: "function", name: "weather", parameters: schema }], input: prompt };
  while (true) {
    const response = await (streamed ? client.stream(request).finalResponse() : client.create(request));
    const call = response.output.find((item) => item.type === "function_call");
    if (!call) return response.output_text;
    request.previous_response_id = response.id;
    request.input = [{ type: "function_call_output", call_id: call.call_id, output: result }];
  }
}

async function askVercel(model) {
  const tools = { weather: { inputSchema: jsonSchema(schema), execute: async () => result } };
  const request = { model, prompt, tools, stopWhen: stepCountIs(2) };
  const answer = streamed ? streamText(request) : await generateText(request);
  return answer.text;
}

const clients = {
  anthropic: () => askMessages(new Anthropic().messages),
  chat: () => askChat(new OpenAI().chat.completions),
  responses: () => askResponses(new OpenAI().responses),
  azure: () => askChat(new AzureOpenAI({ apiVersion: "2025-04-01-preview" }).chat.completions),
  vercel: () => askVercel(anthropic("claude-sonnet-4-6")),
};
console.log(await clients[name]());
