"""How a memory stops holding: another supersedes it, or its date passes. It stays in history."""

from legajo.access import Caller, Scope, lineage
from legajo.dates import When, parse_end
from legajo.errors import InvalidInput
from legajo.memory.refs import Located, locate
from legajo.notices import notify
from legajo.storage.transaction import Transaction


def begin(tx: Transaction, caller: Caller, ref: str, supersedes: str | None, valid_until: When | None) -> None:
    """Apply what was said of a memory's lifetime as it was written."""
    if supersedes:
        supersede(tx, caller, supersedes, ref)
    if valid_until:
        expire(tx, caller, ref, valid_until)


def tell_if_over(tx: Transaction, ref: str) -> None:
    """Warn a caller who has just written to a memory that no brief or search will show."""
    row = locate(tx.connection, Scope(), ref).row
    if row.superseded_by:
        notify(f"{ref} is superseded by {row.superseded_by}. To use it again: legajo supersede {ref} --undo")
    elif row.valid_until and row.valid_until < tx.now:
        notify(f"{ref} held until {row.valid_until:%Y-%m-%d}. To use it again: legajo expire {ref} --undo")


def supersede(tx: Transaction, caller: Caller, old_ref: str, new_ref: str | None) -> None:
    """With no `new_ref`, the old memory holds again."""
    old = _own(tx, caller, old_ref)
    if new_ref is None:
        tx.update(old.kind, old.table, old.row, "reinstated", superseded_by=None)
        return
    new = locate(tx.connection, caller.scope(), new_ref)
    if old.row.superseded_by == new.ref:
        return
    if new.row.superseded_by == old.ref:  # going back to what held before
        supersede(tx, caller, new.ref, None)
    else:
        _check_successor(old, new)
    tx.update(old.kind, old.table, old.row, "superseded", superseded_by=new.ref)


def _check_successor(old: Located, new: Located) -> None:
    if new.ref == old.ref:
        raise InvalidInput(f"{old.ref} cannot supersede itself. Name the older memory.")
    if new.row.superseded_by:
        raise InvalidInput(
            f"{new.ref} is itself superseded by {new.row.superseded_by}. Name that one, or reinstate it."
        )
    if new.kind == "note" and new.row.content is None:
        raise InvalidInput(f"{new.ref} was deleted. Restore it first.")
    if new.row.department not in lineage(old.row.department):
        raise InvalidInput(
            f'Not all who see {old.ref} would see its successor in "{new.row.department}". '
            f'Store the new memory in the department "{old.row.department}", or expire the old one.'
        )


def expire(tx: Transaction, caller: Caller, ref: str, valid_until: When | None) -> None:
    memory = _own(tx, caller, ref)
    tx.update(
        memory.kind, memory.table, memory.row, "dated", valid_until=parse_end(valid_until) if valid_until else None
    )


def _own(tx: Transaction, caller: Caller, ref: str) -> Located:
    memory = locate(tx.connection, caller.scope(), ref)
    caller.writable(memory.row.department)
    return memory
