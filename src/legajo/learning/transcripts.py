"""Transcripts: what a user and an assistant said elsewhere, kept as events, with what the user asked for in it.

What a user asks for is kept as an event about that user, and never as a lesson or an instruction. So it cannot
replace one of the firm's rules, make an exception to a house rule, or reach a brief that is about someone else.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from sqlalchemy import Connection, select

from legajo import lang
from legajo.config import ChatSettings
from legajo.core.dates import When, parse_time
from legajo.core.records import Record, ref_of
from legajo.core.text import digest, fold, one_line, shorten, wording_key
from legajo.errors import InvalidInput
from legajo.learning.prompts import as_data
from legajo.learning.wording import wording
from legajo.memory import events, instructions
from legajo.memory.common import holds
from legajo.memory.intake import admit, mask_text, without_briefs
from legajo.storage.tables import events as table
from legajo.storage.tombstones import Tombstones, key_of
from legajo.storage.transaction import Transaction, batches

MAX_MESSAGES = 10_000
SIGNIFICANCE = 4
"""Just over what consolidation prunes."""
MAX_SAID_CHARS = 400
MOST_COMPARED = 200
_ENDS_READ = 1500
"""Of a long message, only so much of each end is read for instructions. The middle is usually pasted text."""
_PASTED = re.compile(r"```.*?(?:```|\Z)|^[ \t]*>[^\n]*|\"\"\".*?(?:\"\"\"|\Z)", re.DOTALL | re.MULTILINE)
_STEP = re.compile(r"^reasoning$|_call(?:_output)?$")
_WORD = re.compile(r"[^\W_]+(?:'[a-z]+)?")
_CHARS_TO_A_CALL, _MOST_CALLS = 20_000, 10
_DRAW_FACTS = """\
The data are numbered turns of a conversation between a user and an assistant. List the lasting facts that the user \
states about themselves, their people, their things or their plans. Write each as one sentence that makes sense alone, \
in the user's language, with its names, figures and dates, and give the number of the user's turn that states it. \
Leave out requests, small talk, and anything that only the assistant says."""


def _text_of(content: object) -> object:
    """Chat APIs also give a message as a list of parts, and a tool call as no content."""
    if not isinstance(content, list):
        return "" if content is None else content
    parts = (part.get("text") if isinstance(part, dict) else getattr(part, "text", part) for part in content)
    return "\n".join(part for part in parts if isinstance(part, str))


def _role_of(role: object) -> object:
    spelled = fold(role).strip() if isinstance(role, str) else role
    return next((name for name in ("user", "assistant", "system") if spelled in lang.words(f"role of {name}")), spelled)


class Message(BaseModel):
    """One message, as chat APIs write it. Those of the system and of tools are left out."""

    model_config = ConfigDict(extra="ignore", defer_build=True)

    role: Annotated[Literal["user", "assistant", "system", "tool"], BeforeValidator(_role_of)]
    content: Annotated[str, BeforeValidator(_text_of)] = ""
    at: When | None = None
    """When it was said. By default, when the message before it was."""

    @model_validator(mode="before")
    @classmethod
    def _as_an_sdk_keeps_it(cls, given: object) -> object:
        """A loop's history also holds the SDK's own objects and, in OpenAI's Responses API, steps with no role."""
        fields = given.model_dump() if isinstance(given, BaseModel) else given
        if isinstance(fields, dict) and "role" not in fields and _STEP.search(str(fields.get("type"))):
            return {"role": "tool"}
        return fields


class TranscriptReport(Record):
    """The refs of the events that were added."""

    turns: list[str] = []
    instructions: list[str] = []
    """The user's standing instructions and corrections."""
    facts: list[str] = []
    unchanged: int = 0
    """How many turns were stored already, or have been forgotten."""


@dataclass(frozen=True)
class Turn:
    key: str
    from_user: bool
    text: str
    at: datetime
    asks: Sequence[tuple[str, str]]
    """What the user asks for in it, each after its type of event."""


