"""A PDF's tables keep their rows, and no value takes a name that the page does not give it."""

import pytest

from legajo.documents.convert import convert
from tests.documents.convert.files import column, draw, lines, pdf

PORTS = [["Port", "Berths", "Note"], ["Vigo", "9", "Open"], ["Noia", "14", "Closed"], ["Muros", "3", "Open"]]
NAMED = [f"Port: {port} | Berths: {berths} | Note: {note}" for port, berths, note in PORTS[1:]]
WORDS = [["Pen", "Blue", "Lugo"], ["Ink", "Red", "Vigo"], ["Pad", "Green", "Soria"]]


def read(*pages):
    """The pages may use /B, a bold font."""
    content = pdf(pages).replace(b"/Font<<", b"/Font<</B<</Type/Font/Subtype/Type1/BaseFont/Courier-Bold>>")
    return lines(convert("a.pdf", content))


def cells(rows, bold=0, by_columns=False, step=14):
    """The first `bold` rows are bold."""
    places = [(y, x) for y, row in enumerate(rows) for x, cell in enumerate(row) if cell]
    drawn = ""
    for y, x in sorted(places, key=lambda place: place[::-1] if by_columns else place):
        text = column(rows[y][x].split("\n"), 75 + 120 * x, 700 - step * y)
        drawn += text.replace("/F", "/B") if y < bold else text
    return drawn


def grid(rows, columns, step=30):
    return "".join(f"{72 + 120 * x} {712 - step * y} 120 {-step} re S\n" for y in range(rows) for x in range(columns))


def plain(rows):
    return [" | ".join(row) for row in rows]


def test_a_row_carries_its_column_names():
    rows = [["Port", "Fee", "Note"], ["Vigo", "9", "Closed on"], ["", "", "holidays"], ["Cádiz", "", "Free"]]
    assert read(cells(rows, step=12) + draw("Fees may change.", 72, 630)) == [
        "Port: Vigo | Fee: 9 | Note: Closed on holidays",
        "Port: Cádiz | Note: Free",
        "Fees may change.",
    ]


@pytest.mark.parametrize(
    "rows",
    [
        WORDS,
        PORTS[1:],
        [["Landlord", "Irene Valcarce"], ["Rent", "900"], ["Deposit", "1800"]],
        [["A-12", "Vigo", "Pending"], ["B-07", "Noia", "14"], ["C-15", "Muros", "3"]],
        [["Pen", "", "Lugo"], ["Ink", "Red", "Vigo"], ["Pad", "Green", "Soria"]],
    ],
    ids=["words", "figures", "labels", "codes", "empty cell"],
)
def test_a_row_of_data_is_never_the_header(rows):
    assert read(cells(rows)) == [line.replace("  ", " ") for line in plain(rows)]


def test_bold_type_marks_a_header():
    assert read(cells([["Item", "Colour"], ["Ink", "Red"], ["Pad", "Green"]], bold=1)) == [
        "Item: Ink | Colour: Red",
        "Item: Pad | Colour: Green",
    ]


@pytest.mark.parametrize("repeated", [[], PORTS[:1]], ids=["bare", "with its header again"])
def test_a_table_goes_on_under_the_header_of_the_page_before(repeated):
    assert read(cells(PORTS[:2]), cells(repeated + PORTS[2:])) == NAMED


def test_another_table_on_the_next_page_does_not_take_that_header():
    assert read(cells(PORTS), cells(WORDS)) == NAMED + plain(WORDS)


def test_a_second_header_ends_the_first():
    second = cells([[""]] * 4 + [["Item", "Colour", "Depot"]], bold=5) + cells([[""]] * 5 + WORDS)
    found = read(cells(PORTS, bold=1) + second)
    assert found[:3] == NAMED
    assert found[-1] == "Item: Pad | Colour: Green | Depot: Soria"


def test_a_table_drawn_by_columns_keeps_its_rows():
    assert read(cells(PORTS, by_columns=True)) == NAMED
    assert read(cells(WORDS, by_columns=True)) == plain(WORDS)


def test_two_addresses_side_by_side_are_not_rows():
    text = " ".join(
        read(column(["Olmedo SL", "Mayor Street", "Soria"]) + column(["Ana Roca", "Quay Lane", "Vigo"], 320))
    )
    assert text == "Olmedo SL Mayor Street Soria Ana Roca Quay Lane Vigo"


def test_neighbouring_figures_do_not_fuse():
    # One string, "30", whose spacing carries the 0 to the next column.
    rows = (draw(team, 75, y) + f"q 114 Tc {draw(score, 195, y)} Q " for team, score, y in [("Vigo", "30", 686)])
    assert read(cells([["Team", "Won", "Lost"]]) + "".join(rows)) == ["Team: Vigo | Won: 3 | Lost: 0"]
    assert read(draw("Room 3", 72, 700) + draw("120", 200, 700)) == ["Room 3 | 120"]


def test_a_label_with_no_name_above_it_does_not_join_its_figure():
    rows = [["", "Plan", "Actual"], ["Quay 1", "100", "90"], ["Quay 2", "50", "70"]]
    assert read(cells(rows, bold=1)) == ["Quay 1 | Plan: 100 | Actual: 90", "Quay 2 | Plan: 50 | Actual: 70"]


@pytest.mark.parametrize("markers", ["ooo", "•••", "123", ["A.", "B.", "C."], ["[1]", "[2]", "[3]"]])
def test_a_list_is_no_table(markers):
    items = list(zip(markers, ["Bring boots.", "Bring rope.", "Bring a lamp."], strict=True))
    page = "".join(draw(mark, 72, 700 - 14 * y) + draw(item, 110, 700 - 14 * y) for y, (mark, item) in enumerate(items))
    assert " ".join(read(page)) == " ".join(f"{mark} {item}" for mark, item in items)


@pytest.mark.parametrize("by_columns", [False, True])
def test_ruled_lines_hold_a_cell_together(by_columns):
    rows = [["Port", "Harbour\nMaster"], ["Vigo\nNorth", "Ana Roca"], ["Noia", "Luis\nPazos"]]
    underline = "195 668 40 0.5 re f\n"
    assert read(grid(3, 2) + underline + cells(rows, bold=1, by_columns=by_columns, step=30)) == [
        "Port: Vigo North | Harbour Master: Ana Roca",
        "Port: Noia | Harbour Master: Luis Pazos",
    ]


def test_an_invoice_that_rules_its_columns_and_not_its_items():
    frame = grid(1, 2) + "72 682 120 -90 re 192 682 120 -90 re S\n"
    assert read(frame + cells([["Item", "Price"], ["Rope\nLamp with\nspare wick", "30\n12"]], bold=1, step=30)) == [
        "Item: Rope | Price: 30",
        "Item: Lamp with spare wick | Price: 12",
    ]
