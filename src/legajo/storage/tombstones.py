"""Tombstones: what a workspace keeps of what it has forgotten, so that no restore, import or sync brings it back.

A tombstone holds digests, and none of the text.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Any, NamedTuple
from uuid import uuid4

from sqlalchemy import Connection, select

from legajo.core.access import Caller
from legajo.core.text import digest, fold
from legajo.storage.tables import tombstones
from legajo.storage.transaction import AnyRow, Transaction, batches

WAS_FORGOTTEN = "It was forgotten, and stays out until what had to be forgotten is taken out of it."
_LINE_DIGEST_CHARS = 6
# Chinese, Japanese, Korean and Thai put no space after a name, so each of their characters counts as a word.
_UNSPACED = r"\u0e00-\u0eff\u3040-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_folded = lru_cache(1 << 16)(fold)

IMPORTED = "imported"
"""The action, in a note's history, that says which file it was read from."""
TICKET_PREFIX = "import:"


class NameDigest(NamedTuple):
    """A name that can be recognised in a text, and cannot be read."""

    digest: str
    words: int

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        """Yield where the name starts and ends, whatever its case, its accents and the signs between its words."""
        found = list(_WORD.finditer(text))
        words = [_folded(word[0]) for word in found]
        for start in range(len(words) - self.words + 1):
            if digest(" ".join(words[start : start + self.words])) == self.digest:
                yield found[start].start(), found[start + self.words - 1].end()

    def excerpt(self, text: str) -> str | None:
        """Return the first mention, if there is one."""
        return next((text[start:end] for start, end in self.spans(text)), None)


def name_digest(name: str) -> NameDigest:
    """Return the digest by which a name is recognised."""
    words = _WORD.findall(fold(name))
    return NameDigest(digest(" ".join(words)), len(words))


def key_of(*parts: str) -> str:
    """Return a tombstone's key. The first part says what the others are, such as "record" before a UUID."""
    return digest("\n".join(parts))


def file_key(base: str, content_digest: str) -> str:
    """Return the key of a base's file, from the digest of its bytes or of its path."""
    return key_of("file", base, content_digest)


class Mark(NamedTuple):
    """A tombstone to be written. With a `text` it keeps out only what still says that; with none, anything."""

    key: str
    text: str | None = None


def add(tx: Transaction, marks: Iterable[Mark], caller: Caller | None = None, name: NameDigest | None = None) -> None:
    """Write tombstones. They hold where `caller` can write, and `name` is the one that is being forgotten."""
    shared: dict[str, Any] = {
        "at": tx.now,
        "departments": caller and caller.departments,
        "bases": caller and caller.bases,
        "name": name and name.digest,
        "name_words": name and name.words,
    }
    rows = [
        {"uuid": str(uuid4()), "key": key, "lines": None if text is None else sorted(_lines(text)), **shared}
        for key, text in dict.fromkeys(marks)
    ]
    if rows:
        tx.connection.execute(tombstones.insert(), rows)


class Tombstones:
    """The tombstones that have any of some keys."""

    def __init__(self, connection: Connection, keys: Iterable[str]) -> None:
        self._rows: dict[str, list[AnyRow]] = defaultdict(list)
        for batch in batches(sorted(set(keys))):
            for row in connection.execute(select(tombstones).where(tombstones.c.key.in_(batch))):
                self._rows[row.key].append(row)

    def __contains__(self, key: str) -> bool:
        return key in self._rows

    def keep_out(self, keys: Iterable[str], text: str, department: str | None = None, label: str = "") -> bool:
        """Return whether a text that arrives under these keys is what was forgotten.

        It is if it has lost none of its lines, or if it or its `label` has the name for which it was forgotten.
        """
        for row in (row for key in keys for row in self._rows.get(key, ())):
            # What one department forgets must not reach into another, nor be seen from there.
            if department and row.departments is not None and department not in row.departments:
                continue
            if row.lines is None or _lines(text).issuperset(row.lines):
                return True
            if row.name and NameDigest(row.name, row.name_words).excerpt(f"{label}\n{text}"):
                return True
        return False


def _lines(text: str) -> set[str]:
    """Sentences count as lines, so that more text at the end of a paragraph does not pass for a cleaning."""
    pieces = (" ".join(_WORD.findall(piece)) for piece in re.split(r"\n|[.!?]\s|[。！？]", fold(text)))
    return {digest(piece)[:_LINE_DIGEST_CHARS] for piece in pieces if piece}


def record_key(uuid: str) -> str:
    """Return the key by which a backup's copy of a record is known."""
    return key_of("record", uuid)


def note_keys(source: str, path: str, text: str) -> list[str]:
    """Return the keys of a vault's file: by its place, and by its name and its text in case the vault moves."""
    return [key_of("note", source), key_of("note name", fold(PurePosixPath(path).stem)), key_of("note", digest(text))]


def skill_key(name: str) -> str:
    """Return the key of a skill, whatever department it is imported into."""
    return key_of("skill", fold(name))


def ticket_keys(key: str) -> list[str]:
    """Return the keys of a ticket, whether an event or a task: its own, and that of its number and day."""
    return [key_of("ticket", key), key_of("ticket number", family_of(key))]


def family_of(key: str) -> str:
    """Return the part of a ticket's key that all those with its number and its day share."""
    return TICKET_PREFIX + key.removeprefix(TICKET_PREFIX).partition(":")[0]
