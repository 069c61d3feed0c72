"""A conversation with an agent: each turn, and the model's loop over the tools within it.

Each request is cut to fit the model's context, since Ollama drops what is over without a word, the instructions first.
"""

import json
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any
from uuid import uuid4

from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    TextPart,
    ThinkingPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.tools import ToolDefinition

from legajo.agent import sources
from legajo.agent.chats import Answer, Call, ChatState, Event, Limit, Move, Run, Step, TextDelta, Turn, Usage
from legajo.agent.profiles import Grant
from legajo.agent.sources import Ledger, MarkerFilter, cites
from legajo.agent.tools import Backend, Given, Reply, Tool, parse_arguments, reply_chars, step_for
from legajo.agent.toolset import Toolset
from legajo.config import AgentSettings
from legajo.core.access import seen_from
from legajo.core.text import estimate_tokens, one_line, shorten, storable
from legajo.errors import ConfigError, Forbidden, InvalidInput, LegajoError, LimitExceeded, ModelError, NotFound, notify
from legajo.gate.verdict import Verdict
from legajo.learning.transcripts import Message
from legajo.models.chat import Chat, after_reasoning
from legajo.tasks.store import TaskRecord

SHARE_FOR_THE_ANSWER = 0.15
_TOKENS_AROUND_A_PART = 8
_LEFT_OUT = "(Left out to save room. Call the tool again if you need it.)"
_SHORTEST_REPLY_CHARS = 200

MAX_HISTORY_CHARS = 200_000

MAX_CALLS_TO_A_MOVE = 12
_ANSWER_NOW = "You can call no more tools. Answer now with what you have, and say what you could not find."
_TOO_MANY = Reply(f"Error: only {MAX_CALLS_TO_A_MOVE} calls can be made at once.", is_error=True)

MAX_QUESTION_CHARS = 200_000
# A long question, such as one with a contract pasted in, is looked up by its opening.
LOOKED_UP_CHARS = 4000
DEFAULT_PERSONA = "You are this organisation's assistant. Answer briefly and exactly, in the language of the question."
NO_MODEL = """No language model is set, so there is no written answer. Set one in legajo.toml:

    [llm]
    model = "anthropic:claude-sonnet-5-5"   # or any "provider:name"
    # For Ollama or llama.cpp, the model's name and base_url = "http://localhost:11434/v1"
"""
NO_ANSWER = "The model gave no answer. Try asking in other words."
_RESTARTED = "The conversation has started again: the agent no longer has all that its earlier turns drew on."
_FROM_PASSAGES = "Answer from the passages that come with the question, and say so if they do not cover it."
# In a chat nothing would end a task; in `run` the task is already open.
_TASK_TOOLS = ("start_task", "finish_task")

_REWORK = "Your work was rejected.\n{verdict}\n\nCorrect it, and give the whole of it again with no comment."


def fit(
    messages: list[ModelMessage], instructions: str, tools: Sequence[ToolDefinition], context_tokens: int | None
) -> list[ModelMessage]:
    """Return `messages` itself if they fit, and otherwise a shorter copy.

    Earlier tool replies go first, then earlier turns, and last the ends of the latest replies.
    """
    if context_tokens is None:
        return messages
    offered = json.dumps([[tool.name, tool.description, tool.parameters_json_schema] for tool in tools])
    room = context_tokens * (1 - SHARE_FOR_THE_ANSWER) - estimate_tokens(instructions + offered)
    sizes = list(map(_tokens, messages))
    if sum(sizes) <= room:
        return messages
    kept = list(messages)
    for index, message in enumerate(kept[:-1]):
        if sum(sizes) > room:
            kept[index] = _with_replies(message, None)
            sizes[index] = _tokens(kept[index])
    questions = [index for index, message in enumerate(kept) if isinstance(message.parts[0], UserPromptPart)]
    first = next((index for index in questions if sum(sizes[index:]) <= room), questions[-1])
    room -= sum(sizes[first:-1])
    chars = context_tokens * 4
    while _tokens(last := _with_replies(kept[-1], chars)) > room:
        chars = chars * 9 // 10
        if chars < _SHORTEST_REPLY_CHARS:
            raise LimitExceeded(
                f"The question does not fit the model's context of {context_tokens:,} tokens. Shorten it, or give the "
                "model more (OLLAMA_CONTEXT_LENGTH, for Ollama) and say how many in context_tokens."
            )
    return [*kept[first:-1], last]


