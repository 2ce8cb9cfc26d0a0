"""The official SDKs read each special kind of reply as they would the real API's."""

import anthropic
import openai
import pytest
from google import genai
from pydantic import BaseModel
from test_sessions import PASSED, Session

HI = [{"role": "user", "content": "Hi"}]
STRICT = {"_strict_response_validation": True}


class Weather(BaseModel):
    degrees: int


@pytest.fixture
def session(url):
    session = Session(url)
    with session.environment():
        yield session
    assert session.end() == PASSED


def test_a_structured_answer_is_parsed(session):
    session.reply(json={"degrees": 18}, times=2)
    client = openai.OpenAI(**STRICT)
    chat = client.chat.completions.parse(model="m", messages=HI, response_format=Weather)
    assert chat.choices[0].message.parsed == Weather(degrees=18)
    assert client.responses.parse(model="m", input="Hi", text_format=Weather).output_parsed == Weather(degrees=18)


def test_a_refusal_is_not_parsed(session):
    session.reply(refusal=["I will ", "not."], times=3)
    client = openai.OpenAI(**STRICT)
    message = client.chat.completions.parse(model="m", messages=HI, response_format=Weather).choices[0].message
    assert message.refusal == "I will not."
    assert message.parsed is None

    with client.chat.completions.stream(model="m", messages=HI) as stream:
        assert stream.get_final_completion().choices[0].message.refusal == "I will not."
    with client.responses.stream(model="m", input="Hi") as stream:
        assert [event.delta for event in stream if event.type == "response.refusal.delta"] == ["I will ", "not."]
        assert stream.get_final_response().output[0].content[0].refusal == "I will not."


def test_an_errors_header_stops_the_retries(session):
    quota = {"status": 429, "code": "insufficient_quota", "message": "Pay up.", "headers": {"x-should-retry": "false"}}
    session.reply(faults=[quota])
    with pytest.raises(openai.RateLimitError, match="Pay up") as raised:
        openai.OpenAI().chat.completions.create(model="m", messages=HI)
    assert raised.value.code == "insufficient_quota"
    assert session.statuses() == [429]


def test_broken_arguments_can_be_answered_with_an_error(session):
    session.reply(tools=[{"name": "weather", "raw_input": '{"city": '}])
    session.reply(text="Sorry: {{ results[0].text }}")
    chat = openai.OpenAI(**STRICT).chat.completions
    asking = chat.create(model="m", messages=HI).choices[0].message
    (tool_call,) = asking.tool_calls
    assert tool_call.function.arguments == '{"city": '

    error = {"role": "tool", "tool_call_id": tool_call.id, "content": "not JSON"}
    assert chat.create(model="m", messages=[*HI, asking, error]).choices[0].message.content == "Sorry: not JSON"


def test_token_shares_survive_a_stream(session):
    session.reply(text="Hello", usage={"cached_tokens": 80, "reasoning_tokens": 20}, times=2)
    with anthropic.Anthropic(**STRICT).messages.stream(model="m", max_tokens=9, messages=HI) as stream:
        usage = stream.get_final_message().usage
    assert usage.cache_read_input_tokens == 80
    assert usage.output_tokens_details.thinking_tokens == 20

    with genai.Client() as client:
        *_, last = client.models.generate_content_stream(model="m", contents="Hi")
    assert last.usage_metadata.cached_content_token_count == 80
    assert last.usage_metadata.thoughts_token_count == 20


def test_given_vectors_arrive_after_a_retry(session):
    session.reply(embeddings=[[0.5, 1], [2, 3]], faults=[{"status": 503, "attempts": [1]}])
    session.reply(embeddings={"cat": [0.25]})
    answer = openai.OpenAI().embeddings.create(model="m", input=["cat", "dog"])
    assert [entry.embedding for entry in answer.data] == [[0.5, 1], [2, 3]]
    with genai.Client() as client:
        assert client.models.embed_content(model="m", contents="cat").embeddings[0].values == [0.25]
    assert session.statuses() == [503, 200, 200]
