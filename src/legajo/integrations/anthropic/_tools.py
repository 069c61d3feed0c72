"""The toolset for a loop of one's own, and for the SDK's tool runner."""

from collections.abc import Iterable, Mapping
from typing import Any

from anthropic.lib.tools import BetaAsyncBuiltinFunctionTool, BetaBuiltinFunctionTool
from anthropic.tools import ToolError
from anyio import to_thread

from legajo.agent.tools import Tool
from legajo.agent.toolset import Toolset


def definitions(tools: Toolset) -> list[Any]:
    """The `tools` argument of a request."""
    return [_definition(tool) for tool in tools]


def dispatch(tools: Toolset, content: Iterable[Any]) -> list[Any]:
    """Run the `tool_use` blocks of a message's `content`, and return the content of the next user message.

    They may be the SDK's objects or plain dicts. A call that fails is answered with its error, worded for the model.
    """
    results = []
    for each in content:
        block = each if isinstance(each, Mapping) else each.model_dump()
        if block["type"] == "tool_use":
            reply = tools.call(block["name"], block["input"])
            results.append(
                {"type": "tool_result", "tool_use_id": block["id"], "content": str(reply), "is_error": reply.is_error}
            )
    return results


async def adispatch(tools: Toolset, content: Iterable[Any]) -> list[Any]:
    """`dispatch`, in a worker thread."""
    return await to_thread.run_sync(dispatch, tools, content)


def runner_tools(tools: Toolset) -> list[BetaBuiltinFunctionTool]:
    """For `Anthropic().beta.messages.tool_runner`."""
    return [_Runnable(tool) for tool in tools]


def async_runner_tools(tools: Toolset) -> list[BetaAsyncBuiltinFunctionTool]:
    """For `AsyncAnthropic().beta.messages.tool_runner`."""
    return [InThread(tool) for tool in runner_tools(tools)]


class _Runnable(BetaBuiltinFunctionTool):
    def __init__(self, tool: Tool) -> None:
        self._tool = tool

    def to_dict(self) -> Any:
        return _definition(self._tool)

    def call(self, input: Any) -> str:
        reply = self._tool.run(input)
        if reply.is_error:
            raise ToolError(str(reply))
        return str(reply)


class InThread(BetaAsyncBuiltinFunctionTool):
    def __init__(self, tool: BetaBuiltinFunctionTool) -> None:
        self._tool = tool

    def to_dict(self) -> Any:
        return self._tool.to_dict()

    async def call(self, input: object) -> Any:
        return await to_thread.run_sync(self._tool.call, input)


def _definition(tool: Tool) -> dict[str, Any]:
    return {"name": tool.name, "description": tool.description, "input_schema": tool.schema}
