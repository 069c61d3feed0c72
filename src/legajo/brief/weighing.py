"""Which rules a task needs, which are overtaken, and what similar tasks support. It needs no database."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from legajo import lang
from legajo.brief.evidence import Evidence, PastTask
from legajo.brief.page import BriefItem, Candidate, LeftOut, Why
from legajo.brief.tuning import BriefTuning
from legajo.core.records import kind_of
from legajo.core.text import estimate_tokens, one_line, shorten, wording_key
from legajo.learning.contests import phrase
from legajo.learning.rules import Rule, by_any_ref
from legajo.learning.wording import Wording, wording
from legajo.memory import events
from legajo.memory.events import Event
from legajo.search.retriever import Match

# Which rules a task needs, and which have been overtaken. It needs no database.

SAME_WORDS = 2
"""The words that a line must share with a rule, beside a figure of the same unit, to be about the same thing."""


@dataclass(frozen=True)
class Weighed:
    rule: Rule
    signals: dict[str, float]
    value: float
    why: Why
    bears: bool
    """Something in it, or in the tasks that prompted it, is like the task."""
    maybe_overtaken_by: str | None = None


def signals(
    evidence: Evidence, rule: Rule, matches: Sequence[Match], nearest_task: float, tuning: BriefTuning
) -> dict[str, float]:
    """Return what speaks for a task's needing this rule. `nearest_task` is the similarity of the likest past task."""
    alike = [tuning.similarities(match) for match in matches] or [[0.0]]
    prompting = [evidence.task_matches[each] for each in rule.task_ids if each in evidence.task_matches]
    prompted = max((tuning.similarities(match)[0] for match in prompting), default=0.0)
    return {
        "similarity": max(each[0] for each in alike),
        "part": max(max(each) for each in alike),
        "coverage": max((match.coverages[0] for match in matches), default=0.0),
        "prompted": prompted,
        "prompted behind": nearest_task - prompted if prompting else 0.0,
        "prompted coverage": max((match.coverages[0] for match in prompting), default=0.0),
        "unprompted": float(not prompting),
        "kin": float(bool(rule.task_subjects & evidence.request.about)),
        "universal": float(wording(rule.text).is_universal),
        "times": math.log(max(len(rule.task_ids), 1)),
        "length": math.log(max(estimate_tokens(rule.text), 1)),
        "rivals": math.log(len(evidence.rules)),
    }


def weigh(evidence: Evidence, tuning: BriefTuning) -> tuple[list[Weighed], list[LeftOut]]:
    """Return the rules that hold for the task, best first, and those that are overtaken or another subject's."""
    about, weighed, left_out = evidence.request.about, {}, []
    nearest_task = max((tuning.similarities(match)[0] for match in evidence.task_matches.values()), default=0.0)
    for rule, matches in evidence.rules:
        own = signals(evidence, rule, matches, nearest_task, tuning)
        odds = tuning.rule_weights["bias"] + sum(tuning.rule_weights[name] * own[name] for name in own)
        value = evidence.trust.get(rule.ref, 1.0) ** 2 / (1 + math.exp(-odds))
        like = max(own["similarity"], tuning.weight_of_a_part * own["part"]) + tuning.keywords * own["coverage"]
        bears = like >= tuning.least_fit_of_a_rule or own["prompted"] >= tuning.least_fit
        why: Why = "standing" if not bears else "similar task" if own["prompted"] > like + 0.2 else "like the task"
        if rule.subjects & about:
            value, why, bears = max(value, tuning.value_of_a_subjects_rule), "subject", True
        elif rule.subjects and (
            about or max(like, own["prompted"] + own["prompted coverage"]) < tuning.fit_of_an_unnamed_subject
        ):
            left_out += [(value, LeftOut(ref=rule.ref, why="another subject"))]
            continue
        weighed[rule.ref] = Weighed(rule, own, value, why, bears)
    left_out += _settle_conflicts(evidence, weighed)
    best_first = sorted(weighed.values(), key=lambda each: (-each.value, each.rule.ref))
    return best_first, [each for _, each in sorted(left_out, key=lambda pair: -pair[0])]


def _settle_conflicts(evidence: Evidence, weighed: dict[str, Weighed]) -> list[tuple[float, LeftOut]]:
    """Give each newer rule the value of the one that it overtakes, and drop or mark that one."""
    known = by_any_ref(each.rule for each in weighed.values())
    dropped = {}
    for pair in evidence.conflicts:
        if pair.step or pair.older not in known or pair.newer not in known:
            continue
        older, newer = weighed[known[pair.older].ref], weighed[known[pair.newer].ref]
        if older is newer:
            continue
        weighed[newer.rule.ref] = replace(newer, value=max(newer.value, older.value), bears=newer.bears or older.bears)
        if pair.state == "unsure":
            weighed[older.rule.ref] = replace(older, maybe_overtaken_by=newer.rule.ref)
        else:
            dropped[older.rule.ref] = older.value, LeftOut(ref=older.rule.ref, why="overtaken", by=newer.rule.ref)
    for ref in dropped:
        del weighed[ref]
    return list(dropped.values())


