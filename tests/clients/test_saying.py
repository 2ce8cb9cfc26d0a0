"""The official SDKs read each special kind of reply as they would the real API's."""

import anthropic
import openai
import pytest
from google import genai
from pydantic import BaseModel

HI = [{"role": "user", "content": "Hi"}]
STRICT = {"_strict_response_validation": True}


class Weather(BaseModel):
    degrees: int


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


def test_anthropics_rare_blocks_are_the_same_whole_and_streamed(session):
    citation = {
        "type": "web_search_result_location",
        "url": "https://example.com",
        "cited_text": "18",
        "encrypted_index": "x",
    }
    blocks = [
        {"type": "redacted_thinking", "data": "opaque"},
        {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"query": "Lima"}},
        {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []},
    ]
    members = {"usage": {"server_tool_use": {"web_search_requests": 1, "web_fetch_requests": 0}}}
    raw = {"blocks": blocks, "block_members": [{"citations": [citation]}], "members": members}
    session.reply(text=["It is ", "18."], raw={"anthropic": raw}, times=2)

    messages = anthropic.Anthropic(**STRICT).messages
    whole = messages.create(model="m", max_tokens=9, messages=HI)
    with messages.stream(model="m", max_tokens=9, messages=HI) as stream:
        streamed = stream.get_final_message()
    for message in [whole, streamed]:
        content = [block.model_dump(exclude_none=True) for block in message.content]
        assert content == [*blocks, {"type": "text", "text": "It is 18.", "citations": [citation]}]
        assert message.usage.server_tool_use.web_search_requests == 1


def test_the_rare_items_of_responses_are_the_same_whole_and_streamed(session):
    search = {"type": "web_search_call", "status": "completed", "action": {"type": "search", "query": "Lima"}}
    citation = {"type": "url_citation", "url": "https://example.com", "title": "T", "start_index": 0, "end_index": 2}
    additions = [{}, {"phase": "commentary", "content": [{"annotations": [citation]}]}, {"namespace": "crm"}]
    raw = {"responses": {"blocks": [search], "block_members": additions}}
    session.reply(thinking="", text="18.", tools=[{"name": "find"}], raw=raw, times=2)

    responses = openai.OpenAI(**STRICT).responses
    events = list(responses.create(model="m", input="Hi", stream=True))
    assert "response.output_text.annotation.added" in [event.type for event in events]
    for response in [responses.create(model="m", input="Hi"), events[-1].response]:
        searched, reasoning, message, call = response.output
        assert (searched.action.query, reasoning.summary, call.namespace) == ("Lima", [], "crm")
        assert (message.phase, message.content[0].annotations[0].url) == ("commentary", "https://example.com")
