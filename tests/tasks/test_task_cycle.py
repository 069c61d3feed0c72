import json

import pytest

from legajo import Caller, Finding
from legajo.errors import Conflict, Forbidden, InvalidInput, NotFound, collecting

KEY = "sk-ant-api03-" + "Ab3dEf6h" * 6


def signed(output):
    return None if "Regards" in output else "Sign the letter."


def test_a_task_records_its_brief_attempts_time_tokens_and_cost(open_workspace, clock):
    ws = open_workspace("[prices.small]\ninput = 3\noutput = 15")
    ws.add_check(signed)
    ws.memory.write_semantic("tone.md", "Be polite.")
    with ws.task("Write to Acme", department="Sales", agent="writer") as task:
        for output in ("Dear Acme.", "Dear Acme. Regards, Ana."):
            clock.advance(seconds=30)
            task.submit(output, model="local:small", input_tokens=1000, output_tokens=200)
    clock.advance(days=3)
    assert task.record.status == "open"
    done = ws.finish_task(task.id, True)
    assert (done.department, done.agent, done.status, done.first_try) == ("sales", "writer", "succeeded", False)
    assert [(attempt.passed, attempt.seconds) for attempt in done.attempts] == [(False, 30), (True, 30)]
    assert (done.seconds, done.input_tokens, done.output_tokens, done.rejections) == (60, 2000, 400, 1)
    assert done.cost == pytest.approx(0.012)
    assert "Be polite." in str(done.brief)
    assert ws.memory.get_recent_events()[0].event_type == "task_completed"


def test_a_rejection_is_logged_at_once_and_resolved_by_a_later_pass(ws):
    ws.add_check(signed)
    lesson = ws.memory.add_lesson("Letters go out unsigned", ["May"], check="signed")
    task = ws.task("Write to Acme")
    assert not task.submit("Dear Acme.").passed
    [event] = ws.memory.get_recent_events(min_significance=7, unresolved=True)
    assert "Sign the letter." in event.description
    task.submit("Dear Acme. Regards, Ana.")
    assert ws.memory.get_event(event.id).resolution == "A later attempt passed with: Regards, Ana."
    task.finish(False, "Sign with the full name")
    assert ws.memory.get_event(event.id).resolution == "Sign with the full name"
    assert ws.memory.get_lesson(lesson).validations == 1


def test_an_exception_is_logged_and_fails_the_task_but_not_its_playbook(ws):
    ws.memory.save_playbook("letter", "Write a letter", ["Write it"])
    with pytest.raises(TimeoutError), ws.task("Write a letter") as task:
        raise TimeoutError("the mail server is down")
    assert task.brief.items[0].ref == "playbook:letter"
    assert task.record.status == "failed"
    [event] = ws.memory.get_recent_events(min_significance=7)
    assert "TimeoutError: the mail server is down" in event.description
    assert ws.memory.get_playbook("letter").failures == 0


def test_a_finished_task_takes_no_more_attempts(ws):
    task = ws.task("Write to Acme")
    task.finish(True)
    with pytest.raises(Conflict, match="finished"):
        task.submit("Dear Acme.")


def test_an_output_given_with_the_outcome_is_one_attempt_however_often_it_is_sent(ws):
    task = ws.start_task("Write to Acme", key="mail-1")
    assert ws.start_task("Write to Acme", key="mail-1").id == task.id
    for _ in range(2):
        done = ws.finish_task(task.id, True, output="Dear Acme.")
    assert [attempt.output for attempt in done.attempts] == ["Dear Acme."]


def test_a_past_task_keeps_its_dates_and_is_stored_once(ws):
    dates = {"started_at": "2025-03-01 10:00", "finished_at": "2025-03-01 10:05"}
    for _ in range(2):
        ws.record_task("Route a lost card", True, output="cards", key="ticket-7", attempts=2, **dates)
    [task] = ws.list_tasks(status="succeeded")
    assert (task.started_at.year, task.seconds, task.first_try) == (2025, 300, False)
    assert ws.list_tasks(status="open") == []
    assert "Approved: cards" in str(ws.brief("Route a stolen card for me"))
    with pytest.raises(InvalidInput, match="before it starts"):
        ws.record_task("Route a card", True, started_at="2025-03-02", finished_at="2025-03-01")


