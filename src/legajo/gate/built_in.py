"""The checks that need no language model, set up for one output."""

from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING

from legajo.gate.prose import Prose
from legajo.gate.run import Check
from legajo.gate.verdict import Finding

if TYPE_CHECKING:
    from legajo.gate.statutes import LawLibrary
    from legajo.memory.subjects import Subjects
    from legajo.search.model_loader import SearchModels


def check_markers(prose: Prose, sources: Mapping[int, str] | None) -> Iterator[Finding]:
    """Report each marker, such as `[3]`, that points to no retrieved source."""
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


def built_in(
    prose: Prose,
    task: str,
    sources: Mapping[int, str] | None,
    open_laws: Callable[[], "LawLibrary"],
    models: Callable[[], "SearchModels"],
    about: str | None,
    clients: Callable[[], "Subjects"],
) -> dict[str, Check]:
    """An output that cites nothing loads no law and no model, and imports nothing for them."""
    from legajo.gate import arithmetic, case_law, unfinished

    checks: dict[str, Check] = {
        "markers": lambda: check_markers(prose, sources),
        "arithmetic": lambda: arithmetic.check(prose, task, sources),
        "unfinished": lambda: unfinished.check(prose, task, about, clients),
        "case law": lambda: case_law.check(prose, sources, open_laws),
    }
    if not (prose.references or sources):
        return checks
    from legajo.gate import cited, figures, support
    from legajo.gate.cited import Jurisdiction
    from legajo.gate.references import ReferenceCheck

    library = open_laws()
    jurisdiction = Jurisdiction(prose, cited.look_up(prose, library.resolve), task, library)
    lookups = jurisdiction.lookups
    attributed = [(sentence, cited.attribution_of(sentence, lookups, sources)) for sentence in prose.sentences]
    return checks | {
        "jurisdiction": jurisdiction,
        "references": ReferenceCheck(prose, lookups, library),
        "quotations": lambda: cited.check(prose, attributed, sources, task),
        "figures": lambda: figures.check(prose, attributed, task),
        "support": lambda: support.check(prose, support.statements(prose, lookups, sources), task, models),
    }