def _with_replies(message: ModelMessage, chars: int | None) -> ModelMessage:
    """The message with each tool reply cut to `chars`, or left out."""
    if not isinstance(message, ModelRequest):
        return message
    parts = [
        ToolReturnPart(part.tool_name, shorten(str(part.content), chars) if chars else _LEFT_OUT, part.tool_call_id)
        if isinstance(part, ToolReturnPart)
        else part
        for part in message.parts
    ]
    return replace(message, parts=parts)


def _tokens(message: ModelMessage) -> int:
    texts = (part.args if isinstance(part, ToolCallPart) else getattr(part, "content", "") for part in message.parts)
    return sum(estimate_tokens(str(text)) + _TOKENS_AROUND_A_PART for text in texts)


def recent(turns: Sequence[Turn]) -> list[Turn]:
    """Return all the turns if they fit, or else the latest that fit in half the room, so that cuts are rare."""
    sizes = [len(turn.model_dump_json()) for turn in turns]
    total, first = sum(sizes), 0
    if total > MAX_HISTORY_CHARS:
        while total > MAX_HISTORY_CHARS // 2 and first < len(turns) - 1:
            total, first = total - sizes[first], first + 1
    return list(turns[first:])


def reasoning(response: ModelResponse) -> dict[str, str]:
    thoughts = (part for part in response.parts if isinstance(part, ThinkingPart))
    return {part.id: storable(part.content) for part in thoughts if part.id in ("reasoning", "reasoning_content")}


def messages(turns: Sequence[Turn]) -> Iterator[ModelMessage]:
    for turn in turns:
        yield ModelRequest([UserPromptPart(turn.question)])
        for move in turn.moves:
            said: list[ThinkingPart | TextPart] = [ThinkingPart(text, id=key) for key, text in move.reasoning.items()]
            said += [TextPart(move.text)] if move.text else []
            yield ModelResponse([*said, *(ToolCallPart(call.tool, call.arguments, call.id) for call in move.calls)])
            if move.calls:
                yield ModelRequest([ToolReturnPart(call.tool, call.reply, call.id) for call in move.calls])


