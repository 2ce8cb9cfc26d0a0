"""Loads a server with wrk."""

import itertools
import json
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from bodies import COUNTER, bodies
from servers import CLIENT_CORE, HEADERS, PATH, Server

# Each load counts from a number that no earlier one has reached.
FIRST_COUNTS = itertools.count(step=10_000_000)

LUA = """
wrk.method = "POST"
local body = io.open("body", "rb"):read("*a")
local counter = io.open("counter", "rb"):read("*a")
local before, after
function init(args)
  count = tonumber(args[1])
  local whole = wrk.format(nil, nil, nil, body)
  local first, last = whole:find(counter, 1, true)
  before, after = whole:sub(1, first - 1), whole:sub(last + 1)
end
function request()
  count = count + 1
  return before .. string.format("%0" .. #counter .. "d", count) .. after
end
function done(summary)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  io.write(string.format("[%d, %f, %d]\\n", summary.requests, summary.duration / 1e6, failed))
end
"""


@dataclass
class Load:
    requests: int
    seconds: float
    failed: int

    @property
    def rate(self) -> float:
        return (self.requests - self.failed) / self.seconds


def load(server: Server, body: bytes, connections: int, seconds: int) -> Load:
    # wrk looks only at the status, so one reply is read here.
    if b"event: message_stop" not in server.ask(body):
        raise RuntimeError(f"{server.process.args!r} does not stream a whole reply")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "body").write_bytes(body)
        Path(folder, "counter").write_text(COUNTER)
        Path(folder, "post.lua").write_text(LUA)
        command = ["taskset", "--cpu-list", str(CLIENT_CORE), "wrk", "--threads", "1", "--script", "post.lua"]
        command += ["--connections", str(connections), "--duration", str(seconds), "--timeout", "30"]
        command += [f"--header={name}: {value}" for name, value in HEADERS.items()]
        command += [f"http://127.0.0.1:{server.port}{server.root}{PATH}", "--", str(next(FIRST_COUNTS))]
        printed = subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout
    return Load(*json.loads(printed.splitlines()[-1]))


def warm_up(server: Server) -> None:
    """Keeps parity busy until it has optimised the built-ins that it uses, and so has them in its cache."""
    load(server, bodies()["171 B"], connections=1, seconds=5)
