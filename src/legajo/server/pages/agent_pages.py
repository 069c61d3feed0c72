"""The pages of agents' profiles and of chat.

A chat's question is kept before it is answered, and what came of it afterwards, even if it was stopped.
"""

import copy
import json
from collections.abc import AsyncIterator, Generator
from contextlib import suppress
from typing import Any

from anyio import CancelScope
from fastapi import Response
from fastapi.responses import StreamingResponse

from legajo.agent import chats
from legajo.agent.chats import Answer, KeptConversation, KeptTurn, Step, TextDelta
from legajo.agent.profiles import DEFAULT_AGENT
from legajo.errors import Conflict, LegajoError, NotFound, collecting
from legajo.server.context import server_of
from legajo.server.pages import formatting
from legajo.server.pages.formatting import flattened, url
from legajo.server.pages.rendering import render
from legajo.server.pages.routing import Fields, Visit, action, page

_TEXTS = (
    *("persona", "model", "base_url", "api_key_env", "department"),
    *("memory", "source_style", "retrieval", "search.mode"),
)
_SWITCHES = ("show_sources", "search.rerank", "search.graph")
_WHOLES = ("max_turns", "search.count.default", "search.count.max", "search.max_passages")
_SHARES = ("search.threshold.default", "search.threshold.min")


@page("/agents")
def agents(visit: Visit) -> Response:
    return visit.show("agents.html", agents=visit.ws.list_agents())


@page("/agents/show")
def agent(visit: Visit) -> Response:
    profile = visit.ws.get_agent(visit.query.text("name"))
    bases = sorted({base.name for base in visit.ws.list_bases()} | set(profile.settings.bases))
    return visit.show("agent.html", agent=profile, given=flattened(profile.given), bases=bases)


@action
def save_agent(visit: Visit) -> Response:
    sent = visit.sent
    if name := sent.optional("target"):
        current = visit.unchanged(visit.ws.get_agent(name))
        settings, version = _edited(current.given, sent), current.version
    else:
        name, settings, version = sent.text("name").strip(), {"department": sent.text("department")}, 0
        if any(profile.name.casefold() == name.casefold() for profile in visit.ws.list_agents()):
            raise Conflict(visit._("There is an agent with that name. Open it, or use another name."))
    saved = visit.ws.save_agent(name, settings, expected_version=version)
    return visit.done(visit._("Agent saved."), to=url("/agents/show", name=saved.name))


@action
def delete_agent(visit: Visit) -> Response:
    current = visit.unchanged(visit.ws.get_agent(visit.sent.text("target")))
    visit.ws.delete_agent(current.name, expected_version=current.version)
    return visit.done(visit._("Agent deleted."), to=url("/agents"))


def _edited(given: dict[str, Any], sent: Fields) -> dict[str, Any]:
    """A box that is left empty takes the default. A key that the form has no box for is kept."""
    values: dict[str, object] = {
        **{key: sent.optional(key) for key in _TEXTS},
        **{key: sent.flag(key) if sent.optional(key) else None for key in _SWITCHES},
        **{key: sent.whole(key) if sent.optional(key) else None for key in _WHOLES},
        **{key: sent.decimal(key) for key in _SHARES},
        "bases": None if sent.flag("every_base") else sent.texts("bases"),
    }
    settings = copy.deepcopy(given)
    for key, value in values.items():
        *sections, leaf = key.split(".")
        holder = settings
        for section in sections:
            holder = holder.get(section, {}) if value is None else holder.setdefault(section, {})
        if value is None:
            holder.pop(leaf, None)
        else:
            holder[leaf] = value
    return settings


Line = dict[str, str]


@page("/chat")
def chat(visit: Visit) -> Response:
    ws = visit.ws
    opened = ws._get_conversation(visit.query.whole("id")) if visit.query.optional("id") else None
    agents = ws.list_agents()
    if opened and opened.agent not in [agent.name for agent in agents]:
        grant = None
    else:
        grant = ws.get_grant(opened.agent if opened else visit.query.optional("agent") or DEFAULT_AGENT)
    earlier = visit.paged(ws._list_conversations)
    return visit.show("chat.html", agents=agents, grant=grant, conversation=opened, earlier=earlier)


@action
def _delete_conversation(visit: Visit) -> Response:
    conversation_id = visit.sent.whole("target")
    visit.ws._delete_conversation(conversation_id)
    is_open = visit.query.text("id") == str(conversation_id)
    return visit.done(visit._("Conversation deleted."), to=visit.here(id=None) if is_open else None)


@action
def ask(visit: Visit) -> Response:
    """A line of JSON for each step, each piece of text and the answer. Any HTML in it is the templates' own."""
    return StreamingResponse(_streamed(visit), media_type="application/x-ndjson", headers={"X-Accel-Buffering": "no"})


async def _streamed(visit: Visit) -> AsyncIterator[str]:
    lanes, lines = server_of(visit.request).lanes, _lines(visit)

    def advance() -> Line | None:
        with collecting() as notices, formatting.within(visit.department):
            line = next(lines, None)
        visit.notices += [notice for notice in notices if notice not in visit.notices]
        return line

    try:
        while line := await lanes.run("chat", advance):
            yield json.dumps(line) + "\n"
    finally:
        # When the visitor leaves or presses Stop, this is what stops the model.
        with CancelScope(shield=True):
            await lanes.run("chat", lines.close)


def _lines(visit: Visit) -> Generator[Line]:
    sent = visit.sent
    try:
        agent = visit.ws.get_agent(sent.text("target")).name
        conversation_id = sent.whole("conversation") if sent.optional("conversation") else None
        conversation = visit.ws._begin_turn(conversation_id, agent, sent.text("question"))
        yield {
            "type": "begun",
            "id": str(conversation.id),
            "address": formatting.url("/chat", id=conversation.id),
            "list": _conversation_list(visit, conversation),
        }
        yield from _answering(visit, conversation)
    except LegajoError as error:
        yield {"type": "error", "text": visit.explain(error)}


def _conversation_list(visit: Visit, opened: KeptConversation) -> str:
    earlier = visit.paged(visit.ws._list_conversations)
    return render("parts/conversations.html", visit.language, page=visit, earlier=earlier, conversation=opened)


def _answering(visit: Visit, conversation: KeptConversation) -> Generator[Line]:
    ws, speech = visit.ws, visit.language
    position, question = len(conversation.turns) - 1, conversation.turns[-1].question
    steps: list[Step] = []
    text, answer = "", None
    try:
        for event in ws.agent(conversation.agent).chat(conversation.state).stream(question):
            if isinstance(event, TextDelta):
                text += event.text
                yield {"type": "text", "text": event.text}
            elif isinstance(event, Step):
                steps.append(event)
                yield {"type": "step", "html": render("parts/step.html", speech, step=event)}
            elif isinstance(event, Answer):
                answer = event
    finally:
        turn = chats.answered(question, answer) if answer else KeptTurn(question=question, text=text, steps=steps)
        with suppress(NotFound):  # it was deleted meanwhile
            ws._end_turn(conversation.id, position, turn, answer.state if answer else None)
    if answer:
        yield {
            "type": "answer",
            "html": render("parts/answer.html", speech, turn=turn, notices=visit.notices),
            "sources": render("parts/sources.html", speech, sources=answer.sources, style=answer.source_style),
        }
