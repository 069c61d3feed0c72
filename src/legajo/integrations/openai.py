"""An agent's tools for OpenAI's Chat Completions and Responses APIs, and the servers that speak them."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from anyio import to_thread

from legajo.agent.toolset import Toolset
from legajo.errors import InvalidInput

__all__ = ["adispatch", "definitions", "dispatch"]


def definitions(tools: Toolset, *, api: Literal["chat", "responses"] = "chat") -> list[Any]:
    """The `tools` argument of a request."""
    functions = [{"name": tool.name, "description": tool.description, "parameters": tool.schema} for tool in tools]
    if api == "chat":
        return [{"type": "function", "function": function} for function in functions]
    if api == "responses":
        # Strict mode, that API's default, would make every optional argument required.
        return [{"type": "function", **function, "strict": False} for function in functions]
    raise InvalidInput(f'No API "{api}". APIs: chat, responses.')


def dispatch(tools: Toolset, calls: Iterable[Any] | None) -> list[Any]:
    """Run a message's `tool_calls`, or the calls in a response's `output`, and return what to send back.

    They may be the SDK's objects or plain dicts. A call that fails is answered with its error, worded for the model.
    """
    results = []
    for each in calls or ():
        call = each if isinstance(each, Mapping) else each.model_dump()
        if function := call.get("function"):
            reply = tools.call(function["name"], function.get("arguments"))
            results.append({"role": "tool", "tool_call_id": call["id"], "content": str(reply)})
        elif call.get("type") == "function_call":
            reply = tools.call(call["name"], call.get("arguments"))
            results.append({"type": "function_call_output", "call_id": call["call_id"], "output": str(reply)})
    return results


async def adispatch(tools: Toolset, calls: Iterable[Any] | None) -> list[Any]:
    """`dispatch`, in a worker thread."""
    return await to_thread.run_sync(dispatch, tools, calls)
