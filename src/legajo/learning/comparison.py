"""Comparing each new instruction with the rules before it: does it repeat one, or contradict one?

Similarity only finds the candidates, since it cannot tell "pay" from "never pay". The words decide what they can, and
the entailment model is asked one thing that it does well: whether one text says all that another says.
"""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import partial
from itertools import groupby

from sqlalchemy import Connection, select

from legajo import lang
from legajo.core.access import Scope, seen_from
from legajo.core.records import ids_of, ref_of
from legajo.core.text import wording_key
from legajo.errors import ModelError
from legajo.learning import AUTHOR, corrections, rules
from legajo.learning.rules import Pair, Rule, State
from legajo.learning.suspects import Correction, Earlier, Said, doubts_of, suspects
from legajo.learning.wording import Wording, wording
from legajo.memory import lessons, playbooks, subjects
from legajo.memory.common import holds
from legajo.memory.instructions import is_about_its_client, leans_on_its_task
from legajo.search.feed import gist_of
from legajo.search.index.catalog import Filter
from legajo.search.retriever import Match, Probe, Retriever
from legajo.search.searcher import Searcher
from legajo.storage import tables
from legajo.storage.database import Database
from legajo.storage.tables import attempts, instructions, tasks
from legajo.storage.transaction import Transaction

CANDIDATES = 40
NEAREST = 2
"""Of the candidates, those that an instruction may repeat or surely replace."""
MOST_CHARS_READ = 6000
# Similarities from which a pair is worth a look.
MAY_REPEAT, MAY_REPEAT_A_FIGURE, MAY_CLASH = 0.6, 0.45, 0.4
SURELY_REPEATS_A_FIGURE = 0.82
ENTAILED_FROM = 0.7
MOST_CHARS_OF_WORDINGS = 400
Entails = Callable[[str, str], bool]


def repeated(said: Said, earlier: Sequence[Earlier], entails: Entails) -> tuple[Earlier, str] | None:
    """Return the rule that the instruction says again, with a text that says all that both say."""
    own = wording(said.text)
    alike = [each for each in earlier if not each.is_step and each.same_department and each.subjects == said.subjects]
    for each in sorted(alike, key=said.similarity, reverse=True)[:NEAREST]:
        older, similarity = wording(each.text), said.similarity(each)
        least = MAY_REPEAT_A_FIGURE if any(map(older.states, own.figures)) else MAY_REPEAT
        if similarity < least or leans_on_its_task(said.text) or (not said.subjects and any(said.names(older))):
            continue
        if own.stems == older.stems and own.denies != older.denies:
            continue
        for kept, dropped in ((older, own), (own, older))[: 1 if each.fixed else 2]:
            same_words = own.in_order == older.in_order
            if not kept.has_details_of(dropped) or not (same_words or entails(kept.text, dropped.text)):
                continue
            if _may_drop(kept, dropped, similarity, entails):
                return each, kept.text
            both = f"{older.text}{corrections.BETWEEN_WORDINGS}{own.text}"
            if not each.fixed and len(both) <= MOST_CHARS_OF_WORDINGS:
                return each, both
    return None


def _may_drop(kept: Wording, dropped: Wording, similarity: float, entails: Entails) -> bool:
    """Return whether nothing is lost by showing only one of two texts that the model takes for the same.

    One shared figure is enough to fool it: "Quotes last 30 days" entails "Las facturas vencen a 30 días".
    """
    if not dropped.numbers or dropped.stems <= kept.stems:
        return True
    languages = {lang.language_of(each.text, ()) for each in (kept, dropped)}
    same_matter = similarity >= SURELY_REPEATS_A_FIGURE or (len(languages) == 1 and bool(kept.stems & dropped.stems))
    return same_matter and entails(dropped.text, kept.text)


