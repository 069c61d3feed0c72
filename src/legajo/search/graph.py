"""What lifts a passage besides its words: links from the best hits, and the questions that it has answered.

A score spreads from the best hits to the passages that they link to, name, or share a rare name with.

Answered questions are kept in the index as items of their own, which no search returns. Each links to the passages
that answered it. Finished tasks are in the index already, and link to what helped them in the same way.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection, select

from legajo.search import markdown
from legajo.search.feed import Item, Passage, Source, answer_link, opening_digest, parse_answer_link
from legajo.search.index.catalog import Filter
from legajo.search.index.postings import ANCHOR, LINK, Slots, searched_text
from legajo.search.passages import HEADING_SEPARATOR
from legajo.search.pool import Candidate, Pool
from legajo.search.retriever import Match, Probe, idf
from legajo.storage.tables import answered
from legajo.storage.transaction import AnyRow

SEEDS = 2
MAX_FAN_OUT = 30
# An edge's pull is the share of the seed's lead that it passes on. It never puts a neighbour ahead of the seed.
MAX_PULL = 0.98
# A seed that has all but this share of the query needs no second passage, and its edges pull less.
LEAST_UNANSWERED = 0.15
DAMPING = 0.6
# Nor is a shared name worth following from a seed that the reranker takes for the whole answer.
ANSWERING_LOGIT = 2.0


@dataclass(frozen=True)
class _Edge:
    targets: Slots
    strength: float
    pull: float
    label: str


def favour_titles(pool: Pool) -> None:
    """Passages whose title the query says rise."""
    titled = markdown.longest(pool.holders(markdown.names_in_query(pool.query.text), ANCHOR))
    for targets in titled.values():
        for candidate in pool.add(targets.tolist() if len(targets) <= MAX_FAN_OUT else ()):
            if not candidate.signals.keys() & {"title", "aside"}:
                candidate.gain("title", pool.weights.title / math.sqrt(len(targets)))


def edges_from(pool: Pool, seed: Candidate, *, second_hop: bool = False) -> dict[int, tuple[float, str]]:
    """The pull on each neighbour in scope, and what to tell of how it was reached."""
    (row,) = pool.rows([seed])
    weights = pool.keyword.weights
    missing = weights.keys() - pool.index.analyser.terms(searched_text(row))
    unanswered = sum(weights[term] for term in missing) > LEAST_UNANSWERED * sum(weights.values())
    edges = list(_links(pool, row))
    if unanswered and pool.query.asks and seed.signals.get("rerank", 0) < ANSWERING_LOGIT and not second_hop:
        edges += _shared_names(pool, row)
    edges = [edge for edge in edges if 0 < len(edge.targets) <= MAX_FAN_OUT]
    targets = np.unique(np.concatenate([edge.targets for edge in edges])) if edges else np.zeros(0, np.intp)
    supplies = dict(zip(targets.tolist(), pool.keyword.share(missing, targets).tolist(), strict=True))
    origin = " ".join(filter(None, (row.ref, row.heading.rpartition(HEADING_SEPARATOR)[2])))
    pulls: dict[int, tuple[float, str]] = {}
    for edge in edges:
        for slot in edge.targets.tolist():
            pull = min(edge.strength * (edge.pull + pool.weights.missing_words * supplies[slot]), MAX_PULL)
            pull *= 1 if unanswered and not second_hop else DAMPING
            pulls[slot] = max(pulls.get(slot, (0.0, "")), (pull, f"{origin}, {edge.label}"))
    pulls.pop(seed.slot, None)
    return pulls


def _links(pool: Pool, row: AnyRow) -> Iterator[_Edge]:
    pull = pool.weights.link
    cited = pool.holders((anchor for link in row.links for anchor in pool.query.follow(link)), ANCHOR)
    for targets in cited.values():
        # A passage that cites many others says little of each.
        yield _Edge(targets, (len(targets) * math.sqrt(len(cited))) ** -0.5, pull, "which links to it")
    for targets in pool.holders(row.anchors, LINK).values():
        yield _Edge(targets, DAMPING * len(targets) ** -0.5, pull, "to which it links")
    for name, targets in markdown.longest(pool.holders(markdown.mentioned_names(row.text), ANCHOR)).items():
        yield _Edge(targets, len(targets) ** -0.5, pull, f'which mentions "{name.partition(":")[2]}"')


def _shared_names(pool: Pool, row: AnyRow) -> Iterator[_Edge]:
    names = {
        name: set(pool.index.analyser.terms(name)) - pool.keyword.weights.keys()
        for name in markdown.proper_names(row.text)
    }
    holders = pool.holders(set().union(*names.values()))
    total = int(np.count_nonzero(pool.mask))
    for name, terms in names.items():
        if terms and terms <= holders.keys():
            targets, *commoner = sorted((holders[term] for term in terms), key=len)
            for others in commoner:
                targets = targets[np.isin(targets, others, kind="table")]
            rarity = idf(len(targets), total) / idf(1, total)
            yield _Edge(targets, rarity, pool.weights.shared_name, f'which also names "{name}"')


KINDS = ("answered", "task")
QUESTIONS_COMPARED = 8
# A question counts for nothing at the first similarity, and for a repeat of the query at the second.
UNLIKE, ALIKE = 0.35, 0.75


def _questions(connection: Connection, ids: Sequence[int]) -> Iterator[Item]:
    for row in connection.execute(select(answered).where(answered.c.id.in_(ids))):
        passage = Passage(row.question, links=(answer_link(row.ref, row.digest),))
        yield Item(row.id, f"answered:{row.id}", row.department, [passage])


SOURCES: dict[str, Source] = {"answered": _questions}


def answers_to_like_questions(pool: Pool) -> dict[int, float]:
    """Return the slots in scope that answered a question like the query, each with how like, from 0 to 1."""
    retriever, query = pool.retriever, pool.query
    if query.learned_in == frozenset() or not any(kind in KINDS for kind, _ in pool.catalog.shelves.numbers):
        return {}
    terms = pool.index.analyser.terms
    asked = Filter(dict.fromkeys(KINDS, query.learned_in), query.filter.now)
    matches = retriever.compare(asked, [Probe(terms(query.text), pool.vector)]).best(QUESTIONS_COMPARED)
    like = {match.slot: likeness for match in matches if (likeness := _likeness(pool, match)) > 0}
    # The query's words that the scope uses. One that neither text has makes it another question: another client's.
    known = {term: pool.keyword.weights[term] for term in terms(query.text) if len(pool.keyword.holders.get(term, ()))}
    found: dict[int, float] = {}
    for question in retriever.rows(list(like)):
        for passage in retriever.rows([slot for link in question.links for slot in _linked(pool, link)]):
            unmatched = known.keys() - terms(f"{question.text}\n{searched_text(passage)}")
            matched = 1 - sum(known[term] for term in unmatched) / (sum(known.values()) or 1)
            found[passage.id] = max(found.get(passage.id, 0), like[question.id] * matched**2)
    return found


def _likeness(pool: Pool, match: Match) -> float:
    if match.similarities:
        slope, shift = pool.retriever.models.similarity_line
        similarity = slope * match.similarities[0] + shift
    else:
        (question,) = pool.retriever.rows([match.slot])
        ours, theirs = (set(pool.index.analyser.terms(text)) for text in (pool.query.text, question.text))
        similarity = len(ours & theirs) / (len(ours | theirs) or 1)
    return min((similarity - UNLIKE) / (ALIKE - UNLIKE), 1)


def _linked(pool: Pool, link: str) -> list[int]:
    """The passage in scope that a link means. A link that tells no passage means an item that has only one."""
    ref, opening = parse_answer_link(link)
    if (first := pool.holders([ref], ANCHOR).get(ref)) is None:
        return []
    ids, shelves = pool.catalog.numbers["item_id"], pool.catalog.shelves.codes
    slots: list[int] = np.flatnonzero(pool.mask & (ids == ids[first[0]]) & (shelves == shelves[first[0]])).tolist()
    if not opening:
        return slots if len(slots) == 1 else []
    return [slot for slot, text in pool.retriever.openings(slots) if opening_digest(text) == opening]
