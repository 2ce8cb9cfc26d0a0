"""Realtime, and Responses over a WebSocket, as OpenAI's SDK uses them."""

import base64

import openai
import pytest
from openai.types.realtime import RealtimeServerEvent
from pydantic import TypeAdapter
from sessions import Session
from websockets.exceptions import ConnectionClosedError, ConnectionClosedOK

EVENT = TypeAdapter(RealtimeServerEvent)
WEATHER = {"name": "weather", "input": {"city": "Lima"}}
# 24 samples of two bytes make a millisecond.
SPEECH = b"\x00\x20" * 24 * 300
SILENCE = bytes(2 * 24 * 600)
TRANSCRIBED = "conversation.item.input_audio_transcription.completed"


def until(connection, kind):
    """The events up to one of this type, each checked against the SDK's own types."""
    events = []
    while not events or events[-1].type != kind:
        events.append(EVENT.validate_json(connection.recv_bytes()))
        assert events[-1].type == kind or not events[-1].type.endswith(("error", "failed")), events[-1]
    return events


def say(connection, text):
    item = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}
    connection.conversation.item.create(item=item)
    connection.response.create()


def append(connection, audio, piece_bytes):
    for start in range(0, len(audio), piece_bytes):
        connection.input_audio_buffer.append(audio=base64.b64encode(audio[start : start + piece_bytes]).decode())


def test_realtime_runs_a_tool_loop(session):
    session.reply(tools=[WEATHER], when={"system_contains": "brief", "tool_offered": "weather"})
    session.reply(text=["It is ", "{{ results[0].text }}."])
    with openai.OpenAI().realtime.connect(model="gpt-realtime") as connection:
        tools = [{"type": "function", "name": "weather"}]
        settings = {"type": "realtime", "instructions": "Be brief.", "output_modalities": ["text"], "tools": tools}
        connection.session.update(session=settings)
        say(connection, "Weather?")
        [call] = until(connection, "response.done")[-1].response.output
        assert call.arguments == '{"city":"Lima"}'

        connection.conversation.item.create(item={"type": "function_call_output", "call_id": "other", "output": ""})
        assert "not found" in until(connection, "error")[-1].error.message
        connection.conversation.item.create(
            item={"type": "function_call_output", "call_id": call.call_id, "output": "18"}
        )
        connection.response.create()
        events = until(connection, "response.done")

    assert [event.delta for event in events if event.type == "response.output_text.delta"] == ["It is ", "18."]
    assert len({event.event_id for event in events}) == len(events)
    assert [request["kind"] for request in session.requests()] == ["socket", "turn", "refused", "turn"]


def test_realtime_transcribes_what_is_committed(session):
    session.reply(transcript="Hello there.")
    session.reply(transcript="Again.", faults=[{"status": 500}])
    with openai.OpenAI().realtime.connect(extra_query={"intent": "transcription"}) as connection:
        settings = {"transcription": {"model": "gpt-4o-transcribe"}, "turn_detection": None}
        connection.session.update(session={"type": "transcription", "audio": {"input": settings}})
        connection.input_audio_buffer.commit()
        assert until(connection, "error")[-1].error.code == "input_audio_buffer_commit_empty"

        append(connection, SPEECH + SILENCE, 4800)
        connection.input_audio_buffer.commit()
        committed, *_, first, second, done = until(connection, TRANSCRIBED)
        assert (first.delta, second.delta, done.transcript) == ("Hello ", "there.", "Hello there.")
        assert (done.item_id, done.usage.seconds) == (committed.item_id, 0.9)

        append(connection, SPEECH, 4800)
        connection.input_audio_buffer.commit()
        until(connection, "conversation.item.input_audio_transcription.failed")


@pytest.mark.parametrize("piece_bytes", [4801, 1 << 20])
def test_realtime_finds_the_turns_in_audio_and_answers_each(session, piece_bytes):
    for text in ["One", "Two"]:
        session.reply(transcript=text)
        session.reply(text="Heard {{ prompt }}")
    with openai.OpenAI().realtime.connect(model="gpt-realtime") as connection:
        connection.session.update(session={"type": "realtime", "audio": {"input": {"transcription": {"model": "m"}}}})
        append(connection, (SPEECH + SILENCE) * 2, piece_bytes)
        events = until(connection, "response.done") + until(connection, "response.done")

    assert [event.audio_end_ms for event in events if event.type.endswith("speech_stopped")] == [800, 1700]
    spoken = [event.transcript for event in events if event.type == "response.output_audio_transcript.done"]
    assert spoken == ["Heard One", "Heard Two"]


def test_a_miss_on_a_socket_fails_its_session_even_if_the_client_does_not_wait(url):
    session = Session(url)
    with session.environment(), openai.OpenAI().realtime.connect(model="m") as connection:
        say(connection, "Unexpected")
    assert "Unexpected" in session.end()["failures"][0]


def answer(connection, **request):
    connection.response.create(model="m", store=False, **request)
    while (event := connection.recv()).type not in ["response.completed", "response.failed", "error"]:
        pass
    return event


def test_responses_continue_on_their_own_socket_and_on_no_other(session):
    session.reply(tools=[WEATHER])
    session.reply(text="{{ prompt }} {{ results[0].text }}")
    client = openai.OpenAI()
    with client.responses.connect() as connection, client.responses.connect() as other:
        first = answer(connection, input="Weather?").response
        output = [{"type": "function_call_output", "call_id": first.output[0].call_id, "output": "18"}]
        refused = answer(other, input=output, previous_response_id=first.id)
        assert (refused.status, refused.error.code) == (400, "previous_response_not_found")
        assert answer(connection, input=output, previous_response_id=first.id).response.output_text == "Weather? 18"


def test_each_fault_strikes_on_a_socket(session):
    def struck(prompt, fault):
        session.reply(text=["One", "two"], faults=[{**fault, "attempts": [1]}])
        try:
            with client.responses.connect() as connection:
                return answer(connection, input=prompt)
        finally:
            with client.responses.connect() as connection:
                assert answer(connection, input=prompt).response.output_text == "Onetwo"

    client = openai.OpenAI()
    assert struck("a", {"status": 429}).status == 429
    assert struck("b", {"kind": "error_event"}).type == "response.failed"
    with pytest.raises(ConnectionClosedError):
        struck("c", {"kind": "cut"})
    with pytest.raises(ConnectionClosedOK):
        struck("d", {"kind": "early_end"})
    with pytest.raises(ValueError, match="Expecting"):
        struck("e", {"kind": "malformed"})


@pytest.mark.parametrize(
    ("event", "param"),
    [
        ({"session": {"type": "realtime", "modalities": ["text"]}}, "session.modalities"),
        ({"session": {"type": "realtime", "tools": [{"type": "function", "function": {}}]}}, "session.tools[0].name"),
        ({"type": "response.create", "response": {"tools": [{"type": "function"}]}}, "response.tools[0].name"),
        ({"type": "conversation.item.create", "item": {"type": "message", "role": "tool"}}, "item.role"),
    ],
)
def test_realtime_refuses_what_would_take_no_effect(session, event, param):
    with openai.OpenAI().realtime.connect(model="m") as connection:
        connection.send({"type": "session.update", **event})
        assert until(connection, "error")[-1].error.param == param
