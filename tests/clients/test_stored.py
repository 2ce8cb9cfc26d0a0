"""What the APIs store between requests, as the official SDKs use it."""

import io

import anthropic
import openai
import pytest
from google import genai
from sessions import Session


@pytest.fixture
def client(session):
    return openai.OpenAI(_strict_response_validation=True)


def prompts(session):
    """The texts of the conversation that the scenario was last asked about."""
    turn = [request for request in session.requests() if request["kind"] == "turn"][-1]
    return [part["text"] for message in turn["conversation"]["messages"] for part in message["parts"]]


def test_a_conversation_gathers_its_responses_and_is_no_others(session, client):
    conversation = client.conversations.create(items=[{"role": "user", "content": "Zero"}])
    other = client.conversations.create(items=[{"role": "user", "content": "Zero"}])
    session.reply(text="Heard {{ prompt }}", times=2)
    client.responses.create(model="m", input="One", conversation=conversation.id)
    second = client.responses.create(model="m", input="Two", conversation={"id": conversation.id})
    assert second.conversation.id == conversation.id
    assert prompts(session) == ["Zero", "One", "Heard One", "Two"]

    items = list(client.conversations.items.list(conversation.id, limit=2))
    assert [item.content[0].text for item in items] == ["Heard Two", "Two", "Heard One", "One", "Zero"]
    assert len(client.conversations.items.list(other.id).data) == 1
    client.conversations.items.delete(items[0].id, conversation_id=conversation.id)
    assert client.conversations.items.list(conversation.id).data[0].id == items[1].id

    assert client.conversations.delete(conversation.id).deleted
    with pytest.raises(openai.NotFoundError):
        client.responses.create(model="m", input="Three", conversation=conversation.id)


def test_a_response_is_retrieved_only_if_it_is_stored_and_only_in_its_session(url, session, client):
    session.reply(text="Hello", times=2)
    stored = client.responses.create(model="m", input="Hi")
    assert client.responses.retrieve(stored.id) == stored
    assert client.responses.input_items.list(stored.id).data[0].content[0].text == "Hi"

    stranger = Session(url)
    with stranger.environment(), pytest.raises(openai.NotFoundError):
        openai.OpenAI().responses.retrieve(stored.id)
    stranger.end()

    client.responses.delete(stored.id)
    for gone in [stored, client.responses.create(model="m", input="Hi", store=False)]:
        with pytest.raises(openai.NotFoundError):
            client.responses.retrieve(gone.id)


def test_a_background_response_is_polled_resumed_or_cancelled(session, client):
    session.reply(text=["One", "two"], times=3)
    queued = client.responses.create(model="m", input="Hi", background=True)
    assert (queued.status, queued.output) == ("queued", [])
    assert client.responses.retrieve(queued.id).output_text == "Onetwo"

    events = list(client.responses.create(model="m", input="Stream", background=True, stream=True))
    assert list(client.responses.retrieve(events[0].response.id, stream=True, starting_after=2)) == events[3:]

    unwanted = client.responses.create(model="m", input="Never mind", background=True)
    client.responses.cancel(unwanted.id)
    assert client.responses.retrieve(unwanted.id).status == "cancelled"


def test_what_compaction_gives_is_taken_as_input(session):
    client = openai.OpenAI()
    history = [{"role": "user", "content": "One"}, {"role": "assistant", "content": "Long"}]
    compacted = client.responses.compact(model="m", input=history)
    assert [item.type for item in compacted.output] == ["message", "compaction"]

    session.reply(text="Heard {{ prompt }}")
    items = [item.model_dump(exclude_none=True, warnings=False) for item in compacted.output]
    assert (
        client.responses.create(model="m", input=[*items, {"role": "user", "content": "Two"}]).output_text
        == "Heard Two"
    )


def test_each_vendors_files_are_its_own(session, client):
    first, second = [client.files.create(file=("a.csv", b"a,\xff"), purpose="user_data") for _ in range(2)]
    assert client.files.content(first.id).read() == b"a,\xff"
    client.files.delete(first.id)
    assert [file.id for file in client.files.list()] == [second.id]
    with pytest.raises(openai.NotFoundError):
        client.files.retrieve(first.id)

    files = anthropic.Anthropic(_strict_response_validation=True).beta.files
    uploaded = [files.upload(file=(name, b"abc", "text/plain")) for name in "abc"]
    assert list(files.list(limit=2)) == uploaded[::-1]
    files.delete(uploaded[0].id)
    with pytest.raises(anthropic.NotFoundError):
        files.retrieve_metadata(uploaded[0].id)

    gemini = genai.Client()
    big = gemini.files.upload(file=io.BytesIO(bytes(9 << 20)), config={"mime_type": "video/mp4", "display_name": "Big"})
    assert (big.size_bytes, big.mime_type, big.display_name) == (9 << 20, "video/mp4", "Big")
    assert gemini.files.get(name=big.name).state == "ACTIVE"
    gemini.files.delete(name=big.name)
    assert list(gemini.files.list()) == []


def test_a_scenario_sees_what_a_gemini_cache_holds(session):
    client = genai.Client()
    cache = client.caches.create(model="m", config={"contents": "A long book", "system_instruction": "Be brief."})
    session.reply(text="Hello", when={"system_contains": "brief"})
    answer = client.models.generate_content(model="m", contents="Hi", config={"cached_content": cache.name})
    assert prompts(session) == ["A long book", "Hi"]
    assert answer.usage_metadata.cached_content_token_count == cache.usage_metadata.total_token_count

    assert [listed.name for listed in client.caches.list()] == [cache.name]
    client.caches.delete(name=cache.name)
    with pytest.raises(genai.errors.ClientError, match="not found"):
        client.caches.get(name=cache.name)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_legacy_completions_and_moderations(session, client):
    session.reply(text=["One", "two"], times=2)
    whole = client.completions.create(model="m", prompt=["A", "B"])
    assert [choice.text for choice in whole.choices] == ["Onetwo"] * 2
    # The SDK's type has no null for the reason, which the real API's chunks have too.
    chunks = openai.OpenAI().completions.create(model="m", prompt="A", stream=True)
    assert [chunk.choices[0].text for chunk in chunks] == ["One", "two", ""]

    clean, flagged = client.moderations.create(input=["Hi", "PARITY_FLAG:self-harm/intent."]).results
    assert (clean.flagged, flagged.flagged) == (False, True)
    assert flagged.categories.self_harm_intent
    assert not flagged.categories.self_harm
    with pytest.raises(openai.BadRequestError, match="names no category"):
        client.moderations.create(input="PARITY_FLAG:rude")


def test_a_response_that_failed_stays_failed(session, client):
    session.reply(text=["a", "b"], faults=[{"kind": "error_event"}])
    events = list(client.responses.create(model="m", input="Hi", background=True, stream=True))
    failed = client.responses.retrieve(events[0].response.id)
    assert (failed.status, failed.output_text, failed.error.code) == ("failed", "", "server_error")
    assert [event.type for event in client.responses.retrieve(failed.id, stream=True)] == ["response.failed"]


def test_a_retry_in_a_conversation_is_the_same_turn(session, client):
    session.reply(text="Hello", faults=[{"kind": "cut", "attempts": [1]}])
    conversation = client.conversations.create()
    assert client.responses.create(model="m", input="Hi", conversation=conversation.id).output_text == "Hello"
    assert len(client.conversations.items.list(conversation.id).data) == 2
