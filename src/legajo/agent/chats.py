"""The turns of a conversation: what an agent gives back, the state that it carries on, and kept chats.

A kept chat belongs to the key that held it, and nobody else can read it.
"""

import re
from collections.abc import Callable, Collection
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field
from sqlalchemy import ColumnElement, Connection, select

from legajo.core.access import Caller, lineage
from legajo.core.records import Record, name_in
from legajo.core.text import digest, one_line, shorten, strings_in, wording_key
from legajo.documents import catalogue
from legajo.errors import LimitExceeded, NotFound, collecting
from legajo.gate.verdict import Verdict
from legajo.memory.intake import mask_text
from legajo.storage.tables import conversations, keys, unanswered
from legajo.storage.transaction import AnyRow, Transaction, within

SourceStyle = Literal["tags", "list", "cards"]
Limit = Literal["turns", "tool_errors"]
CARD_CHARS = 300

MAX_TURNS = 200
MAX_TITLE_CHARS = 120

MAX_QUESTION_CHARS = 300
KEPT_TO_A_DEPARTMENT = 500
_NEWEST = unanswered.c.last_at.desc(), unanswered.c.id.desc()


class Source(Record):
    """A section of a document or, where there are pages, the part of one that starts on a page."""

    number: Annotated[int, Field(ge=1)]
    ref: str
    base: str
    document: str
    title: str
    heading: str
    page: int | None = None
    line: int | None = None
    start: int
    metadata: dict[str, str] = {}
    text: str
    """All that the model was given of it."""
    pieces: list[tuple[int, int]] = []
    """If `text` joins several passages with an empty line, where each starts in the document and how long it is."""

    def passages(self) -> list["Source"]:
        """Return each unbroken piece as a source of its own, in the order in which they were given."""
        found, position = [], 0
        for start, length in self.pieces:
            text = self.text[position : position + length]
            found.append(self.model_copy(update={"start": start, "text": text, "pieces": []}))
            position += length + len("\n\n")
        return found or [self]

    def __str__(self) -> str:
        return f"[{self.number}] {location(self.ref, self.heading, self.page, self.line)}"


def location(ref: str, heading: str, page: int | None, line: int | None) -> str:
    place = f"page {page}" if page else f"line {line}" if line else ""
    return one_line(", ".join(filter(None, (name_in("document", ref), heading, place))))


class Usage(Record):
    input_tokens: int = 0
    output_tokens: int = 0
    requests: int = 0
    tool_calls: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(**{field: count + other[field] for field, count in self})


class Step(Record):
    """A tool call that has just ended."""

    type: Literal["search", "read", "tool"]
    tool: str
    arguments: dict[str, Any]
    summary: str
    is_error: bool = False
    found: int | None = None
    """How many passages or excerpts matched."""
    effect: dict[str, Any] = {}
    """What really happened: a search's `threshold` and the passages `given`; a new memory's `ref` and `department`."""


class TextDelta(Record):
    type: Literal["text"] = "text"
    text: str


class Call(Record):
    id: str
    tool: str
    arguments: dict[str, Any]
    reply: str


class Move(Record):
    """One response of the model, with what its calls returned."""

    text: str
    calls: list[Call] = []
    reasoning: dict[str, str] = {}
    """By the field that it came in. DeepSeek refuses a follow-up that does not give it back."""


class Turn(Record):
    question: str
    moves: list[Move]


class ChatState(Record):
    """A conversation so far. It holds passages, so keep it as you would the documents."""

    turns: list[Turn] = []
    sources: list[Source] = []
    sent: list[int] = []
    """The numbers of the sources whose text is still among the turns."""
    bases: list[str] = []
    """Those whose passages the turns have drawn on."""
    department: str | None = None
    """One that sees all the memory that the turns were given. None if they were given none."""
    about: Annotated[str, Field(max_length=200)] | None = None
    """The user, where one caller serves many. Their instructions are kept for them alone."""