class Loop:
    def __init__(self, chat: Chat, toolset: Toolset, settings: AgentSettings, instructions: str) -> None:
        self._chat, self._toolset, self._settings, self._instructions = chat, toolset, settings, instructions
        self._messages: list[ModelMessage] = []
        self._errors_in_a_row = 0
        self.moves: list[Move] = []
        self.usage = Usage()
        self.limit: Limit | None = None

    def run(self, earlier: list[Turn], prompt: str, tools: Iterable[Tool]) -> Generator[Step | TextDelta, None, None]:
        """When it ends, the last of `moves` is the answer."""
        offered = [
            ToolDefinition(name=tool.name, description=tool.description, parameters_json_schema=tool.schema)
            for tool in tools
        ]
        self._messages = [*messages(earlier), ModelRequest([UserPromptPart(prompt)])]
        while True:
            text, response = yield from self._respond([] if self.limit else offered)
            if self.limit or not offered or not response.tool_calls:
                self.moves.append(Move(text=text, reasoning=reasoning(response)))
                return
            calls = yield from self._call(response.tool_calls, [tool.name for tool in offered])
            self.moves.append(Move(text=text, calls=calls, reasoning=reasoning(response)))
            if self._errors_in_a_row >= self._settings.max_tool_errors:
                self.limit = "tool_errors"
            elif len(self.moves) >= self._settings.max_turns:
                self.limit = "turns"
            returns = [ToolReturnPart(call.tool, call.reply, call.id) for call in calls]
            closing = [UserPromptPart(_ANSWER_NOW)] if self.limit else []
            self._messages += [_well_formed(response), ModelRequest([*returns, *closing])]

    def _respond(self, tools: list[ToolDefinition]) -> Generator[TextDelta, None, tuple[str, ModelResponse]]:
        shown = self._toolset.sources if sources.uses_markers(self._settings) else []
        markers, said = MarkerFilter({source.number for source in shown}), []
        messages = fit(self._messages, self._instructions, tools, self._settings.context)
        if messages is not self._messages:
            self._toolset.new_turn(resend=True)
        *earlier, last = messages
        assert isinstance(last, ModelRequest)
        for piece in self._chat.stream([*earlier, replace(last, instructions=self._instructions)], tools):
            if isinstance(piece, ModelResponse):
                response = piece
            if settled := markers.feed(storable(piece)) if isinstance(piece, str) else markers.close():
                said.append(settled)
                yield TextDelta(text=settled)
        spent = response.usage
        self.usage += Usage(input_tokens=spent.input_tokens, output_tokens=spent.output_tokens, requests=1)
        return after_reasoning("".join(said)), response

    def _call(self, parts: list[ToolCallPart], offered: list[str]) -> Generator[Step, None, list[Call]]:
        """In the order given, so that the sources' numbers do not depend on timing."""
        calls = []
        for position, part in enumerate(parts):
            if position >= MAX_CALLS_TO_A_MOVE:
                reply = _TOO_MANY
            elif part.tool_name not in offered:
                reply = Reply(f"Error: there is no such tool. Tools: {', '.join(offered)}.", is_error=True)
            else:
                reply = self._toolset.call(part.tool_name, part.args)
            self._errors_in_a_row = self._errors_in_a_row + 1 if reply.is_error else 0
            arguments = _readable(part.args)
            calls.append(Call(id=part.tool_call_id, tool=part.tool_name, arguments=arguments, reply=str(reply)))
            self.usage += Usage(tool_calls=1)
            yield step_for(part.tool_name, arguments, reply)
        return calls


def _readable(arguments: Given) -> dict[str, Any]:
    with suppress(InvalidInput):
        return dict(json.loads(storable(json.dumps(parse_arguments(arguments), ensure_ascii=False))))
    return {}


def _well_formed(response: ModelResponse) -> ModelResponse:
    """Servers refuse a history in which a call's arguments are not an object."""
    parts = [
        replace(p, args=json.dumps(_readable(p.args))) if isinstance(p, ToolCallPart) else p for p in response.parts
    ]
    parts = [replace(p, content=storable(p.content)) if isinstance(p, TextPart) else p for p in parts]
    return replace(response, parts=parts)