class Overtaking:
    """Finds the rule that has overtaken a step, a line of a note or an approved output."""

    def __init__(self, evidence: Evidence, weighed: Sequence[Weighed], tuning: BriefTuning) -> None:
        self._pairs, self._tuning = evidence.conflicts, tuning
        self._rules = [each for each in weighed if each.rule.reviewed and each.rule.task_ids]
        self._known = by_any_ref(each.rule for each in self._rules)
        texts = evidence.retired | {rule.ref: rule.text for rule, _ in evidence.rules}
        self._replaced = [
            (wording(texts[pair.older]), self._known[pair.newer])
            for pair in self._pairs
            if pair.newer in self._known and pair.older in texts and kind_of(pair.older) != "playbook"
        ]

    def of_step(self, playbook: str, step: str) -> tuple[Rule, bool] | None:
        """Return the rule that contradicts a step, and whether that is sure."""
        for pair in reversed(self._pairs):
            if (pair.older, pair.step) == (playbook, wording_key(step)) and pair.newer in self._known:
                return self._known[pair.newer], pair.state != "unsure"
        return None

    def of_line(self, line: str, written: datetime, subjects: frozenset[str] = frozenset()) -> Rule | None:
        """Return a rule, given since the line was written, that says otherwise of the same thing."""
        said = wording(line)
        for older, rule in self._replaced:
            if _is_later(rule, written) and rule.subjects == subjects and _keeps_to(said, older, wording(rule.text)):
                return rule
        for rule in (each.rule for each in self._rules):
            newer = wording(rule.text)
            if _is_later(rule, written) and rule.subjects == subjects and said.figures_against(newer):
                same_names = not (said.names_lacking_in(newer) and newer.names_lacking_in(said))
                if same_names and len(said.stems & newer.stems) >= SAME_WORDS:
                    return rule
        return None

    def of_output(self, output: str, approved: datetime) -> Rule | None:
        """Return a later rule that the output does not follow. Losing an example costs little, so a doubt is enough."""
        said = wording(output)
        for older, rule in self._replaced:
            newer = wording(rule.text)
            figures = older.figures_against(newer) if newer.figures else older.figures
            names = older.names if newer.denies or lang.has("change", rule.text) else older.names_lacking_in(newer)
            outdated = names & said.words or any(map(said.states, figures)) or _has_the_old_size(said, older, newer)
            if outdated and _is_later(rule, approved):
                return rule
        for each in self._rules:
            newer = wording(each.rule.text)
            same_work = each.signals["prompted"] >= self._tuning.least_fit_of_a_precedent or said.stems & newer.stems
            if each.bears and same_work and _is_later(each.rule, approved) and newer.figures_against(said):
                return each.rule
        return None


def _keeps_to(line: Wording, older: Wording, newer: Wording) -> bool:
    """Return whether a line has a figure or a name that the newer rule did away with."""
    if any(map(line.states, older.figures_against(newer))) or _has_the_old_size(line, older, newer):
        return bool(line.stems & (older.stems | newer.stems))
    return bool(older.names_lacking_in(newer) & line.words) and not newer.names_lacking_in(older) & line.words


def _has_the_old_size(text: Wording, older: Wording, newer: Wording) -> bool:
    return any(size.unit and size in text.sizes for size in older.sizes_against(newer))


def _is_later(rule: Rule, moment: datetime) -> bool:
    return rule.at >= moment


# How strongly the tasks most like a new one support each answer. It needs no database.

# Each is a difference in similarity over which a precedent's say falls to 1/e.
_REACH_OF_SUPPORT = 0.08
_REACH_OF_DOUBT = 0.4
_DOUBT_LIFTED_BY_A_CONFIRMATION = 0.5
_WEIGHT_OF_DOUBT = 0.7
_DOUBT_PAST_LIFTING = 2.0
LEAST_SHARE = 0.1
"""A rival answer is shown from this share of the best one's support."""
_SHORT_ANSWER_WORDS, _BARE_CORRECTION_WORDS = 6, 2


@dataclass(frozen=True)
class Precedent:
    ref: str
    similarity: float
    trust: float
    right: str | None
    """The answer that was approved, or given as the correction."""
    wrong: str | None
    """The answer that was tried and failed."""


