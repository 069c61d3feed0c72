from datetime import date, datetime, time

import pytest

from legajo.errors import LimitExceeded, UnreadableDocument
from legajo.knowledge.converters import convert
from legajo.knowledge.converters.tables import find_header, read_rows
from tests.converters.files import lines, ods, outline, sheet, xlsx

ROWS = ["Nombre: Ana Muñoz | Ciudad: Vigo | Importe: 12,5", "Nombre: Luis | Ciudad: León | Importe: 8,25"]
CSV = "Nombre;Ciudad;Importe\nAna Muñoz;Vigo;12,5\nLuis;León;8,25\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        CSV,
        CSV.replace(";", "\t"),
        CSV.replace(";", " | "),
        CSV.replace("\n", "\r\n;;\r\n\r\n"),
        f"sep=;\n{CSV}",
        f"```csv\n{CSV}```\n",
        'Nombre, Ciudad, Importe\n"Ana\nMuñoz", Vigo, "12,5"\nLuis, León, "8,25"',
    ],
)
def test_a_csv_reads_the_same_however_it_was_saved(text, encoding):
    assert lines(convert("a.csv", text.encode(encoding))) == ROWS


def test_title_rows_stay_above_the_table():
    content = f"Ventas, 2025\nFecha:;hoy;\n\n{CSV}".encode()
    assert find_header(read_rows(content)) == 2
    assert lines(convert("a.csv", content)) == ["Ventas, 2025", "Fecha: hoy", *ROWS]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ana,12\nLuis,8", ["Ana | 12", "Luis | 8"]),
        ("Ana,12,No,No,Yes\nLuis,8,No,Yes,Yes", ["Ana | 12 | No | No | Yes", "Luis | 8 | No | Yes | Yes"]),
        ("Name:,City:\nAna,Vigo\nEva,León", ["Name: Ana | City: Vigo", "Name: Eva | City: León"]),
        ("Name,City", ["Name | City"]),
        (",2024,2025\nSales,5,5", ["Sales | 2024: 5 | 2025: 5"]),
        (
            "Name,City\nAna,Vigo,extra\nLuis\nEva,León",
            ["Name: Ana | City: Vigo | extra", "Name: Luis", "Name: Eva | City: León"],
        ),
        ("Note\nLate, again\nFine\nPaid", ["Note: Late, again", "Note: Fine", "Note: Paid"]),
        (
            "Id,Name,Due,Note,Owner\n1,Ana,,,\n2,Eva,,x,y",
            ["Id | Name | Due | Note | Owner", "Id: 1 | Name: Ana", "Id: 2 | Name: Eva | Note: x | Owner: y"],
        ),
    ],
)
def test_irregular_tables_lose_nothing(text, expected):
    assert lines(convert("a.csv", text.encode())) == expected


def test_a_long_cell_is_read_whole():
    assert read_rows(b"a,b\n1," + b"x" * 300_000)[1] == ["1", "x" * 300_000]


def test_a_quote_left_open_is_reported_with_its_line():
    with pytest.raises(UnreadableDocument, match="line 2 is never closed"):
        read_rows(b'a,b\n1,"open\n2,x\n3,y\n')
    assert read_rows(b'a,b\n1,"two\nlines"') == [["a", "b"], ["1", "two\nlines"]]


def test_values_come_out_as_people_see_them():
    values = [12, 0.1 + 0.2, date(2025, 3, 1), datetime(2025, 3, 1, 9, 30), time(9, 30), True, 600123456789]
    book = convert("a.xlsx", sheet([list("abcdefg"), values]))
    assert outline(book) == [(1, "Data")]
    assert (
        lines(book)[1] == "a: 12 | b: 0.3 | c: 2025-03-01 | d: 2025-03-01 09:30 | e: 09:30 | f: TRUE | g: 600123456789"
    )


def test_several_tables_on_a_sheet_keep_their_own_names():
    rows = [
        ["Name", "Age", None, "Item", "Stock"],
        ["Ana", 31, None, "Rope", 4],
        ["Eva", 40],
        [],
        [],
        ["Prices"],
        ["Port", "Fee"],
        ["Vigo", 9],
        [],
        ["Cádiz", 7],
    ]
    assert lines(convert("a.xlsx", sheet(rows)))[1:] == [
        "Name: Ana | Age: 31",
        "Name: Eva | Age: 40",
        "Item: Rope | Stock: 4",
        "Prices",
        "Port: Vigo | Fee: 9",
        "Port: Cádiz | Fee: 7",
    ]


def test_empty_rows_in_a_table_of_words_do_not_end_it():
    rows = [["Staff"], [], ["Name", "City"], [], ["Ana", "Vigo"], ["Eva", "León"], [], ["Luis", "Lugo"]]
    assert lines(convert("a.xlsx", sheet(rows)))[1:] == [
        "Staff",
        "Name: Ana | City: Vigo",
        "Name: Eva | City: León",
        "Name: Luis | City: Lugo",
    ]


def test_merged_cells_apply_to_all_they_cover_and_hidden_sheets_are_skipped():
    def fill(book):
        page = book.add_worksheet()
        for cells, value in {"B2:D2": "Budget", "B3:B4": "Region", "C3:D3": "Sales", "B5:B6": "North"}.items():
            page.merge_range(cells, value)
        for start, row in {"C4": ["Plan", "Actual"], "C5": [1, 2], "C6": [3, 4]}.items():
            page.write_row(start, row)
        hidden = book.add_worksheet()
        hidden.write("A1", "workings")
        hidden.hide()

    assert lines(convert("a.xlsx", xlsx(fill)))[1:] == [
        "Budget",
        "Region: North | Sales Plan: 1 | Sales Actual: 2",
        "Region: North | Sales Plan: 3 | Sales Actual: 4",
    ]


def ods_row(text, down=1, across=1):
    cell = f'<table:table-cell table:number-columns-repeated="{across}"'
    cell += f' office:value-type="string"><text:p>{text}</text:p></table:table-cell>' if text else "/>"
    return f'<table:table-row table:number-rows-repeated="{down}">{cell}</table:table-row>'


def test_open_document():
    content = ods(ods_row("City") + ods_row("Vigo") + ods_row("", 1_000_000, 1024))
    assert lines(convert("a.ods", content)) == ["Data", "City: Vigo"]


def test_a_sheet_too_large_to_hold_is_refused_before_it_is_read():
    def fill(book):
        page = book.add_worksheet()
        page.write("A1", "near")
        page.write("XFD1048576", "far")

    for name, content in {"a.xlsx": xlsx(fill), "a.ods": ods(ods_row("x", 1_000_000, 1024))}.items():
        with pytest.raises(LimitExceeded, match="stray cells"):
            convert(name, content)


def test_one_long_text_repeated_in_many_cells_is_refused():
    with pytest.raises(LimitExceeded, match="once expanded"):
        convert("a.xlsx", sheet([["x" * 32_000] * 200] * 100))
