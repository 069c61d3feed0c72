"""Time in a search: the period that a query names, and the dates that memories carry.

The wordings ("la semana pasada", "between 10 and 15 July", "Q1") are in each language's file, under `[patterns.time]`.
This module has what each sort of wording means.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np

from legajo import lang
from legajo.core.text import fold, one_line
from legajo.search import markdown
from legajo.search.index.catalog import FOREVER, UNDATED, Mask
from legajo.search.index.postings import largest
from legajo.search.pool import Candidate, Pool

Bounds = tuple[datetime, datetime]
Span = tuple[int, int]
Parts = dict[str, str]
Reading = Callable[[Parts, datetime], Bounds]
DAY, WEEK, QUARTER, YEAR = 1, 7, 91, 365
RECENT_DAYS = 30
_SATURDAY = 5
_LONG_AGO = datetime(1900, 1, 1, tzinfo=UTC)
_SAID = lang.patterns("time")
_MONTHS = lang.numbers("months") | lang.numbers("own months")
_WEEKDAYS, _UNITS = lang.numbers("weekdays"), lang.numbers("days in")
_COUNTS = lang.numbers("cardinals") | lang.numbers("counts of time")
_QUARTERS = lang.numbers("quarters")
_DAY = rf"[0-3]?\d(?={_SAID.day_ending}?\b)"
_SLOTS = {
    "month": f"(?P<month>{'|'.join(lang.numbers('months'))})",
    "day": f"(?P<day>{_DAY}){_SAID.day_ending}?",
    "last_day": f"(?P<last_day>{_DAY}){_SAID.day_ending}?",
    "year": r"(?P<year>(?:19|20)\d\d)",
    "of_year": rf"(?:,? ?(?:{_SAID.of} )?(?P<year>(?:19|20)\d\d|{_SAID.last_year}|{_SAID.this_year}))",
    "unit": f"(?P<unit>{'|'.join(_UNITS)})",
    "count": rf"(?P<count>\d{{1,3}}|{'|'.join(_COUNTS)})",
    "weekday": f"(?P<weekday>{'|'.join(_WEEKDAYS)})",
    "quarter": f"(?P<quarter>[1-4]|{'|'.join(_QUARTERS)})",
}
_ARTICLE = re.compile(f"{_SAID.article} ")
_OPENING = re.compile(
    rf"\b(?:(?P<since>{_SAID.since})|(?P<before>{_SAID.before})|(?P<after>{_SAID.after})|{_SAID.between}) "
)
_JOINING = re.compile(f" {_SAID.until} ")
_PAST_TENSE = re.compile(rf"\b{_SAID.past_tense}\b")
_RECENTLY = re.compile(rf"\b{_SAID.recently}\b")


@dataclass(frozen=True)
class Period:
    since: datetime
    until: datetime
    words: str
    """Those that name the time, folded."""
    rest: str
    """The query without the words that name the time, folded."""

    @property
    def is_vague(self) -> bool:
        """Its edges are a guess, as those of "recently" are."""
        return bool(_RECENTLY.fullmatch(self.words))


def named_period(query: str, now: datetime) -> Period | None:
    """Return the time that the query names. A quarter, month or day with no year is the latest that has begun."""
    text, today = one_line(fold(query)), now.replace(hour=0, minute=0, second=0, microsecond=0)
    try:
        found = _stretch(text, today) or _single(text, today)
    except ValueError:
        return None  # the 31st of February
    if found is None:
        return None
    (start, stop), (since, end) = found
    return Period(since, end - timedelta(microseconds=1), text[start:stop], text[:start] + text[stop:])


def past_asked_about(query: str, now: datetime) -> Bounds | None:
    """Return the time that is over, if the query asks how things were then.

    "Does the office close in August?" names a month too, and must get nothing that has stopped holding.
    """
    period = named_period(query, now)
    if period is None or period.until >= now:
        return None
    looks_back = _PAST_TENSE.search(query.lower()) or re.search(_SLOTS["year"], period.words)
    return (period.since, period.until) if looks_back else None


def _single(text: str, today: datetime) -> tuple[Span, Bounds] | None:
    for pattern, bounds in _FORMS:
        if match := pattern.search(text):
            return match.span(), bounds(match.groupdict(), today)
    return None


def _stretch(text: str, today: datetime) -> tuple[Span, Bounds] | None:
    """From one time to another, or with an open end: "between March and May", "desde mayo", "before 2024"."""
    for opening in _OPENING.finditer(text):
        if (first := _starting_at(text, opening.end(), today)) is None:
            continue
        stop, (since, end) = first
        joining = _JOINING.match(text, stop)
        if joining and (last := _starting_at(text, joining.end(), today)):
            stop, (_, end) = last
            # The first is the latest that had begun by the end of the second.
            again = _starting_at(text, opening.end(), end - timedelta(days=1)) if since >= end else None
            return (opening.start(), stop), (again[1][0] if again else since, end)
        tomorrow = today + timedelta(days=1)
        if opening["since"]:
            return (opening.start(), stop), (since, tomorrow)
        # "The week before 8 May" is told on 8 May, and "antes de ayer" is one day.
        if end - since > timedelta(days=1) and (opening["before"] or opening["after"]):
            return (opening.start(), stop), (_LONG_AGO, since) if opening["before"] else (end, tomorrow)
    return None


def _starting_at(text: str, position: int, today: datetime) -> tuple[int, Bounds] | None:
    past_article = article.end() if (article := _ARTICLE.match(text, position)) else position
    for pattern, bounds in (*_FORMS, *_BARE_FORMS):
        if match := pattern.match(text, position) or pattern.match(text, past_article):
            return match.end(), bounds(match.groupdict(), today)
    return None


def _month_start(moment: datetime, months_on: int = 0) -> datetime:
    year, month = divmod(moment.year * 12 + moment.month - 1 + months_on, 12)
    return moment.replace(year=year, month=month + 1, day=1)


def _calendar(days: int, today: datetime, back: int) -> Bounds:
    """The calendar day, week, month, quarter or year, given by its length, that is `back` before today's."""
    if days <= WEEK:
        start = today - timedelta(days=back * days + (today.weekday() if days == WEEK else 0))
        return start, start + timedelta(days=days)
    months = days // 30
    start = _month_start(today, -((today.month - 1) % months) - back * months)
    return start, _month_start(start, months)


