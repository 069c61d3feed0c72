import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from legajo import Caller, Client
from legajo.errors import Forbidden, InvalidInput, LegajoWarning, LimitExceeded
from tests.documents.convert.files import xlsx
from tests.live_server import serving

EXAMPLE = Path(__file__).parents[2] / "examples" / "tickets.csv"
HEADER, *ROWS = EXAMPLE.read_text(encoding="utf-8").splitlines()


def load(ws, text, kind="events", name="t.csv", **options):
    return ws.import_table(name, text.encode() if isinstance(text, str) else text, kind, **options)


def events(ws):
    return ws.memory.get_recent_events(100, 0)[::-1]


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


def counts(report):
    return report.added, report.updated, report.unchanged


def test_a_ticket_export_becomes_events(ws):
    assert counts(ws.import_path(EXAMPLE, department="Sales")) == (6, 0, 0)
    first, *_, last = found = events(ws)
    assert first.description.startswith("Quote sent in the wrong currency\nThe quote for 40")
    assert (first.department, first.event_type, first.at) == ("sales", "Incident", utc(2026, 1, 14, 9, 12))
    assert (first.resolution[:17], first.resolved_at) == ("Take the currency", utc(2026, 1, 14, 15, 40))
    assert (first.data["Id"], first.data["Organization"]) == ("4101", "Halden Labs")
    assert [event.significance for event in found] == [6, 8, 4, 6, 5, 5]
    assert ws.memory.get_recent_events(unresolved=True) == [last]


def test_a_ticket_export_becomes_tasks_without_the_open_ones(ws):
    report = ws.import_path(EXAMPLE, "tasks")
    assert (report.added, [each.place for each in report.skipped]) == (5, ["line 7"])
    first = ws.list_tasks()[-1]
    assert (first.success, first.agent, first.cost, first.seconds) == (True, "Mara Quill", 0.42, 388 * 60)
    assert counts(ws.import_path(EXAMPLE, "tasks")) == (0, 0, 5)


@pytest.mark.parametrize("first_column", [0, 1], ids=["numbered", "unnumbered"])
def test_a_file_that_grew_and_was_reordered_adds_only_what_is_new(ws, first_column):
    header, *rows = (line.split(",", first_column)[-1] for line in [HEADER, *ROWS])
    load(ws, "\n".join([header, *rows[:4]]))
    assert counts(load(ws, "\n".join([header, *reversed(rows)]))) == (2, 0, 4)
    assert len(events(ws)) == 6


def test_a_ticket_resolved_since_gets_its_resolution_and_an_older_file_does_not_undo_it(ws):
    before = "Id,Subject,Type,Status,Date,Solution\n1,Late,Incident,Open,2026-01-02,\n2,Lost,Incident,Open,2026-01-03,"
    after = before.replace("Open,2026-01-02,", "Solved,2026-01-02,Call first").replace("Open", "Closed")
    with pytest.warns(LegajoWarning, match="later values"):
        assert [counts(load(ws, text)) for text in (before, after, before)] == [(2, 0, 0), (0, 2, 0), (0, 0, 2)]
    assert [(e.resolution, e.failure, e.data["Status"]) for e in events(ws)] == [
        ("Call first", True, "Solved"),
        (None, False, "Closed"),
    ]


def test_a_failed_task_gets_its_later_resolution(ws):
    text = "Tarea;Estado;Fecha;Solución\nPresentar el 303;Fallida;20/01/2026;"
    load(ws, text, "tasks")
    assert counts(load(ws, text + "Renovar el certificado", "tasks")) == (0, 1, 0)
    assert [(task.success, task.resolution) for task in ws.list_tasks()] == [(False, "Renovar el certificado")]


def test_another_system_s_ticket_1_is_another_ticket(ws):
    load(ws, "Id,Subject,Date\n1,Late,2026-01-02")
    assert load(ws, "Id,Subject,Date\n1,Lost,2026-02-09").added == 1


def test_a_spanish_spreadsheet(ws):
    text = (
        "Incidencias del trimestre;;;;\n;;;;\nNº;DESCRIPCIÓN;Fecha de alta;Estado;Coste (€)\n"
        "1;Señal caída;03/02/2026;Resuelta;1.234\n;;;;\n2;Total;25/02/26 9:30;CERRADO;0,5 €\nTotal;;;;1.234,5\n"
    )
    report = load(ws, text.encode("cp1252"), "tasks")
    assert [(each.place, each.reason) for each in report.skipped] == [("line 7", "It is a total.")]
    assert [(task.description, task.started_at, task.cost) for task in ws.list_tasks()] == [
        ("Total", utc(2026, 2, 25, 9, 30), 0.5),
        ("Señal caída", utc(2026, 2, 3), 1234),
    ]


