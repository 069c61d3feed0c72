"""Documents that are handed over instead of followed on disk: added texts and uploads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sqlalchemy import select

from legajo.errors import Conflict, InvalidInput
from legajo.files import portable_name
from legajo.knowledge import storing
from legajo.knowledge.converters import Converted
from legajo.knowledge.report import FailedDocument, SyncReport
from legajo.storage.queries import AnyRow
from legajo.storage.tables.knowledge import documents
from legajo.storage.transaction import Transaction

MAX_ID_CHARS = 500


@dataclass(frozen=True)
class Handed:
    path: str
    digest: str
    outcome: Converted | str
    upload: bytes | None = None


def document_id(name: str) -> str:
    if not name.strip() or len(name) > MAX_ID_CHARS:
        raise InvalidInput(f'A document\'s id needs 1 to {MAX_ID_CHARS} characters; "{name[:50]}" has {len(name)}.')
    return portable_name(name)


def converted_or_error(convert: Callable[[], Converted]) -> Converted | str:
    try:
        return convert()
    except InvalidInput as error:
        return str(error)


def put(tx: Transaction, base: AnyRow, given: Sequence[Handed], report: SyncReport) -> None:
    """Store documents with distinct paths. One that cannot be read never replaces one that could."""
    same_path = select(documents).where(
        documents.c.base_id == base.id, documents.c.path.in_([each.path for each in given])
    )
    rows = {row.path: row for row in tx.connection.execute(same_path)}
    drafts = []
    for each in given:
        row = rows.get(each.path)
        if row is not None and row.origin_id is not None:
            raise Conflict(
                f'"{each.path}" is a file that the base {base.name} follows. Edit that file, or use another id.'
            )
        unchanged = row is not None and row.digest == each.digest
        if isinstance(each.outcome, str):
            report.failed.append(FailedDocument(base=base.name, document=each.path, cause=each.outcome))
            unchanged = unchanged or (row is not None and row.error is None)
        else:
            refs = report.unchanged if unchanged else report.added if row is None else report.updated
            refs.append(f"document:{base.name}/{each.path}")
        if not unchanged:
            identity = {"base_id": base.id, "path": each.path, "digest": each.digest, "signature": ""}
            drafts.append(storing.Draft(row, each.outcome, identity, each.upload))
    storing.store(tx, drafts)
