"""Writing converted documents."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from legajo.knowledge.converters import Converted
from legajo.knowledge.provisions import heading_provisions
from legajo.storage.queries import AnyRow
from legajo.storage.tables.knowledge import document_contents, documents
from legajo.storage.transaction import Transaction


@dataclass(frozen=True)
class Draft:
    row: AnyRow | None
    """The document that it replaces."""
    outcome: Converted | str
    """Its text, or the error that reading it gave."""
    identity: dict[str, Any]
    upload: bytes | None = None


def store(tx: Transaction, drafts: Sequence[Draft]) -> None:
    new, contents = [], []
    for draft in drafts:
        values, content = _columns(draft)
        if draft.row is None:
            new.append((values | {"updated_at": tx.now}, content))
        else:
            tx.update("document", documents, draft.row, "changed", updated_at=tx.now, **values)
            tx.connection.execute(document_contents.delete().where(document_contents.c.document_id == draft.row.id))
            contents.append(content | {"document_id": draft.row.id})
    ids = tx.create_many("document", documents, [values for values, _ in new])
    contents += [content | {"document_id": document_id} for document_id, (_, content) in zip(ids, new, strict=True)]
    if contents:
        tx.connection.execute(document_contents.insert(), contents)


def _columns(draft: Draft) -> tuple[dict[str, Any], dict[str, Any]]:
    error, converted = (draft.outcome, Converted("")) if isinstance(draft.outcome, str) else (None, draft.outcome)
    outline = [[h.level, h.title, h.start, h.end, heading_provisions(h.title)] for h in converted.headings]
    values = draft.identity | {
        "title": converted.title,
        "metadata": converted.metadata,
        "has_provisions": any(entry[-1] for entry in outline),
        "characters": len(converted.text),
        "error": error,
    }
    layout = {"headings": outline, "pages": converted.pages, "first_line": converted.first_line}
    return values, {"text": converted.text, "upload": draft.upload, **layout}