class Fact(BaseModel):
    fact: str
    turn: int


class Facts(BaseModel):
    facts: Annotated[list[Fact], Field(max_length=200)]


def turns_of(messages: Sequence[Message], about: str, key: str | None, at: datetime, latest: datetime) -> list[Turn]:
    """Return the turns, each with a key that any longer copy of the transcript gives it again.

    With the transcript's own `key`, a copy may also have lost its first messages. With none, a turn is known by all
    that came before it.
    """
    turns: list[Turn] = []
    times: Counter[str] = Counter()
    before = digest(f"{about}\0{key or ''}")
    for message in messages:
        if message.role not in ("user", "assistant") or not without_briefs(message.content).strip():
            continue
        text, at = admit(message.content, "message").strip(), parse_time(message.at) if message.at else at
        if at > latest:
            raise InvalidInput(f"{at:%Y-%m-%d} is in the future. A message has been said: check the date.")
        own = digest(f"{before}\0{message.role}\0{one_line(text)}\0{at if message.at else ''}")
        times[own] += 1
        before = before if key else own
        answered = bool(turns) and not turns[-1].from_user
        asks = asked_for(text, answered=answered) if message.role == "user" else []
        turns.append(Turn(f"turn:{own}:{times[own]}", message.role == "user", text, at, asks))
    return turns


def asked_for(message: str, *, answered: bool = False) -> list[tuple[str, str]]:
    """Return the standing instructions and the corrections in a user's message, each after its type of event.

    `answered` says that it follows an answer, so that "don't do that" corrects it.
    """
    if len(message) > 2 * _ENDS_READ:
        message = _PASTED.sub("\n", message)
        message = f"{message[:_ENDS_READ]}\n{message[_ENDS_READ:][-_ENDS_READ:]}"
    pieces = instructions.split(_PASTED.sub("\n", message))
    found: list[tuple[str, str]] = []
    corrects = False
    for position, piece in enumerate(pieces):
        plain = fold(piece).replace("’", "'").lstrip("¡¿(")
        objection = lang.pattern("objection").match(plain) if position == 0 else None
        if objection and objection[0] == "no" and plain[2:3] not in (",", ".", "!", ":"):
            objection = None  # "no funciona" is a report
        corrects = bool(objection) or (corrects and position == 1 and not found)
        rest = plain[objection.end() :] if objection else plain
        if len(piece) > MAX_SAID_CHARS:
            continue
        if _is_standing(rest):
            found.append((events.USER_INSTRUCTION, piece))
        elif (corrects or (answered and _forbids(rest))) and _says_something(rest):
            found.append((events.USER_CORRECTION, piece))
    return found


def unknown(connection: Connection, department: str, turns: Sequence[Turn]) -> list[Turn]:
    """Return the turns that the department does not have yet, and has not forgotten."""
    stored = select(table.c.key).where(table.c.department == department)
    keys = batches([turn.key for turn in turns])
    known = {key for batch in keys for key in connection.scalars(stored.where(table.c.key.in_(batch)))}
    new = {key_of("turn", turn.key): turn for turn in turns if turn.key not in known}
    forgotten = Tombstones(connection, new)
    return [turn for key, turn in new.items() if not forgotten.keep_out([key], turn.text, department)]


def store(tx: Transaction, department: str, about: str, turns: Sequence[Turn]) -> tuple[dict[int, Turn], list[int]]:
    """Store the turns that are new. Returns them by their events' ids, and the ids of what was asked for in them."""
    stored, asked = {}, []
    for turn in unknown(tx.connection, department, turns):
        kind = events.USER_MESSAGE if turn.from_user else events.ASSISTANT_MESSAGE
        turn_id = events.log(tx, kind, department, turn.text, SIGNIFICANCE, {}, at=turn.at, key=turn.key, about=about)
        stored[turn_id] = turn
        asked += [derive(tx, department, about, turn_id, turn.at, *ask) for ask in turn.asks]
    return stored, asked


