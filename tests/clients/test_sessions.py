"""Real SDKs, which have only a session's `env` to go by, get that session's inline replies."""

import subprocess

import anthropic
import ask as python_sdks
import openai
import pytest
from conftest import node_command
from deepgram import DeepgramClient, DeepgramClientEnvironment
from google.genai import errors
from round_trip import both_ways
from sessions import PASSED, Session
from test_speech import AUDIO

PYTHON = [f"python-{name}" for name in python_sdks.CLIENTS]
TYPESCRIPT = [f"typescript-{name}" for name in ["anthropic", "chat", "responses", "azure", "vercel"]]
WEATHER = {"name": "weather", "input": {"city": "Lima"}}


class TypeScriptError(Exception):
    """A TypeScript SDK threw this."""


SDK_ERRORS = (anthropic.BadRequestError, openai.BadRequestError, errors.ClientError, TypeScriptError)


@pytest.fixture
def session(url):
    return Session(url)


@pytest.fixture(params=PYTHON + TYPESCRIPT)
def ask(request, tmp_path):
    """Asks a question with one SDK, in a session's environment, and returns the model's last text."""
    language, _, client = request.param.partition("-")
    script = node_command("ask.mjs", tmp_path)

    def in_python(session, prompt, stream=False):
        with session.environment():
            return python_sdks.CLIENTS[client](prompt, stream)

    def in_typescript(session, prompt, stream=False):
        command = [*script, client, "streamed" if stream else "whole", prompt, python_sdks.RESULT]
        ran = subprocess.run(command, env=session.env, capture_output=True, text=True, timeout=120, check=False)
        if ran.returncode != 0:
            raise TypeScriptError(ran.stderr)
        return ran.stdout.strip()

    return in_python if language == "python" else in_typescript


@both_ways
def test_a_tool_loop_fills_a_template(ask, session, stream):
    session.reply(tools=[WEATHER], when={"tool_offered": "weather"})
    session.reply(text=["It is ", "{{ results[0].text }}", " in Lima."])

    assert ask(session, "Weather in Lima?", stream) == "It is 18 degrees in Lima."
    assert session.statuses() == [200, 200]
    assert session.end() == PASSED


def test_a_retry_gets_the_reply_that_its_fault_struck(ask, session):
    session.reply(text="First.", faults=[{"status": 503, "attempts": [1]}])
    session.reply(text="Second.", times="any")

    assert ask(session, "Hello?") == "First."
    assert session.statuses() == [503, 200]
    assert session.end() == PASSED


def test_two_sessions_do_not_mix(ask, url):
    older = Session(url)
    newer = Session(url)
    older.reply(text="For the older.")
    newer.reply(text="For the newer.")

    assert ask(newer, "Hello?") == "For the newer."
    assert older.statuses() == []
    assert newer.end() == PASSED
    assert ask(older, "Hello?") == "For the older."
    assert older.end() == PASSED


def test_a_miss_and_an_unused_reply_each_fail_the_verdict(ask, url):
    missed = Session(url)
    missed.reply(text="This answers another question.", when={"prompt_contains": "weather"}, times="any")
    unused = Session(url)
    unused.reply(text="Nobody asks for this.")

    with pytest.raises(SDK_ERRORS, match="Is anybody there"):
        ask(missed, "Is anybody there?")

    verdict = missed.end()
    assert verdict["ok"] is False
    [failure] = verdict["failures"]
    assert "Is anybody there?" in failure

    verdict = unused.end()
    assert verdict["ok"] is False
    [failure] = verdict["failures"]
    assert "reply 1" in failure


def deepgram(session):
    """This SDK reads only its key from the environment, so it is given the session's URL."""
    url = session.env["PARITY_URL"]
    socket = url.replace("http", "ws", 1)
    environment = DeepgramClientEnvironment(base=url, production=socket, agent=socket, agent_rest=url)
    return DeepgramClient(api_key=session.env["DEEPGRAM_API_KEY"], environment=environment)


def test_each_file_gets_its_transcript(session):
    session.reply(transcript="For Deepgram.")
    session.reply(transcript="For OpenAI.")

    heard = deepgram(session).listen.v1.media.transcribe_file(request=AUDIO, model="nova-3")
    assert heard.results.channels[0].alternatives[0].transcript == "For Deepgram."
    with session.environment():
        heard = openai.OpenAI().audio.transcriptions.create(model="whisper-1", file=("a.wav", AUDIO))
    assert heard.text == "For OpenAI."
    assert session.end() == PASSED


def test_a_live_stream_gets_its_transcript(session):
    session.reply(transcript="Hello, world.")

    with deepgram(session).listen.v1.connect(model="nova-3") as socket:
        socket.send_media(AUDIO)
        socket.send_close_stream()
        results = [message for message in socket if message.type == "Results"]

    assert results[0].channel.alternatives[0].transcript == "Hello, world."
    assert session.statuses() == [101]
    assert session.end() == PASSED
