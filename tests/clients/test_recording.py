"""Real agents and SDKs, recorded against a local upstream and replayed without it."""

import json
import os
import re
import ssl
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from conftest import ROOT, serving

INSTALLED = ROOT / ".clients/agents/node_modules/.bin"
KEY = "a-made-up-key-that-counts-as-real"

READS = """
name = "reads"
[[turn]]
tools = [{ use = "read", path = "note.txt" }]
[[turn]]
text = "The note is read."
"""

SPEAKS = """
import io, json, math, os, struct, sys, wave
import openai
from deepgram import DeepgramClient, DeepgramClientEnvironment

file = io.BytesIO()
with wave.open(file, "wb") as writer:
    writer.setparams((1, 2, 16000, 0, "NONE", ""))
    writer.writeframes(b"".join(struct.pack("<h", int(9000 * math.sin(n / int(sys.argv[1])))) for n in range(48000)))
audio = file.getvalue()
url = os.environ["PARITY_URL"]
socket_url = url.replace("http", "ws")
environment = DeepgramClientEnvironment(base=url, production=socket_url, agent=socket_url, agent_rest=url)
client = DeepgramClient(environment=environment)
with client.listen.v1.connect(model="nova-3", interim_results="true") as socket:
    for start in range(0, len(audio), 3200):
        socket.send_media(audio[start : start + 3200])
        if start == int(sys.argv[2]):
            socket.send_keep_alive()
    socket.send_close_stream()
    heard = [message.channel.alternatives[0].transcript for message in socket if message.type == "Results"]
whole = client.listen.v1.media.transcribe_file(request=audio, model="nova-3")
heard.append(whole.results.channels[0].alternatives[0].transcript)
heard.append(openai.OpenAI().audio.transcriptions.create(model="whisper-1", file=("a.wav", audio)).text)
print(json.dumps(heard))
"""


@pytest.fixture
def tool(parity, tmp_path):
    """Runs `record` or `replay` of one case, in a folder of that name."""

    def tool(verb, folder, *args, upstream=None, **variables):
        pack = tmp_path / "pack"
        own = ["--pack", pack] if verb == "replay" else ["--upstream", upstream, "--principal", "ana"]
        env = {
            "PATH": f"{INSTALLED}:{os.environ['PATH']}",
            "HOME": str(tmp_path),
            "XDG_CACHE_HOME": str(ROOT / "target/tmp"),
            "PARITY_STAGE": "dev",
            "PARITY_CAPTURE": "1",
            "PARITY_ALLOWED_PRINCIPALS": "ana",
            "PARITY_PACK_ROOT": str(pack),
        }
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        command = [parity, verb, "--case", "c", "--seal", "on", *own, *args]
        return subprocess.run(
            command,
            cwd=tmp_path / folder,
            env=env | variables,
            capture_output=True,
            text=True,
            check=False,
        )

    return tool


def stored(tmp_path):
    return "".join(file.read_text() for file in (tmp_path / "pack").rglob("*.json"))


def tokens(ran):
    return re.findall(r'"(?:input|output)(?:_tokens)?":[1-9]\d*', ran.stdout)


