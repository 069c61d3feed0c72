import asyncio
import json
import os
import re
import subprocess
import sys

import mcp
import pytest

from legajo.integrations.mcp_stdio import RESEND_AFTER_IDLE_SECONDS, TURN_SECONDS, TimedTurns
from tests.agent.office import HOLIDAYS, TAXIS


def arguments(root):
    return ["-m", "legajo", "-C", str(root), "mcp", "--agent", "help"]


@pytest.mark.parametrize("options", [{}, {"mode": "legacy"}], ids=["current", "legacy"])
def test_a_client_searches_reads_and_remembers_under_the_policy(office, root, options):
    ws = office(search="count = { max = 1 }\nmax_passages = 2\nthreshold = { default = 1 }")
    server = mcp.StdioServerParameters(command=sys.executable, args=arguments(root), env=dict(os.environ))

    async def converse():
        async with mcp.Client(server, **options) as client:

            async def call(tool, *, fails=False, **given):
                result = await client.call_tool(tool, given)
                assert (result.is_error, result.structured_content) == (fails, None)
                return result.content[0].text

            tools = (await client.list_tools()).tools
            assert [tool.name for tool in tools if tool.annotations.read_only_hint] == [
                "knowledge_search",
                "read_document",
                "recall",
            ]
            assert sum(len(tool.model_dump_json(exclude_none=True)) for tool in tools) < 6000
            hint = await call("knowledge_search", query=HOLIDAYS)
            lower = float(re.search(r"threshold=([\d.]+)", hint)[1])
            assert (await call("knowledge_search", query=HOLIDAYS, threshold=lower, mode="x")).startswith("[1] staff/")
            assert (await call("read_document", document="LHU", keyword="articulo 9")).startswith("[2] laws/")
            assert (await call("knowledge_search", query=TAXIS, threshold=0, count=9)).startswith("[3] staff/")
            assert "already given" in await call("knowledge_search", query=HOLIDAYS, threshold=lower)
            assert "limit of 2 passages" in await call("knowledge_search", query="bicycles garage", threshold=0)
            assert "laws, staff" in await call("knowledge_search", query="merger", bases=["board"], fails=True)
            await call("read_document", document="merger.md", fails=True)
            await call("remember", text="The registry closes at two.")
            assert "at two" in await call("recall", query="When does the registry close?")

    asyncio.run(converse())
    assert ws.memory.get_recent_events()[0].author == "help (for owner)"


def test_it_initialises_with_no_model_to_be_had_and_prints_only_the_protocol(open_workspace, root):
    ws = open_workspace(
        '[embedder]\nmodel = "./missing"\n[reranker]\nmodel = "./missing"\n[agents.help]\nbases = ["a", "b"]'
    )
    ws.save_base("a")
    client = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client})
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    offline = os.environ | {"HF_HUB_OFFLINE": "1"}
    with subprocess.Popen([sys.executable, *arguments(root)], text=True, env=offline, **pipes) as server:
        print(request, file=server.stdin, flush=True)
        reply = json.loads(server.stdout.readline())
        rest, errors = server.communicate(timeout=60)
    assert "knowledge_search" in reply["result"]["instructions"]
    assert (rest, server.returncode) == ("", 0)
    assert 'lists the base "b"' in errors


def test_time_stands_in_for_turns(office):
    now = 0
    turns = TimedTurns(office(search="max_passages = 1").agent("help").tools(), lambda: now)

    def search(query):
        return turns.for_call()["knowledge_search"](query=query, count=1)

    assert "23 working days" in search(HOLIDAYS)
    assert "limit of 1" in search(TAXIS)
    now += TURN_SECONDS
    assert "already given" in search(HOLIDAYS)
    assert search(TAXIS).startswith("[2]")
    now += RESEND_AFTER_IDLE_SECONDS
    again = search(HOLIDAYS)
    assert again.startswith("[1]")
    assert "23 working days" in again
