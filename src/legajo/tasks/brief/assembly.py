"""From each layer's candidates to one brief."""

from collections.abc import Callable

from sqlalchemy import Table, select

from legajo.search.hits import SearchResult
from legajo.storage.tables import memory as tables
from legajo.storage.tables.tasks import tasks
from legajo.tasks.brief import documents, events, notes, playbook, precedents, strategy
from legajo.tasks.brief.packing import Candidate, Counter, pack
from legajo.tasks.brief.page import Page
from legajo.tasks.brief.recall import Recall
from legajo.tasks.brief.records import Brief

Chooser = Callable[[Recall], list[Candidate]]
_CHOOSERS: list[tuple[Chooser, Table]] = [
    (playbook.choose, tables.playbooks),
    (precedents.choose, tasks),
    (events.like_the_task, tables.events),
    (events.recent, tables.events),
    (notes.choose, tables.notes),
    (strategy.lessons, tables.lessons),
    (strategy.related_decisions, tables.decisions),
]
_HAS_ROWS = select(*(select(table.c.id).exists().label(f"has_{n}") for n, (_, table) in enumerate(_CHOOSERS)))


def assemble(
    recall: Recall, department: str | None, searched: SearchResult, budget: int, count: Counter, *, memory: bool
) -> Brief:
    candidates = documents.choose(recall, searched.hits) + (_memories(recall) if memory else [])
    notices = list(dict.fromkeys([*searched.notices, *recall.notices]))
    meant_to_embed = recall.settings.search.mode != "keyword"
    remarks = {"no memory": not memory, "keywords only": notices and meant_to_embed and not recall.has_embedder()}
    page = Page(recall.now.date(), department, recall.language, tuple(name for name in remarks if remarks[name]))
    text, items = pack(page, candidates, budget, count)
    return Brief(
        text=text,
        tokens=count(text) if text else 0,
        budget=budget,
        items=items,
        notices=notices,
        date=page.date,
        department=department,
        language=page.language,
    )


def _memories(recall: Recall) -> list[Candidate]:
    """An empty layer is not searched, so an empty workspace loads no model."""
    with recall.reading() as connection:
        has_rows = connection.execute(_HAS_ROWS).one()
    choosers = (choose for (choose, _), wanted in zip(_CHOOSERS, has_rows, strict=True) if wanted)
    return [candidate for choose in choosers for candidate in choose(recall)]