@pytest.mark.parametrize("agent", ["claude-code", "codex", "gemini", "opencode"])
def test_an_agent_replays_elsewhere_and_fails_when_its_file_has_changed(parity, tool, tmp_path, agent):
    for path, text in [
        ("s/reads.toml", READS),
        ("a/note.txt", "alpha"),
        ("b/c/note.txt", "alpha"),
        ("d/note.txt", "beta"),
    ]:
        (tmp_path / path).parent.mkdir(parents=True)
        (tmp_path / path).write_text(text)
    flags = ["--agent", agent, "--prompt", "Read the note."]
    keys = dict.fromkeys(["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"], KEY)
    with serving(parity, tmp_path, ["--scenarios", "s", "--scenario", "reads"]) as upstream:
        live = tool("record", "a", *flags, upstream=upstream, **keys)
    assert live.returncode == 0, live.stdout + live.stderr
    assert "alpha" in stored(tmp_path)
    assert KEY not in stored(tmp_path) + live.stdout + live.stderr
    # What would differ tomorrow has been taken out.
    cassettes = [json.loads(file.read_text()) for file in tmp_path.glob("pack/cassettes/*")]
    requests = [cassette.get("redacted_request") or cassette["parity_request_delta"] for cassette in cassettes]
    assert not re.findall(r".{20}(?:date|Date).{0,30}\b20\d\d\b", json.dumps(requests))
    assert os.uname().release not in json.dumps(requests)

    # opencode asks for a title while it starts its first turn.
    flags += ["--order", "any"] if agent == "opencode" else []
    again = tool("replay", "b/c", *flags)
    assert again.returncode == 0, again.stdout + again.stderr
    assert tokens(again) == tokens(live) != []

    changed = tool("replay", "d", *flags)
    assert changed.returncode == 1
    assert re.search(r"first difference at \$\.body\..*recorded .*alpha.*got .*beta", changed.stderr), changed.stderr


def test_the_speech_sdks_get_the_same_transcripts(parity, tool, tmp_path):
    flags = [
        "--scenarios",
        ROOT / "examples/scenarios",
        "--scenario",
        "dictation",
        "--speech-idle",
        "600",
    ]
    client = ["--", sys.executable, "-c", SPEAKS]
    with serving(parity, tmp_path, flags) as upstream:
        live = tool("record", "a", *client, "6", "0", upstream=upstream)
    assert live.returncode == 0, live.stderr
    heard = json.loads(live.stdout)
    assert heard[:3] == ["hel", "hello wor", "Hello, world."]
    assert heard[-2:] == ["Hello, world. Good morning."] * 2

    # A keep-alive may come at another time.
    again = tool("replay", "b", *client, "6", "6400")
    assert (again.returncode, again.stdout) == (0, live.stdout), again.stderr
    other_audio = tool("replay", "b", *client, "7", "0")
    assert other_audio.returncode == 1
    assert "message 1 differs at $.audio.sha256" in other_audio.stderr


class Greeter(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"over TLS")
        self.wfile.flush()
        self.connection.unwrap()


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_an_https_upstream_must_have_a_trusted_certificate(tool, tmp_path):
    for name in ["own", "other"]:
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
        extensions = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
        words = f"{command} {extensions} -keyout {name}.key -out {name}.pem".split()
        subprocess.run(words, cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "own.pem", tmp_path / "own.key")
    fetch = "import os, urllib.request as web; print(web.urlopen(os.environ['PARITY_URL']).read().decode())"
    client = ["--", sys.executable, "-c", fetch]
    with HTTPServer(("127.0.0.1", 0), Greeter) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        upstream = f"https://127.0.0.1:{server.server_port}"
        refused = tool("record", "a", *client, upstream=upstream, SSL_CERT_FILE=str(tmp_path / "other.pem"))
        live = tool("record", "a", *client, upstream=upstream, SSL_CERT_FILE=str(tmp_path / "own.pem"))
        server.shutdown()
    assert refused.returncode == 1
    assert "invalid peer certificate" in refused.stderr
    assert (live.returncode, live.stdout) == (0, "over TLS\n"), live.stderr
    again = tool("replay", "a", *client)
    assert (again.returncode, again.stdout) == (0, "over TLS\n"), again.stderr


def test_an_sdk_that_ignores_the_base_url_is_named(tool, url):
    script = """
import anthropic
anthropic.Anthropic().models.list()
try:
    anthropic.Anthropic(base_url="https://api.example.invalid", max_retries=0).models.list()
except anthropic.APIConnectionError:
    print("swallowed")
"""
    client = ["--", sys.executable, "-c", script]
    assert tool("record", "a", *client, upstream=url).returncode == 0
    ran = tool("replay", "a", *client)
    assert (ran.returncode, ran.stdout) == (1, "swallowed\n")
    assert "UnexpectedEgress: the program tried to reach api.example.invalid\n" in ran.stderr