def test_jira_s_csv(ws):
    text = (
        "Summary,Issue key,Issue id,Issue Type,Status,Priority,Resolution,Created,Labels,Labels\n"
        "Crash,OPS-1,100,Bug,Done,Highest,Done,12/Mar/26 2:05 PM,a,b\n"
        "Port it,OPS-2,101,Task,Done,Low,Won't Do,13/Mar/26 9:00 AM,,"
    )
    load(ws, text)
    crash = events(ws)[0]
    assert (crash.at, crash.resolution, crash.failure) == (utc(2026, 3, 12, 14, 5), None, False)
    assert (crash.data["Labels"], crash.data["Resolution"]) == ("a\nb", "Done")
    assert "no outcome" in load(ws, text, "tasks").skipped[0].reason
    assert [(task.description, task.success) for task in ws.list_tasks()] == [("Crash", True)]
    assert ws.memory.get_recent_events(unresolved=True) == []


@pytest.mark.parametrize("wrap", ["{}\n", "[{}]", '{{"total": 1, "issues": [{}]}}', "```json\n{}\n```"])
def test_json_as_an_api_gives_it(ws, wrap):
    body = {"type": "doc", "content": [{"type": "paragraph", "content": [{"type": "text", "text": "On save."}]}]}
    fields = {"summary": "Crash", "description": body, "priority": {"name": "High"}, "created": "2026-03-12T14:05+0100"}
    load(ws, wrap.format(json.dumps({"key": "OPS-1", "fields": fields})), name="t.json")
    assert [(e.description, e.significance, e.at) for e in events(ws)] == [
        ("Crash\nOn save.", 6, utc(2026, 3, 12, 13, 5))
    ]


def workbook(*more):
    def fill(book):
        book.add_worksheet("Portada").write(0, 0, "Informe anual")
        for month, last in ((1, ()), (2, more)):
            sheet = book.add_worksheet(f"Mes {month}")
            rows = (["Registro"], [], ["Fecha", "Asunto"], [datetime(2026, month, 3, 8), f"Caso {month}"], *last)
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)

    return xlsx(fill)


def test_a_workbook_with_a_cover_and_a_sheet_for_each_month(ws):
    assert [each.place for each in load(ws, workbook(), name="t.xlsx").skipped] == ["sheet Portada"]
    assert [event.at for event in events(ws)] == [utc(2026, 1, 3, 8), utc(2026, 2, 3, 8)]
    with pytest.raises(InvalidInput, match='Mes 2, row 5: Fecha: "ayer"'):
        load(ws, workbook(["ayer", "Caso 3"]), name="t.xlsx")


@pytest.mark.parametrize(("cost", "value"), [(0.00005, 0.00005), ("4.2E-01", 0.42), ("1,10E+02", 110)])
def test_a_cost_with_an_exponent(ws, cost, value):
    load(ws, json.dumps({"task": "Reply", "date": "2026-01-02", "success": True, "cost": cost}), "tasks", "t.jsonl")
    assert ws.list_tasks()[0].cost == value


def test_the_command_says_which_departments_the_rows_went_to(legajo, tmp_path):
    rows = (f"Caso {number},2026-01-02,{name}" for number, name in enumerate(["Laboral", "laboral.", "Labral", ""]))
    (file := tmp_path / "t.csv").write_text("\n".join(["Asunto,Fecha,Departamento", *rows]))
    assert "Departments: everyone (1), laboral (2), labral (1)" in legajo("import", file).stdout


@pytest.mark.parametrize(
    "cell",
    ["46036.5", '"46036,5"', "1768392000", "1768392000000", "14.01.2026 12:00", "1/14/2026 1:00 PM +01:00"],
)
def test_dates_as_tools_save_them(ws, cell):
    load(ws, f"Subject,Date\nLate,{cell}")
    assert events(ws)[0].at == utc(2026, 1, 14, 12)


