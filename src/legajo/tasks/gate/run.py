"""Running the checks in order, and turning their findings into a verdict."""

from collections.abc import Callable, Iterable, Mapping

from legajo.tasks.gate.verdict import Finding, Verdict, decide
from legajo.text import fold

Check = Callable[[], Iterable[Finding]]
MAX_ERRORS_OF_A_CHECK = 100
BUILT_IN = ("markers", "references", "quotations", "figures", "judge")


def run(checks: Mapping[str, Check], priorities: Mapping[str, str], threshold: float) -> Verdict:
    """Every check runs, so that one rework can mend everything. Those with priority go first."""
    rank = {name: position for position, name in enumerate(priorities)}
    findings = []
    for name in sorted(checks, key=lambda name: rank.get(fold(name), len(rank))):
        errors = 0
        for finding in checks[name]():
            update = {"check": finding.check or name}
            if finding.severity == "warning" and (lesson := priorities.get(fold(name))):
                update |= {"severity": "error", "message": f"{finding.message} This rejects because of {lesson}."}
            findings.append(finding.model_copy(update=update))
            if (errors := errors + (findings[-1].severity == "error")) == MAX_ERRORS_OF_A_CHECK:
                break
    return decide(findings, threshold)
