"""Small edits to a playbook's steps, drawn from its failures."""

import json
from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import Connection, Text, cast, or_, select

from legajo.config import ChatSettings
from legajo.core.access import Scope, lineage
from legajo.core.text import fold, one_line, shorten, spelling_key
from legajo.errors import ModelError
from legajo.learning.prompts import as_data, describe_failures
from legajo.memory import events
from legajo.memory.common import holds
from legajo.memory.events import Event
from legajo.memory.intake import mask_text
from legajo.memory.playbooks import Playbook
from legajo.search.analysis import Analyser
from legajo.storage.tables import events as table
from legajo.storage.tables import history

# The failure events behind a playbook's losing streak.

MAX_EVENTS = 1000
MAX_CHARS_COMPARED = 2000
MIN_SHARED_TERMS = 2
# A failure is often written down some time before its outcome is.
LEAD = timedelta(days=7)


def behind_streak(connection: Connection, playbook: Playbook, analyser: Analyser, now: datetime) -> list[Event]:
    """Newest first: those linked to the playbook, and the unlinked ones that name it or share its topic.

    Everyone who sees the playbook will read its revision, so a narrower department's failures are left out.
    """
    since = _streak_start(connection, playbook)
    scope = Scope(lineage(playbook.department))
    recent = (table.c.failure, holds(table, now), or_(table.c.at >= since, table.c.resolved_at >= since))
    links = cast(table.c.links, Text)
    names_this = links.contains(json.dumps(playbook.ref, ensure_ascii=False), autoescape=True)
    linked = events.newest(connection, scope, *recent, names_this, limit=MAX_EVENTS)
    unlinked = events.newest(connection, scope, *recent, ~links.contains('"playbook:'), limit=MAX_EVENTS)
    name = set(analyser.terms(playbook.name))
    topic = name.union(analyser.terms(" ".join([playbook.description, *playbook.steps])))

    def concerns(event: Event) -> bool:
        parts = event.description, event.resolution or "", json.dumps(event.data, ensure_ascii=False)
        text = " ".join(part[:MAX_CHARS_COMPARED] for part in parts)
        terms = set(analyser.terms(text))
        named = 2 * len(name & terms) >= len(name) if name else fold(playbook.name) in fold(text).split()
        return named or len(topic & terms) >= MIN_SHARED_TERMS

    return sorted([*linked, *filter(concerns, unlinked)], key=lambda event: (event.at, event.id), reverse=True)


def _streak_start(connection: Connection, playbook: Playbook) -> datetime:
    current = playbook.at_version(playbook.version)
    outcomes = select(history.c.action, history.c.at).where(
        history.c.kind == "playbook",
        history.c.item_id == playbook.id,
        history.c.action.in_(["succeeded", "failed"]),
        history.c.after["version"].as_integer() == current.version,
    )
    start = current.created_at - LEAD
    for action, at in connection.execute(outcomes.order_by(history.c.id.desc()).limit(MAX_EVENTS)).all():
        if action == "succeeded":
            return max(start, at)
        start = at - LEAD
    return start


# Small edits to a playbook's steps, drawn from failures. A whole rewrite would lose what still works.

MAX_EDITS = 6
MAX_STEP_CHARS = 500
INSTRUCTIONS = f"""\
A playbook has failed several times in a row. Propose the fewest edits to its steps, {MAX_EDITS} at most, that would \
have prevented the failures. Follow their resolutions where they have one. Leave alone the steps that are not at \
fault. Write each new step as one short instruction, in the playbook's language. Step numbers are those of the \
playbook as given. If the failures teach nothing, propose no edit."""


class Edit(BaseModel):
    action: Literal["insert_before", "insert_after", "replace", "remove"]
    step: int = Field(description="The number of an existing step, from 1.")
    text: str = Field(default="", description="The new step. Empty for remove.")


class Edits(BaseModel):
    edits: list[Edit]


def apply(steps: Sequence[str], edits: Sequence[Edit]) -> list[str]:
    def texts(number: int, action: str) -> list[str]:
        return [edit.text for edit in edits if (edit.step, edit.action) == (number, action)]

    revised = []
    for number, step in enumerate(steps, 1):
        kept = texts(number, "replace") or ([] if texts(number, "remove") else [step])
        revised += [*texts(number, "insert_before"), *kept, *texts(number, "insert_after")]
    return revised


def from_resolutions(steps: Sequence[str], failures: Sequence[Event], analyser: Analyser) -> list[Edit]:
    """Each new resolution, commonest first, goes before the step that it has most to do with, or else at the end."""
    known = [fold(one_line(step)) for step in steps]
    counts: Counter[str] = Counter()
    examples: dict[str, tuple[str, Event]] = {}
    for failure in reversed(failures):
        text = _as_step(failure.resolution or "")
        instructive = text and failure.settled_by != "attempt"
        if instructive and not any(step.startswith(fold(text).rstrip(".")) for step in known):
            counts[spelling_key(text)] += failure.repeats
            examples.setdefault(spelling_key(text), (text, failure))
    step_terms = [set(analyser.terms(step)) for step in steps]
    edits = []
    for key, _ in counts.most_common(MAX_EDITS):
        text, failure = examples[key]
        terms = set(analyser.terms(f"{text} {shorten(failure.description, MAX_STEP_CHARS)}"))
        shared = [len(terms & own) for own in step_terms]
        if max(shared):
            edits.append(Edit(action="insert_before", step=shared.index(max(shared)) + 1, text=text))
        else:
            edits.append(Edit(action="insert_after", step=len(steps), text=text))
    return edits


def from_model(llm: ChatSettings, playbook: Playbook, failures: Sequence[Event]) -> list[Edit]:
    """Raises `ModelError` if the model fails, or if its edits are not small or do not fit the steps."""
    from legajo.models.chat import complete

    steps = dict(enumerate(playbook.steps, 1))
    prompt = as_data(
        playbook={"name": playbook.name, "description": playbook.description, "steps": steps},
        failures=describe_failures(failures),
    )
    edits = complete(llm, INSTRUCTIONS, prompt, Edits).edits
    if any(edit.step not in steps or not (edit.action == "remove" or edit.text.strip()) for edit in edits):
        raise ModelError("The model's edits do not fit the playbook's steps.")
    lost = {edit.step for edit in edits if edit.action in ("replace", "remove")}
    if len(edits) > MAX_EDITS or len(lost) > (len(steps) + 1) // 2 or not apply(playbook.steps, edits):
        raise ModelError("The model rewrote the playbook instead of editing it.")
    return [edit.model_copy(update={"text": _as_step(mask_text(edit.text))}) for edit in edits]


def _as_step(text: str) -> str:
    return shorten(one_line(text), MAX_STEP_CHARS)