def of_tasks(
    past: Collection[PastTask], similarity: Callable[[PastTask], float], trust: Mapping[str, float]
) -> list[Precedent]:
    """Return what each task says is right, and what is wrong."""
    labels = _short_answers(past)
    found = []
    for task in past:
        approved, rejected = _outputs(task)
        wrong = rejected and phrase(rejected)
        right = phrase(answer) if (answer := approved or task.resolution) else None
        if right and not approved and right not in labels:
            # "It should have gone to billing" says the same as an approved "billing".
            named = [label for label in labels if label in right and label != wrong]
            right = named[0] if len(named) == 1 else right
        found.append(Precedent(task.ref, similarity(task), trust[task.ref], right, wrong))
    return found


def _outputs(task: PastTask) -> tuple[str | None, str | None]:
    """Return the output that was right, and the one that was wrong."""
    if task.success:
        return task.last_output, task.first_output if task.first_output != task.last_output else None
    return None, task.last_output


def _short_answers(past: Collection[PastTask]) -> set[str]:
    """Return those that are a label or little more, and so can be recognised inside a sentence."""
    found = set()
    for task in past:
        outputs = [(output, _SHORT_ANSWER_WORDS) for output in _outputs(task)]
        for answer, most in (*outputs, (task.resolution, _BARE_CORRECTION_WORDS)):
            if answer and 0 < len((words := phrase(answer)).split()) <= most:
                found.add(words)
    return found


def by_support(newest_first: Sequence[Precedent]) -> list[tuple[float, list[Precedent]]]:
    """The precedents grouped by their right answer, each group with its support. The strongest of each come first.

    When an answer fails, doubt falls on the older precedents that gave it. Doubt counts by its square, so one
    failure, which may be noise, costs them little, and two or three in a row bury them, however many they are.
    """
    nearest = max((precedent.similarity for precedent in newest_first), default=0.0)
    doubt: dict[str, float] = defaultdict(float)
    groups: dict[str, list[tuple[float, Precedent]]] = defaultdict(list)
    for precedent in newest_first:
        distance = nearest - precedent.similarity
        closeness = math.exp(-distance / _REACH_OF_DOUBT)
        if precedent.right is not None:
            discount = _WEIGHT_OF_DOUBT * max(doubt[precedent.right], 0.0) ** 2
            weight = precedent.trust * math.exp(-distance / _REACH_OF_SUPPORT - discount)
            groups[precedent.right].append((weight, precedent))
            if doubt[precedent.right] < _DOUBT_PAST_LIFTING:
                doubt[precedent.right] -= _DOUBT_LIFTED_BY_A_CONFIRMATION * closeness
        if precedent.wrong is not None and precedent.wrong != precedent.right:
            doubt[precedent.wrong] += closeness
    ranked = [
        (sum(weight for weight, _ in group), [precedent for _, precedent in sorted(group, key=lambda pair: -pair[0])])
        for group in groups.values()
    ]
    return sorted(ranked, key=lambda pair: -pair[0])


# What a brief shows of the conversations with its own user. It needs no database.

# How many come whatever the task says, newest first. The rest come if they are like it.
_UNASKED = {events.USER_INSTRUCTION: 20, events.USER_CORRECTION: 5, events.USER_FACT: 10, events.USER_MESSAGE: 0}
MOST_TURNS = 3
MAX_TURN_CHARS = 600


def candidates(
    said: Sequence[tuple[Event, list[Match]]], passage: Callable[[Sequence[Match]], str], tuning: BriefTuning
) -> Iterator[Candidate]:
    """Yield what the user asked for, the facts about them, and their turns that are most like the task.

    `said` is newest first, and `passage` gives the best of some matches. An assistant's turns are never shown,
    since nobody has approved them.
    """
    told = {ref for event, _ in said for ref in event.links}
    turns = []
    seen = dict.fromkeys(_UNASKED, 0)
    for age, (event, matches) in enumerate(said):
        kind, fit = event.event_type, min(tuning.fit(matches), 1)
        seen[kind] += 1
        bears, unasked = fit >= tuning.least_fit, seen[kind] <= _UNASKED[kind]
        if not (bears or unasked) or event.ref in told:
            continue
        standing = kind == events.USER_INSTRUCTION
        least = tuning.value_of_a_subjects_rule if standing else tuning.value_of_a_standing_memory
        is_long = kind == events.USER_MESSAGE and len(event.description) > MAX_TURN_CHARS
        text = shorten(passage(matches) if is_long else event.description, MAX_TURN_CHARS)
        item = BriefItem(
            ref=event.ref,
            kind="request" if standing or kind == events.USER_CORRECTION else "event",
            text=text,
            source=f"{shorten(one_line(event.about or ''), 60)}, {event.at.date()}",
            advice=text,
            age=age,
            value=round(max(fit, least), 5),
            why="like the task" if bears and not standing else "subject",
        )
        if kind == events.USER_MESSAGE:
            turns.append(Candidate(item))
        else:
            yield Candidate(item, whole=True, filler=not (bears or standing))
    yield from sorted(turns, key=lambda each: -each.item.value)[:MOST_TURNS]
