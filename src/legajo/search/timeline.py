"""Using the dates that memories carry: a time that the query names, and the events around a match."""

from datetime import timedelta

import numpy as np

from legajo.search.index.catalog import Mask
from legajo.search.index.vectors import largest
from legajo.search.periods import Period
from legajo.search.pool import Pool

PERIOD_GAIN = 0.15
# What happened is often written down some days later.
REPORTING_DELAY = timedelta(days=7)
SHORT_TERMS = 60
NEIGHBOUR_SECONDS = 600
NEIGHBOURS_OF_THE_BEST = 20
# The share of its lead that a match gives to the event one place away, and to that two places away.
NEIGHBOUR_SHARES = {1: 0.45, 2: 0.2}
_FILLER = """pasó pasado ocurrió sucedió hubo hicimos hizo tuvimos hablamos novedades eventos resumen
happened happen went events news summary talk discuss"""
_FAILURE = (
    "error fallo falló fallaron incidencia incidente problema rechazo fail failure incident problem wrong rejection"
)


def topic_terms(pool: Pool, period: Period) -> set[str]:
    """What the query asks besides the time. "¿Qué pasó ayer?" asks nothing else."""
    return set(pool.index.analyser.terms(period.rest)) - set(pool.index.analyser.terms(_FILLER))


def memories_in(pool: Pool, period: Period) -> Mask:
    return pool.mask & _memories(pool) & pool.catalog.between(period.since, period.until)


def with_topic(pool: Pool, period: Period) -> Mask:
    """What has all that the query asks besides the time, in its words or in its type: "errors last week"."""
    terms = pool.index.analyser.terms
    failure, found = set(terms(_FAILURE)), pool.mask.copy()

    def of_type(wanted: set[str]) -> Mask:
        return pool.catalog.types.where(lambda name: not wanted.isdisjoint(terms(name)))

    for term in topic_terms(pool, period):
        has_it = of_type(failure if term in failure else {term})
        has_it[pool.keyword.holders.get(term, [])] = True
        found &= has_it
    return found


def most_significant(pool: Pool, among: Mask, count: int) -> list[int]:
    found = np.flatnonzero(among)
    best: list[int] = found[largest(pool.catalog.numbers["significance"][found].astype(float), count)].tolist()
    return best


def favour(pool: Pool, period: Period) -> None:
    """Memories from the period rise. Events and decisions of another time sink, unless they speak of this one.

    A note, a playbook or a lesson holds whenever it was written: "the office closes in August".
    """
    memories, at = _memories(pool), pool.catalog.numbers["at"]
    sinking = pool.catalog.shelves.where(lambda shelf: shelf[0] in ("event", "decision"))
    if terms := set(pool.index.analyser.terms(period.words)):
        sinking &= pool.keyword.share(terms, np.arange(len(sinking))) < 0.999
    since, until = period.since.timestamp(), period.until.timestamp()
    for slot, candidate in pool.candidates.items():
        if memories[slot] and since <= at[slot] <= until:
            candidate.gain("period", PERIOD_GAIN)
        elif sinking[slot] and not until < at[slot] <= until + REPORTING_DELAY.total_seconds():
            candidate.gain("period", -PERIOD_GAIN)


def lift_neighbours(pool: Pool) -> None:
    """A short event often makes sense only beside those around it, as a reply does beside its question."""
    catalog = pool.catalog
    numbers = catalog.numbers
    short_events = (
        pool.mask & catalog.shelves.where(lambda shelf: shelf[0] == "event") & (numbers["length"] <= SHORT_TERMS)
    )
    seeds = {each.slot: each.score for each in pool.best(NEIGHBOURS_OF_THE_BEST) if short_events[each.slot]}
    if not seeds:
        return
    steps = [sign * distance for distance in NEIGHBOUR_SHARES for sign in (-1, 1)]
    around = np.flatnonzero(short_events & np.isin(numbers["item_id"], numbers["item_id"][list(seeds), None] + steps))
    by_id = dict(zip(numbers["item_id"][around].tolist(), around.tolist(), strict=True))

    def in_one_run(first: int, second: int) -> bool:
        alike = all(labels.codes[first] == labels.codes[second] for labels in (catalog.shelves, catalog.types))
        return alike and abs(numbers["at"][first] - numbers["at"][second]) <= NEIGHBOUR_SECONDS

    pairs = [(seed, by_id.get(numbers["item_id"][seed] + step), abs(step)) for seed in seeds for step in steps]
    runs = [(seed, slot, distance) for seed, slot, distance in pairs if slot is not None and in_one_run(seed, slot)]
    own = {candidate.slot: candidate.score for candidate in pool.add(slot for _, slot, _ in runs)}
    for seed, slot, distance in runs:
        if seeds[seed] > own[slot]:
            pool.candidates[slot].gain("neighbours", NEIGHBOUR_SHARES[distance] * (seeds[seed] - own[slot]))


def _memories(pool: Pool) -> Mask:
    return pool.catalog.shelves.where(lambda shelf: shelf[0] != "document")
