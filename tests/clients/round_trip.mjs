// Usage: node round_trip.mjs API URL whole|streamed PROMPT RESULTS
// Answers the model's calls from RESULTS, a JSON object by tool name, and prints what it saw.
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";

const [api, url, mode, prompt, json] = process.argv.slice(2);
const results = JSON.parse(json);
const names = Object.keys(results);
const schema = { type: "object", properties: { path: { type: "string" } } };
const options = { apiKey: "made-up", maxRetries: 0 };
const openai = new OpenAI({ ...options, baseURL: `${url}/v1` });
const question = { role: "user", content: prompt };

const ask = (endpoint, final, request) =>
  mode === "streamed" ? endpoint.stream(request)[final]() : endpoint.create(request);

const apis = {
  async messages() {
    const client = new Anthropic({ ...options, baseURL: url });
    const tools = names.map((name) => ({ name, input_schema: schema }));
    const send = (messages) => ask(client.messages, "finalMessage", { model: "m", max_tokens: 100, tools, messages });
    const { content } = await send([question]);
    const calls = content.filter((block) => block.type === "tool_use");
    const answers = calls.map((call) => ({ type: "tool_result", tool_use_id: call.id, content: results[call.name] }));
    const last = await send([question, { role: "assistant", content }, { role: "user", content: answers }]);
    return { calls: calls.map((call) => [call.name, call.input]), final: last.content[0].text };
  },

  async chat() {
    const tools = names.map((name) => ({ type: "function", function: { name, parameters: schema } }));
    const send = async (messages) =>
      (await ask(openai.chat.completions, "finalChatCompletion", { model: "m", tools, messages })).choices[0].message;
    const said = await send([question]);
    const calls = said.tool_calls.map((call) => ({ id: call.id, ...call.function }));
    const answers = calls.map((call) => ({ role: "tool", tool_call_id: call.id, content: results[call.name] }));
    const last = await send([question, said, ...answers]);
    return { calls: calls.map((call) => [call.name, JSON.parse(call.arguments)]), final: last.content };
  },

  async responses() {
    const tools = names.map((name) => ({ type: "function", name, parameters: schema }));
    const send = (input) => ask(openai.responses, "finalResponse", { model: "m", tools, input });
    const { output } = await send([question]);
    const calls = output.filter((item) => item.type === "function_call");
    const answers = calls.map(({ call_id, name }) => ({
      type: "function_call_output",
      call_id,
      output: results[name],
    }));
    const last = await send([question, ...output, ...answers]);
    return { calls: calls.map((call) => [call.name, JSON.parse(call.arguments)]), final: last.output_text };
  },
};

try {
  console.log(JSON.stringify(await apis[api]()));
} catch (error) {
  if (!error.status) throw error;
  console.log(JSON.stringify({ error: error.constructor.name, message: error.message }));
}
