"""Where each thing is shown. Names go in the query, where no slash or dot of theirs can change the path."""

import re
from typing import Protocol
from urllib.parse import urlencode

_NUMBERED = re.compile(r"(event|lesson|decision|task):([0-9]{1,9})")
_NAMED = ("note", "playbook", "document")


class Passage(Protocol):
    @property
    def ref(self) -> str: ...
    @property
    def start(self) -> int: ...
    @property
    def text(self) -> str: ...


def url(path: str, /, **query: object) -> str:
    given = urlencode({name: value for name, value in query.items() if value not in (None, "")})
    return f"{path}?{given}" if given else path


def to_ref(ref: str) -> str | None:
    """None for a text that is no ref."""
    if numbered := _NUMBERED.fullmatch(ref):
        return f"/{numbered[1]}s/{numbered[2]}"
    kind, _, name = ref.partition(":")
    return url(f"/{kind}s/show", ref=ref) if kind in _NAMED and name[:1].strip() else None


def to_passage(passage: Passage) -> str | None:
    if not passage.ref.startswith("document:"):
        return to_ref(passage.ref)
    end = passage.start + len(passage.text)
    return url("/documents/show", ref=passage.ref, start=passage.start, end=end) + "#passage"
