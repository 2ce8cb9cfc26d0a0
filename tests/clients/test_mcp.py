"""MCP's own client: against its own server, recorded and replayed, and against the servers that parity plays."""

import asyncio
import json
import re
import sys
import time
from pathlib import Path
from urllib.request import urlopen

import mcp
import pytest
from conftest import serving
from projects import Project

SERVER = """
    from mcp.server.mcpserver import MCPServer

    server = MCPServer("calculator")

    @server.tool()
    def add(a: int, b: int) -> int:
        return a + b

    server.run("streamable-http", port=0)
"""
# It waits for longer than the client takes to open a stream again that the server has cut.
CLIENT = """
    import asyncio, os
    from mcp import Client

    async def main():
        async with Client(os.environ["PARITY_URL"] + "/mcp", mode="legacy") as client:
            print((await client.call_tool("add", {"a": 1, "b": 2})).content[0].text)
            await asyncio.sleep(2.5)
            print((await client.call_tool("add", {"a": 3, "b": 4})).content[0].text)

    asyncio.run(main())
"""


def test_a_client_that_keeps_its_stream_open_replays(parity: Path, tmp_path: Path) -> None:
    project = Project(tmp_path, parity.parent)
    project.write("server.py", SERVER)
    project.write("client.py", CLIENT)
    client = ["--case", "c", "--", sys.executable, "client.py"]
    pack = str(tmp_path / "pack")
    gate = {"PARITY_STAGE": "dev", "PARITY_CAPTURE": "1", "PARITY_ALLOWED_PRINCIPALS": "me", "PARITY_PACK_ROOT": pack}

    with project.start(sys.executable, "server.py") as server:
        try:
            url = next(found[0] for line in server.stdout if (found := re.search(r"http://127.0.0.1:\d+", line)))
            project.run("parity", "record", "--upstream", url, "--principal", "me", *client, **gate).expect(0, "3\n7\n")
        finally:
            server.kill()
    # The stream is opened at the same time as the first call is made.
    project.run("parity", "replay", "--pack", pack, "--order", "any", *client).expect(0, "3\n7\n")


PLAYED = """
[setup.mcp.calc]
add = { result = "5", description = "Adds.", input_schema = { type = "object", required = ["a"] } }
slow = { result = "late", delay_ms = 1000 }
broken = { error = "no battery" }
gone = { error = "unplugged", error_code = -32000 }
"""


@pytest.mark.parametrize("transport", ["http", "stdio"])
@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_official_client_uses_a_server_that_a_script_sets_up(parity, tmp_path, transport, mode):
    (tmp_path / "calc.toml").write_text(PLAYED)

    async def use(server):
        async with mcp.Client(server, mode=mode) as client:
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            assert (tools["add"].description, tools["add"].input_schema["required"]) == ("Adds.", ["a"])
            assert (await client.call_tool("add", {"a": 2})).content[0].text == "5"
            assert (await client.call_tool("broken")).is_error
            with pytest.raises(mcp.MCPError, match="unplugged"):
                await client.call_tool("gone")
            started = time.monotonic()
            await client.call_tool("slow")
            assert time.monotonic() - started >= 1

    with serving(parity, tmp_path, ["--scenarios", tmp_path]) as url:
        address = f"{url}/mcp/calc"
        bridge = mcp.StdioServerParameters(command=str(parity), args=["__mcp", address])
        asyncio.run(use(address if transport == "http" else bridge))
        with urlopen(f"{url}/_parity/requests") as journal:
            calls = [request["mcp_call"] for request in json.load(journal)["requests"] if "mcp_call" in request]
    assert [call["tool"] for call in calls] == ["add", "broken", "gone", "slow"]
    assert calls[0]["input"] == {"a": 2}
