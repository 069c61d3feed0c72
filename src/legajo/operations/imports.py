"""Bringing a team's history in, and playbooks out as skills."""

from pathlib import Path
from typing import Annotated, Any, Literal, cast

from pydantic import Field

from legajo.config import NOTES_FOLDER
from legajo.core.dates import parse_time
from legajo.core.text import digest, storable
from legajo.errors import InvalidInput, notify
from legajo.importing.folders import MAX_FILES, ImportReport, Kind, Status, kind_of, read_file, read_texts
from legajo.memory import playbooks
from legajo.memory.intake import admit_subject
from legajo.operations.journal import CLOCK_SLACK, TranscriptOperations
from legajo.operations.operation import About, Operations, operation
from legajo.operations.practice import PlaybookOperations

Texts = Annotated[dict[str, str], Field(max_length=MAX_FILES)]


class ImportOperations(Operations):
    def import_path(
        self,
        path: str | Path,
        kind: Kind | None = None,
        *,
        department: str | None = None,
        dry_run: bool = False,
        about: str | None = None,
        **table_options: Any,
    ) -> ImportReport:
        """Read the file or folder at `path`, on this machine. Importing it twice adds nothing.

        `kind` is events, tasks, notes, skills or transcripts, and is by default told from the path. `table_options` are
        those of `import_table`. `about` is the user of transcripts that name none.
        """
        source = Path(path).expanduser().resolve()
        kind = kind or kind_of(source)
        if kind == "transcripts" and not table_options:
            content = read_file(source)
            return self.import_transcripts(source.name, content, department=department, about=about, dry_run=dry_run)
        if about is not None and kind != "transcripts":
            raise InvalidInput("Only transcripts take an about. Leave it out, or import the file as transcripts.")
        if kind in ("events", "tasks"):
            content = read_file(source)
            return self.import_table(
                source.name, content, kind, department=department, dry_run=dry_run, **table_options
            )
        if kind not in ("notes", "skills", "transcripts"):
            raise InvalidInput(f"Say what {path} holds: events, tasks, notes, skills or transcripts.")
        if table_options:
            raise InvalidInput(f"Columns, statuses, dates and decimals are for events and tasks, not for {kind}.")
        is_local = hasattr(self, "_services")  # a client has no folder
        texts, skipped = read_texts(source, kind, self._services.root / NOTES_FOLDER if is_local else None)
        if kind == "skills":
            report = self.import_skills(texts, department=department, dry_run=dry_run)
        else:
            origin = digest(storable(str(source if source.is_dir() else source.parent)))
            report = self.import_notes(texts, department=department or "", origin=origin, dry_run=dry_run)
        return report.model_copy(update={"skipped": skipped + report.skipped})

    @operation("agent", lane="bulk")
    def import_table(
        self,
        filename: str,
        content: bytes,
        kind: Literal["events", "tasks"] = "events",
        *,
        department: str | None = None,
        columns: dict[str, str] | None = None,
        statuses: dict[str, Status] | None = None,
        day_first: bool | None = None,
        decimal_comma: bool | None = None,
        dry_run: bool = False,
    ) -> ImportReport:
        """Store each row of a CSV, workbook or JSON file as an event or a past task. If a row is bad, none is stored.

        `content` is the file, `filename` tells its format, and `kind` says what its rows are. `columns` names the
        header of a field that is not recognised, and `statuses` says what a status means. `day_first` says whether
        03/04 is 3 April, and `decimal_comma` whether 1,250 is one and a quarter, where the file does not tell. A row
        that is already stored takes what has changed in it, and one that was forgotten stays out.
        """
        from legajo.importing import storing, tickets

        latest, writable = self._now() + CLOCK_SLACK, self._caller.writable
        options = tickets.Options(
            kind, latest, writable, department, columns or {}, statuses or {}, day_first, decimal_comma
        )
        found, report = tickets.read(filename, content, options)
        return storing.store_tickets(found, report, self._caller, self._reading, self._writing, dry_run)

    @operation("agent", lane="bulk")
    def import_transcripts(
        self,
        filename: str,
        content: bytes,
        *,
        department: str | None = None,
        about: About = None,
        dry_run: bool = False,
    ) -> ImportReport:
        """Store the conversations of a JSON file, as `record_transcript` does. If one is bad, none is stored.

        `about` is the user of those that name none. The report counts turns. `content` is the file, and `filename` its
        name.
        """
        from legajo.importing import sheets
        from legajo.learning import transcripts

        now, planned = self._now(), []
        for number, each in enumerate(sheets.read_transcripts(filename, content), 1):
            home = self._caller.writable((each.department or "") if department is None else department)
            try:
                if not (user := admit_subject(each.about or about)):
                    raise InvalidInput('It names no user. Give it an "about", or import it with --about.')
                at = parse_time(each.at) if each.at else now
                planned.append((home, user, transcripts.turns_of(each.messages, user, each.key, at, now + CLOCK_SLACK)))
            except InvalidInput as error:
                raise InvalidInput(f"{filename}, conversation {number}: {error}") from None
        if dry_run:
            with self._reading() as connection:
                new = {
                    (home, turn.key)
                    for home, _, turns in planned
                    for turn in transcripts.unknown(connection, home, turns)
                }
            added = len(new)
        else:
            recording = TranscriptOperations(self._services, self._caller)
            added = sum(len(recording._store(*each, with_facts=True).turns) for each in planned)
        unchanged = sum(len(turns) for _, _, turns in planned) - added
        return ImportReport(kind="transcripts", added=added, unchanged=unchanged, dry_run=dry_run)

    @operation("agent", lane="bulk")
    def import_notes(
        self, texts: Texts, *, department: str = "", origin: str = "", dry_run: bool = False
    ) -> ImportReport:
        """Store `texts`, which are markdown files by their paths, as a department's notes.

        `origin` tells one vault from another. A file that changed updates its note, unless the note changed too. One
        that was imported for a wider department, and has not been edited here, moves to this one.
        """
        from legajo.importing import folders

        department, notebook = self._caller.writable(department), self._services.notebook
        notebook.scan(self._caller.scope())
        with self._reading() as connection:
            entries, report = folders.plan_notes(connection, texts, department, origin)
        if dry_run:
            return report.model_copy(update={"dry_run": True})
        report = folders.write_notes(entries, report, notebook, self._caller.name, self._writing)
        with self._reading() as connection:
            copies = folders.wider_copies(connection, texts, department, origin)
        own = [row for row in copies if self._caller.owns(row.department)]
        for row in own:
            notebook.change(self._caller.name, row.name, lambda _: None, row.version)
        if own:
            notify(f"Notes that an earlier import gave to more people, and that are now {department}'s: {len(own):,}.")
        return report

    @operation("agent", lane="bulk")
    def import_skills(self, texts: Texts, *, department: str | None = None, dry_run: bool = False) -> ImportReport:
        """Store `texts`, which are SKILL.md files by their paths, as playbooks. Known steps make no new version.

        With no `department`, an exported playbook goes back to its own, and any other skill is everyone's.
        """
        from legajo.importing import skills

        with self._reading() as connection:
            changed, report = skills.plan(connection, texts, department, self._caller.writable)
        if changed and not dry_run:
            with self._writing() as tx:
                for skill in changed:
                    playbooks.save(tx, self._caller, skill.name, skill.description, skill.steps, skill.department or "")
        return report.model_copy(update={"dry_run": dry_run})

    def export_skills(self, path: str | Path, *, department: str | None = None) -> list[Path]:
        """Write each playbook as `NAME/SKILL.md` in the folder `path`, on this machine, and return the files."""
        from legajo.importing import skills

        # Through `self`, so that a client asks its server.
        found = PlaybookOperations.list_playbooks(cast(PlaybookOperations, self), department=department)
        return skills.export(found, Path(path).expanduser())
