"""boto3 and Anthropic's client for Bedrock, with only a session's variables to go by."""

import json
import subprocess
import sys

import anthropic
import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import EventStreamError, ResponseStreamingError
from conftest import environment
from urllib3.exceptions import ProtocolError

MODEL = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
ARN = "arn:aws:bedrock:us-east-1:000000000000:application-inference-profile/made-up"
HI = [{"role": "user", "content": [{"text": "Hi"}]}]
TOOLS = {"tools": [{"toolSpec": {"name": "weather", "inputSchema": {"json": {"type": "object"}}}}]}
WEATHER = {"name": "weather", "fragments": ['{"city":', '"Lima"}']}


@pytest.fixture
def client(session):
    return boto3.Session().client("bedrock-runtime", config=Config(retries={"total_max_attempts": 1}))


def test_converse_runs_a_tool_loop(session, client):
    session.reply(thinking="Hm.", tools=[WEATHER])
    session.reply(text="It is {{ results[0].text }}.")
    first = client.converse(modelId=ARN, system=[{"text": "Be brief."}], messages=HI, toolConfig=TOOLS)
    assert first["stopReason"] == "tool_use"
    message = first["output"]["message"]
    call = message["content"][1]["toolUse"]
    assert call["input"] == {"city": "Lima"}

    result = {"toolResult": {"toolUseId": call["toolUseId"], "content": [{"json": {"degrees": 18}}]}}
    messages = [*HI, message, {"role": "user", "content": [result]}]
    second = client.converse(modelId=ARN, messages=messages, toolConfig=TOOLS)
    assert second["output"]["message"]["content"] == [{"text": 'It is {"degrees":18}.'}]

    asked = session.requests()[0]
    assert asked["model"] == ARN
    assert asked["conversation"]["system"] == "Be brief."


def test_boto3_reads_every_event_of_a_stream(session, client):
    session.reply(text=["One", "two"], tools=[{**WEATHER, "id": "t1"}], usage={"input_tokens": 3, "output_tokens": 4})
    *events, last = client.converse_stream(modelId=MODEL, messages=HI, toolConfig=TOOLS)["stream"]
    assert events == [
        {"messageStart": {"role": "assistant"}},
        {"contentBlockDelta": {"contentBlockIndex": 0, "delta": {"text": "One"}}},
        {"contentBlockDelta": {"contentBlockIndex": 0, "delta": {"text": "two"}}},
        {"contentBlockStop": {"contentBlockIndex": 0}},
        {"contentBlockStart": {"contentBlockIndex": 1, "start": {"toolUse": {"toolUseId": "t1", "name": "weather"}}}},
        {"contentBlockDelta": {"contentBlockIndex": 1, "delta": {"toolUse": {"input": '{"city":'}}}},
        {"contentBlockDelta": {"contentBlockIndex": 1, "delta": {"toolUse": {"input": '"Lima"}'}}}},
        {"contentBlockStop": {"contentBlockIndex": 1}},
        {"messageStop": {"stopReason": "tool_use"}},
    ]
    assert last["metadata"]["usage"]["totalTokens"] == 7


def test_each_fault_strikes_the_binary_stream(session, client):
    def read(fault, events):
        session.reply(text=["One", "two"], faults=[fault])
        for event in client.converse_stream(
            modelId=MODEL, messages=[{"role": "user", "content": [{"text": str(fault)}]}]
        )["stream"]:
            events.append(event)
        return events

    with pytest.raises(client.exceptions.ThrottlingException):
        read({"status": 429}, [])
    before = []
    with pytest.raises(EventStreamError, match="serviceUnavailableException"):
        read({"kind": "error_event", "status": 503}, before)
    assert before[-1]["contentBlockDelta"]["delta"] == {"text": "One"}
    with pytest.raises((ProtocolError, ResponseStreamingError)):
        read({"kind": "cut"}, [])
    assert read({"kind": "early_end"}, []) == before
    # The frame's checksums hold, and boto3 makes nothing of its payload.
    assert read({"kind": "malformed"}, [])[2] == {"contentBlockDelta": {}}


def test_anthropics_client_streams_and_counts(session):
    client = anthropic.AnthropicBedrock(_strict_response_validation=True)
    asked = {"model": MODEL, "messages": [{"role": "user", "content": "Hi"}]}
    session.reply(text=["One", "two"], tools=[WEATHER], times=2)
    whole = client.messages.create(**asked, max_tokens=9)
    with client.messages.stream(**asked, max_tokens=9) as stream:
        assert list(stream.text_stream) == ["One", "two"]
        assert stream.get_final_message().content[1].input == whole.content[1].input == {"city": "Lima"}
    assert client.messages.count_tokens(**asked).input_tokens == whole.usage.input_tokens


