"""One ranking over every kind of memory, and the brief that it makes. It needs no database."""

import json
import math
import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from legajo import lang
from legajo.brief import precedents, weighing
from legajo.brief.evidence import MAX_ANSWER_CHARS, RECENT, SHORT_NOTE_CHARS, WEIGHTY_FROM, Evidence, PastTask
from legajo.brief.page import Brief, BriefItem, Candidate, Counter, LeftOut, Page, Why, entry, pack
from legajo.brief.tuning import TUNING, BriefTuning
from legajo.config import Settings
from legajo.core.records import ids_of
from legajo.core.text import fold, one_line, shorten, spelling_key
from legajo.lang import language_of, sentences
from legajo.learning import contests
from legajo.memory import events, notes, playbooks
from legajo.memory.events import Event
from legajo.memory.instructions import leans_on_its_task
from legajo.memory.notes import Note
from legajo.memory.playbooks import REVIEW_AFTER_USES, Playbook, PlaybookVersion
from legajo.search.markdown import split_front_matter
from legajo.search.passages import HEADING_SEPARATOR
from legajo.search.retriever import Match

CHARS_OF_A_NOTE, MAX_PART_CHARS, MAX_FAILURE_CHARS, MAX_DATA_CHARS, MAX_TASK_CHARS = 2000, 600, 300, 200, 240
NAMED_PLAYBOOKS, LIKELIEST_PLAYBOOKS = 7, 3
QUOTED_PASSAGES, NAMED_DOCUMENTS, OTHER_ANSWERS, EXAMPLES = 3, 25, 3, 3
MAX_TITLE_CHARS = 60
MOST_LEFT_OUT = 20
EXPECTED_OF_A_DRAFT = 0.65
TOKENS_FOR_A_REF = 250
"""In a full brief, one rule keeps its ref for so many tokens of the budget."""
DOUBTED_UNDER = 0.5
"""A lesson's confidence is given only where it is a warning."""

_REF = re.compile(r"\w+:\d+")


class Fitted(NamedTuple):
    playbook: Playbook
    fit: float


