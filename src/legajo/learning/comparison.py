"""Comparing each new instruction with the rules before it: does it repeat one, or contradict one?

Similarity only finds the candidates, since it cannot tell "pay" from "never pay". The words decide what they can, and
the entailment model is asked one thing that it does well: whether one text says all that another says.
"""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import lru_cache, partial

from sqlalchemy import Connection, select

from legajo import lang
from legajo.core.access import Scope, seen_from
from legajo.core.records import ids_of, ref_of
from legajo.core.text import wording_key
from legajo.errors import ModelError
from legajo.lang import sentences
from legajo.learning import AUTHOR, corrections, rules
from legajo.learning.rules import Pair, Rule, State
from legajo.learning.suspects import MAY_CLASH, Earlier, Said, followed_suspects, likely_suspects, plain_suspects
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
MOST_SENTENCES, MOST_CHARS_OF_A_PROBE = 12, 800
# Similarities from which a pair is worth a look.
MAY_REPEAT, MAY_REPEAT_A_FIGURE = 0.6, 0.45
SURELY_REPEATS_A_FIGURE = 0.82
ENTAILED_FROM = 0.7
MOST_CHARS_OF_WORDINGS = 400
Entails = Callable[[str, str], bool]


def repeated(said: Said, earlier: Sequence[Earlier], entails: Entails) -> tuple[Earlier, str] | None:
    """Return the rule that the instruction says again, with a text that says all that both say."""
    own = wording(said.text)
    alike = [each for each in earlier if not each.is_step and each.same_department and each.subjects == said.subjects]
    for each in sorted(alike, key=lambda each: -each.similarity)[:2]:
        older = wording(each.text)
        least = MAY_REPEAT_A_FIGURE if any(map(older.states, own.figures)) else MAY_REPEAT
        if each.similarity < least or leans_on_its_task(said.text) or (not said.subjects and any(said.names(older))):
            continue
        if own.stems == older.stems and own.denies != older.denies:
            continue
        for kept, dropped in ((older, own), (own, older))[: 1 if each.fixed else 2]:
            same_words = own.in_order == older.in_order
            if not kept.has_details_of(dropped) or not (same_words or entails(kept.text, dropped.text)):
                continue
            if _may_drop(kept, dropped, each.similarity, entails):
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


def comparable(said: Said, earlier: Sequence[Earlier]) -> list[Earlier]:
    """Return those that are for the same clients as the instruction or, if it is for all, for its task's."""
    if is_about_its_client(said.text) and not said.subjects:
        return []
    return [
        each
        for each in earlier
        if each.subjects == said.subjects or (not said.subjects and each.subjects <= said.task_subjects)
    ]


def contradicted(said: Said, earlier: Sequence[Earlier], entails: Entails) -> Iterator[tuple[Earlier, State]]:
    """Yield the rules and steps that the instruction seems to contradict, and whether that is sure."""
    for is_step in (False, True):
        candidates = [each for each in comparable(said, earlier) if each.is_step == is_step]
        pairs: dict[Earlier, State] = {}
        for each, is_close in plain_suspects(said, candidates):
            if each.subjects == said.subjects and _surely_replaces(said, each, entails):
                pairs[each] = "replaces"
            elif is_close:
                pairs[each] = "unsure"
        if not is_step and "replaces" not in pairs.values():
            others = [*likely_suspects(said, candidates), *followed_suspects(said, candidates)]
            pairs.update((each, "unsure") for each in others)
        yield from pairs.items()


def _surely_replaces(said: Said, earlier: Earlier, entails: Entails) -> bool:
    """It does if the two say the same but for a figure, or but for a negation. A narrower rule is an exception."""
    own, older = wording(said.text), wording(earlier.text)
    if (any(said.names(older)) and not said.subjects) or own.literals != older.literals:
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
    if earlier.similarity < MAY_CLASH or not entails(updated, timeless):
        return False
    return _may_drop(wording(updated), wording(timeless), earlier.similarity, entails)


def compare_pending(database: Database, searcher: Searcher, now: datetime, limit: int) -> None:
    """Compare the newest instructions that have not been compared yet, oldest first."""
    with database.read() as connection:
        waiting = select(instructions.c.id).filter_by(compared=False).order_by(instructions.c.id.desc())
        ids = connection.scalars(waiting.limit(limit)).all()
    # The instructions of one correction come together, and share their work.
    probes_of = lru_cache(1)(partial(_probes, searcher))
    for instruction_id in reversed(ids):
        _compare(database, searcher, now, instruction_id, probes_of)


