"""No number that ranks a brief is dead: with any one at zero, a fictional firm's briefs hold something else."""

from dataclasses import fields, replace
from itertools import islice

import pytest

from benchmarks.brief import changes
from benchmarks.brief.firms import Firm
from benchmarks.brief.fit import evidence
from legajo.brief.choice import assemble
from legajo.brief.tuning import RULE_WEIGHTS, TUNING
from legajo.config import Settings
from legajo.core.text import estimate_tokens
from legajo.learning.suspects import WEIGHTS, suspects

pytestmark = pytest.mark.folder_only

NOTHING = 1e-9  # some weights divide
NUMBERS = [field.name for field in fields(TUNING) if field.name != "rule_weights"]
TASKS = 40


def of_rules(ws, firm):
    for labels, _ in islice(firm.replay(ws), TASKS):
        found = evidence(ws, labels["description"], labels["department"], labels.get("about"))
        yield found
        # Few rules are repeated so early, so here each correction counts as said three times.
        yield replace(found, rules=[(replace(rule, task_ids=3 * rule.task_ids), own) for rule, own in found.rules])


def of_the_rest(ws, tasks):
    """In a department with no rules, the same work leaves events, files that tasks used, and unreviewed outputs."""
    ws.add_texts("files", {str(number): labels["output"] for number, labels in enumerate(tasks)})
    for number, labels in enumerate(tasks[:TASKS]):
        ws.memory.log_event("letter", "office", labels["output"][:200])
        task = ws.task(labels["description"], department="office")
        task.log_error(labels["description"][:80])
        task.submit(labels["output"])
        task.finish(True, used=f"document:files/{number + 1}", reviewed=bool(number % 2))
    for labels in tasks[TASKS : TASKS + 15]:
        found = evidence(ws, labels["description"], "office")
        yield found
        yield replace(found, boilerplate_slots=frozenset(match.slot for match in found.passages[::2]))
        yield replace(found, passages=[match._replace(similarities=None) for match in found.passages])


@pytest.fixture(scope="module")
def briefs():
    """Return a function that tells whether a tuning changes what any of the firm's briefs holds, at two budgets."""
    firm = Firm("solicitors")
    with firm.workspace() as ws:
        found = [*of_rules(ws, firm), *of_the_rest(ws, firm.labels["tasks"])]

    def held(tuning):
        for each in reversed(found):
            for budget in (500, 2000):
                brief = assemble(each, Settings(), None, budget, estimate_tokens, tuning)
                yield {(item.ref, item.kind, item.doubtful) for item in brief.items}

    tuned = list(held(TUNING))
    return lambda tuning: any(new != old for new, old in zip(held(tuning), tuned, strict=True))


@pytest.mark.parametrize("name", NUMBERS)
def test_each_number_changes_a_brief(briefs, name):
    assert briefs(replace(TUNING, **{name: NOTHING}))


@pytest.mark.parametrize("name", RULE_WEIGHTS)
def test_each_signal_of_a_rule_changes_a_brief(briefs, name):
    assert briefs(replace(TUNING, rule_weights=RULE_WEIGHTS | {name: 0.0}))


@pytest.fixture(scope="module")
def desks():
    return [each for file in sorted(changes.DESKS.glob("*.toml")) for each in changes.of_desks(file)]


def test_most_changes_of_rule_are_found_with_few_false_pairs(desks):
    found, false = changes.count(desks, WEIGHTS)
    assert found >= 0.8 * sum(each.is_a_change for each in desks)
    assert false < found


@pytest.mark.parametrize("name", WEIGHTS)
def test_each_sign_of_a_change_alters_which_rules_are_doubted(desks, name):
    assert any(suspects(each.doubts, WEIGHTS | {name: 0.0}) != suspects(each.doubts) for each in desks)