def _start(parts: Parts, today: datetime, month: int, day: int = 1) -> datetime:
    """That day in the year that is stated, or else the latest one."""
    if not (stated := parts.get("year")):
        year = today.year - 1 if (month, day) > (today.month, today.day) else today.year
    elif stated.isdecimal():
        year = int(stated)
    else:
        year = today.year - 1 if re.fullmatch(_SAID.last_year, stated) else today.year
    return today.replace(year=year, month=month, day=day)


def _dated(parts: Parts, today: datetime) -> Bounds:
    start = _start(parts, today, _MONTHS.get(parts["month"]) or int(parts["month"]), int(parts.get("day") or 1))
    return start, start + timedelta(days=1) if parts.get("day") else _month_start(start, 1)


def _days_of_a_month(parts: Parts, today: datetime) -> Bounds:
    """In "from 28 to 3 July" the first day is in June."""
    first, last = int(parts["day"]), int(parts["last_day"])
    month = _start(parts, today, _MONTHS[parts["month"]], first if first <= last else 1)
    start = month if first <= last else _month_start(month, -1).replace(day=first)
    return start, month.replace(day=last) + timedelta(days=1)


def _quarter(parts: Parts, today: datetime) -> Bounds:
    start = _start(parts, today, 3 * (_QUARTERS.get(parts["quarter"]) or int(parts["quarter"])) - 2)
    return start, _month_start(start, 3)


def _weekend(today: datetime, *, may_be_today: bool) -> Bounds:
    saturday = today - timedelta(days=(today.weekday() - _SATURDAY) % 7)
    if today.weekday() >= _SATURDAY and not may_be_today:
        saturday -= timedelta(days=7)
    return saturday, saturday + timedelta(days=2)


def _year(parts: Parts, today: datetime) -> Bounds:
    return _calendar(YEAR, today, today.year - int(parts["year"]))


def _last_weekday(parts: Parts, today: datetime) -> Bounds:
    return _calendar(DAY, today, (today.isoweekday() - _WEEKDAYS[parts["weekday"]]) % 7 or 7)


def _count(parts: Parts) -> int:
    count = parts.get("count") or "1"
    return int(count) if count.isdecimal() else _COUNTS[count]