def contradicted(
    correction: Correction, earlier: Sequence[Earlier], entails: Entails
) -> Iterator[tuple[Said, Earlier, State]]:
    """Yield each rule or step that the correction seems to contradict, after the instruction that does so."""
    for is_step in (False, True):
        candidates = [each for each in earlier if each.is_step == is_step]
        sure = {}
        for said in correction.instructions:
            same_clients = [each for each in candidates if each.subjects == said.subjects]
            for each in sorted(same_clients, key=said.similarity, reverse=True)[:NEAREST]:
                if _surely_replaces(said, each, entails):
                    sure[each] = said
        yield from ((said, each, "replaces") for each, said in sure.items())
        for said, each, _ in suspects(doubts_of(correction, candidates)):
            if each not in sure and said not in sure.values():
                yield said, each, "unsure"


def _surely_replaces(said: Said, earlier: Earlier, entails: Entails) -> bool:
    """It does if the two say the same but for a figure, or but for a negation. A narrower rule is an exception."""
    own, older = wording(said.text), wording(earlier.text)
    may_be_a_clients = any(said.names(older)) or is_about_its_client(said.text)
    if (may_be_a_clients and not said.subjects) or own.literals != older.literals:
        return False
    old, new = older.figures_against(own), own.figures_against(older)
    if not old:
        return bool(own.stems) and own.stems == older.stems and own.denies != older.denies and not own.numbers
    if len(old) > 1 or len(new) > 1 or len(older.figures) > len(own.figures) or own.stems > older.stems:
        return False
    if own.stems == older.stems:
        return bool(own.stems) and own.denies == older.denies
    updated = older.text[: old[0].start] + own.text[new[0].start : new[0].end] + older.text[old[0].end :]
    # "Now" says that the rule is new, which the older text cannot entail.
    timeless = lang.without("now", said.text)
    if said.similarity(earlier) < MAY_CLASH or not entails(updated, timeless):
        return False
    return _may_drop(wording(updated), wording(timeless), said.similarity(earlier), entails)


def compare_pending(database: Database, searcher: Searcher, now: datetime, limit: int) -> None:
    """Compare the newest instructions that have not been compared yet, a correction at a time, oldest first."""
    waiting = select(instructions.c.task_id, instructions.c.id).filter_by(compared=False)
    with database.read() as connection:
        newest = connection.execute(waiting.order_by(instructions.c.id.desc()).limit(limit)).all()
    for _, of_a_task in groupby(reversed(newest), key=lambda row: row.task_id):
        _compare(database, searcher, now, [row.id for row in of_a_task])


def _compare(database: Database, searcher: Searcher, now: datetime, instruction_ids: list[int]) -> None:
    with database.read() as connection:
        rows = connection.execute(_NEW.where(instructions.c.id.in_(instruction_ids))).all()
        if not rows:
            return
        first = rows[0]
        known = subjects.known(connection, scope := seen_from(first.department))
    task, output = first.description[:MOST_CHARS_READ], (first.output or "")[:MOST_CHARS_READ]
    of_task = known.of_task(first.task_about, first.description)
    abouts, said = [], []
    for position, row in enumerate(rows):
        named = known.of_memory(row.about, row.text, of_task)
        about = min(of_task) if not named and len(of_task) == 1 and is_about_its_client(row.text) else row.about
        abouts.append(about)
        said.append(Said(position, row.text, named or frozenset(filter(None, [about])), task))
    correction = Correction(first.resolution or first.text, tuple(said), task, of_task, output)

    def read(retriever: Retriever, probes: list[Probe]) -> list[Earlier]:
        with database.read() as connection:
            filters = {kind: Filter({kind: scope.departments}, now) for kind in _KINDS}
            alike = {kind: _candidates(retriever, filters[kind], probes, len(said)) for kind in _KINDS}
            ids = ([match.item_id for match in alike[kind]] for kind in _KINDS[:2])
            found = [rule for rule in rules.in_force(connection, scope, now, known, *ids) if rule.reviewed]
            older = [rule for rule in found if rule.at <= first.at and first.task_id not in rule.task_ids]
            steps = _steps(connection, retriever, alike[_KINDS[2]], now, first.at)
            return [*_rules(older, alike, first.department), *steps]

    earlier, _ = searcher.retrieve(correction.texts(), read)
    entails = partial(_entails, searcher)
    repeats = {}
    for each in said:
        if same := repeated(each, earlier, entails):
            repeats[each] = same
            earlier.remove(same[0])
    against = list(contradicted(correction, earlier, entails))
    with database.write() as connection:
        tx = Transaction(connection, AUTHOR, now)
        for row, about, each in zip(rows, abouts, said, strict=True):
            claim = instructions.update().filter_by(id=row.id, compared=False).values(compared=True)
            if connection.execute(claim).rowcount:  # another process may have done it meanwhile
                own = [(older, state) for newer, older, state in against if newer is each]
                _store(tx, row.id, row.department, about, repeats.get(each), own)


