from concurrent.futures import ThreadPoolExecutor

import pytest

from legajo.errors import UnreadableDocument
from legajo.knowledge.converters import convert
from tests.converters.files import PICTURE, column, draw, lines, outline, pdf

LEFT = [
    "The keeper climbs the tower at",
    "dusk and trims all the wicks so",
    "that the light can be seen from",
    "the far side of the bay by each",
    "boat that comes in to land its",
]
RIGHT = [
    "catch before the market opens,",
    "and he writes in the log book",
    "the hour at which it passed by",
    "the rocks at the mouth of the",
    "river on its way to the quay.",
]


def read(*pages, **options):
    return convert("a.pdf", pdf(pages, **options))


@pytest.mark.parametrize(
    "page",
    [
        column(LEFT) + column(RIGHT, left=320),
        column(RIGHT, left=320) + column(LEFT),
        "".join(draw(LEFT[i], 72, 720 - 12 * i) + draw(RIGHT[i], 320, 720 - 12 * i) for i in range(5)),
        "0 1 -1 0 780 0 cm\n" + column(LEFT) + column(RIGHT, left=320),
        column(LEFT) + draw("Copy for the archive", 20, 300, turn="0 1 -1 0") + column(RIGHT, left=320),
    ],
    ids=["in order", "right first", "across", "turned", "margin stamp"],
)
def test_two_columns_read_in_order_however_they_are_drawn(page):
    assert lines(read(page)) == [" ".join(LEFT + RIGHT)]


def test_hyphens_at_line_ends():
    page = column(
        [
            "A well-known rule of the light-",
            "house is that all of the well-",
            "known ships greet the Anglo-",
            "Saxon keeper.",
        ]
    )
    assert lines(read(page)) == [
        "A well-known rule of the lighthouse is that all of the well-known ships greet the Anglo-Saxon keeper."
    ]


def test_running_lines_go_and_a_sentence_crosses_pages():
    bodies = [["The fee is paid on the first"], ["day of each month."], ["Nothing else is owed."]]
    document = read(
        *(
            draw("Harbour rules", 72, 770) + column(body) + draw(f"Page {number} of 3", 280, 30)
            for number, body in enumerate(bodies, 1)
        )
    )
    assert lines(document) == ["Harbour rules", "The fee is paid on the first day of each month.", bodies[2][0]]
    assert [document.text[start:][:7] for start in document.pages] == ["Harbour", "day of ", "Nothing"]


def test_figures_at_the_foot_of_each_page_are_not_page_numbers():
    pages = (draw(f"Total {total}", 72, 60) + draw(f"{total * 2}", 72, 30) for total in (120, 340))
    assert read(*pages).text.split() == ["Total", "120", "240", "Total", "340", "680"]


def test_bookmarks_are_headings():
    pages = [column(["1 Fees", "Ten euros a day."]), "", column(["Boats leave at dawn."])]
    document = read(*pages, bookmarks=[("Fees", 0), ("Hours", 2)])
    assert outline(document) == [(1, "1 Fees"), (1, "Hours")]
    assert document.headings[1].start == document.pages[1] == document.pages[2]


def test_a_law_gets_its_outline():
    page = [
        "TÍTULO I",
        "De los faros",
        "Artículo 1. Objeto.",
        "Esta ley regula los faros, conforme al",
        "artículo 5 de la Ley de Costas de 1988.",
        "Artículo 2. Ámbito. Se aplica en toda la",
        "costa.",
    ]
    document = read(column(page))
    assert outline(document) == [(1, "TÍTULO I De los faros"), (2, "Artículo 1. Objeto."), (2, "Artículo 2. Ámbito.")]
    assert "conforme al artículo 5 de la Ley" in document.text


def test_an_article_is_not_joined_to_a_heading_that_fills_its_line():
    page = column(["Sección primera. Disposiciones comunes", "Artículo ochenta.", "El seguro cubre los riesgos."])
    assert outline(read(page)) == [(1, "Sección primera. Disposiciones comunes"), (2, "Artículo ochenta.")]


def test_large_type_gives_title_and_headings_when_nothing_else_does():
    page = draw("Port guide", 72, 760, 20) + draw("Mooring", 72, 735, 14) + column([*LEFT, *RIGHT], top=715)
    document = read(page, title="Microsoft Word - guide.doc")
    assert (document.title, outline(document)) == ("Port guide", [(1, "Port guide"), (2, "Mooring")])
    assert read(page, title="Guide to the port").title == "Guide to the port"


def test_a_table_row_carries_its_column_names():
    rows = [["Port", "Fee", "Note"], ["Vigo", "9", "Closed on"], ["", "", "holidays"], ["Cádiz", "", "Free"]]
    cells = (draw(cell, 72 + 120 * x, 700 - 12 * y) for y, row in enumerate(rows) for x, cell in enumerate(row) if cell)
    assert lines(read("".join(cells) + draw("Fees may change.", 72, 630))) == [
        "Port: Vigo | Fee: 9 | Note: Closed on holidays",
        "Port: Cádiz | Note: Free",
        "Fees may change.",
    ]


@pytest.mark.parametrize("stamp", ["", draw("Scanned with a phone", 72, 20)])
def test_a_scan_is_refused(stamp):
    with pytest.raises(UnreadableDocument, match=r"scanned.*OCR"):
        read(PICTURE + stamp, "", PICTURE + stamp)


def test_scanned_pages_among_others_are_named():
    assert read(column(LEFT), PICTURE).metadata == {"scanned_pages": "2"}


def test_a_password_is_reported():
    lock = f"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'11' * 32}>/U<{'22' * 32}>>>"
    with pytest.raises(UnreadableDocument, match="password"):
        read(column(LEFT), trailer=lock)


def test_many_threads():
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: read(column(LEFT)).text, range(40))) == {" ".join(LEFT) + "\n"}
