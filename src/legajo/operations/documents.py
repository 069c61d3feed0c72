"""Operations on bases and their documents."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

from pydantic import Field
from sqlalchemy import func, select

from legajo.core.access import Scope, base_name
from legajo.documents import catalogue
from legajo.documents.catalogue import Base, Document
from legajo.documents.library import SyncReport
from legajo.documents.reading import Reading
from legajo.errors import Forbidden, InvalidInput, ModelError
from legajo.models.outage import Outage, patiently
from legajo.operations.operation import Count, Operations, operation
from legajo.search.feed import Progress
from legajo.storage import tables
from legajo.storage.transaction import AnyRow, Transaction, batches

_UNFINISHED = "Some passages have no vector, and are found by keyword only until `legajo sync` embeds them."

TITLES_SHOWN = 40
TEXTS_TO_A_COMMIT = 1000


class BaseOperations(Operations):
    @operation("admin", local=True)
    def add(
        self,
        base: str,
        *paths: str | Path,
        department: str | None = None,
        description: str | None = None,
        country: str | None = None,
        progress: Progress | None = None,
    ) -> SyncReport:
        """Index the files or folders in `paths` into `base`, which stays in sync with them. They are never changed.

        The base is created if need be. `description` says what it holds, and `country` whose laws they are: "EC".
        """
        from legajo.documents import sync

        if not paths:
            raise InvalidInput("Name at least one file or folder to add.")
        found = [sync.checked_path(path) for path in paths]
        with self._writing() as tx:
            row = self._own_base(tx, base, department, description, country)
            for path in found:
                sync.register(tx, self._services.root, row.id, path)
        return self._indexed(self._services.library.sync([row.name], progress), progress)

    @operation("agent", lane="bulk")
    def add_texts(
        self,
        base: str,
        texts: Mapping[str, str],
        *,
        department: str | None = None,
        description: str | None = None,
        country: str | None = None,
        wait: bool = True,
    ) -> SyncReport:
        """Index markdown or plain `texts` into `base`, each under an id of your own. An id used before is replaced.

        The base is created if need be. `description` says what it holds, and `country` whose laws they are: "EC".
        Without `wait` the texts are found by keyword at once, and get their vectors later.
        """
        from legajo.documents import convert, sync

        given = list({sync.document_id(name): text for name, text in texts.items()}.items())
        with self._writing() as tx:
            row = self._own_base(tx, base, department, description, country)
        report = SyncReport()
        for batch in batches(given, TEXTS_TO_A_COMMIT):
            converted = []
            for path, text in batch:
                outcome = sync.converted_or_error(partial(convert.convert_text, text))
                converted.append(sync.UploadedDocument(path, catalogue.content_digest(text.encode()), outcome))
            with self._writing() as tx:
                sync.put(tx, row, converted, report, self._services.extension)
        return self._indexed(report, embed=wait)

    @operation("agent", lane="bulk")
    def upload(self, base: str, name: str, content: bytes, *, wait: bool = True) -> SyncReport:
        """Keep a file's `content` in the workspace, and index it into `base`. The ending of `name` tells its kind.

        Without `wait` it is found by keyword at once, and gets its vectors later.
        """
        from legajo.documents import sync

        path = sync.document_id(name)
        with self._writing() as tx:
            row = self._own_base(tx, base, None, None)
        report, digest = SyncReport(), catalogue.content_digest(content)
        outcome = sync.Reader(self._services.database).read(path, content, digest)
        with self._writing() as tx:
            sync.put(tx, row, [sync.UploadedDocument(path, digest, outcome, content)], report, self._services.extension)
        return self._indexed(report, embed=wait)

    @operation("admin", lane="bulk")
    def sync(self) -> SyncReport:
        """Bring the index up to date with the files, and embed all that is pending."""
        report = self._sync(None)
        self._services.learn()
        return report

    @operation("admin")
    def save_base(
        self, base: str, *, department: str | None = None, description: str | None = None, country: str | None = None
    ) -> None:
        """Create `base`, or change its `department`, its `description` or the `country` of its laws: "EC"."""
        with self._writing() as tx:
            self._own_base(tx, base, department, description, country)

    @operation("admin")
    def remove_base(self, base: str) -> None:
        """Delete `base` with its added texts and uploads. The files that it followed are left alone."""
        with self._writing() as tx:
            (row,) = catalogue.visible(tx.connection, self._caller.scope(), [base])
            self._caller.writable(row.department)
            held = tx.connection.scalars(select(tables.documents.c.id).filter_by(base_id=row.id)).all()
            catalogue.erase(tx, held)
            tx.erase("base", tables.bases, [row.id])

    @operation(needs_memory=False)
    def list_bases(self, *, department: str | None = None) -> list[Base]:
        """List the bases that the caller may search, with what each holds."""
        held, configured = tables.documents.c, self._services.settings.bases
        found = []
        with self._reading() as connection:
            for row in catalogue.visible(connection, self._caller.scope(department)):
                total, failed = connection.execute(
                    select(func.count(), func.count(held.error)).filter_by(base_id=row.id)
                ).one()
                first = select(held.title, held.path).filter_by(base_id=row.id, error=None).order_by(held.path)
                found.append(
                    Base(
                        name=row.name,
                        department=row.department,
                        description=(row.name in configured and configured[row.name].description) or row.description,
                        country=row.country,
                        documents=total - failed,
                        failed=failed,
                        titles=[title or path for title, path in connection.execute(first.limit(TITLES_SHOWN))],
                    )
                )
        return found

    @operation(needs_memory=False)
    def list_documents(
        self,
        base: str | None = None,
        *,
        failed: bool = False,
        metadata: Mapping[str, str] | None = None,
        limit: Count | None = None,
        offset: Count = 0,
    ) -> list[Document]:
        """List the documents of one `base` or of all. `failed` keeps those that could not be read.

        `metadata` keeps those that have all these values.
        """
        self._services.library.scan()
        with self._reading() as connection:
            rows = catalogue.visible(connection, self._caller.scope(), base)
            conditions = [tables.documents.c.error.is_not(None)] if failed else []
            scope = Scope(bases=frozenset(row.name for row in rows))
            if not metadata:
                return catalogue.listed(connection, scope, *conditions, limit=limit, offset=offset)
            wanted = catalogue.with_metadata(connection, scope, metadata)
            found = [each for each in catalogue.listed(connection, scope, *conditions) if each.id in wanted]
            return found[offset:][:limit]

    def _sync(self, progress: Progress | None) -> SyncReport:
        from legajo.documents import sync

        self._services.notebook.scan(self._caller.scope())
        with self._reading() as connection:
            rows = catalogue.visible(connection, self._caller.scope())
        report = self._services.library.sync([row.name for row in rows], progress)
        for row in rows:
            sync.read_again(
                self._services.database, self._services.clock, row, report, progress, self._services.extension
            )
        return self._indexed(report, progress)

    def _own_base(
        self, tx: Transaction, base: str, department: str | None, description: str | None, country: str | None = None
    ) -> AnyRow:
        name, caller = base_name(base), self._caller
        row = catalogue.named(tx.connection, name)
        # Whatever can be refused without looking at the name comes first, so that a refusal says little of it.
        department = None if department is None else caller.writable(department)
        if (caller.bases is not None and name not in caller.bases) or (row and not caller.scope().sees(row.department)):
            raise Forbidden(f'{caller.name} may not write to a base called "{name}". Use another name.')
        if row is None and department is None:
            department = caller.writable("" if caller.departments is None else caller.home)
        if row is not None:
            caller.writable(row.department)
            if department not in (None, row.department):
                caller.require("admin")
        if country is not None:
            country = self._services.extension.country(country) or ""
        saved = catalogue.save(tx, name, department, description, country)
        if row is not None and row.department != saved.department:
            catalogue.move(tx, saved)
        return saved

    def _indexed(self, report: SyncReport, progress: Progress | None = None, *, embed: bool = True) -> SyncReport:
        try:
            with patiently():
                backlog = self._services.searcher.update(progress, embed=None if embed else False)
        except Outage as error:
            report.warnings.append(f"{_UNFINISHED} {self._told(str(error))}")
            return report.model_copy(update={"unfinished": True})
        except ModelError as error:
            report.warnings.append(f"Indexed for keyword search only. {self._told(str(error))}")
            return report
        own = {*report.added, *report.updated, *report.unchanged}
        report.warnings.extend(
            f"{ref} is found by keyword only. {self._told(cause)}"
            for ref, cause in backlog.failures.items()
            if self._caller.unrestricted or ref in own
        )
        if backlog.gave_up:
            report.warnings.append(_UNFINISHED)
        return report.model_copy(update={"unfinished": backlog.gave_up})

    def _told(self, cause: str) -> str:
        return cause if self._caller.runs_workspace else "The embedder failed, and an admin's `legajo sync` says why."


Words = Annotated[str, Field(max_length=2000)]


class ReadingOperations(Operations):
    @operation(needs_memory=False)
    def read(
        self,
        document: Annotated[Words, Field(min_length=1)],
        *,
        base: Sequence[str] | str | None = None,
        keyword: Words | None = None,
        section: Words | None = None,
        offset: Count = 0,
        rows: Words | None = None,
    ) -> Reading:
        """Return a page of a document, of one of its sections, or of the windows around a `keyword`.

        `document` is a ref, a path, a file name, a title or a law's usual name. `section` is a heading or a provision,
        such as "art. 9". `offset` is a hit's `start`, an outline's entry or the last `next_offset`. `rows` gives only
        the rows of its tables that match, as in "Client=Acme; overdue; Total>500", or "*" for all. `base` names the
        bases to look in.
        """
        from legajo.documents import reading

        extension = self._services.extension
        self._services.library.scan()
        with self._reading() as connection:
            visible = catalogue.visible(connection, self._caller.scope(), base)
            scope = Scope(bases=frozenset(row.name for row in visible))
            known = extension.in_scope(self._services.database, scope, self._services.settings.bases)
            found = reading.document_named(connection, scope, known, document)
            content = catalogue.contents(connection, [found.id])[found.id]
        return reading.read(
            extension, found, content, (keyword or "").strip(), (section or "").strip(), offset, (rows or "").strip()
        )