def _store(
    tx: Transaction,
    instruction_id: int,
    department: str,
    about: str | None,
    same: tuple[Earlier, str] | None,
    against: list[tuple[Earlier, State]],
) -> None:
    corrections.attribute(tx, instruction_id, about)
    if same:
        corrections.repeat(tx, instruction_id, same[0].ref)
    lesson_id = tx.connection.scalar(select(instructions.c.lesson_id).filter_by(id=instruction_id))
    if same and lesson_id and same[1] != same[0].text:
        lessons.reword(tx, lesson_id, same[1])
    ref = ref_of("lesson", lesson_id) if lesson_id else ref_of("instruction", instruction_id)
    for each, state in against:
        if each.is_step or rules.rule_row(tx.connection, each.ref):
            rules.add(tx, department, Pair(each.ref, ref, wording_key(each.text) if each.is_step else "", state))


_KINDS = ("instruction", gist_of("lesson"), gist_of("playbook"))
_NEW = (
    select(instructions, tasks.c.description, tasks.c.resolution, tasks.c.about.label("task_about"), attempts.c.output)
    .join_from(instructions, tasks)
    .outerjoin(attempts, (attempts.c.task_id == tasks.c.id) & (attempts.c.number == tasks.c.attempt_count))
    .order_by(instructions.c.id)
)


def _candidates(retriever: Retriever, wanted: Filter, probes: list[Probe], said: int) -> list[Match]:
    """Return what is like the work, or any of the `said` instructions that come first, compared with every probe."""
    searches = [*([probe] for probe in probes[:said]), probes[said:]]
    ids = {match.item_id for each in searches for match in retriever.compare(wanted, each).best(CANDIDATES)}
    return retriever.compare(wanted, probes).of_items(ids)


def _similarities(match: Match) -> Sequence[float]:
    return match.similarities or match.coverages


def _rules(older: Sequence[Rule], alike: dict[str, list[Match]], department: str) -> Iterator[Earlier]:
    similarities = {(kind, match.item_id): _similarities(match) for kind in _KINDS[:2] for match in alike[kind]}
    for rule in older:
        items = [(_KINDS[0], each) for each in rule.instruction_ids]
        items += [(_KINDS[1], each) for each in ids_of("lesson", [rule.ref])]
        if found := [similarities[item] for item in items if item in similarities]:
            yield Earlier(
                rule.ref,
                rule.text,
                tuple(map(max, zip(*found, strict=True))),
                rule.subjects,
                same_department=rule.department == department,
                fixed=not rule.from_correction,
            )


def _steps(
    connection: Connection, retriever: Retriever, matches: list[Match], now: datetime, before: datetime
) -> Iterator[Earlier]:
    wanted = tables.playbooks.c.id.in_([match.item_id for match in matches]), holds(tables.playbooks, now)
    found = {each.id: each for each in playbooks.ranked(connection, Scope(), *wanted)} if matches else {}
    for match, row in zip(matches, retriever.rows([match.slot for match in matches]), strict=True):
        playbook = found.get(match.item_id)
        if (
            playbook
            and 0 < row.group <= len(playbook.steps)
            and playbook.at_version(playbook.version).created_at <= before
        ):
            yield Earlier(playbook.ref, playbook.steps[row.group - 1], tuple(_similarities(match)), is_step=True)


def _entails(searcher: Searcher, premise: str, claim: str) -> bool:
    """With no model, nothing is taken for the same but the same words."""
    if searcher.models.settings.search.mode == "keyword":
        return False
    try:
        (inference,) = searcher.models.entailment().infer([(premise, claim)])
    except ModelError:
        return False
    return inference.entailment >= ENTAILED_FROM