class Exchange:
    """`brief` stands in for the one that the question would get."""

    def __init__(self, backend: Backend, grant: Grant, state: ChatState, brief: str | None = None) -> None:
        self._backend, self._grant, self._settings, self._brief = backend, grant, grant.settings, brief
        self._about = one_line(state.about or "") or None
        self._restarted = not _still_allowed(state, grant)
        state = ChatState() if self._restarted else state
        self._bases = {*state.bases, *(source.base for source in state.sources)}
        self._agentic = bool(grant.settings.model) and grant.settings.retrieval == "agentic"
        # One retrieval a round knows nothing of the last round's sources.
        self._ledger = Ledger(state.sources, state.sent) if self._agentic else Ledger()
        self._toolset = Toolset(backend, grant, self._ledger, reply_chars=reply_chars(grant.settings))
        self._turns = state.turns
        self._steps: list[Step] = []

    def stream(self, question: str) -> Iterator[Event]:
        if not question.strip():
            raise InvalidInput("The question is empty. Give it some text.")
        if len(question) > MAX_QUESTION_CHARS:
            raise LimitExceeded(f"A question can have {MAX_QUESTION_CHARS:,} characters. Add long texts to a base.")
        question = storable(question)
        if self._restarted:
            notify(_RESTARTED)
        for event in self._with_model(question) if self._settings.model else self._without_model(question):
            if isinstance(event, Step):
                self._steps.append(event)
            yield event

    def _with_model(self, question: str) -> Iterator[Event]:

        from legajo.models.chat import open_chat

        earlier = recent(self._turns)
        self._toolset.new_turn(resend=len(earlier) < len(self._turns))
        with open_chat(self._settings) as chat:
            prompt, tools = question, [tool for tool in self._toolset if tool.name not in _TASK_TOOLS]
            if not self._agentic:
                reply = yield from self._retrieve(question)
                prompt, tools = f"{self._passages() if reply.found else 'No passages found.'}\n\n{question}", []
            loop = Loop(chat, self._toolset, self._settings, self._instructions(question))
            yield from loop.run(earlier, prompt, tools)
        *moves, last = loop.moves
        if not last.text.strip():
            last = Move(text=NO_ANSWER, reasoning=last.reasoning)
            yield TextDelta(text=last.text)
        turns = [*earlier, Turn(question=question, moves=[*moves, last])]
        if self._grant.memory == "write" and self._brief is None:
            self._keep_instructions(question)
        # A later question may make no sense without the earlier ones.
        if self._grant.memory == "write" and self._brief is None and not self._turns:
            self._teach_search(question, last.text)
        yield self._answer(last.text, turns, loop.usage, loop.limit)

    def _teach_search(self, question: str, answer: str) -> None:
        """The passages that the answer cites rise for questions like this one."""
        for source in (source for source in self._toolset.sources if cites(answer, source.number)):
            for passage in source.passages():
                with suppress(Forbidden, NotFound):  # a reader teaches nothing, and the document may have gone
                    self._backend.mark_useful(question, passage.ref, passage.text, department=self._grant.writes)

    def _keep_instructions(self, question: str) -> None:
        """The other turns stay out of memory: the whole department could read them."""
        answered = [Message(role="assistant", content="…")] if self._turns else []
        self._backend.memory.record_transcript(
            [*answered, Message(role="user", content=question)],
            about=self._about or self._grant.caller,
            department=self._grant.writes,
            key=str(uuid4()),
            only_instructions=True,
        )

    def _without_model(self, question: str) -> Iterator[Event]:
        reply = yield from self._retrieve(question)
        text = f"{NO_MODEL}\nThe best passages:"
        if not reply.found and self._grant.bases:
            reply = yield from self._retrieve(question, threshold=self._settings.search.threshold.min)
            text = f"{NO_MODEL}\nNo passage is clearly relevant. The closest:"
        shown = self._settings.show_sources
        passages = [f"{source}\n{source.text}" if shown else source.text for source in self._ledger.sources]
        if shown and not sources.uses_markers(self._settings):
            passages = [passage.partition(" ")[2] for passage in passages]
        text = "\n\n".join([text, *passages]) if passages else f"{NO_MODEL}\nNo passage matches the question."
        yield TextDelta(text=text)
        yield self._answer(text, self._turns, Usage(), None)

    def _retrieve(self, question: str, **more: float) -> Generator[Step, None, Reply]:
        if not self._grant.bases:
            return Reply("")
        arguments = {"query": question[:LOOKED_UP_CHARS], **more}
        reply = self._toolset.call("knowledge_search", arguments)
        yield step_for("knowledge_search", arguments, reply)
        return reply

    def _passages(self) -> str:
        found = self._ledger.sources
        return "\n\n".join(sources.passage(source, source.text, self._settings, described=True) for source in found)

    def _instructions(self, question: str) -> str:
        grant, brief = self._grant, self._brief
        if brief is None and grant.memory != "off":
            # Documents come only by retrieval, which numbers them and keeps to the policy.
            found = self._backend.build_brief(
                one_line(question)[:LOOKED_UP_CHARS],
                department=grant.reads,
                bases=[],
                budget=self._settings.brief_tokens,
                about=self._about,
                user=self._about or grant.caller,
            )
            brief = found.text if found.items else ""
        how = self._toolset.instructions if self._agentic else f"{_FROM_PASSAGES} {sources.advice(self._settings)}"
        return "\n\n".join(filter(None, (self._settings.persona or DEFAULT_PERSONA, how, brief)))

    def _answer(self, text: str, turns: list[Turn], usage: Usage, limit: Limit | None) -> Answer:
        return Answer(
            text=text,
            sources=self._toolset.sources,
            source_style=self._settings.source_style,
            usage=usage,
            steps=self._steps,
            limit=limit,
            model=self._settings.model,
            state=ChatState(
                turns=turns,
                sources=self._ledger.sources,
                sent=self._ledger.sent,
                bases=sorted(self._bases.union(source.base for source in self._ledger.sources)),
                department=None if self._grant.memory == "off" else self._grant.writes,
                about=self._about,
            ),
        )


