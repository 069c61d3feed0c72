"""Operations on playbooks, lessons and decisions."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from legajo.config import Share
from legajo.core.dates import When, parse_time
from legajo.core.records import ref_of
from legajo.errors import Conflict, InvalidInput
from legajo.learning import contests, reviews
from legajo.memory import decisions, history, lessons, playbooks
from legajo.memory.common import holds, require_version
from legajo.memory.decisions import Decision
from legajo.memory.intake import admit, admit_all, admit_lines, admit_subject
from legajo.memory.lessons import Lesson, Weighing
from legajo.memory.playbooks import Playbook
from legajo.operations.operation import About, Count, Id, Name, Operations, operation
from legajo.storage.tables import decisions as decisions_table
from legajo.storage.tables import lessons as lessons_table
from legajo.storage.tables import playbooks as table
from legajo.storage.transaction import Transaction


class PlaybookOperations(Operations):
    @operation("agent")
    def save_playbook(
        self,
        name: Name,
        description: str,
        steps: list[str] | str,
        department: str = "",
        *,
        expected_version: Count | None = None,
        expected_description: str | None = None,
        only_own: bool = False,
    ) -> None:
        """Save a way of doing something under `name`. New steps make a new version; the old one keeps its record.

        `description` says what it is for. `steps` is a list, or a text with one step a line.

        With `expected_version` (0 for a playbook that should not exist yet), it is refused if another version is in use
        by now. A new description makes no version, so `expected_description` guards that in the same way. With
        `only_own`, it is refused if someone else wrote the version in use, or if the playbook is pinned.
        """
        department = self._caller.writable(department)
        kept = admit_lines(steps, "steps")
        if not kept:
            raise InvalidInput("A playbook needs at least one step.")
        name, description = admit(name, "name"), admit(description, "description", required=False)
        with self._writing() as tx:
            stored = playbooks.with_key(tx.connection, playbooks.playbook_key(department, name))
            playbooks.require_unchanged(stored, expected_version, expected_description)
            if only_own and stored and (stored.pinned or stored.at_version(stored.version).author != tx.author):
                raise Conflict(f"{stored.ref} is someone else's. Use another name, or say what should change in it.")
            playbooks.save(tx, self._caller, name, description, kept, department)
            history.tell_if_over(tx, ref_of("playbook", playbooks.playbook_key(department, name)))

    @operation("agent")
    def record_playbook_outcome(
        self, name: str, success: bool, department: str | None = None, version: Count | None = None
    ) -> None:
        """Count a `success` or a failure for a `version` of the playbook `name`, by default the current one.

        More than five failures in a row bring a revision, and outcomes then decide which version prevails.
        """
        with self._writing() as tx:
            playbook = playbooks.find(tx.connection, self._caller.scope(department), name, department)
            contests.record(tx, playbook, success, version)
        if not success:
            services = self._services
            contests.revise_if_due(services.database, services.settings, services.clock, playbook.ref)

    @operation()
    def list_playbooks(
        self, *, department: str | None = None, limit: Count | None = None, offset: Count = 0
    ) -> list[Playbook]:
        """List the playbooks that hold, best first, by successes minus failures."""
        with self._reading() as connection:
            scope = self._caller.scope(department)
            return playbooks.ranked(connection, scope, holds(table, self._now()), limit=limit, offset=offset)

    @operation()
    def get_playbook(self, name: str, department: str | None = None) -> Playbook:
        """Return a playbook with all its versions. `name` is its name or its ref."""
        with self._reading() as connection:
            return playbooks.find(connection, self._caller.scope(department), name, department)

    @operation("admin")
    def pin_playbook(
        self,
        name: str,
        department: str | None = None,
        version: Count | None = None,
        *,
        expected_version: Count | None = None,
    ) -> Playbook:
        """Keep one `version` of the playbook `name` in use, by default the current one. Contests and revisions stop.

        With `expected_version`, it is refused if another version has been put in use since that one was read.
        """
        with self._writing() as tx:
            playbook = self._own_playbook(tx, name, department, expected_version)
            chosen = playbook.at_version(playbook.version if version is None else version).version
            if chosen != playbook.version or playbook.challenger is not None:
                playbooks.make_current(tx, playbook, chosen, "chosen")
            playbooks.mark(tx, playbook, "pinned", pinned=True, checked=True, **playbooks.UNFLAGGED)
            return playbooks.reread(tx, playbook)

    @operation("admin")
    def unpin_playbook(self, name: str, department: str | None = None) -> Playbook:
        """Let the playbook `name` be revised again."""
        with self._writing() as tx:
            playbook = self._own_playbook(tx, name, department)
            playbooks.mark(tx, playbook, "unpinned", pinned=False)
            return playbooks.reread(tx, playbook)

    @operation("admin")
    def approve_revision(
        self,
        name: str,
        department: str | None = None,
        version: Count | None = None,
        *,
        expected_version: Count | None = None,
    ) -> Playbook:
        """Put the challenger of the playbook `name` in use, without waiting for the contest to end.

        It is refused if `version` is no longer the challenger, or `expected_version` no longer the one in use.
        """
        with self._writing() as tx:
            playbook = self._own_playbook(tx, name, department, expected_version)
            if version not in (None, playbook.challenger):
                raise Conflict(f"Version {version} of {playbook.ref} is not in contest now. Read it again.")
            if playbook.challenger is None:
                raise InvalidInput(f"{playbook.ref} has no revision in contest. To change version, pin or roll back.")
            playbooks.make_current(tx, playbook, playbook.challenger, "approved")
            return playbooks.reread(tx, playbook)

    @operation("admin")
    def roll_back_playbook(
        self,
        name: str,
        department: str | None = None,
        version: Count | None = None,
        *,
        expected_version: Count | None = None,
    ) -> Playbook:
        """Put an earlier `version` of the playbook `name` back in use.

        With no version, retire the challenger, or else go back to the version used before.

        With `expected_version`, it is refused if another version has been put in use since that one was read.
        """
        with self._writing() as tx:
            playbook = self._own_playbook(tx, name, department, expected_version)
            if version is None:
                in_contest = playbook.challenger is not None
                version = playbook.version if in_contest else playbooks.previous_version(tx.connection, playbook)
            if version is None:
                raise InvalidInput(f"No version of {playbook.ref} was in use before this one. Name the version.")
            playbooks.make_current(tx, playbook, playbook.at_version(version).version, "rolled back")
            playbooks.mark(tx, playbook, "checked", checked=True)
            return playbooks.reread(tx, playbook)

    def _own_playbook(
        self, tx: Transaction, name: str, department: str | None, expected_version: int | None = None
    ) -> Playbook:
        playbook = playbooks.find(tx.connection, self._caller.scope(department), name, department)
        self._caller.writable(playbook.department)
        playbooks.require_unchanged(playbook, expected_version)
        return playbook


class LessonOperations(Operations):
    @operation("agent")
    def add_lesson(
        self,
        lesson: str,
        evidence: str | list[str],
        domain: str = "",
        confidence: Share = 0.5,
        *,
        check: Name | None = None,
        supersedes: str | None = None,
        valid_from: When | None = None,
        valid_until: When | None = None,
        about: About = None,
        reviewed: bool = True,
    ) -> int:
        """Record a belief and return its id, which is the earlier one's if the department has it already.

        `lesson` is the belief, `evidence` what speaks for it, `domain` its department, and `confidence` from 0 to 1. It
        holds from `valid_from` until `valid_until`, in place of the memory whose ref is in `supersedes`.

        `check` ties it to the gate's check of that name, built in or your own. `about` keeps it to one client.
        `reviewed=false` says that an agent wrote it, so briefs do not give it as a rule until a person accepts it.
        """
        fields = admit(lesson, "lesson").strip(), admit_lines(evidence, "evidence"), self._caller.writable(domain)
        with self._writing() as tx:
            lesson_id = lessons.add(tx, *fields, confidence, check=check, about=admit_subject(about), reviewed=reviewed)
            history.begin(tx, self._caller, ref_of("lesson", lesson_id), supersedes, valid_until, valid_from)
            if not valid_until:
                history.tell_if_over(tx, ref_of("lesson", lesson_id))
            return lesson_id

    @operation("agent")
    def update_lesson_confidence(
        self,
        lesson_id: Id,
        new_evidence: str | list[str] | None = None,
        new_counter: str | list[str] | None = None,
        confidence_delta: Annotated[float, Field(allow_inf_nan=False)] = 0.0,
        *,
        reviewed: bool = True,
    ) -> Weighing:
        """Weigh `new_evidence` for a lesson and `new_counter` against it, and say which pieces it had already.

        A piece is an item of a list, or a line of a text, and counts once. A `confidence_delta` is applied as given
        instead. `reviewed=false` says that an agent gives it: the firm's rule then keeps its confidence, and is flagged
        if the evidence is against it.
        """
        evidence = admit_lines(new_evidence or [], "evidence")
        counter = admit_lines(new_counter or [], "counter-evidence")
        with self._writing() as tx:
            lesson = lessons.get(tx.connection, self._caller.scope(), lesson_id)
            self._caller.writable(lesson.department)
            if lesson.reviewed and not reviewed:
                lessons.note_unweighed(tx, lesson_id, evidence, counter)
                return Weighing(counted=[], repeated=[], confidence=lesson.confidence)
            counted = lessons.weigh(tx, lesson_id, evidence, counter, confidence_delta)
            repeated = list((Counter([*evidence, *counter]) - Counter(counted)).elements())
            confidence = lessons.get(tx.connection, self._caller.scope(), lesson_id).confidence
            return Weighing(counted=counted, repeated=repeated, confidence=confidence)

    @operation("agent")
    def edit_lesson(self, lesson_id: Id, lesson: str, *, expected_version: Count | None = None) -> Lesson:
        """Reword a lesson as `lesson`. It keeps its evidence and confidence, and the earlier words stay in history.

        With `expected_version`, it is refused if the lesson has been reworded since that version was read.
        """
        text = admit(lesson, "lesson").strip()
        with self._writing() as tx:
            stored = lessons.get(tx.connection, self._caller.scope(), lesson_id)
            self._caller.writable(stored.department)
            require_version(stored.ref, stored.version, expected_version, stored.lesson)
            if not lessons.reword(tx, lesson_id, text):
                raise InvalidInput(f"Another lesson has those words. Supersede {stored.ref} by it instead.")
            return lessons.get(tx.connection, self._caller.scope(), lesson_id)

    @operation()
    def get_lessons(
        self,
        min_confidence: Share = 0.3,
        *,
        department: str | None = None,
        proposed: bool = False,
        limit: Count | None = None,
        offset: Count = 0,
    ) -> list[Lesson]:
        """List the lessons at or over `min_confidence`, surest first. `proposed` lists those that await a person."""
        conditions = (
            lessons_table.c.confidence >= min_confidence,
            lessons_table.c.proposed == proposed,
            holds(lessons_table, self._now()),
        )
        with self._reading() as connection:
            return lessons.surest(connection, self._caller.scope(department), *conditions, limit=limit, offset=offset)

    @operation()
    def get_lesson(self, lesson_id: Id) -> Lesson:
        """Return one lesson, active or not."""
        with self._reading() as connection:
            return lessons.get(connection, self._caller.scope(), lesson_id)


class DecisionOperations(Operations):
    @operation("agent")
    def log_decision(
        self,
        context: str,
        options: list[str] | str,
        decision: str,
        reasoning: str,
        reversibility: Name = "reversible",
        information_level: Name = "high",
        expected_outcome: str = "",
        review_date: When | None = "",
        lessons: Sequence[Id] = (),
        playbooks: Sequence[str] = (),
        *,
        department: str = "",
        about: About = None,
    ) -> int:
        """Write a choice in the journal, and return its id.

        `context` is the situation, `options` what was considered, `decision` what was chosen and `reasoning` why.
        `reversibility` says whether it can be undone, and `information_level` how much was known, in any words.
        `expected_outcome` is what should follow, and `review_date` when to look. It rests on `lessons`, by id, and
        `playbooks`, by name.
        """
        texts = {"context": context, "reasoning": reasoning, "expected_outcome": expected_outcome}
        texts |= {"reversibility": reversibility, "information_level": information_level}
        values: dict[str, object] = {
            "department": self._caller.writable(department),
            "about": admit_subject(about),
            "decision": admit(decision, "decision"),
            "options": admit_all(options, "options"),
            "review_date": parse_time(review_date).date() if review_date else None,
            **{name: admit(text, name, required=False) for name, text in texts.items()},
        }
        with self._writing() as tx:
            values["lessons"], values["playbooks"] = self._grounds(tx, department, lessons, playbooks)
            return tx.create("decision", decisions_table, **values)

    @operation("agent")
    def link_decision(
        self,
        decision_id: Id,
        lessons: Sequence[Id] | None = None,
        playbooks: Sequence[str] | None = None,
        *,
        expected_version: Count | None = None,
    ) -> Decision:
        """Set the `lessons` and `playbooks` that a decision rests on. A list replaces the earlier one; None keeps it.

        If it has been reviewed, the review reaches the new ones and leaves those that are dropped. With
        `expected_version`, it is refused if the decision has changed since that version was read.
        """
        with self._writing() as tx:
            decision = self._own_decision(tx, decision_id, expected_version)
            lesson_ids, refs = self._grounds(tx, decision.department, lessons or (), playbooks or ())
            lesson_ids = decision.lessons if lessons is None else lesson_ids
            reviews.link(tx, self._caller, decision, lesson_ids, decision.playbooks if playbooks is None else refs)
            return decisions.get(tx.connection, self._caller.scope(), decision_id)

    @operation()
    def list_decisions(
        self, *, department: str | None = None, limit: Count | None = None, offset: Count = 0
    ) -> list[Decision]:
        """List the decisions of the journal, newest first."""
        with self._reading() as connection:
            return decisions.newest(connection, self._caller.scope(department), limit=limit, offset=offset)

    @operation()
    def get_decision(self, decision_id: Id) -> Decision:
        """Return one decision, with its outcome if it has been reviewed."""
        with self._reading() as connection:
            return decisions.get(connection, self._caller.scope(), decision_id)

    @operation()
    def get_pending_reviews(self, *, department: str | None = None) -> list[Decision]:
        """List the decisions whose review date has come and that have no outcome yet, longest due first."""
        with self._reading() as connection:
            return decisions.pending(connection, self._caller.scope(department), self._now())

    @operation("agent")
    def review_decision(
        self, decision_id: Id, actual_outcome: str, as_expected: bool, *, expected_version: Count | None = None
    ) -> None:
        """Record a decision's `actual_outcome`, and whether it went `as_expected`, as evidence on its lessons.

        A bad outcome flags its playbooks. A decision with no lesson or playbook proposes a lesson. With
        `expected_version`, it is refused if the decision has changed since that version was read.
        """
        actual_outcome = admit(actual_outcome, "outcome")
        with self._writing() as tx:
            decision = self._own_decision(tx, decision_id, expected_version)
            reviews.review(tx, self._caller, decision, actual_outcome, as_expected)

    def _own_decision(self, tx: Transaction, decision_id: int, expected_version: int | None) -> Decision:
        decision = decisions.get(tx.connection, self._caller.scope(), decision_id)
        self._caller.writable(decision.department)
        require_version(decision.ref, decision.version, expected_version, decision.actual_outcome)
        return decision

    def _grounds(
        self, tx: Transaction, department: str, ids: Sequence[int], names: Sequence[str]
    ) -> tuple[list[int], list[str]]:
        """Return the ids of the lessons and the refs of the playbooks, each once, if the department sees them all."""
        scope = self._caller.scope(department or None)
        lesson_ids = [lessons.get(tx.connection, scope, lesson_id).id for lesson_id in ids]
        refs = [playbooks.find(tx.connection, scope, name, department or None).ref for name in names]
        return list(dict.fromkeys(lesson_ids)), list(dict.fromkeys(refs))
