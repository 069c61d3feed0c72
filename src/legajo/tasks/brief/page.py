"""A brief as text. Stored words are quoted line by line, so they can neither close the fence nor head an entry."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import get_args

from legajo.memory.intake import BRIEF_TAG
from legajo.tasks.brief.labels import label
from legajo.tasks.brief.records import BriefItem, Kind
from legajo.text import one_line

_OPENS_A_FENCE = re.compile(r"[<＜﹤](?=[\W_]{0,40}legajo)", re.IGNORECASE)
_BRACKETS = str.maketrans("[]", "()")


@dataclass(frozen=True)
class Page:
    date: date
    department: str | None
    language: str
    remarks: tuple[str, ...] = ()
    """Names of labels that say how the brief was made."""

    def render(self, items: Sequence[BriefItem], when_empty: str = "nothing") -> str:
        department = f' department="{html.escape(self.department)}"' if self.department else ""
        lines = [f'<{BRIEF_TAG} date="{self.date}"{department}>']
        names = ["preamble" if items else when_empty, *self.remarks]
        if names[:2] == ["nothing", "no memory"]:  # memory that was withheld may well hold something
            del names[0]
        lines += [label(self.language, name) for name in names]
        for kind in get_args(Kind):
            if entries := [entry(item) for item in items if item.kind == kind]:
                lines += [self.heading(kind), *entries]
        return "\n".join([*lines, f"</{BRIEF_TAG}>"])

    def heading(self, kind: Kind) -> str:
        return f"\n## {label(self.language, kind)}"


def entry(item: BriefItem) -> str:
    head = one_line(f"[{item.ref.translate(_BRACKETS)}] {item.source.translate(_BRACKETS)}")
    quoted = (f"> {line.rstrip()}" for line in item.text.splitlines() if line.strip())
    return _OPENS_A_FENCE.sub("‹", "\n".join([head, *quoted]))
