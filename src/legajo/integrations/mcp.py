"""The toolset as an MCP server."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager
from importlib.metadata import version
from typing import Any

import anyio
from anyio import to_thread
from mcp import types
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from legajo.agent.tools import Reply, Tool
from legajo.agent.toolset import Toolset

Context = ServerRequestContext[Any, Any]
Runner = Callable[[Context, str, Callable[[], Reply]], Awaitable[Reply]]
"""Makes the call of the named tool, off the event loop."""
_GREETINGS = ("initialize", "server/discover")


async def _in_a_thread(context: Context, tool: str, call: Callable[[], Reply]) -> Reply:
    return await to_thread.run_sync(call)


def build_server(tools_for: Callable[[Context], Toolset], run: Runner = _in_a_thread) -> Server[Any]:
    """Make the server. It asks `tools_for` at each request, in a worker thread, so each can have its own caller."""

    async def list_tools(context: Context, params: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        return types.ListToolsResult(tools=list(map(_listed, await to_thread.run_sync(tools_for, context))))

    async def call_tool(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        reply = await run(context, params.name, lambda: tools_for(context).call(params.name, params.arguments))
        return types.CallToolResult(content=[types.TextContent(text=str(reply))], is_error=reply.is_error)

    async def instruct(ctx: Context, call_next: CallNext) -> HandlerResult:
        """The SDK has one text of instructions for all callers, and each profile has its own."""
        result = await call_next(ctx)
        if ctx.method not in _GREETINGS or not (text := (await to_thread.run_sync(tools_for, ctx)).instructions):
            return result
        assert isinstance(result, dict)
        return result | {"instructions": text}

    server: Server[Any] = Server("legajo", version=version("legajo"), on_list_tools=list_tools, on_call_tool=call_tool)
    server.middleware.append(instruct)
    return server


def _listed(tool: Tool) -> types.Tool:
    hints = types.ToolAnnotations(read_only_hint=tool.read_only, destructive_hint=False, open_world_hint=False)
    return types.Tool(name=tool.name, description=tool.description, input_schema=tool.schema, annotations=hints)


def serve(toolset: Toolset, background: AbstractContextManager[object]) -> None:
    """Serve the toolset over standard input and output, until the client closes its input."""
    # A desktop client keeps one process for all its chats, and MCP does not say which of them is calling.
    toolset._share()
    server = build_server(lambda _: toolset)

    async def run() -> None:
        async with stdio_server() as (incoming, outgoing):
            # Only now is a stray print kept off standard output.
            with background:
                await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(run)
