"""Records boto3 through a stand-in that checks signatures as AWS does, and replays with no credentials."""

import base64
import json
import re
import shutil
import struct
import subprocess
import sys
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from conftest import environment

KEY_ID = "made-up-key-id-0123"
SECRET = "made-up/secret+0123456789"
TOKEN = "made-up-session-token-0123"
AWS = {"AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET, "AWS_SESSION_TOKEN": TOKEN}
ADDRESS = "ada.quill@" + "mailhost.net"
DELTAS = ["Write to " + ADDRESS[:7], ADDRESS[7:] + " with " + SECRET[:9], SECRET[9:] + " today."]
CLIENT = """
import json, boto3

client = boto3.client("bedrock-runtime")
model = "arn:aws:bedrock:us-east-1::foundation-model/anthropic.claude-v9:0"
asked = {"modelId": model, "messages": [{"role": "user", "content": [{"text": "Hi"}]}]}
print(client.converse(**asked)["stopReason"])
events = list(client.converse_stream(**asked)["stream"])
print(len(events), "".join(event["contentBlockDelta"]["delta"]["text"] for event in events))
chunks = list(client.invoke_model_with_response_stream(modelId=model, body="{}")["body"])
print(len(chunks), "".join(json.loads(chunk["chunk"]["bytes"])["delta"]["text"] for chunk in chunks))
"""


def frame(name, payload):
    headers = b""
    for header, value in {":event-type": name, ":content-type": "application/json", ":message-type": "event"}.items():
        headers += struct.pack(f">B{len(header)}sBH", len(header), header.encode(), 7, len(value)) + value.encode()
    body = json.dumps({**payload, "p": "abcdefghijklmnopqrstuvwxyzABCDEFGH"}).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(body), len(headers))
    start = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + body
    return start + struct.pack(">I", zlib.crc32(start))


def chunk(text):
    event = {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}}
    return frame("chunk", {"bytes": base64.b64encode(json.dumps(event).encode()).decode()})


class Bedrock(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        stream = "application/vnd.amazon.eventstream"
        if not self.is_signed(body):
            self.answer(403, "application/json", b'{"message": "The signature does not match."}')
        elif self.path.endswith("/converse"):
            self.answer(200, "application/json", b'{"stopReason": "end_turn"}')
        elif self.path.endswith("/converse-stream"):
            events = [{"contentBlockIndex": 0, "delta": {"text": text}} for text in DELTAS]
            self.answer(200, stream, b"".join(frame("contentBlockDelta", event) for event in events))
        else:
            self.answer(200, stream, b"".join(map(chunk, DELTAS)))

    def is_signed(self, body):
        """Signs the request as it has arrived, with botocore's own code, and compares."""
        claim = rf"AWS4-HMAC-SHA256 Credential={KEY_ID}/\d+/us-east-1/bedrock/aws4_request, SignedHeaders=(\S+), Signature=(\w+)"
        claimed = re.fullmatch(claim, self.headers["authorization"])
        if not claimed or self.headers["x-amz-security-token"] != TOKEN:
            return False
        headers = {name: self.headers[name] for name in claimed[1].split(";")}
        request = AWSRequest("POST", f"http://{self.headers['host']}{self.path}", headers, body)
        request.context["timestamp"] = self.headers["x-amz-date"]
        auth = SigV4Auth(Credentials(KEY_ID, SECRET), "bedrock", "us-east-1")
        if self.headers.get("x-amz-content-sha256", auth.payload(request)) != auth.payload(request):
            return False
        return claimed[2] == auth.signature(auth.string_to_sign(request, auth.canonical_request(request)), request)

    def answer(self, status, content_type, body):
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def upstream():
    with ThreadingHTTPServer(("127.0.0.1", 0), Bedrock) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def run(parity, tmp_path):
    (tmp_path / "work").mkdir()

    def run(*arguments, **variables):
        command = [parity, *arguments, "--", sys.executable, "-c", CLIENT]
        env = environment(tmp_path / "home") | variables
        return subprocess.run(command, cwd=tmp_path / "work", env=env, capture_output=True, text=True, check=False)

    return run


def check(recorded, replayed, files):
    assert recorded.returncode == 0, recorded.stderr
    assert recorded.stdout.splitlines() == ["end_turn", *[f"3 {''.join(DELTAS)}"] * 2]
    assert replayed.returncode == 0, replayed.stderr
    masked = r"3 Write to \[REDACTED_EMAIL\w*\] with \[REDACTED\] today\.\n"
    assert re.fullmatch("end_turn\n" + masked * 2, replayed.stdout), replayed.stdout

    stored = "".join(file.read_text() for file in files if file.is_file())
    assert "Write to" in stored
    for private in [KEY_ID, SECRET[9:], TOKEN, "Signature=", "mailhost", '"bytes"']:
        assert private not in stored


def test_a_pack(run, upstream, tmp_path):
    pack = tmp_path / "pack"
    gate = {
        "PARITY_STAGE": "dev",
        "PARITY_CAPTURE": "1",
        "PARITY_ALLOWED_PRINCIPALS": "me",
        "PARITY_PACK_ROOT": str(pack),
    }
    recorded = run("record", "--upstream", upstream, "--principal", "me", "--case", "one", **gate, **AWS)
    check(recorded, run("replay", "--pack", pack, "--case", "one"), pack.rglob("*"))

    struck = run("replay", "--pack", pack, "--case", "one", "--fault", "error-event,status=429,on=1")
    assert "throttlingException" in struck.stderr


def test_a_tests_cassette(run, upstream, tmp_path):
    playing = ["exec", "--cassette", "calls.json"]
    recording = [*playing, "--record", "all"]
    wrong = run(
        *recording, AWS_ENDPOINT_URL_BEDROCK_RUNTIME=upstream, **AWS | {"AWS_SECRET_ACCESS_KEY": "another-secret"}
    )
    assert "The signature does not match" in wrong.stderr

    recorded = run(*recording, AWS_ENDPOINT_URL_BEDROCK_RUNTIME=upstream, **AWS)
    check(recorded, run(*playing), [tmp_path / "work/calls.json"])


def test_the_frozen_cassette_still_replays(run, tmp_path):
    frozen = Path(__file__).resolve().parents[1] / "frozen/aws-events-1"
    shutil.copy(frozen / "calls.json", tmp_path / "work")
    replayed = run("exec", "--cassette", "calls.json")
    assert replayed.returncode == 0, replayed.stderr
    assert replayed.stdout == (frozen / "output.txt").read_text()
