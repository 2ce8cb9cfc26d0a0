"""Ollama's own client, with only a session's variables to go by."""

import ollama
import pytest

HI = [{"role": "user", "content": "Hi"}]


def weather(city: str) -> str:
    """Gives the weather."""
    return f"18 degrees in {city}"


def test_chat_runs_a_tool_loop(session):
    client = ollama.Client()
    calls = [{"name": "weather", "input": {"city": city}} for city in ["Lima", "Quito"]]
    session.reply(thinking="Hm.", tools=calls, when={"tool_offered": "weather"})
    session.reply(text=["{{ results[1].text }}", "."])

    first = client.chat("m", HI, tools=[weather]).message
    assert first.thinking == "Hm."
    results = [
        {"role": "tool", "tool_name": "weather", "content": weather(**call.function.arguments)}
        for call in first.tool_calls
    ]
    chunks = list(client.chat("m", [*HI, first, *results], stream=True))
    assert [chunk.message.content for chunk in chunks] == ["18 degrees in Quito", ".", ""]
    assert chunks[-1].done_reason == "stop"


def test_generate_and_its_errors(session):
    client = ollama.Client()
    session.reply(text="Cut", stop="max_tokens", when={"system_contains": "brief"})
    answer = client.generate("m", "Hi", system="Be brief.")
    assert (answer.response, answer.done_reason) == ("Cut", "length")

    session.reply(text=["One", "two"], faults=[{"kind": "error_event", "message": "out of memory"}])
    chunks = client.generate("m", "Again", stream=True)
    assert next(chunks).response == "One"
    with pytest.raises(ollama.ResponseError, match="out of memory"):
        next(chunks)


def test_embeddings_and_models_need_no_reply(session):
    client = ollama.Client()
    vectors = client.embed("m", ["a", "b"]).embeddings
    assert vectors[0] != vectors[1]
    assert client.embeddings("m", "a").embedding == pytest.approx(vectors[0], abs=1e-6)
    assert len(client.embed("m", "a", dimensions=8).embeddings[0]) == 8

    assert "tools" in client.show(client.list().models[0].model).capabilities
    assert client.generate("m", keep_alive=0).done_reason == "unload"