def test_count_tokens_agrees_with_converse(session, client):
    session.reply(text="Hello")
    counted = client.count_tokens(modelId=MODEL, input={"converse": {"messages": HI}})["inputTokens"]
    assert counted == client.converse(modelId=MODEL, messages=HI)["usage"]["inputTokens"]


def test_each_family_of_embedding_models_has_its_own_format(session, client):
    def invoke(model, body):
        return json.load(client.invoke_model(modelId=model, body=json.dumps(body))["body"])

    assert len(invoke("amazon.titan-embed-text-v2:0", {"inputText": "a", "dimensions": 256})["embedding"]) == 256
    nova = {
        "taskType": "SINGLE_EMBEDDING",
        "singleEmbeddingParams": {"embeddingDimension": 384, "text": {"value": "a"}},
    }
    assert len(invoke("amazon.nova-2-multimodal-embeddings-v1:0", nova)["embeddings"][0]["embedding"]) == 384

    session.reply(embeddings=[[1, 0], [0, -1]], times=2)
    cohere = {"texts": ["a", "b"], "input_type": "search_query"}
    assert invoke("cohere.embed-english-v3", cohere)["embeddings"] == [[1, 0], [0, -1]]
    by_type = invoke("cohere.embed-v4:0", {**cohere, "embedding_types": ["int8"]})["embeddings"]
    assert by_type == {"int8": [[127, 0], [0, -127]]}
    with pytest.raises(client.exceptions.ValidationException, match="input_type"):
        invoke("cohere.embed-v4:0", {"texts": ["a"]})


CLIENTS = """
import anthropic, boto3

prompt = "PARITY_SCENARIO:streaming_text"
aws = boto3.Session()
answer = aws.client("bedrock-runtime").converse(modelId="m", messages=[{"role": "user", "content": [{"text": prompt}]}])
print(answer["output"]["message"]["content"][0]["text"])
answer = anthropic.AnthropicBedrock().messages.create(model="m", max_tokens=9, messages=[{"role": "user", "content": prompt}])
print(answer.content[0].text)
print(aws.get_credentials().method, *aws.get_credentials().get_frozen_credentials()[:3])
"""


@pytest.mark.parametrize("own", [{}, {"AWS_ACCESS_KEY_ID": "own", "AWS_SECRET_ACCESS_KEY": "own"}])
def test_under_exec_the_clients_need_no_setting_and_see_no_real_credentials(parity, tmp_path, own):
    (tmp_path / ".aws").mkdir()
    (tmp_path / ".aws/credentials").write_text("[default]\naws_access_key_id=own\naws_secret_access_key=own\n")
    command = [parity, "exec", "--", sys.executable, "-c", CLIENTS]
    ran = subprocess.run(
        command, cwd=tmp_path, env=environment(tmp_path) | own, capture_output=True, text=True, check=False
    )
    assert ran.returncode == 0, ran.stderr
    greeting = "Mock streaming says hello from the parity harness."
    assert ran.stdout.splitlines() == [greeting, greeting, "env test-parity-key test-parity-key None"]


@pytest.mark.parametrize("status", [400, 403, 404, 408, 424, 429, 500, 503])
def test_every_error_in_a_stream_has_a_name(session, client, status):
    session.reply(text=["a", "b"], faults=[{"kind": "error_event", "status": status}])
    with pytest.raises(EventStreamError) as raised:
        list(client.converse_stream(modelId=MODEL, messages=HI)["stream"])
    assert raised.value.response["Error"]["Code"].endswith("Exception")


@pytest.mark.parametrize("source", [{"text": "word " * 200}, {"bytes": b"word " * 200}])
def test_a_document_of_text_fills_the_window(session, client, source):
    session.reply(context_window=50)
    document = {"document": {"name": "notes", "format": "txt", "source": source}}
    with pytest.raises(client.exceptions.ValidationException, match="too long"):
        client.converse(modelId=MODEL, messages=[{"role": "user", "content": [{"text": "a"}, document]}])


def test_a_document_of_text_fills_anthropics_window(session):
    session.reply(context_window=50)
    document = {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": "word " * 200}}
    with pytest.raises(anthropic.BadRequestError, match="too long"):
        anthropic.AnthropicBedrock().messages.create(
            model=MODEL, max_tokens=9, messages=[{"role": "user", "content": [document]}]
        )
