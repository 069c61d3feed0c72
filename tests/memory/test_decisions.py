from datetime import date

import pytest

from legajo.errors import InvalidInput, NotFound


def decide(memory, **options):
    return memory.log_decision("Fees vary", ["hourly", "flat"], "Charge a flat fee", "Clients ask for it", **options)


def test_the_journal_keeps_a_decision_with_what_it_rests_on(memory):
    lesson_id = memory.add_lesson("Clients like certainty", [])
    memory.save_playbook("quote", "", ["a"])
    decide(memory, expected_outcome="More clients", lessons=[lesson_id], playbooks=["quote"])
    (decision,) = memory.list_decisions()
    assert (decision.options, decision["reversibility"]) == (["hourly", "flat"], "reversible")
    assert (decision.lessons, decision.playbooks) == ([lesson_id], ["playbook:quote"])
    with pytest.raises(NotFound, match="lesson 99"):
        decide(memory, lessons=[99])


def test_a_review_is_pending_from_its_date_until_it_has_an_outcome(memory, clock):
    due = decide(memory, review_date="2026-06-03")
    decide(memory)
    clock.advance(days=1)
    assert memory.get_pending_reviews() == []
    clock.advance(days=1)
    assert [decision.id for decision in memory.get_pending_reviews()] == [due]
    memory.review_decision(due, "Margins fell", as_expected=False)
    assert memory.get_pending_reviews() == []
    reviewed = memory.get_decision(due)
    assert (reviewed.actual_outcome, reviewed.as_expected, reviewed.reviewed_at) == ("Margins fell", False, clock.now)


def test_a_review_date_is_the_same_however_it_is_spelled_or_is_called_ambiguous(memory):
    for spelling in ("2027-03-01", "1 de marzo de 2027", date(2027, 3, 1)):
        assert memory.get_decision(decide(memory, review_date=spelling)).review_date == date(2027, 3, 1)
    with pytest.raises(InvalidInput, match="ambiguous: write 2027-03-01 if the day comes first"):
        decide(memory, review_date="01/03/2027")
