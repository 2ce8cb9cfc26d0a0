"""MCP's own client and server, recorded and replayed."""

import re
import sys
from pathlib import Path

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
