"""Documents that are handed over instead of followed on disk: added texts and uploads."""

from collections.abc import Callable

from legajo.errors import Conflict, InvalidInput
from legajo.files import portable_name
from legajo.knowledge import documents
from legajo.knowledge.converters import Converted
from legajo.knowledge.report import FailedDocument, SyncReport
from legajo.storage.queries import AnyRow
from legajo.storage.transaction import Transaction

MAX_ID_CHARS = 500


def document_id(name: str) -> str:
    if not name.strip() or len(name) > MAX_ID_CHARS:
        raise InvalidInput(f'A document\'s id needs 1 to {MAX_ID_CHARS} characters; "{name[:50]}" has {len(name)}.')
    return portable_name(name)


def converted_or_error(convert: Callable[[], Converted]) -> Converted | str:
    try:
        return convert()
    except InvalidInput as error:
        return str(error)


def put(
    tx: Transaction,
    base: AnyRow,
    path: str,
    digest: str,
    outcome: Converted | str,
    report: SyncReport,
    upload: bytes | None = None,
) -> None:
    """Store the document. One that cannot be read never replaces one that could."""
    row = documents.row_at(tx.connection, base.id, path)
    if row is not None and row.origin_id is not None:
        raise Conflict(f'"{path}" is a file that the base {base.name} follows. Edit that file, or use another id.')
    ref = f"document:{base.name}/{path}"
    unchanged = row is not None and row.digest == digest
    if isinstance(outcome, str):
        report.failed.append(FailedDocument(base=base.name, document=path, cause=outcome))
        unchanged = unchanged or (row is not None and row.error is None)
    else:
        (report.unchanged if unchanged else report.added if row is None else report.updated).append(ref)
    if not unchanged:
        documents.store(tx, row, outcome, upload, base_id=base.id, path=path, digest=digest, signature="")
