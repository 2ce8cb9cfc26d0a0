"""A server that stands in for the real APIs while a test records."""

import gzip
import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

KEY = "a-made-up-key-that-counts-as-real"


class StandIn(ThreadingHTTPServer):
    """It echoes the prompts of Chat Completions, compressed, and takes Gemini's uploads. It wants KEY."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.prompts: list[str] = []

    def variables(self) -> dict[str, str]:
        return {
            "OPENAI_BASE_URL": f"{self.url}/api/v4",
            "OPENAI_API_KEY": KEY,
            "GOOGLE_GEMINI_BASE_URL": self.url,
            "GEMINI_API_KEY": KEY,
        }


class Handler(BaseHTTPRequestHandler):
    server: StandIn

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"]))
        if self.path == "/api/v4/chat/completions" and self.headers["authorization"] == f"Bearer {KEY}":
            prompt = json.loads(body)["messages"][-1]["content"]
            self.server.prompts.append(prompt)
            self.answer(200, {"choices": [{"message": {"role": "assistant", "content": f"You said {prompt}"}}]})
        elif self.headers["x-goog-upload-command"] == "start" and self.headers["x-goog-api-key"] == KEY:
            self.answer(200, {}, {"x-goog-upload-url": f"{self.server.url}/upload/v1beta/files?upload_id=7"})
        elif self.path == "/upload/v1beta/files?upload_id=7":
            file = {"name": "files/f", "sizeBytes": len(body), "uri": f"{self.server.url}/v1beta/files/f"}
            self.answer(200, {"file": file}, {"x-goog-upload-status": "final"})
        else:
            self.answer(404, {"error": {"message": "another path or key was expected"}})

    def answer(self, status: int, body: Any, headers: dict[str, str] | None = None) -> None:
        content = json.dumps(body).encode()
        self.send_response(status)
        if "gzip" in self.headers.get("accept-encoding", ""):
            content = gzip.compress(content)
            self.send_header("content-encoding", "gzip")
        for name, value in {
            "content-type": "application/json",
            "content-length": len(content),
            **(headers or {}),
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *args: Any) -> None:
        pass


@contextmanager
def standing_in() -> Iterator[StandIn]:
    with StandIn() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
