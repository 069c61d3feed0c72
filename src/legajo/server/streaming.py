"""`ask`, as server-sent events."""

import json
from collections.abc import AsyncIterator, Generator, Iterator
from dataclasses import replace
from functools import partial

import anyio
from fastapi import APIRouter, Request
from fastapi.responses import StreamingResponse

from legajo.agent.profiles import DEFAULT_AGENT
from legajo.agent.records import ChatState, Event
from legajo.errors import LegajoError
from legajo.notices import collecting
from legajo.operations.core import OPERATIONS, Name
from legajo.server.arguments import arguments_of, json_body
from legajo.server.context import identify, server_of
from legajo.server.identity import Identity
from legajo.server.problems import described
from legajo.workspace import Workspace

router = APIRouter()
ASK = OPERATIONS["ask"]
ROUTE = "/v1/ask/stream"


def _events(
    workspace: Workspace, question: str, *, agent: Name = DEFAULT_AGENT, state: ChatState | None = None
) -> Iterator[Event]:
    return workspace._events(question, agent, state or ChatState())


# As an operation, so that its arguments are checked as those of `ask` are.
_STREAMED = replace(ASK, function=_events)


@router.post(ROUTE, include_in_schema=False)
async def ask_stream(request: Request) -> StreamingResponse:
    """`ask` as it happens: the events `search`, `read`, `tool`, `text` and `notice`, then `answer` or `error`."""
    lanes = server_of(request).lanes
    frames = _frames(await identify(request), await json_body(request))
    following = partial(lanes.run, "chat", lambda: next(frames, ""))
    # What fails before the first event is an ordinary error, with its status.
    first = await following()

    async def stream() -> AsyncIterator[str]:
        try:
            yield first
            while frame := await following():
                yield frame
        except LegajoError as error:
            yield _frame("error", described(error).model_dump_json())
        finally:
            # When the reader leaves, the model must stop too.
            with anyio.CancelScope(shield=True):
                await lanes.run("chat", frames.close)

    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(stream(), headers=headers, media_type="text/event-stream")


def _frames(identity: Identity, body: bytes) -> Generator[str, None, None]:
    arguments = identity.confine(ASK, arguments_of(ASK, body))
    with collecting() as notices:
        events = _STREAMED.run(identity.workspace, (), arguments)
    while True:
        # Each step may run in another thread, so no context is held across a yield.
        with collecting() as more:
            event = next(events, None)
        if event is None:
            return
        told, notices = "".join(_frame("notice", json.dumps(notice)) for notice in notices + more), []
        yield told + _frame(event.type, event.model_dump_json())


def _frame(name: str, data: str) -> str:
    return f"event: {name}\ndata: {data}\n\n"
