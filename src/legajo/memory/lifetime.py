"""How a memory stops holding: another supersedes it, or its date passes. It stays in history."""

from legajo.access import Caller
from legajo.dates import When, parse_end
from legajo.errors import InvalidInput
from legajo.memory.refs import Located, locate
from legajo.storage.transaction import Transaction


def begin(tx: Transaction, caller: Caller, ref: str, supersedes: str | None, valid_until: When | None) -> None:
    """Apply what was said of a memory's lifetime as it was written."""
    if supersedes:
        supersede(tx, caller, supersedes, ref)
    if valid_until:
        expire(tx, caller, ref, valid_until)


def supersede(tx: Transaction, caller: Caller, old_ref: str, new_ref: str | None) -> None:
    """With no `new_ref`, the old memory holds again."""
    old = _own(tx, caller, old_ref)
    new = None if new_ref is None else locate(tx.connection, caller.scope(), new_ref)
    if new is not None and new.ref == old.ref:
        raise InvalidInput(f"{old.ref} cannot supersede itself. Name the older memory.")
    if new is not None and new.row.superseded_by:
        raise InvalidInput(
            f"{new.ref} is itself superseded by {new.row.superseded_by}. Name that one, or reinstate it."
        )
    tx.update(old.kind, old.table, old.row, "superseded" if new else "reinstated", superseded_by=new and new.ref)


def expire(tx: Transaction, caller: Caller, ref: str, valid_until: When | None) -> None:
    memory = _own(tx, caller, ref)
    tx.update(
        memory.kind, memory.table, memory.row, "dated", valid_until=parse_end(valid_until) if valid_until else None
    )


def _own(tx: Transaction, caller: Caller, ref: str) -> Located:
    memory = locate(tx.connection, caller.scope(), ref)
    caller.writable(memory.row.department)
    return memory