def test_an_ambiguous_date_is_named_by_its_line_and_an_option_settles_it(ws):
    text = 'Subject,Date\n"Two\n""lines""",2026-01-01\n\nLate,03/02/2026'
    with pytest.raises(InvalidInput, match=r'line 5: Date: "03/02/2026".*--day-first or --month-first'):
        load(ws, text)
    assert events(ws) == []
    load(ws, text, day_first=False)
    assert events(ws)[-1].at == utc(2026, 3, 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("Qué,Cuándo\nx,2026-01-01", "--column description=HEADER. Columns: Qué, Cuándo"),
        ("Subject,Date\na,13/01/2026\nb,01/13/2026", "day first"),
        ("Subject,Date\na,2026-01-01\n,2026-01-02", "line 3: The description is empty"),
        ("Subject,Date\na,2026-01-01\nb,2031-01-01", "line 3.*future"),
        ("Date,Subject\n2026-01-01,a\n2026-01-01,c\n2026-01-01,b, and more", "line 4: It has more cells"),
        ("Subject,Date,Closed\na,2026-02-01,2026-01-01", "line 2: It ends"),
        ('Subject,Date,Status,Cost\na,2026-01-01,Done,"1,234"', "line 2.*--decimal-comma"),
        (b"PK\x03\x04broken", "damaged"),
    ],
)
def test_a_bad_file_is_explained_and_nothing_is_stored(ws, text, message):
    with pytest.raises(InvalidInput, match=message):
        load(ws, text, "tasks")
    assert events(ws) == []


def test_the_number_of_rows_has_a_limit(ws):
    with pytest.raises(LimitExceeded, match="200,000 rows"):
        load(ws, "Subject\n" + "a\n" * 200_001)


def test_secrets_are_masked(ws):
    with pytest.warns(LegajoWarning):
        load(ws, "Subject,Date,Password\nIt has password=hunter2hunter2,2026-01-01,swordfish")
    assert (events(ws)[0].description, events(ws)[0].data) == (
        "It has password=[secret removed]",
        {"Password": "[secret removed]"},
    )


def test_a_row_of_another_department_stops_the_whole_import(ws):
    sales = ws.acting_as(Caller("ana", "agent", ("sales",)))
    with pytest.raises(Forbidden):
        load(sales, "Subject,Date,Department\na,2026-01-01,Sales\nb,2026-01-02,Legal")
    assert events(ws) == []


def test_through_a_server(ws):
    with serving(ws, background=False) as url, Client(url) as client:
        assert [client.import_path(EXAMPLE).added for _ in range(2)] == [6, 0]


def test_the_command(legajo, ws, tmp_path):
    (file := tmp_path / "t.csv").write_text("Qué,Fecha,Estado\nCobro,03/02/2026,Facturado", encoding="utf-8")
    command = ["import", file, "--as", "tasks", "--column", "description=que", "--status", "facturado=succeeded"]
    assert "Tasks: 1 added" in legajo(*command, "--day-first", "--dry-run").stdout
    assert ws.list_tasks() == []
    legajo(*command, "--day-first")
    assert ws.list_tasks()[0].started_at == utc(2026, 2, 3)


MADRID = "Id,Subject,Date,Status,Solution\n1,Printer jams,2026-01-02,Open,\n2,Late invoice,2026-01-02,Solved,Resend it"
SEVILLE = (
    "Id,Subject,Date,Status,Solution\n1,Lost badge,2026-01-02,Solved,Print one\n2,No heating,2026-01-02,Solved,Call"
)


def told(records):
    return sorted((record.description, record.resolution or "", record.department) for record in records)


@pytest.mark.parametrize("kind", ["events", "tasks"])
def test_two_offices_tickets_that_share_a_number_and_a_day_are_all_kept(ws, kind):
    madrid = MADRID.replace("Open", "Failed")
    assert [counts(load(ws, text, kind)) for text in (madrid, SEVILLE) * 2] == [(2, 0, 0)] * 2 + [(0, 0, 2)] * 2
    assert told(events(ws) if kind == "events" else ws.list_tasks()) == [
        ("Late invoice", "Resend it", ""),
        ("Lost badge", "Print one", ""),
        ("No heating", "Call", ""),
        ("Printer jams", "", ""),
    ]


