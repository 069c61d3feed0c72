import pytest

from legajo.errors import ConfigError, ModelError
from tests.scripted_model import ScriptedModel, call

RIGHT = "Según el artículo 9 de la Ley de Huertos Urbanos, las compañías deben regar la parcela dos veces por semana."
WRONG = RIGHT.replace("9", "400")
TASK = "Explica cuándo hay que regar la parcela"


def test_a_rejected_output_is_reworked_with_the_findings(office):
    with ScriptedModel(WRONG, RIGHT) as model:
        ws = office('department = "legal"', rest=f"{model.toml()}[prices.scripted]\ninput = 1000\n")
        ws.memory.add_lesson("Cita el artículo al explicar cuándo regar la parcela.", "Una queja", "legal", 0.9)
        run = ws.agent("help").run(TASK)
    assert (run.success, run.attempts, run.output) == (True, 2, RIGHT)
    assert "Cita el artículo" in "".join(model.said("system", 0))
    assert "400" in model.said("user")[-1]
    task = ws.get_task(run.task_id)
    assert (task.status, task.department, task.agent, task.rejections) == ("succeeded", "legal", "help", 1)
    assert (task.input_tokens, task.cost) == (200, pytest.approx(0.2))


def test_it_fails_at_the_limit(office):
    with ScriptedModel(WRONG, repeat=True) as model:
        ws = office(rest=f"{model.toml()}[tasks]\nmax_attempts = 2\n")
        run = ws.agent("help").run(TASK)
    assert (run.success, len(model.requests), ws.get_task(run.task_id).status) == (False, 2, "failed")


def test_an_unreadable_document_and_an_outage_are_logged_on_the_task(office):
    with ScriptedModel(call("read_document", document="broken.pdf"), 500, repeat=True) as model:
        ws = office(rest=model.toml())
        ws.upload("laws", "broken.pdf", b"%PDF-1.4 nothing")
        with pytest.raises(ModelError):
            ws.agent("help").run(TASK)
    logged = {event.event_type: event.description for event in ws.memory.get_recent_events(min_significance=8)}
    assert "broken.pdf could not be read" in logged["tool_error"]
    assert "500" in logged["api_error"]
    assert [task.status for task in ws.list_tasks()] == ["failed"]


def test_with_no_model_no_task_is_started(ws):
    with pytest.raises(ConfigError, match=r"\[llm\]"):
        ws.agent().run(TASK)
    assert ws.list_tasks() == []
