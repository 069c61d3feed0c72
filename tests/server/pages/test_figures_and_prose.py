"""Charts, the HTML report, and markdown."""

import lxml.html
import pytest

from legajo.agent.chats import Source
from legajo.server.pages import formatting
from legajo.server.pages.rendering import Chart

SOURCE = Source(number=1, ref="document:b/a.md", base="b", document="a.md", title="", heading="", start=7, text="Hello")


@pytest.mark.parametrize(
    ("values", "options", "steps"),
    [
        ([0, 0], {"least_step": 1}, [0, 1]),
        ([0.31, None], {}, [0, 0.1, 0.2, 0.3, 0.4]),
        ([100, 420], {"unit": 60}, [0, 120, 240, 360, 480]),
    ],
)
def test_an_axis_is_round_and_covers_the_data(values, options, steps):
    assert Chart("line", "", ["a", "b"], {"x": values}, str, **options).steps == pytest.approx(steps)


def test_bars_stack():
    chart = Chart("bars", "", ["a"], {"x": [30], "y": [10]}, str)
    assert [(mark.y, mark.height) for mark in chart.marks] == [(25, 75), (0, 25)]


def test_the_overview_adds_up_memory_by_month(ws, clock, visitor):
    for count in (2, 3):
        for number in range(count):
            ws.memory.log_event("call", "legal", f"Call {number} of {count}")
        ws.memory.log_event("call", "sales", f"Another of {count}")
        clock.advance(days=31)
    events = visitor.open("/?department=legal").page.xpath("(//figure)[last()]//tbody/tr/td[1]/text()")
    assert events[:2] == ["2", "5"]


def test_finding_in_a_document_marks_each_match(ws, visitor):
    ws.add_texts("leyes", {"a.md": "La **COMPAÑÍA** <b>paga</b> a otra compañía."}, wait=False)
    visitor.open("/documents/show?ref=document:leyes/a.md&keyword=compania")
    assert visitor.page.xpath("//article//mark/text()") == ["COMPAÑÍA", "compañía"]
    assert "La COMPAÑÍA <b>paga</b> a otra compañía." in visitor.text


def test_the_command_writes_the_report_as_one_file(ws, legajo, tmp_path):
    ws.record_task("Reply to Acme", True, department="ventas")
    legajo("report", "--html", tmp_path / "report.html", "--language", "es")
    page = lxml.html.parse(tmp_path / "report.html")
    assert page.xpath("//h1/text()") == ["Informe de la memoria"]
    assert "ventas" in page.xpath("//th/text()")
    assert page.xpath("//script | //@src | //@href") == []
    assert "Cannot write" in legajo("report", "--html", tmp_path / "none" / "report.html", code=1).stderr


def test_only_markers_of_real_sources_become_links():
    html = formatting.answer("A [1], b [1, 2], `x[1]`, in 1 day, [1](https://example.org) <i>", [SOURCE])
    page = lxml.html.fromstring(html)
    assert page.xpath("//a/text()") == ["[1]", "1", "[1]"]
    assert set(page.xpath("//a/@href")) == {formatting.to_passage(SOURCE)}
    assert page.text_content().strip() == "A [1], b [1, 2], x[1], in 1 day, [1](https://example.org) <i>"


@pytest.mark.parametrize(
    ("text", "passage", "marked"),
    [
        ("One. Two. Three.", "Two.", ["Two."]),
        ("# A\n\nOne\n\nTwo\n\nThree", "One\n\nTwo", ["One", "Two"]),
        ("One\nTwo\nThree", "Two", ["Two"]),
        ("|a|\n|-|\n|1|\n|2|\n|3|", "|2|", ["2"]),
    ],
)
def test_the_passage_and_no_more_is_highlighted(text, passage, marked):
    start = text.index(passage)
    page = lxml.html.fromstring(formatting.highlighted(text, start, start + len(passage)))
    assert [element.text_content().strip() for element in page.find_class("passage")] == marked
