"""Chat. The browser holds the conversation, so any server can take its next question."""

import json
from collections.abc import AsyncIterator, Generator

from anyio import CancelScope
from fastapi import Response
from fastapi.responses import StreamingResponse
from pydantic import ValidationError

from legajo.agent.profiles import DEFAULT_AGENT
from legajo.agent.records import ChatState, Event, Step, TextDelta
from legajo.errors import InvalidInput, LegajoError
from legajo.notices import collecting
from legajo.server.context import server_of
from legajo.server.pages.rendering import render
from legajo.server.pages.routing import action, page
from legajo.server.pages.visit import Visit

Line = dict[str, str]


@page("/chat")
def chat(visit: Visit) -> Response:
    agents = visit.ws.list_agents()
    name = visit.query.optional("agent") or DEFAULT_AGENT
    return visit.show("chat.html", agents=agents, grant=visit.ws.get_grant(name))


@action
def ask(visit: Visit) -> Response:
    """A line of JSON for each step, each piece of text and the answer. Any HTML in it is the templates' own."""
    return StreamingResponse(_streamed(visit), media_type="application/x-ndjson", headers={"X-Accel-Buffering": "no"})


async def _streamed(visit: Visit) -> AsyncIterator[str]:
    lanes, lines = server_of(visit.request).lanes, _lines(visit)

    def advance() -> Line | None:
        with collecting() as notices:
            line = next(lines, None)
        visit.notices += [notice for notice in notices if notice not in visit.notices]
        return line

    try:
        while line := await lanes.run("chat", advance):
            yield json.dumps(line) + "\n"
    finally:
        # When the visitor leaves, this is what stops the model.
        with CancelScope(shield=True):
            await lanes.run("chat", lines.close)


def _lines(visit: Visit) -> Generator[Line]:
    try:
        conversation = visit.ws.agent(visit.sent.text("target")).chat(_state(visit))
        for event in conversation.stream(visit.sent.text("question")):
            yield _line(visit, event)
    except LegajoError as error:
        yield {"type": "error", "text": visit.explain(error)}


def _state(visit: Visit) -> ChatState:
    try:
        return ChatState.model_validate_json(visit.sent.text("state") or "{}")
    except ValidationError:
        raise InvalidInput(visit._("This conversation cannot go on. Start a new one.")) from None


def _line(visit: Visit, event: Event) -> Line:
    if isinstance(event, TextDelta):
        return {"type": "text", "text": event.text}
    if isinstance(event, Step):
        return {"type": "step", "html": render("parts/step.html", visit.language, step=event)}
    return {
        "type": "answer",
        "html": render("parts/answer.html", visit.language, answer=event, notices=visit.notices),
        "sources": render("parts/sources.html", visit.language, sources=event.sources, style=event.source_style),
        "state": event.state.model_dump_json(),
    }
