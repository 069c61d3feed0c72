"""Which column holds which field."""

import re
from collections.abc import Mapping, Sequence

from legajo.errors import InvalidInput
from legajo.importing.vocabulary import COLUMNS, FIELDS
from legajo.text import fold, shorten

_FILLERS = {"de", "del", "la", "el", "y", "a", "of", "the"}
_UNIT = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")


def plain(text: str) -> str:
    """Its words, without case, accents or punctuation."""
    return " ".join(re.findall(r"[^\W_]+", fold(text[:200])))


def _stem(name: str) -> str:
    """Equal for `Fecha de creación (UTC)` and `fechaCreacion`."""
    return "".join(word for word in plain(_UNIT.sub("", name[:200])).split() if word not in _FILLERS)


_STEMS = {field: [_stem(name) for name in names] for field, names in COLUMNS.items()}


def names_a_text(name: str) -> bool:
    return _stem(name) in _STEMS["title"] + _STEMS["description"]


def recognise(header: Sequence[str], kind: str, chosen: Mapping[str, str]) -> dict[str, str]:
    """Each field's column. A field in `chosen` has the column named there, or none if that is missing or empty."""
    spelled = {plain(name): name for name in reversed(header) if name} | {name: name for name in header if name}
    found = {field: spelled.get(name) or spelled.get(plain(name)) for field, name in chosen.items() if name}
    free = {_stem(name): name for name in reversed(header) if name and name not in found.values()}
    for field in FIELDS[kind]:
        if field not in chosen:
            found[field] = next((free.pop(stem) for stem in _STEMS[field] if stem in free), None)
    return {field: name for field in FIELDS[kind] if (name := found.get(field))}


def checked(chosen: Mapping[str, str], kind: str) -> dict[str, str]:
    fields = {plain(field): name.strip() for field, name in chosen.items()}
    if unknown := [field for field in fields if field not in FIELDS[kind]]:
        raise InvalidInput(f'{kind.capitalize()} have no field "{unknown[0]}". Fields: {", ".join(FIELDS[kind])}.')
    return fields


def lacking(header: Sequence[str], found: Mapping[str, str], chosen: Mapping[str, str]) -> str | None:
    """Why the table cannot be read with these columns, if it cannot."""
    listed = shorten(", ".join(filter(None, header)), 600)
    if missing := [name for field, name in chosen.items() if name and field not in found]:
        return f'There is no column "{missing[0]}". Columns: {listed}.'
    if not found.keys() & {"title", "description"}:
        return f"No column says what happened. Name one with --column description=HEADER. Columns: {listed}."
    return None