class Answer(Record):
    type: Literal["answer"] = "answer"
    text: str
    sources: list[Source]
    source_style: SourceStyle
    usage: Usage
    steps: list[Step]
    limit: Limit | None = None
    """The limit that made it answer with what it had."""
    model: str | None
    """None if no model is set: the text then says how to set one, and gives the best passages."""
    state: ChatState

    @property
    def source_list(self) -> str:
        if self.source_style == "cards":
            lines = [f"{source}\n    {shorten(one_line(source.text), CARD_CHARS)}" for source in self.sources]
        else:
            lines = list(map(str, self.sources))
        return "\n".join(["Sources:", *lines]) if lines else ""

    def __str__(self) -> str:
        return f"{self.text}\n\n{self.source_list}".strip()


Event = Step | TextDelta | Answer


class Run(Record):
    """A task that an agent took from the brief to the outcome."""

    task_id: int
    success: bool
    attempts: int
    output: str
    sources: list[Source]
    verdict: Verdict
    usage: Usage

    def __str__(self) -> str:
        return self.output


class KeptTurn(Record):
    """A question and what came of it."""

    question: str
    text: str = ""
    steps: list[Step] = []
    finished: bool = False
    """False if it was stopped, or failed."""
    sources: list[Source] = []
    """Those that the text cites or, with no model, the passages that stand for an answer."""
    shows_sources: bool = False
    source_style: SourceStyle = "tags"
    model: str | None = None
    limit: Limit | None = None


class ConversationTitle(Record):
    id: int
    agent: str
    title: str
    updated_at: datetime


class KeptConversation(ConversationTitle):
    turns: list[KeptTurn]
    state: ChatState


def answered(question: str, answer: Answer) -> KeptTurn:
    """Return the turn that an answer makes. Its sources are kept as they were, since later turns add to them."""
    numbers = set(re.findall(r"[0-9]+", answer.text))
    cited = [source for source in answer.sources if str(source.number) in numbers]
    return KeptTurn(
        question=question,
        text=answer.text if answer.model else "",
        steps=answer.steps,
        finished=True,
        sources=cited if answer.model else answer.state.sources,
        shows_sources=bool(answer.sources),
        source_style=answer.source_style,
        model=answer.model,
        limit=answer.limit,
    )


def newest(connection: Connection, caller: Caller) -> list[ConversationTitle]:
    """Return the caller's conversations, the last used first."""
    columns = (conversations.c[name] for name in (*ConversationTitle.model_fields, "bases"))
    query = select(*columns).filter_by(owner=_owner(connection, caller))
    rows = connection.execute(query.order_by(conversations.c.updated_at.desc(), conversations.c.id.desc())).all()
    return [ConversationTitle(**row._mapping) for row in _still_in_scope(connection, caller, rows)]


def get(connection: Connection, caller: Caller, conversation_id: int) -> KeptConversation:
    """Return one of the caller's conversations."""
    own = select(conversations).filter_by(id=conversation_id, owner=_owner(connection, caller))
    for row in _still_in_scope(connection, caller, connection.execute(own).all()):
        return KeptConversation(**row._mapping)
    raise NotFound(f"No conversation {conversation_id}. It may have been deleted.")


def begin_turn(tx: Transaction, caller: Caller, conversation_id: int | None, agent: str, question: str) -> int:
    """Add a question to a conversation, or to a new one, and return the conversation's id."""
    turn = KeptTurn(question=question)
    if conversation_id is None:
        return tx.insert(
            conversations,
            owner=_owner(tx.connection, caller),
            departments=caller.departments,
            agent=agent,
            title=shorten(one_line(question), MAX_TITLE_CHARS),
            bases=[],
            turns=[turn.model_dump(mode="json")],
            state={},
            updated_at=tx.now,
        )
    turns = get(tx.connection, caller, conversation_id).turns
    if len(turns) >= MAX_TURNS:
        raise LimitExceeded(f"A conversation can have {MAX_TURNS} questions. Start a new one.")
    _store(tx, conversation_id, [*turns, turn])
    return conversation_id


def end_turn(
    tx: Transaction, caller: Caller, conversation_id: int, position: int, turn: KeptTurn, state: ChatState | None
) -> None:
    """Store what came of a question. With no `state`, the next question carries on from the one before."""
    turns = list(get(tx.connection, caller, conversation_id).turns)
    turns[position] = turn
    _store(tx, conversation_id, turns)
    if state is not None:
        quoted = {*state.bases, *(source.base for each in turns for source in each.sources)}
        values = {"state": state.model_dump(mode="json"), "bases": sorted(quoted)}
        tx.connection.execute(conversations.update().filter_by(id=conversation_id).values(values))


