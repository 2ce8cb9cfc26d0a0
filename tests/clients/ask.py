"""Asks with a Python SDK that has its address and key from the environment alone. `ask.mjs` does so in TypeScript.

Each function answers the model's tool calls with `RESULT`, and returns the model's last text.
"""

import os

import anthropic
import openai
from google import genai
from google.genai import types

RESULT = "18 degrees"
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}


def ask_messages(client, prompt, stream):
    messages = [{"role": "user", "content": prompt}]
    tools = [{"name": "weather", "input_schema": SCHEMA}]
    request = {"model": "m", "max_tokens": 100, "tools": tools, "messages": messages}
    while True:
        if stream:
            with client.messages.stream(**request) as events:
                content = events.get_final_message().content
        else:
            content = client.messages.create(**request).content
        if content[0].type == "text":
            return content[0].text

        result = {"type": "tool_result", "tool_use_id": content[0].id, "content": RESULT}
        messages.append({"role": "assistant", "content": content})
        messages.append({"role": "user", "content": [result]})


def ask_chat(client, prompt, stream):
    messages = [{"role": "user", "content": prompt}]
    tools = [{"type": "function", "function": {"name": "weather", "parameters": SCHEMA}}]
    request = {"model": "m", "tools": tools, "messages": messages}
    while True:
        if stream:
            with client.chat.completions.stream(**request) as events:
                message = events.get_final_completion().choices[0].message
        else:
            message = client.chat.completions.create(**request).choices[0].message
        if not message.tool_calls:
            return message.content

        messages.append(message)
        messages.append({"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": RESULT})


def ask_responses(client, prompt, stream):
    tools = [{"type": "function", "name": "weather", "parameters": SCHEMA}]
    request = {"model": "m", "tools": tools, "input": prompt}
    while True:
        if stream:
            with client.responses.stream(**request) as events:
                response = events.get_final_response()
        else:
            response = client.responses.create(**request)
        if response.output[0].type == "message":
            return response.output_text

        request["previous_response_id"] = response.id
        request["input"] = [{"type": "function_call_output", "call_id": response.output[0].call_id, "output": RESULT}]


def ask_gemini(client, prompt, stream):
    weather = types.FunctionDeclaration(name="weather", parameters_json_schema=SCHEMA)
    config = types.GenerateContentConfig(tools=[types.Tool(function_declarations=[weather])])
    chat = client.chats.create(model="gemini-3.8-flash", config=config)
    message = prompt
    while True:
        responses = list(chat.send_message_stream(message)) if stream else [chat.send_message(message)]
        if not responses[0].function_calls:
            return "".join(response.text for response in responses)

        message = types.Part.from_function_response(name="weather", response={"result": RESULT})


def azure():
    return openai.AzureOpenAI(api_version="2025-04-01-preview")


def google_retries():
    """Google's SDK retries only if it is told to. It writes its base URL into the options, so none can be shared."""
    return types.HttpOptions(retry_options=types.HttpRetryOptions(attempts=2, initial_delay=0.01))


def gemini():
    return genai.Client(http_options=google_retries())


def vertex():
    return genai.Client(vertexai=True, api_key=os.environ["GEMINI_API_KEY"], http_options=google_retries())


CLIENTS = {
    "anthropic": lambda prompt, stream: ask_messages(anthropic.Anthropic(), prompt, stream),
    "chat": lambda prompt, stream: ask_chat(openai.OpenAI(), prompt, stream),
    "responses": lambda prompt, stream: ask_responses(openai.OpenAI(), prompt, stream),
    "azure": lambda prompt, stream: ask_chat(azure(), prompt, stream),
    "gemini": lambda prompt, stream: ask_gemini(gemini(), prompt, stream),
    "vertex": lambda prompt, stream: ask_gemini(vertex(), prompt, stream),
}