def derive(tx: Transaction, department: str, about: str, turn_id: int, at: datetime, kind: str, text: str) -> int:
    """Store what a turn says. Of two that say the same, but for a figure or a "never", the later supersedes."""
    own = table.c.about == about, table.c.department == department, table.c.event_type == kind, holds(table, tx.now)
    others = tx.connection.execute(select(table).where(*own).order_by(table.c.id.desc()).limit(MOST_COMPARED)).all()
    links = [ref_of("event", turn_id)]
    event_id = events.log(tx, kind, department, text, SIGNIFICANCE, {}, at=at, links=links, about=about)
    for other in others:
        if other.at <= at and _takes_the_place_of(text, other.description, kind):
            tx.update(
                "event", table, other, "superseded", superseded_by=ref_of("event", event_id), superseded_at=tx.now
            )
    return event_id


def draw_facts(llm: ChatSettings, turns: dict[int, Turn]) -> Iterator[tuple[int, str]]:
    """Yield what the language model takes for facts, each after the id of the user's turn. Raises `ModelError`."""
    from legajo.models.chat import complete

    shown: list[list[dict[str, Any]]] = []
    room = 0
    for turn_id, turn in turns.items():
        text = shorten(turn.text, _CHARS_TO_A_CALL // (4 if turn.from_user else 40))
        if len(text) > room:
            shown, room = [*shown, []], _CHARS_TO_A_CALL
        role = "user" if turn.from_user else "assistant"
        shown[-1].append({"turn": turn_id, "role": role, "date": f"{turn.at:%Y-%m-%d}", "text": text})
        room -= len(text) + 80
    for part in shown[-_MOST_CALLS:]:
        of_the_user = {each["turn"] for each in part if each["role"] == "user"}
        for each in complete(llm, _DRAW_FACTS, as_data(turns=part), Facts).facts if of_the_user else ():
            if each.turn in of_the_user and (text := one_line(mask_text(each.fact))):
                yield each.turn, shorten(text, MAX_SAID_CHARS)


def _is_standing(plain: str) -> bool:
    """It takes an order, and a word that makes it last: "never call me", but not "I never got it"."""
    if lang.has("preference", plain) and not plain.endswith("?"):
        return not lang.has("just now", plain)
    if lang.has("from now on", plain):
        return not plain.endswith("?") or lang.has("politeness", plain)
    return lang.has("lasting", plain) and any(map(_is_an_order, re.split(r"[,.:!]", plain)))


def _is_an_order(clause: str) -> bool:
    for name in ("politeness", "lasting"):
        clause = lang.pattern(name).sub(" ", clause)
    words = [word for word in _WORD.findall(clause) if word not in lang.words("before an order")]
    return bool(words) and _without_pronouns(words[0]) in lang.words("order verb")


def _without_pronouns(verb: str) -> str:
    """Spanish writes them on to an imperative: "escríbeme", "mándamelo"."""
    for _ in range(2):
        if verb not in lang.words("order verb"):
            verb = next((verb[: -len(end)] for end in sorted(lang.words("enclitic")) if verb.endswith(end)), verb)
    return verb


def _forbids(plain: str) -> bool:
    opening = lang.pattern("politeness").sub("", plain).lstrip(" ,")
    return bool(lang.pattern("negation").match(opening)) and _is_an_order(opening)


def _says_something(plain: str) -> bool:
    """Nothing is corrected by "No, thanks" or "No, that is all"."""
    rest = lang.pattern("closing").sub(" ", lang.pattern("objection").sub(" ", plain))
    return not plain.endswith("?") and len(wording(rest).stems) + len(wording(rest).numbers) >= 2


def _takes_the_place_of(newer: str, older: str, kind: str) -> bool:
    if wording_key(newer) == wording_key(older):
        return True
    new, old = wording(newer), wording(older)
    return kind != events.USER_FACT and bool(new.stems) and new.stems == old.stems