def test_another_office_s_ticket_with_the_same_words_keeps_its_own_resolution(ws):
    files = [
        f"{text}\n3,Reset my password,2026-01-02,Solved,{how}"
        for text, how in ((MADRID, "By SMS"), (SEVILLE, "By post"))
    ]
    assert [counts(load(ws, text)) for text in files * 2] == [(3, 0, 0)] * 2 + [(0, 0, 3)] * 2
    assert sorted(event.resolution for event in events(ws) if "password" in event.description) == ["By SMS", "By post"]


def test_like_words_alone_do_not_make_one_ticket(ws):
    text = "Id,Subject,Date\n1,The invoice for {} was sent twice this month,2026-01-02"
    assert [load(ws, text.format(client)).added for client in ("Acme", "Zafiro")] == [1, 1]


@pytest.mark.parametrize("kind", ["events", "tasks"])
def test_a_corrected_subject_and_resolution_replace_the_earlier_ones_for_good(ws, kind):
    before = SEVILLE + "\n3,Slow wifi,2026-01-02,Solved,Reboot"
    after = before.replace("Print one", "Cancel it first").replace("No heating", "No heatings")
    assert counts(load(ws, before, kind)) == (3, 0, 0)
    assert counts(load(ws, after, kind)) == (0, 2, 1)
    with pytest.warns(LegajoWarning, match="keep their later values: 2"):
        assert counts(load(ws, before, kind)) == (0, 0, 3)
    assert told(events(ws) if kind == "events" else ws.list_tasks())[:2] == [
        ("Lost badge", "Cancel it first", ""),
        ("No heatings", "Call", ""),
    ]


def test_a_corrected_status_corrects_the_event_and_the_task(ws):
    text = "Id,Subject,Date,Status\n1,File the return,2026-01-02,{}"
    for kind in ("events", "tasks"):
        assert [counts(load(ws, text.format(status), kind)) for status in ("Done", "Failed")] == [(1, 0, 0), (0, 1, 0)]
    assert (ws.memory.get_event(1).failure, ws.get_task(1).success) == (True, False)


def test_a_resolution_that_a_person_corrected_outlasts_the_next_import(ws):
    load(ws, SEVILLE)
    ws.memory.resolve_event(1, "Cancel the old badge")
    with pytest.warns(LegajoWarning):
        assert counts(load(ws, SEVILLE)) == (0, 0, 2)
    assert ws.memory.get_event(1).resolution == "Cancel the old badge"


@pytest.mark.parametrize("kind", ["events", "tasks"])
@pytest.mark.parametrize("numbers", [("7", "8"), ("", "")], ids=["numbered", "unnumbered"])
def test_filling_in_a_department_moves_the_ticket_and_an_older_file_does_not_bring_it_back(ws, kind, numbers):
    rows = (f"{number},Dismissal letter,2026-01-02,Failed,Always cite the agreement,{{}}" for number in numbers)
    text = "\n".join(["Id,Subject,Date,Status,Solution,Department", *rows])
    load(ws, text.format("", ""), kind)
    assert counts(load(ws, text.format("hr", "legal"), kind)) == (0, 2, 0)
    assert counts(load(ws, text.format("hr", "legal"), kind)) == (0, 0, 2)
    with pytest.warns(LegajoWarning):
        assert counts(load(ws, text.format("", ""), kind)) == (0, 0, 2)
    assert sorted(event.department for event in events(ws)) == ["hr", "legal"]
    sales = ws.acting_as(Caller("bo", "reader", ("sales",)))
    assert (sales.list_tasks(), sales.memory.get_lessons(), sales.memory.list_instructions()) == ([], [], [])
    assert len(ws.memory.list_instructions()) == (2 if kind == "tasks" else 0)


def test_a_reassigned_ticket_moves_and_a_file_given_to_two_departments_is_in_both(ws):
    text = "Id,Subject,Date,Department\n1,Late,2026-01-02,sales\n2,Lost,2026-01-02,{}"
    assert [counts(load(ws, text.format(name))) for name in ("sales", "hr")] == [(2, 0, 0), (0, 1, 1)]
    assert [load(ws, SEVILLE, department=name).added for name in ("legal", "it")] == [2, 2]


def test_a_row_of_units_under_the_header_is_set_aside(ws):
    report = load(ws, "Asunto;Fecha;Estado;Coste\n;aaaa-mm-dd;;€\nCobro;2026-01-02;Hecho;3,50", "tasks")
    assert ([each.place for each in report.skipped], ws.list_tasks()[0].cost) == (["line 2"], 3.5)