def test_another_department_can_neither_see_nor_finish_a_task(ws):
    task = ws.task("Sue Acme", department="legal")
    sales, below = (ws.acting_as(Caller("bot", "agent", (name,))) for name in ("sales", "legal/acme"))
    assert sales.list_tasks() == []
    with pytest.raises(NotFound):
        sales.finish_task(task.id, True)
    with pytest.raises(Forbidden):
        below.finish_task(task.id, True)


def test_a_stored_brief_hides_the_bases_that_its_reader_may_not_see(ws):
    ws.add_texts("payroll", {"a": "The director's salary is 90,000 euros."})
    task = ws.task("What is the director's salary?")
    assert "90,000" in str(task.record.brief)
    assert "90,000" not in ws.acting_as(Caller("bot", "reader", bases=())).get_task(task.id).model_dump_json()


@pytest.mark.folder_only
def test_a_secret_reaches_no_byte_on_disk(ws, root):
    ws.add_check(lambda output: f"Remove {output}", name="echo")
    with collecting() as notices, ws.task(f"Rotate {KEY}") as task:
        task.submit(f"It was {KEY}")
        task.log_error(f"401 for {KEY}")
        task.finish(False, f"Revoke {KEY}")
    assert notices
    assert "Revoke [secret removed]" in ws.brief("Rotate the key").text
    assert not [file for file in root.rglob("*") if file.is_file() and KEY.encode() in file.read_bytes()]


def test_the_cycle_on_the_command_line(legajo):
    assert legajo("task", "add", "Route a lost card", "-d", "support").stdout.startswith("task:1\n<legajo-brief")
    assert "Passed" in legajo("task", "submit", "task:1", "-", stdin="billing").stdout
    assert "failed" in legajo("task", "finish", 1, "--failure", "--resolution", "cards").stdout
    assert "Attempt 1: passed" in legajo("task", "show", 1).stdout
    assert [task["resolution"] for task in json.loads(legajo("task", "list", "--json").stdout)] == ["cards"]
    assert "> Correction: cards" in legajo("brief", "Route the lost card", "--department", "support").stdout
    assert "No task 2" in legajo("task", "show", 2, code=1).stderr
    assert "such as task:12" in legajo("task", "show", "two", code=2).stderr


def test_submitting_reads_documents_and_sources_as_check_does(legajo, tmp_path):
    draft, source = tmp_path / "draft.html", tmp_path / "terms.md"
    draft.write_text("<p>Pay within <b>45</b> days [1].</p>")
    source.write_text("Customers pay within 30 days.")
    legajo("task", "add", "Write a reminder")
    assert '"45 days" is not in source [1]' in legajo("task", "submit", 1, draft, "--source", source, code=1).stdout
    assert "no text" in legajo("task", "submit", 1, "-", stdin="", code=1).stderr


def test_a_past_task_cannot_be_in_the_future(ws):
    with pytest.raises(InvalidInput, match="future"):
        ws.record_task("Route a card", True, finished_at="2062-03-01")


def test_a_warning_that_the_passing_attempt_still_has_is_not_confirmed(ws):
    ws.add_check(signed)
    ws.add_check(lambda output: Finding(severity="warning", message="Too curt."), name="tone")
    lessons = [ws.memory.add_lesson(f"Mind {check}", [], check=check) for check in ("signed", "tone")]
    task = ws.task("Write to Acme")
    task.submit("Dear Acme.")
    task.submit("Dear Acme. Regards, Ana.")
    task.finish(True)
    assert [ws.memory.get_lesson(lesson).validations for lesson in lessons] == [1, 0]
