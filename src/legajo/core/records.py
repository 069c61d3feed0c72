"""What operations return: the base of every record, and the refs that name stored things."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

from pydantic import BaseModel, ConfigDict

_MAX_DIGITS = 9


class Record(BaseModel):
    """A typed, read-only result that also answers `record["field"]`."""

    # Building validators on first use keeps the command line's start-up short.
    model_config = ConfigDict(frozen=True, defer_build=True)

    def __contains__(self, field: object) -> bool:
        return field in type(self).model_fields or field in type(self).model_computed_fields

    def __getitem__(self, field: str) -> Any:
        if field not in self:
            raise KeyError(field)
        return getattr(self, field)

    def get(self, field: str, default: Any = None) -> Any:
        return self[field] if field in self else default  # noqa: SIM401


class Ref(NamedTuple):
    """A ref taken apart. `str()` puts it together again."""

    kind: str
    name: str | int

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read a ref as it is stored or as a brief shows it, in brackets. Text that is no ref has an empty name."""
        text = text.strip()
        if text.startswith("[") and text.endswith("]"):
            text = text[1:-1]
        kind, _, name = text.partition(":")
        return cls(kind.lower(), name)

    @property
    def id(self) -> int | None:
        """The name as a row's id, if it can be one."""
        digits = str(self.name)
        return int(digits) if digits.isdecimal() and len(digits) <= _MAX_DIGITS else None

    @property
    def base(self) -> str:
        """The base of a document's ref."""
        return str(self.name).partition("/")[0]

    def __str__(self) -> str:
        return f"{self.kind}:{self.name}"


def ref_of(kind: str, name: str | int) -> str:
    """Return the ref of a record, from its kind and its id or name."""
    return str(Ref(kind, name))


def document_ref(base: str, path: str) -> str:
    """Return the ref of a document, from its base's name and its path."""
    return ref_of("document", f"{base}/{path}")


def name_in(kind: str, text: str) -> str:
    """Return what follows the colon of a ref of this kind. Any other text is taken to be that name already."""
    return text.removeprefix(f"{kind}:")


def kind_of(ref: str) -> str:
    """Return what comes before the colon."""
    return Ref.parse(ref).kind


def ids_of(kind: str, refs: Iterable[str]) -> list[int]:
    """Return the ids in those of the refs that are of this kind."""
    return [ref.id for ref in map(Ref.parse, refs) if ref.kind == kind and ref.id is not None]


def mentioned_ids(kind: str, text: str) -> list[int]:
    """Return the ids of the records of this kind that a text names by their refs."""
    return [int(digits) for digits in re.findall(rf"\b{kind}:(\d{{1,{_MAX_DIGITS}}})\b", text)]