def repeating(
    connection: Connection,
    caller: Caller,
    refs: Collection[str],
    quotes: Callable[[str], object],
    mentions: Callable[[str], object],
    *conditions: ColumnElement[bool],
) -> list[int]:
    """Return the ids of the conversations that cite or quote a forgotten record, or mention a forgotten name.

    A name is looked for only where the caller's departments reach.
    """
    cites = re.compile("|".join(rf"{re.escape(ref)}(?!\w)" for ref in refs) or "(?!)")
    gone = []
    with connection.execute(select(conversations).where(*conditions).execution_options(yield_per=20)) as rows:
        for row in rows:
            texts = set(strings_in([row.turns, row.state]))
            names_it = _is_under(row.departments, caller) and any(map(mentions, texts))
            if names_it or any(cites.search(text) or quotes(text) for text in texts):
                gone.append(row.id)
    return gone


def _store(tx: Transaction, conversation_id: int, turns: list[KeptTurn]) -> None:
    values = {"turns": [turn.model_dump(mode="json") for turn in turns], "updated_at": tx.now}
    tx.connection.execute(conversations.update().filter_by(id=conversation_id).values(values))


def _owner(connection: Connection, caller: Caller) -> str:
    """A revoked key's name can be given to someone else, so the key itself is the owner, with what it reaches."""
    live = select(keys.c.uuid).where("key:" + keys.c.name == caller.name, keys.c.revoked_at.is_(None))
    return digest(repr((connection.scalar(live) or caller.name, caller.departments, caller.bases)))


def _still_in_scope(connection: Connection, caller: Caller, rows: Collection[AnyRow]) -> list[AnyRow]:
    """A base may have moved to another department since its passages were read."""
    visible = {base.name for base in catalogue.visible(connection, caller.scope())}
    return [row for row in rows if caller.unrestricted or visible.issuperset(row.bases)]


def _is_under(departments: list[str] | None, caller: Caller) -> bool:
    if caller.departments is None:
        return True
    return any(not lineage(department).isdisjoint(caller.departments) for department in departments or ())


class Unanswered(Record):
    id: int
    question: str
    agent: str
    department: str
    count: int
    last_at: datetime


def record(tx: Transaction, agent: str, department: str, question: str) -> None:
    with collecting():
        question = shorten(one_line(mask_text(question)), MAX_QUESTION_CHARS)
    same = {"agent": agent, "department": department, "wording_key": wording_key(question)}
    repeat = unanswered.update().filter_by(**same).values(count=unanswered.c["count"] + 1, last_at=tx.now)
    if not tx.connection.execute(repeat).rowcount:
        tx.connection.execute(unanswered.insert().values(question=question, count=1, last_at=tx.now, **same))
        oldest = select(unanswered.c.id).filter_by(department=department).order_by(*_NEWEST)
        tx.connection.execute(unanswered.delete().where(unanswered.c.id.in_(oldest.offset(KEPT_TO_A_DEPARTMENT))))


def commonest(connection: Connection, caller: Caller, department: str | None, limit: int) -> list[Unanswered]:
    query = select(unanswered).where(within(caller.scope(department), unanswered.c.department))
    if caller.departments is not None:
        # Those with no department were asked by someone who sees everything, so they may be about anything.
        query = query.where(unanswered.c.department != "")
    rows = connection.execute(query.order_by(unanswered.c["count"].desc(), *_NEWEST).limit(limit))
    return [Unanswered(**row._mapping) for row in rows]


def dismiss(tx: Transaction, caller: Caller, search_id: int) -> None:
    department = tx.connection.scalar(select(unanswered.c.department).filter_by(id=search_id))
    if department is None or not caller.scope().sees(department):
        raise NotFound(f"No unanswered search {search_id}. It may have been dismissed already.")
    caller.writable(department)
    tx.connection.execute(unanswered.delete().filter_by(id=search_id))