def _probes(searcher: Searcher, task: str, output: str) -> list[Probe]:
    """Return probes for the work that was corrected: the whole of it, its task, and the output's sentences."""
    if not output.strip():
        return []
    texts = [f"{task[: MOST_CHARS_OF_A_PROBE // 2]}\n{output}", task, *list(sentences(output))[:MOST_SENTENCES]]
    return searcher.retrieve([text[:MOST_CHARS_OF_A_PROBE] for text in texts], lambda _, probes: probes)[0]


def _compare(
    database: Database,
    searcher: Searcher,
    now: datetime,
    instruction_id: int,
    probes_of: Callable[[str, str], list[Probe]],
) -> None:
    with database.read() as connection:
        row = connection.execute(_NEW.where(instructions.c.id == instruction_id)).first()
        if row is None:
            return
        known = subjects.known(connection, scope := seen_from(row.department))
    of_task = known.of_task(row.task_about, row.description)
    named = known.of_memory(row.about, row.text, of_task)
    about = min(of_task) if not named and len(of_task) == 1 and is_about_its_client(row.text) else row.about
    own = named or (frozenset([about]) if about else frozenset())
    said = Said(row.text, own, row.description[:2000], of_task, (row.output or "")[:6000], row.resolution or "")
    work = probes_of(said.task, said.output)

    def read(retriever: Retriever, probes: list[Probe]) -> list[Earlier]:
        with database.read() as connection:
            alike, like_the_work = {}, {}
            for kind in _KINDS:
                wanted = Filter({kind: scope.departments}, now)
                by_work = work if kind in _KINDS[:2] else []
                alike[kind], like_the_work[kind] = _candidates(retriever, wanted, probes, by_work)
            ids = ([match.item_id for match in alike[kind]] for kind in _KINDS[:2])
            found = rules.in_force(connection, scope, now, known, *ids)
            older = [rule for rule in found if rule.reviewed and rule.at <= row.at and row.task_id not in rule.task_ids]
            return [
                *_rules(older, alike, like_the_work, row.department),
                *_steps(connection, retriever, alike[_KINDS[2]], now, row.at),
            ]

    earlier, _ = searcher.retrieve([row.text], read)
    entails = partial(_entails, searcher)
    same = repeated(said, earlier, entails)
    against = list(contradicted(said, [each for each in earlier if not same or each is not same[0]], entails))
    with database.write() as connection:
        tx = Transaction(connection, AUTHOR, now)
        claim = instructions.update().filter_by(id=instruction_id, compared=False).values(compared=True)
        if connection.execute(claim).rowcount:  # another process may have done it meanwhile
            _store(tx, instruction_id, row.department, about, same, against)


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
)


def _candidates(
    retriever: Retriever, wanted: Filter, probes: list[Probe], work: list[Probe]
) -> tuple[list[Match], list[Match]]:
    """Return what is like the instruction or like the work, compared with the one and then with the other."""
    with_instruction = retriever.compare(wanted, probes)
    alike = with_instruction.best(CANDIDATES)
    if not work or not alike:
        return alike, []
    with_work = retriever.compare(wanted, work)
    ids = {match.item_id for match in (*alike, *with_work.best(CANDIDATES))}
    return with_instruction.of_items(ids), with_work.of_items(ids)


def _similarities(match: Match) -> Sequence[float]:
    return match.similarities or match.coverages


def _rules(
    older: Sequence[Rule], alike: dict[str, list[Match]], like_the_work: dict[str, list[Match]], department: str
) -> Iterator[Earlier]:
    to_instruction, to_work = (
        {(kind, match.item_id): _similarities(match) for kind in _KINDS[:2] for match in matches[kind]}
        for matches in (alike, like_the_work)
    )
    for rule in older:
        items = [(_KINDS[0], each) for each in rule.instruction_ids]
        items += [(_KINDS[1], each) for each in ids_of("lesson", [rule.ref])]
        yield Earlier(
            rule.ref,
            rule.text,
            max((to_instruction[item][0] for item in items if item in to_instruction), default=0.0),
            rule.subjects,
            same_department=rule.department == department,
            fixed=not rule.from_correction,
            to_work=tuple(map(max, zip(*(to_work[item] for item in items if item in to_work), strict=False))),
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
            yield Earlier(playbook.ref, playbook.steps[row.group - 1], _similarities(match)[0], is_step=True)


def _entails(searcher: Searcher, premise: str, claim: str) -> bool:
    """With no model, nothing is taken for the same but the same words."""
    if searcher.models.settings.search.mode == "keyword":
        return False
    try:
        (inference,) = searcher.models.entailment().infer([(premise, claim)])
    except ModelError:
        return False
    return inference.entailment >= ENTAILED_FROM