class Choice:
    """The candidates for one brief, best first, and what was ruled out."""

    def __init__(
        self,
        evidence: Evidence,
        settings: Settings,
        language: str,
        budget: int,
        count: Counter,
        tuning: BriefTuning = TUNING,
    ) -> None:
        self._evidence, self._request, self._tuning = evidence, evidence.request, tuning
        self._settings, self._language = settings, language
        self.weighed, self.left_out = weighing.weigh(evidence, tuning)
        self._overtaking = weighing.Overtaking(evidence, self.weighed, tuning)
        found = [
            *self._playbooks(self._fitting_playbooks()),
            *self._rules(budget, count),
            *self._precedents(),
            *self._events(),
            *precedents.of_the_user(evidence.said, self._best_passage, tuning),
            *self._notes(),
            *self._plain(),
            *self._documents(),
        ]
        self.candidates = _distinct(sorted(_with_the_rules_named(found), key=lambda candidate: -candidate.item.value))
        if sum(count(entry(each.item)) for each in self.candidates) > budget:
            self.candidates = _with_fewer_refs(self.candidates, budget // TOKENS_FOR_A_REF)

    # Rules

    def _rules(self, budget: int, count: Counter) -> list[Candidate]:
        """While the rules fit, all are shown. Otherwise they fill the budget, if any bears on the task at all."""
        newest_first = sorted(self.weighed, key=lambda each: each.rule.order, reverse=True)
        ages = {each.rule.ref: age for age, each in enumerate(newest_first)}
        items = [(each, self._rule(each, ages[each.rule.ref])) for each in self.weighed]
        firm = [(each, item) for each, item in items if each.rule.reviewed]
        crowded = sum(count(entry(item)) for _, item in firm) > budget
        any_bears = any(each.bears for each in self.weighed)
        candidates = []
        for each, item in items:
            stands_alone = each.rule.reviewed and not leans_on_its_task(each.rule.text)
            if crowded:
                standing = each.rule.is_lesson and each.signals["universal"] > 0
            else:
                standing = each.rule.is_lesson or (stands_alone and not lang.has("remark", each.rule.text))
            if each.bears or standing or (stands_alone and any_bears):
                needed = each.rule.reviewed and (each.why == "subject" or (each.rule.is_lesson and not crowded))
                after = each.maybe_overtaken_by
                worth = self._tuning.worth_of_a_rule if each.rule.reviewed else 1
                candidates.append(
                    Candidate(item, whole=True, needed=needed, filler=not each.bears, worth=worth, after=after)
                )
        return candidates

    def _rule(self, weighed: weighing.Weighed, age: int) -> BriefItem:
        rule = weighed.rule
        text = advice = shorten(rule.text, MAX_ANSWER_CHARS)
        if rule.confidence is not None and rule.confidence < DOUBTED_UNDER:
            text = self._say("confidence", text, rule.confidence)
        if unnamed := rule.subjects - self._request.subjects.named_in(rule.text):
            text += " " + self._say("for", ", ".join(sorted(unnamed)))
        if leans_on_its_task(rule.text) and rule.task:
            text += f" ({self._say('task', shorten(one_line(rule.task), MAX_TASK_CHARS // 2))})"
        if weighed.maybe_overtaken_by:
            text += " " + self._say("maybe overtaken", weighed.maybe_overtaken_by)
        return BriefItem(
            ref=rule.ref,
            kind="lesson" if rule.is_lesson else "instruction",
            text=text,
            source=_source(rule.author, rule.at),
            advice=advice,
            rule=rule.reviewed,
            doubtful=bool(weighed.maybe_overtaken_by),
            age=age,
            value=_rounded(weighed.value * (1 if rule.reviewed else self._tuning.worth_of_unreviewed)),
            why=weighed.why,
        )

    # Playbooks

    def _fitting_playbooks(self) -> list[Fitted]:
        """Return those that may fit, best first. A record only chooses between playbooks that fit about as well."""
        tuning, found = self._tuning, []
        for playbook, (purpose, *steps), texts in self._evidence.playbooks:
            own = tuning.fit([purpose, *texts]) + tuning.weight_of_steps * max(tuning.fit(steps) - tuning.least_fit, 0)
            found.append(Fitted(playbook, own + self._served(playbook)))
        best_fit = max((each.fit for each in found), default=0)
        least = max(tuning.least_fit_of_a_named_playbook, best_fit - tuning.reach_of_a_runner_up)
        least = min(least, tuning.sure_fit_of_a_playbook)
        found = sorted((each for each in found if each.fit >= least), key=lambda each: -each.fit)
        usable = found
        if any(_proven(each.playbook) and each.fit >= tuning.sure_fit_of_a_playbook for each in found):
            usable = [each for each in found if not _failing(each.playbook)]
        close = [each for each in usable if each.fit >= usable[0].fit - tuning.close_fit_of_playbooks]
        best = max(close, key=lambda each: each.fit * _promise(each.playbook), default=None)
        return sorted(found, key=lambda each: each is not best)

    def _served(self, playbook: Playbook) -> float:
        """Return how far the tasks most like this one say that the playbook is theirs, or that it is not."""
        own = others = 0.0
        for task in self._evidence.past:
            beyond_chance = self._like(task) - self._tuning.least_fit_of_a_precedent
            if task.playbook == playbook.ref and task.reviewed and (task.success or task.playbook_stated):
                own = max(own, beyond_chance)
            elif task.playbook != playbook.ref and task.playbook_stated:
                others = max(others, beyond_chance)
        return self._tuning.weight_of_served_tasks * (own - others)

    def _playbooks(self, fitting: Sequence[Fitted]) -> Iterator[Candidate]:
        """Yield the best playbook, if it fits well enough to be shown, and the names of the best.

        The first few names compete with the rules for room, so that a full brief still points to its playbook.
        """
        if fitting and fitting[0].fit >= self._tuning.least_fit_of_a_playbook:
            yield self._playbook(*fitting[0], fitting[1:])
        for rank, (playbook, fit) in enumerate(fitting[:NAMED_PLAYBOOKS]):
            purpose = shorten(one_line(playbook.description), MAX_TITLE_CHARS)
            pointer = self._pointer(playbook.ref, purpose, min(fit, fitting[0].fit), "like the task")
            yield replace(pointer, worth=self._tuning.worth_of_a_rule) if rank < LIKELIEST_PLAYBOOKS else pointer

    def _playbook(self, playbook: Playbook, fit: float, others: Sequence[Fitted]) -> Candidate:
        rivalled = any(other.fit > fit - self._tuning.close_fit_of_playbooks for other in others)
        doubtful = fit < self._tuning.sure_fit_of_a_playbook + rivalled * self._tuning.close_fit_of_playbooks
        shown = playbook.at_version(contests.choose_version(playbook, random.Random()))
        head = f"{playbook.name} ({', '.join(self._record(playbook, shown, doubtful))})"
        steps = playbooks.numbered([self._step(playbook, shown, step) for step in shown.steps])
        item = BriefItem(
            ref=playbook.ref,
            kind="playbook",
            text="\n".join(filter(None, [head, shown.description, steps])),
            source=_source(shown.author, shown.created_at),
            version=shown.version,
            doubtful=doubtful,
            value=_rounded(fit if doubtful else 1),
        )
        return Candidate(item, needed=not doubtful)

    def _record(self, playbook: Playbook, shown: PlaybookVersion, doubtful: bool) -> list[str]:
        record = [self._say("version", shown.version)]
        if shown.successes or shown.failures:
            record.append(self._say("success" if shown.successes == 1 else "successes", shown.successes))
            record.append(self._say("one failure" if shown.failures == 1 else "failures", shown.failures))
        else:
            record.append(self._say("draft"))
        if playbook.needs_review and shown.version == playbook.version:
            record.append(self._say("needs review"))
        return [*record, self._say("may not fit")] if doubtful else record

    def _step(self, playbook: Playbook, shown: PlaybookVersion, step: str) -> str:
        if found := self._overtaking.of_step(playbook.ref, step):
            rule, sure = found
            return f"{step} {self._say('overtaken' if sure else 'maybe overtaken', rule.ref)}"
        return self._marked(step, shown.created_at)

    def _marked(self, text: str, written: datetime, subjects: frozenset[str] = frozenset()) -> str:
        """Return the text with a mark after each sentence that a later rule seems to contradict."""
        for sentence in dict.fromkeys(sentences(text)):
            if rule := self._overtaking.of_line(sentence, written, subjects or self._subjects(None, sentence)):
                text = text.replace(sentence, f"{sentence} {self._say('maybe overtaken', rule.ref)}")
        return text

    # Past tasks

    def _precedents(self) -> Iterator[Candidate]:
        """Yield what was right in the tasks most like this one. A wrong answer is never shown: agents copy it."""
        past = {task.ref: task for task in self._evidence.past if self._may_teach(task)}
        groups = []
        answers = precedents.of_tasks(past.values(), self._like, self._evidence.trust)
        for support, group in precedents.by_support(answers):
            if shown := [past[each.ref] for each in group if _answer(past[each.ref])]:
                groups.append((support, shown))
        if not groups:
            unresolved = [task for task in past.values() if not task.success and not task.resolution and task.reviewed]
            if task := max(unresolved, key=self._like, default=None):
                text = self._say("unresolved", shorten(one_line(task.description), MAX_TASK_CHARS))
                yield self._candidate(task.ref, "failure", text, _source(task.agent, task.at), "", self._like(task) / 4)
            return
        (most, best), *others = groups
        rivals = [group[0] for support, group in others[:OTHER_ANSWERS] if support >= precedents.LEAST_SHARE * most]
        value = self._tuning.worth_of_an_example * self._like(best[0])
        for task in [*best[:EXAMPLES], *rivals]:
            yield self._precedent(task, value)
            value *= self._tuning.worth_of_one_more

    def _may_teach(self, task: PastTask) -> bool:
        if task.interrupted or self._like(task) < self._tuning.least_fit_of_a_precedent:
            return False
        if self._is_anothers(task.ref, self._request.subjects.of_task(task.about, task.description)):
            return False
        answer = task.success and (task.last_output or task.resolution)
        if answer and (rule := self._overtaking.of_output(answer, task.at)):
            self.left_out.append(LeftOut(ref=task.ref, why="overtaken", by=rule.ref))
            return False
        return True

    def _precedent(self, task: PastTask, value: float) -> Candidate:
        approved = task.last_output if task.success else None
        answers = {
            "resolution" if task.success else "correction": None if task.has_instructions else task.resolution,
            "approved" if task.reviewed else "unreviewed": approved,
        }
        lines = [self._say(name, shorten(answer, MAX_ANSWER_CHARS)) for name, answer in answers.items() if answer]
        if not task.reviewed and not approved:
            lines[0] = self._say("unreviewed", lines[0])
        text = "\n".join([*lines, self._say("task", shorten(one_line(task.description), MAX_TASK_CHARS))])
        advice = shorten(_answer(task), MAX_ANSWER_CHARS)
        value *= 1 if task.reviewed else self._tuning.worth_of_unreviewed
        return self._candidate(task.ref, "precedent", text, _source(task.agent, task.at), advice, value, "similar task")

    def _like(self, task: PastTask) -> float:
        return self._tuning.fit_of_a_task(self._evidence.task_matches[task.id])

    # Events, notes, and the kinds that say how they are shown

    def _events(self) -> Iterator[Candidate]:
        tuning, now = self._tuning, self._request.now
        found = [(event, matches) for event, matches in self._evidence.events if _is_worth_telling(event)]
        resolved = {event.description for event, _ in found if event.resolution}
        fits = {event.id: tuning.fit(matches) for event, matches in found}
        best = {
            failure: max((fits[e.id] for e, _ in found if e.failure == failure), default=0) for failure in (True, False)
        }
        for event, matches in found:
            subjects, fit = self._subjects(event.about, event.description), fits[event.id]
            # What went wrong inside one task is news only to tasks like it.
            own = bool(ids_of("task", event.links))
            least = (
                tuning.least_fit_of_a_mended_fault
                if own
                else tuning.least_fit + (not event.failure) * tuning.margin_of_routine
            )
            value = 0.0
            why: Why = "like the task"
            if fit >= max(least, best[event.failure] / 2):
                value = fit * (1 if event.failure else tuning.worth_of_an_event)
            elif event.about and subjects & self._request.about and not own:
                value, why = tuning.value_of_a_standing_memory, "subject"
            elif not own and event.significance >= WEIGHTY_FROM and event.at >= now - RECENT:
                value, why = tuning.value_of_a_standing_memory, "recent"
            if (
                value
                and (event.resolution or event.description not in resolved)
                and not self._is_anothers(event.ref, subjects)
            ):
                yield self._event(event, self._best_passage(matches), value, why)

    def _event(self, event: Event, passage: str, value: float, why: Why) -> Candidate:
        long = len(event.description) > MAX_ANSWER_CHARS
        advice = text = shorten(passage if long and passage else event.description, MAX_ANSWER_CHARS)
        if event.resolution:
            advice = shorten(event.resolution, MAX_ANSWER_CHARS)
            failure = shorten(one_line(event.description), MAX_FAILURE_CHARS)
            resolution = self._marked(advice, event.resolved_at or event.at)
            text = f"{self._say('resolution', resolution)}\n{self._say('failed', failure)}"
        elif event.failure:
            advice, text = "", self._say("unresolved", shorten(one_line(text), MAX_FAILURE_CHARS))
        elif event.data:
            text += "\n" + shorten(json.dumps(event.data, ensure_ascii=False), MAX_DATA_CHARS)
        source = _source(event.author, event.at)
        if event.repeats > 1:
            source += ", " + self._say("repeats", event.repeats)
        return self._candidate(event.ref, "failure" if event.failure else "event", text, source, advice, value, why)

    def _notes(self) -> Iterator[Candidate]:
        tuning = self._tuning
        for note, matches in self._evidence.notes:
            fields, body = split_front_matter(note.content)
            subjects = frozenset(filter(None, [self._request.subjects.profiles.get(note.ref)]))
            if not subjects and len(body) <= SHORT_NOTE_CHARS:
                subjects = self._subjects(None, body)
            fit = tuning.fit(matches)
            passage = self._best_passage(matches) if fit >= tuning.least_fit else ""
            if not body.strip():
                continue
            if fold(fields.get("pinned", "")) in lang.words("yes"):
                yield Candidate(self._note(note, body, passage, subjects, 1, "pinned"), needed=True)
            elif subjects & self._request.about:
                yield Candidate(
                    self._note(note, body, passage, subjects, max(fit, tuning.value_of_a_subjects_own), "subject"),
                    needed=True,
                )
            elif self._is_anothers(note.ref, subjects, fit):
                continue
            elif passage:
                yield Candidate(self._note(note, body, passage, subjects, fit, "like the task"))
            elif len(body) <= SHORT_NOTE_CHARS:
                value = tuning.value_of_a_standing_memory * (1 + lang.has("universal", body)) + max(fit, 0) / 4
                yield Candidate(self._note(note, body, "", subjects, value, "standing"), whole=True, filler=True)

    def _note(self, note: Note, body: str, passage: str, subjects: frozenset[str], value: float, why: Why) -> BriefItem:
        limit = self._settings.note_limit(note.department, CHARS_OF_A_NOTE)
        notice = lang.wording(self._language, "truncated")
        text = notes.excerpt(note.ref, body, limit, notice)
        if one_line(passage) not in one_line(text):
            # What bears on the task lies past the cut, so it takes the place of the beginning.
            text = "… " + notes.excerpt(note.ref, passage, limit, notice)
        marked, source = self._marked(text, note.updated_at, subjects), _source(note.updated_by, note.updated_at)
        return self._candidate(note.ref, "note", marked, source, passage or text, value, why).item

    def _plain(self) -> Iterator[Candidate]:
        for kind, row, matches in self._evidence.plain:
            assert kind.shown
            ref, shown, fit = kind.ref(row), kind.shown(row), self._tuning.fit(matches)
            subjects = self._subjects(row.about, shown.advice)
            why: Why = "like the task"
            if row.about and subjects & self._request.about:
                fit, why = max(fit, self._tuning.least_fit), "subject"
            elif fit < self._tuning.least_fit or self._is_anothers(ref, subjects, fit):
                continue
            advice = shorten(shown.advice, MAX_PART_CHARS)
            lines = [self._marked(advice, row.created_at)]
            lines += [self._detail(name, shorten(text, MAX_PART_CHARS)) for name, text in shown.details.items() if text]
            source = _source(row.author, row.created_at)
            yield self._candidate(ref, kind.name, "\n".join(lines), source, advice, fit, why)

    def _detail(self, name: str, text: str) -> str:
        has_a_label = "{}" in lang.wording(self._language, name)
        return self._say(name, text) if has_a_label else f"{name}: {text}"

    # Documents

    def _documents(self) -> Iterator[Candidate]:
        """Quote the best passages, and name the documents that come next or that similar tasks used."""
        evidence, tuning = self._evidence, self._tuning
        votes = self._votes()
        least = tuning.least_fit_among(evidence.passages_in_scope)
        fits = {match.slot: tuning.fit([match]) for match in evidence.passages}
        for slot in fits:
            fits[slot] += (slot in evidence.named_slots) - tuning.cost_of_boilerplate * (
                slot in evidence.boilerplate_slots
            )
            fits[slot] += tuning.weight_of_votes * votes.get(evidence.rows[slot].ref, 0)
        fitting = sorted(
            (match for match in evidence.passages if fits[match.slot] >= least), key=lambda m: -fits[m.slot]
        )
        close = [
            match for match in fitting if fits[match.slot] >= tuning.share_of_the_best_passage * fits[fitting[0].slot]
        ]
        # Each topic of the task has its own best passage, which the whole task's would crowd out.
        parts = range(1, len(fitting[0].coverages)) if fitting else ()
        of_parts = [max(fitting, key=lambda match: tuning.fit_of_part(match, part)) for part in parts]
        of_parts = [match for part, match in enumerate(of_parts, 1) if tuning.fit_of_part(match, part) >= least]
        named = [match for match in fitting if match.slot in evidence.named_slots]
        quoted = list(dict.fromkeys(match.slot for match in (*named, *close[:1], *of_parts, *close[:QUOTED_PASSAGES])))
        for rank, slot in enumerate(quoted := quoted[: 2 * QUOTED_PASSAGES]):
            row = evidence.rows[slot]
            place = [
                row.title,
                row.heading.rpartition(HEADING_SEPARATOR)[2],
                self._say("page", row.page) if row.page else "",
            ]
            source = ", ".join(shorten(one_line(part), 120) for part in dict.fromkeys(place) if part)
            value = min(fits[slot], 1) * tuning.worth_of_one_more**rank
            yield self._candidate(row.ref, "document", row.text, source, "", value)
        titles = evidence.titles | {evidence.rows[match.slot].ref: evidence.rows[match.slot].title for match in fitting}
        values = {ref: min(vote, 1) for ref, vote in votes.items() if vote >= tuning.least_vote}
        for match in close:
            ref = evidence.rows[match.slot].ref
            values[ref] = max(values.get(ref, 0), tuning.worth_of_a_named_document * fits[match.slot])
        for ref in sorted(values, key=lambda ref: -values[ref])[:NAMED_DOCUMENTS]:
            why: Why = "similar task" if votes.get(ref, 0) >= tuning.least_vote else "like the task"
            yield self._pointer(ref, shorten(one_line(titles[ref]), MAX_TITLE_CHARS), values[ref], why)

    def _votes(self) -> dict[str, float]:
        """Return, for each document, the share of the similar tasks that used it and went well."""
        evidence, tuning = self._evidence, self._tuning
        voters = [
            task for task in evidence.past if task.documents and self._like(task) >= tuning.least_fit_of_a_precedent
        ]
        nearest = max(map(self._like, voters), default=0)
        says = [math.exp((self._like(task) - nearest) / tuning.reach_of_a_task) for task in voters]
        votes: dict[str, float] = defaultdict(float)
        for task, say in zip(voters, says, strict=True):
            for ref in evidence.titles.keys() & task.documents:
                votes[ref] += say / sum(says)
        return votes

    # What they share

    def _subjects(self, about: str | None, text: str) -> frozenset[str]:
        return self._request.subjects.of_memory(about, text)

    def _is_anothers(self, ref: str, subjects: frozenset[str], fit: float = 0.0) -> bool:
        """Return whether a memory is only about other subjects, and note that it is left out."""
        about = self._request.about
        if not subjects or subjects & about or weighing.may_be_anyones(self._evidence, fit, self._tuning):
            return False
        self.left_out.append(LeftOut(ref=ref, why="another subject"))
        return True

    def _best_passage(self, matches: Sequence[Match]) -> str:
        best = max(matches, key=lambda match: self._tuning.fit([match]), default=None)
        return "" if best is None else str(self._evidence.rows[best.slot].text)

    def _candidate(
        self, ref: str, kind: str, text: str, source: str, advice: str, value: float, why: Why = "like the task"
    ) -> Candidate:
        if kind != "precedent":  # its trust is in its support already
            value *= self._evidence.trust.get(ref, 1.0) ** 2
        item = BriefItem(ref=ref, kind=kind, text=text, source=source, advice=advice, value=_rounded(value), why=why)
        return Candidate(item, filler=why in ("standing", "recent"))

    def _pointer(self, ref: str, title: str, value: float, why: Why) -> Candidate:
        item = BriefItem(ref=ref, kind="pointer", text="", source=title, value=_rounded(value), why=why)
        return Candidate(item, whole=True, filler=True)

    def _say(self, name: str, *values: object) -> str:
        return lang.label(self._language, name, *values)


def _answer(task: PastTask) -> str:
    """Return what a task shows to be right. A correction's instructions come as rules, and not with their task."""
    approved = task.last_output if task.success else None
    return approved or (None if task.has_instructions else task.resolution) or ""


def _is_worth_telling(event: Event) -> bool:
    """An outage teaches nothing, and a failure that a correction settled is told by that correction."""
    outage = event.event_type == events.OUTAGE and bool(ids_of("task", event.links))
    return not outage and event.settled_by != "correction" and event.event_type not in events.OUTCOMES


def _proven(playbook: Playbook) -> bool:
    return playbook.successes + playbook.failures >= REVIEW_AFTER_USES and not playbook.needs_review


def _failing(playbook: Playbook) -> bool:
    return playbook.needs_review and playbook.failures >= max(playbook.successes, 1)


def _promise(playbook: Playbook) -> float:
    """Return the success rate to expect. A revision that is being tried gives a failing playbook a fresh start."""
    in_use = (version for version in playbook.versions if version.standing != "retired")
    return max((each.successes + 2 * EXPECTED_OF_A_DRAFT) / (each.successes + each.failures + 2) for each in in_use)


def _source(author: str, at: datetime) -> str:
    return f"{shorten(one_line(author), 60)}, {at.date()}"


def _rounded(value: float) -> float:
    return round(min(max(value, 0.0), 1.0), 5)


def _with_the_rules_named(candidates: Sequence[Candidate]) -> list[Candidate]:
    """A rule is needed if a playbook or a note that is needed says that this rule overtook one of its lines."""
    named = set(_REF.findall(" ".join(each.item.text for each in candidates if each.needed and not each.item.rule)))
    return [replace(each, needed=True) if each.item.rule and each.item.ref in named else each for each in candidates]


def _with_fewer_refs(candidates: Sequence[Candidate], kept: int) -> list[Candidate]:
    """Drop the refs of the rules after the first few, unless a text names them. A ref costs half as much as a rule."""
    named = set(_REF.findall(" ".join(each.item.text for each in candidates)))
    bare = {each.item.ref for each in [each for each in candidates if each.item.rule][kept:]} - named
    return [
        replace(each, item=each.item.model_copy(update={"shows_ref": False})) if each.item.ref in bare else each
        for each in candidates
    ]


def _distinct(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Keep the first of those that say the same. Examples of one answer stay, each with its own task."""
    seen, kept = set(), []
    for candidate in sorted(candidates, key=lambda each: not each.item.rule):
        item = candidate.item
        said = item.advice if item.kind in ("lesson", "instruction", "failure") else ""
        key = spelling_key(said or item.text or item.ref)
        if key not in seen:
            seen.add(key)
            kept.append(candidate)
    return sorted(kept, key=lambda each: -each.item.value)


def assemble(
    evidence: Evidence,
    settings: Settings,
    department: str | None,
    budget: int,
    count: Counter,
    tuning: BriefTuning = TUNING,
) -> Brief:
    """Choose what the task needs, and write it within the budget."""
    request = evidence.request
    language = language_of(request.task, settings.languages)
    choice = Choice(evidence, settings, language, budget, count, tuning)
    remarks = {"no memory": not request.memory, "keywords only": evidence.lacked_a_model}
    page = Page(request.now.date(), department, language, tuple(name for name in remarks if remarks[name]))
    text, items, no_room = pack(page, choice.candidates, budget, count)
    overtaken = [each for each in choice.left_out if each.why == "overtaken"]
    others = [each for each in choice.left_out if each.why != "overtaken"]
    left_out = [*overtaken, *(LeftOut(ref=item.ref, why="no room") for item in no_room), *others]
    return Brief(
        text=text,
        tokens=count(text) if text else 0,
        budget=budget,
        items=items,
        date=page.date,
        department=department,
        language=language,
        about=sorted(request.about),
        left_out=left_out[:MOST_LEFT_OUT],
    )