def _up_to_today(days: int, today: datetime) -> Bounds:
    return today - timedelta(days=days), today + timedelta(days=1)


def _slots_of(code: str) -> dict[str, str]:
    """Return the slots for one language's wordings, with those of its months that are other words elsewhere."""
    months = lang.numbers("months") | lang.numbers("own months", code)
    return _SLOTS | {"month": f"(?P<month>{'|'.join(months)})"}


# By their names in the languages' files. The first that is found in a query wins.
_READINGS: dict[str, Reading] = {
    "days_of_a_month": _days_of_a_month,
    "date": _dated,
    "quarter": _quarter,
    "month": _dated,
    "last_weekend": lambda parts, today: _weekend(today, may_be_today=False),
    "this_weekend": lambda parts, today: _weekend(today, may_be_today=True),
    "up_to_today": lambda parts, today: _up_to_today(_count(parts) * _UNITS[parts["unit"]], today),
    "ago": lambda parts, today: _calendar(_UNITS[parts["unit"]], today, _count(parts)),
    "this": lambda parts, today: _calendar(_UNITS[parts["unit"]], today, 0),
    "two_days_ago": lambda parts, today: _calendar(DAY, today, 2),
    "yesterday": lambda parts, today: _calendar(DAY, today, 1),
    "today": lambda parts, today: _calendar(DAY, today, 0),
    "year": _year,
    "weekday": _last_weekday,
    "recently": lambda parts, today: _up_to_today(RECENT_DAYS, today),
}
_FORMS: list[tuple[re.Pattern[str], Reading]] = [
    (re.compile(rf"\b{_SLOTS['year']}-(?P<month>\d\d)-(?P<day>\d\d)\b"), _dated),
    *(
        (re.compile(rf"\b(?:{wording.format(**_slots_of(language.code))})\b"), reading)
        for name, reading in _READINGS.items()
        for language in lang.languages().values()
        for wording in language.patterns.get("time", {}).get(name, ())
    ),
]
_BARE_FORMS: list[tuple[re.Pattern[str], Reading]] = [
    (re.compile(rf"{_SLOTS['month']}\b"), _dated),
    (re.compile(rf"{_SLOTS['year']}\b(?![/-])"), _year),
]


# What happened is often written down some days later.
REPORTING_DELAY = timedelta(days=7)
SHORT_TERMS = 60
NEIGHBOUR_SECONDS = 600
NEIGHBOURS_OF_THE_BEST = 20
# Two answers are rivals if their scores are this close, or the reranker likes both, and their texts this similar.
RIVAL_MARGIN, RIVAL_SIMILARITY = 0.35, 0.5


def topic_terms(pool: Pool, period: Period) -> set[str]:
    """What the query asks besides the time. "¿Qué pasó ayer?" asks nothing else."""
    return set(pool.index.analyser.terms(period.rest)) - set(
        pool.index.analyser.terms(" ".join(lang.words("happening")))
    )


def memories_in(pool: Pool, period: Period) -> Mask:
    """Those of its dates. If the query asks how something was then, also those known to have held in it."""
    inside = pool.catalog.between(period.since, period.until)
    if pool.query.filter.held and topic_terms(pool, period):
        numbers = pool.catalog.numbers
        is_dated = (numbers["valid_from"] != UNDATED) | (numbers["valid_until"] != FOREVER)
        inside |= is_dated & pool.catalog.begun_by(period.until)
    return pool.mask & ~pool.documents & inside


def with_topic(pool: Pool, period: Period) -> Mask:
    """What has all that the query asks besides the time, in its words or in its type: "errors last week"."""
    terms = pool.index.analyser.terms
    failure, found = set(terms(" ".join(lang.words("going wrong")))), pool.mask.copy()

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
    inside, at = memories_in(pool, period), pool.catalog.numbers["at"]
    sinking = pool.catalog.shelves.where(lambda shelf: shelf[0] in ("event", "decision"))
    if terms := set(pool.index.analyser.terms(period.words)):
        sinking &= pool.keyword.share(terms, np.arange(len(sinking))) < 0.999
    until = period.until.timestamp()
    for slot, candidate in pool.candidates.items():
        if inside[slot]:
            candidate.gain("period", pool.weights.period)
        elif sinking[slot] and not period.is_vague and not until < at[slot] <= until + REPORTING_DELAY.total_seconds():
            candidate.gain("period", -pool.weights.period)


