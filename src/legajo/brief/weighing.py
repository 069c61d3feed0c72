"""Which rules a task needs, and which have been overtaken. It needs no database."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from itertools import pairwise

from legajo import lang
from legajo.brief.evidence import Evidence
from legajo.brief.page import LeftOut, Why
from legajo.brief.tuning import BriefTuning
from legajo.core.records import kind_of
from legajo.core.text import estimate_tokens, fold, wording_key
from legajo.learning.rules import Rule, by_any_ref
from legajo.learning.wording import Wording, wording
from legajo.search.retriever import Match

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
        "general": evidence.generality.get(rule.ref, 0.0),
        "general and universal": evidence.generality.get(rule.ref, 0.0) * wording(rule.text).is_universal,
        "figures": float(bool(wording(rule.text).numbers)),
        "times": math.log(max(len(rule.task_ids), 1)),
        "length": math.log(max(estimate_tokens(rule.text), 1)),
        "rivals": math.log(len(evidence.rules)),
    }


def weigh(evidence: Evidence, tuning: BriefTuning) -> tuple[list[Weighed], list[LeftOut]]:
    """Return the rules that hold for the task, best first, and those that are overtaken or another subject's."""
    about = evidence.request.about
    weighed: dict[str, Weighed] = {}
    anothers: dict[str, Weighed] = {}
    nearest_task = max((tuning.similarities(match)[0] for match in evidence.task_matches.values()), default=0.0)
    for rule, matches in evidence.rules:
        own = signals(evidence, rule, matches, nearest_task, tuning)
        odds = tuning.rule_weights["bias"] + sum(tuning.rule_weights[name] * own[name] for name in own)
        value = evidence.trust.get(rule.ref, 1.0) ** 2 / (1 + math.exp(-odds))
        like = max(own["similarity"], tuning.weight_of_a_part * own["part"]) + tuning.keywords * own["coverage"]
        bears = like >= tuning.least_fit_of_a_rule or own["prompted"] >= tuning.least_fit
        why: Why = "standing" if not bears else "similar task" if own["prompted"] > like + 0.2 else "like the task"
        if rule.subjects & about:
            value, why, bears = max(value, tuning.value_of_a_subjects_own), "subject", True
        may_be_theirs = may_be_anyones(evidence, max(like, own["prompted"] + own["prompted coverage"]), tuning)
        held = anothers if rule.subjects and why != "subject" and not may_be_theirs else weighed
        held[rule.ref] = Weighed(rule, own, value, why, bears)
    _withhold_the_older(evidence, weighed, anothers)
    left_out = [(each.value, LeftOut(ref=ref, why="another subject")) for ref, each in anothers.items()]
    left_out += _settle_conflicts(evidence, weighed)
    best_first = sorted(weighed.values(), key=lambda each: (-each.value, each.rule.ref))
    return best_first, [each for _, each in sorted(left_out, key=lambda pair: -pair[0])]


def may_be_anyones(evidence: Evidence, fit: float, tuning: BriefTuning) -> bool:
    """Return whether a client's memory of this fit is shown to a task that does not name that client."""
    request = evidence.request
    return not request.about and fit >= tuning.fit_of_an_unnamed_subject and not names_a_stranger(request.task)


@lru_cache(16)
def names_a_stranger(task: str) -> bool:
    """Return whether a task is "for" someone with a name. If Legajo knew them, they would be its subject."""
    words = re.findall(r"\w+", task)
    return any(fold(word) in lang.words("for someone") and name.istitle() for word, name in pairwise(words))


def _withhold_the_older(evidence: Evidence, weighed: dict[str, Weighed], anothers: dict[str, Weighed]) -> None:
    """A client's rule is not shown without the newer rule of theirs that may have changed it."""
    shown, withheld = (by_any_ref(each.rule for each in found.values()) for found in (weighed, anothers))
    for pair in evidence.conflicts:
        older, newer = shown.get(pair.older), withheld.get(pair.newer)
        if older and newer and older.subjects == newer.subjects and older.ref in weighed:
            anothers[older.ref] = weighed.pop(older.ref)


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
    for ref, each in weighed.items():
        if each.maybe_overtaken_by not in dropped:
            continue
        # What put it in doubt may itself have been replaced. The doubt then passes to the successor.
        successor: str | None = each.maybe_overtaken_by
        passed = {ref}
        while successor in dropped and successor not in passed:
            passed.add(successor)
            successor = dropped[successor][1].by
        weighed[ref] = replace(each, maybe_overtaken_by=None if successor in passed else successor)
    return list(dropped.values())


class Overtaking:
    """Finds the rule that has overtaken a step, a line of a note or an approved output."""

    def __init__(self, evidence: Evidence, weighed: Sequence[Weighed], tuning: BriefTuning) -> None:
        self._pairs, self._tuning = evidence.conflicts, tuning
        self._rules = [each for each in weighed if each.rule.reviewed and each.rule.task_ids]
        self._known = by_any_ref(each.rule for each in self._rules)
        self._values = {each.rule.ref: each.value for each in self._rules}
        texts = evidence.retired | {rule.ref: rule.text for rule, _ in evidence.rules}
        self._replaced = [
            (wording(texts[pair.older]), self._known[pair.newer])
            for pair in self._pairs
            if pair.newer in self._known and pair.older in texts and kind_of(pair.older) != "playbook"
        ]

    def of_step(self, playbook: str, step: str) -> tuple[Rule, bool] | None:
        """Return the rule that contradicts a step, and whether that is sure. Of several, the most needed."""
        own = (pair for pair in reversed(self._pairs) if (pair.older, pair.step) == (playbook, wording_key(step)))
        found = [(self._known[pair.newer], pair.state != "unsure") for pair in own if pair.newer in self._known]
        return max(found, key=lambda each: (each[1], self._values[each[0].ref]), default=None)

    def of_line(self, line: str, written: datetime, subjects: frozenset[str] = frozenset()) -> Rule | None:
        """Return a rule, given since the line was written, that says otherwise of the same thing."""
        said = wording(line)
        for older, rule in self._replaced:
            if _is_later(rule, written) and rule.subjects == subjects and _keeps_to(said, older, rule):
                return rule
        if not said.figures:
            return None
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
            names -= _words_of_clients(rule)
            outdated = names & said.words or any(map(said.states, figures)) or _has_the_old_size(said, older, newer)
            if outdated and _is_later(rule, approved):
                return rule
        for each in self._rules:
            newer = wording(each.rule.text)
            same_work = each.signals["prompted"] >= self._tuning.least_fit_of_a_precedent or said.stems & newer.stems
            if each.bears and same_work and _is_later(each.rule, approved) and newer.figures_against(said):
                return each.rule
        return None


def _keeps_to(line: Wording, older: Wording, rule: Rule) -> bool:
    """Return whether a line has a figure or a name that the newer rule did away with."""
    newer = wording(rule.text)
    if any(map(line.states, older.figures_against(newer))) or _has_the_old_size(line, older, newer):
        return bool(line.stems & (older.stems | newer.stems))
    dropped = older.names_lacking_in(newer) - _words_of_clients(rule)
    return bool(dropped & line.words) and not newer.names_lacking_in(older) & line.words


def _words_of_clients(rule: Rule) -> frozenset[str]:
    """A rule that calls its client by another name has not done away with the client."""
    return wording(" ".join(sorted(rule.subjects))).words


def _has_the_old_size(text: Wording, older: Wording, newer: Wording) -> bool:
    return any(size.unit and size in text.sizes for size in older.sizes_against(newer))


def _is_later(rule: Rule, moment: datetime) -> bool:
    return rule.at >= moment