def _still_allowed(state: ChatState, grant: Grant) -> bool:
    """Any later turn may repeat a passage in its own words, so a conversation is kept whole or not at all."""
    if not {*state.bases, *(source.base for source in state.sources)} <= set(grant.base_names):
        return False
    return state.department is None or (grant.memory != "off" and seen_from(grant.writes).sees(state.department))


def run(backend: Backend, grant: Grant, description: str, max_attempts: int) -> Run:
    if not grant.settings.model:
        raise ConfigError('Running a task needs a model. In legajo.toml, under [llm], write model = "provider:name".')
    task = backend.start_task(
        description,
        department=grant.writes,
        agent=grant.agent,
        bases=grant.base_names,
        memory=grant.memory != "off",
        budget=grant.settings.brief_tokens,
    )
    # All that the model reads may end up in the task.
    grant = grant.model_copy(update={"reads": task.department})
    if task.holdout:
        grant = grant.model_copy(update={"memory": "off"})
    prompt, state, usage, attempts = description, ChatState(), Usage(), 0
    while True:
        try:
            answer, verdict = _attempt(backend, grant, task, prompt, state)
        except LegajoError as error:
            kind = "api_error" if isinstance(error, ModelError) else "error"
            backend.log_task_error(task.id, str(error), event_type=kind)
            # An outage says nothing about the playbook or the memories in the brief.
            backend.finish_task(task.id, False, used=[], reviewed=False)
            raise
        state, usage, attempts = answer.state, usage + answer.usage, attempts + 1
        if verdict.passed or attempts == max_attempts:
            break
        prompt = _REWORK.format(verdict=verdict)
    backend.finish_task(task.id, verdict.passed, reviewed=False)
    return Run(
        task_id=task.id,
        success=verdict.passed,
        attempts=attempts,
        output=answer.text,
        sources=answer.sources,
        verdict=verdict,
        usage=usage,
    )


def _attempt(backend: Backend, grant: Grant, task: TaskRecord, prompt: str, state: ChatState) -> tuple[Answer, Verdict]:
    for event in Exchange(backend, grant, state, str(task.brief or "")).stream(prompt):
        if isinstance(event, Step) and event.is_error:
            backend.log_task_error(task.id, f"{event.tool}: {event.summary}", event_type="tool_error")
    assert isinstance(event, Answer)
    if event.text == NO_ANSWER:
        raise ModelError(f"The model {grant.settings.model} gave no output. Try again, or use another model.")
    verdict = backend.submit_attempt(
        task.id,
        event.text,
        list(dict.fromkeys(source.ref for source in event.state.sources)) or None,
        sources={source.number: source.text for source in event.state.sources},
        model=grant.settings.model,
        input_tokens=event.usage.input_tokens,
        output_tokens=event.usage.output_tokens,
    )
    return event, verdict