def beside_the_point(pool: Pool, period: Period) -> list[Candidate]:
    """Return the events that are of another time, or have no word of the topic, unless the reranker likes them.

    The words of a time make a query similar to any short event, whatever it is about.
    """
    events = pool.catalog.shelves.where(lambda shelf: shelf[0] == "event")
    doubted = [each for each in pool.best() if events[each.slot] and each.signals.get("rerank", -1) < 0]
    terms = topic_terms(pool, period) & pool.keyword.weights.keys()
    shares = pool.keyword.share(terms, np.array([each.slot for each in doubted], np.intp))
    return [each for each, share in zip(doubted, shares, strict=True) if not share or each.signals.get("period", 0) < 0]


def documents_of_no_time(pool: Pool, period: Period) -> list[Candidate]:
    """Return the passages of documents that nothing ties to the period: no date, word, link, use or reranker."""
    undated = pool.documents & ~pool.catalog.between(period.since, period.until)
    unmatched = [each for each in pool.best() if undated[each.slot] and not each.signals["coverage"]]
    return [
        each for each in unmatched if each.signals.get("rerank", -1) < 0 and not each.via and "used" not in each.signals
    ]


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
    steps = [sign * distance for distance in (1, 2) for sign in (-1, 1)]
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
            pool.candidates[slot].gain("neighbours", pool.weights.neighbour**distance * (seeds[seed] - own[slot]))


def prefer_the_newer(pool: Pool) -> None:
    """If the query asks what holds now, the newest of the best passage's rivals goes ahead of it."""
    at = pool.catalog.numbers["at"]
    best, *others = pool.best(NEIGHBOURS_OF_THE_BEST)
    if at[best.slot] == UNDATED or not lang.has("present", pool.query.text):
        return
    newer = [each for each in others if at[each.slot] > at[best.slot]]
    rivals = [each for each in newer if "other identifier" not in each.signals and _are_rivals(pool, best, each)]
    if rivals:
        newest = max(rivals, key=lambda each: at[each.slot])
        newest.gain("newer", best.score - newest.score + 0.01)


def drop_what_came_later(pool: Pool, period: Period | None, keep: list[Candidate]) -> None:
    """If the query asks how things were, drop the later rivals of the memories that held then and have ended.

    One that names the time stays, since it tells of it.
    """
    if not (period and pool.query.filter.held):
        return
    begun, ends = pool.catalog.begun_by(period.until), pool.catalog.numbers["valid_until"]
    memories = [each for each in pool.best(NEIGHBOURS_OF_THE_BEST) if not pool.documents[each.slot]]
    near = [each for each in memories if memories[0].score - each.score < RIVAL_MARGIN]
    former = [each for each in near if begun[each.slot] and ends[each.slot] < pool.query.filter.now.timestamp()]
    terms = set(pool.index.analyser.terms(period.words))
    for later in (each for each in memories if not begun[each.slot] and each not in keep):
        names_it = terms and pool.keyword.share(terms, np.array([later.slot]))[0] > 0.999
        if not names_it and any(_are_rivals(pool, old, later) for old in former):
            del pool.candidates[later.slot]


def _are_rivals(pool: Pool, best: Candidate, other: Candidate) -> bool:
    """Both speak of the same thing. One that lacks a name in the query is about another client."""
    if best.score - other.score > RIVAL_MARGIN and other.signals.get("rerank", -1) < 0:
        return False
    asked = set(pool.index.analyser.terms(" ".join(markdown.proper_names(pool.query.text))))
    both = np.array([best.slot, other.slot])
    names_in_best, names_in_other = pool.keyword.share(asked & pool.keyword.weights.keys(), both)
    if names_in_other < names_in_best:
        return False
    if pool.vector is None or not pool.retriever.embedded[both].all():
        return other.signals["coverage"] >= RIVAL_SIMILARITY * best.signals["coverage"]
    vectors = pool.retriever.vectors(both, len(pool.vector))
    return bool(pool.retriever.models.similarity(vectors[:1] @ vectors[1])[0] >= RIVAL_SIMILARITY)
