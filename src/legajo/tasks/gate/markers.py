"""Markers point to sources that were retrieved."""

from collections.abc import Iterator, Mapping

from legajo.tasks.gate.prose import Prose
from legajo.tasks.gate.verdict import Finding


def check(prose: Prose, sources: Mapping[int, str] | None) -> Iterator[Finding]:
    if sources is None:
        for marker in prose.markers[:1]:
            message = "The markers were not checked, because the sources that they stand for were not given."
            yield prose.finding((marker.start, marker.end), "not checked", message)
        return
    retrieved = ", ".join(f"[{number}]" for number in sorted(sources)[:30])
    fix = f"Cite one of {retrieved}" if sources else "Nothing was retrieved: search first"
    reported: set[int] = set()
    for marker in prose.markers:
        if unknown := [number for number in marker.numbers if number not in sources and number not in reported]:
            reported.update(unknown)
            message = f"The marker [{unknown[0]}] points to no retrieved source. {fix}, or drop the claim."
            yield prose.finding((marker.start, marker.end), "error", message)
