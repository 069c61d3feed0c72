"""Word's automatic numbers. The file stores only the rule, yet people cite "Cláusula 4.2" by the result."""

import re
from dataclasses import dataclass

from legajo.knowledge.converters.archive import Element, attribute

_ROMAN = [(1000, "m"), (900, "cm"), (500, "d"), (400, "cd"), (100, "c"), (90, "xc"), (50, "l"), (40, "xl")]
_ROMAN += [(10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i")]


@dataclass(frozen=True)
class _Level:
    style: str = "decimal"
    pattern: str = ""
    start: int = 1
    all_decimal: bool = False


class Numbering:
    def __init__(self, definitions: Element | None) -> None:
        self._levels: dict[str, dict[int, _Level]] = {}
        self._family: dict[str, str] = {}
        self._restarts: dict[tuple[str, int], int] = {}
        self._counts: dict[str, dict[int, int]] = {}
        if definitions is None:
            return
        families = {attribute(f, "abstractNumId"): _levels(f) for f in definitions.findall("{*}abstractNum")}
        for instance in definitions.findall("{*}num"):
            list_id, family = attribute(instance, "numId"), attribute(instance.find("{*}abstractNumId"), "val")
            self._family[list_id] = family
            self._levels[list_id] = families.get(family, {}) | _levels(instance)
            for override in instance.findall("{*}lvlOverride"):
                if start := attribute(override.find("{*}startOverride"), "val"):
                    self._restarts[list_id, int(attribute(override, "ilvl"))] = int(start)

    def advance(self, list_id: str, depth: int) -> str:
        """Count one more paragraph of the list, and give what Word shows before it."""
        levels = self._levels.get(list_id, {})
        if (level := levels.get(depth)) is None:
            return ""
        if level.style == "bullet":
            return "-"
        # Lists of one family share their count, until one of them restarts it.
        counts = self._counts.setdefault(self._family[list_id], {})
        counts[depth] = self._restarts.pop((list_id, depth), counts.get(depth, level.start - 1) + 1)
        for deeper in [other for other in counts if other > depth]:
            del counts[deeper]

        def spell(placeholder: re.Match[str]) -> str:
            index = int(placeholder[1]) - 1
            of = levels.get(index, _Level())
            return _spell(counts.get(index, of.start), "decimal" if level.all_decimal else of.style)

        return re.sub(r"%(\d)", spell, level.pattern)


def _levels(parent: Element) -> dict[int, _Level]:
    return {
        depth: _Level(
            attribute(level.find("{*}numFmt"), "val"),
            attribute(level.find("{*}lvlText"), "val")[:100],
            int(attribute(level.find("{*}start"), "val") or 1),
            level.find("{*}isLgl") is not None,
        )
        for level in parent.iter("{*}lvl")
        if 0 <= (depth := int(attribute(level, "ilvl") or 0)) < 9
    }


def _spell(number: int, style: str) -> str:
    if style == "none":
        return ""
    if not 0 < number < 4000 or not style.endswith(("Letter", "Roman")):
        return f"{number:02}" if style == "decimalZero" else str(number)
    if style.endswith("Letter"):
        text = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    else:
        text = ""
        for value, letters in _ROMAN:
            times, number = divmod(number, value)
            text += letters * times
    return text.upper() if style.startswith("upper") else text
