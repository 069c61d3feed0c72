from datetime import date, datetime, time

import pytest

from legajo.documents.convert import convert
from legajo.errors import LimitExceeded
from legajo.importing.sheets import read_sheets
from tests.documents.convert.files import lines, ods, outline, sheet, xlsx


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
    assert lines(convert("a.xlsx", sheet(rows, bold={0, 6})))[1:] == [
        "Name: Ana | Age: 31",
        "Name: Eva | Age: 40",
        "Item: Rope | Stock: 4",
        "Prices",
        "Port: Vigo | Fee: 9",
        "Port: Cádiz | Fee: 7",
    ]


def test_empty_rows_in_a_table_of_words_do_not_end_it():
    rows = [["Staff"], [], ["Name", "City"], [], ["Ana", "Vigo"], ["Eva", "León"], [], ["Luis", "Lugo"]]
    assert lines(convert("a.xlsx", sheet(rows, bold={2})))[1:] == [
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
    assert lines(convert("a.ods", content)) == ["Data", "City", "Vigo"]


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


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (1005, "00000", "01005"),
        (0.105, "0.0%", "10.5%"),
        (0.04, 9, "4%"),
        (2500, '"£"#,##0.00', "£2,500.00"),
        (-2500.5, "#,##0.00\\ [$€-C0A]", "-2,500.50 €"),
        (-2500, "#,##0_);(#,##0)", "(2,500)"),
        (-25, "0.00;[Red]0.00", "-25.00"),
        (0, '_-* #,##0.00_-;\\-* #,##0.00_-;_-* "-"??_-;_-@_-', "-"),
        (2.675, "0.00", "2.68"),
        (0.5, "#.##", ".5"),
        (1_250_000, '0.0,,"M"', "1.3M"),
        (600123456, "000-000-000", "600-123-456"),
        (1.75, "# ?/?", "1 3/4"),
        (12345, "0.00E+00", "1.23E+04"),
        (30, 'General" days"', "30 days"),
        (1500, '[>=1000]0.0,"k";0', "1.5k"),
    ],
)
def test_a_number_reads_as_its_format_shows_it(value, code, shown):
    content = xlsx(lambda book: book.add_worksheet().write("B2", value, book.add_format({"num_format": code})))
    assert lines(convert("a.xlsx", content))[1:] == [shown]


def fees(book):
    page, struck = book.add_worksheet(), book.add_format({"font_strikeout": True})
    page.add_table("B2:D6", {"columns": [{"header": name} for name in ("Port", "Margin", "Fee")]})
    for row, port in enumerate(["Vigo", "Draft", "Cádiz", "Gijón"], 2):
        page.write_row(row, 1, [port, 7])
    page.write("D3", 0.125, book.add_format({"num_format": "0%"}))
    page.write_rich_string("D5", struck, "40", "55 euros")
    page.write("D6", 9, struck)
    page.write_comment("D3", "Until May")
    page.write_comment("H9", "Ask Eva")
    page.set_row(3, options={"hidden": True})
    page.set_column("C:C", options={"hidden": True})


def test_comments_are_kept_and_what_is_hidden_or_struck_is_left_out():
    assert lines(convert("a.xlsx", xlsx(fees)))[1:] == [
        "Port: Vigo | Fee: 13% [Comment: Until May]",
        "Port: Cádiz | Fee: 55 euros",
        "Port: Gijón",
        "[Comment: Ask Eva]",
    ]


def test_the_importer_gets_every_row_with_its_stored_values():
    [page] = read_sheets("a.xlsx", xlsx(fees))
    assert page.rows[1:3] == [["Vigo", "7", "0.125"], ["Draft", "7", ""]]
    assert page.place(2) == "Sheet1, row 4"


def test_open_document_reads_as_it_is_shown():
    rate = """<table:table-row><table:table-cell office:value-type="percentage" office:value="0.1">
        <office:annotation><text:p>Reduced</text:p></office:annotation><text:p>10 %</text:p>
        </table:table-cell></table:table-row>"""
    hidden = ods_row("Draft").replace("<table:table-row", '<table:table-row table:visibility="collapse"')
    assert lines(convert("a.ods", ods(hidden + rate))) == ["Data", "10 % [Comment: Reduced]"]


def test_the_rows_that_a_filter_hides_are_counted():
    def fill(book):
        page = book.add_worksheet("Sales")
        page.write_column(0, 0, ["Vigo", "Lugo", None, "León"])
        for row in (1, 2, 9):
            page.set_row(row, options={"hidden": True})

    book = convert("a.xlsx", xlsx(fill))
    assert (lines(book), book.metadata) == (["Sales", "Vigo", "León"], {"hidden_rows": "1 in Sales"})
