"""Runs in a project that has installed the wheel. No framework is given a base URL or a key."""

from typing import Any

import pytest
from pydantic import BaseModel

QUESTION = "How warm is Lima?"
LIMA = {"city": "Lima", "degrees": 18}


class Weather(BaseModel):
    city: str
    degrees: int


def temperature(city: str) -> str:
    """Says how warm a city is."""
    return {"Lima": "18"}[city]


@pytest.fixture
def tool_loop(parity):
    """The model asks for the tool, and then quotes its result."""
    asks = {"name": "temperature", "input": {"city": "Lima"}}
    parity.reply(tools=[asks], when={"tool_offered": "temperature"})
    parity.reply("It is {{ results[0].text }} degrees.")
    return "It is 18 degrees."


@pytest.mark.parametrize(
    "model",
    [
        "openai:gpt-5",
        "anthropic:claude-sonnet-4-6",
        "google:gemini-2.5-pro",
        "bedrock:us.anthropic.claude-sonnet-4-6",
        "ollama:qwen3",
    ],
)
class TestPydanticAi:
    def test_tool_loop(self, tool_loop, model):
        from pydantic_ai import Agent

        assert Agent(model, tools=[temperature]).run_sync(QUESTION).output == tool_loop

    def test_structured_answer(self, parity, model):
        from pydantic_ai import Agent, NativeOutput

        parity.reply(json=LIMA)
        assert Agent(model, output_type=NativeOutput(Weather)).run_sync(QUESTION).output == Weather(**LIMA)


@pytest.mark.parametrize("model", ["openai:gpt-5", "anthropic:claude-sonnet-4-6"])
class TestLangGraph:
    def test_tool_loop(self, tool_loop, model):
        from langchain.agents import create_agent

        graph = create_agent(model, tools=[temperature])
        assert graph.invoke({"messages": [QUESTION]})["messages"][-1].text == tool_loop

    def test_structured_answer(self, parity, model):
        from langchain.agents import create_agent
        from langchain.agents.structured_output import ProviderStrategy

        parity.reply(json=LIMA)
        graph = create_agent(model, response_format=ProviderStrategy(Weather))
        assert graph.invoke({"messages": [QUESTION]})["structured_response"] == Weather(**LIMA)


class TestOpenAiAgents:
    def test_tool_loop(self, tool_loop):
        from agents import Agent, Runner, function_tool

        agent = Agent(name="forecaster", tools=[function_tool(temperature)])
        assert Runner.run_sync(agent, QUESTION).final_output == tool_loop

    def test_structured_answer(self, parity):
        from agents import Agent, Runner

        parity.reply(json=LIMA)
        agent = Agent(name="forecaster", output_type=Weather)
        assert Runner.run_sync(agent, QUESTION).final_output == Weather(**LIMA)


@pytest.mark.parametrize("model", ["openai/gpt-5", "anthropic/claude-sonnet-4-6", "gemini/gemini-2.5-pro"])
class TestLiteLlm:
    def test_tool_loop(self, tool_loop, model):
        import json

        import litellm

        parameters = {"type": "object", "properties": {"city": {"type": "string"}}}
        tools = [{"type": "function", "function": {"name": "temperature", "parameters": parameters}}]
        messages: list[Any] = [{"role": "user", "content": QUESTION}]
        asking = litellm.completion(model, messages, tools=tools).choices[0].message
        (tool_call,) = asking.tool_calls
        result = temperature(**json.loads(tool_call.function.arguments))
        messages += [asking, {"role": "tool", "tool_call_id": tool_call.id, "content": result}]
        assert litellm.completion(model, messages, tools=tools).choices[0].message.content == tool_loop

    def test_structured_answer(self, parity, model):
        import litellm

        parity.reply(json=LIMA)
        answer = litellm.completion(model, [{"role": "user", "content": QUESTION}], response_format=Weather)
        assert Weather.model_validate_json(answer.choices[0].message.content) == Weather(**LIMA)


class TestInstructor:
    @pytest.mark.parametrize("model", ["openai/gpt-5", "anthropic/claude-sonnet-4-6"])
    def test_tool_loop(self, parity, model):
        """Instructor's loop is to send a wrong answer's error back as the tool's result, and ask again."""
        import instructor

        parity.reply(tools=[{"name": "Weather", "input": {"city": "Lima", "degrees": "warm"}}])
        parity.reply(tools=[{"name": "Weather", "input": LIMA}])
        client = instructor.from_provider(model)
        answer = client.create(Weather, [{"role": "user", "content": QUESTION}], max_retries=2)
        assert answer.model_dump() == LIMA
        assert "valid integer" in parity.requests[1].messages[-1]["parts"][0]["tool_result"]["text"]

    def test_structured_answer(self, parity):
        import instructor

        parity.reply(json=LIMA)
        client = instructor.from_provider("openai/gpt-5", mode=instructor.Mode.JSON)
        assert client.create(Weather, [{"role": "user", "content": QUESTION}]).model_dump() == LIMA


@pytest.mark.parametrize(
    "model",
    [
        "gpt-4o",
        "openai/responses/gpt-5",
        "claude-sonnet-4-6",
        "gemini/gemini-2.5-pro",
        "bedrock/us.amazon.nova-pro-v1:0",
    ],
)
def test_litellm_knows_each_apis_overflow(parity, model):
    import litellm

    parity.reply(context_window=50)
    with pytest.raises(litellm.ContextWindowExceededError):
        litellm.completion(model, [{"role": "user", "content": "word " * 200}])
