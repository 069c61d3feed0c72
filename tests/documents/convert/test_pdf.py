from concurrent.futures import ThreadPoolExecutor

import pytest

from legajo.documents.convert import convert
from legajo.errors import UnreadableDocument
from tests.documents.convert.files import column, draw, lines, outline, pdf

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


def test_a_paragraph_that_opens_every_page_is_no_running_header():
    notice = ["This offer is valid for thirty days, and", "does not include delivery."]
    document = read(*(column(notice, top=700) + draw(f"Client: {name}.", 72, 640) for name in ("Ana", "Luis", "Eva")))
    assert document.text.count(" ".join(notice)) == 3


def test_a_paragraph_that_reaches_the_margin_of_every_page_stays_whole():
    document = read(*(column([*LEFT, f"fish at {port}."], top=770) for port in ("Vigo", "Muros", "Noia")))
    assert document.text.count(" ".join(LEFT)) == 3


def test_articles_that_keep_step_with_the_pages_stay():
    pages = (draw(f"Artículo {n}", 72, 760) + draw(f"Se paga en {town}.", 72, 700) for n, town in enumerate("XYZ", 1))
    assert outline(read(*pages)) == [(1, "Artículo 1"), (1, "Artículo 2"), (1, "Artículo 3")]


@pytest.mark.parametrize(("footer", "size"), [("Schedule A", 10), ("Section 2 Fees - {}", 8), ("Olmedo Ports", 16)])
def test_a_footer_is_said_once_and_is_no_heading(footer, size):
    bodies = [column([f"Clause {n}. {name}", *LEFT], top=700) for n, name in enumerate(["Fees", "Hours", "Fines"], 1)]
    document = read(*(body + draw(footer.format(n), 72, 30, size) for n, body in enumerate(bodies, 1)))
    assert [title for _, title in outline(document)] == ["Clause 1. Fees", "Clause 2. Hours", "Clause 3. Fines"]
    assert document.text.count(footer[:9]) == 1


def form(page, *widgets, listed=True):
    """A page with widgets. Their entries are written into a file without a table of offsets, which PDFium rebuilds."""
    numbers = range(20, 20 + len(widgets))
    references = " ".join(f"{number} 0 R" for number in numbers)
    objects = "".join(
        f"{n} 0 obj\n<</Subtype/Widget/T(f{n}){w}>>\nendobj\n" for n, w in zip(numbers, widgets, strict=True)
    )
    text = pdf([page]).decode("latin-1").replace("/Type/Page/", f"/Annots[{references}]/Type/Page/")
    if listed:
        text = text.replace("/Type/Catalog", f"/Type/Catalog/AcroForm<</Fields[{references}]>>")
    return convert("a.pdf", f"{text.partition('xref')[0]}{objects}trailer<</Root 1 0 R>>\n%%EOF".encode("latin-1"))


@pytest.mark.parametrize("listed", [True, False], ids=["whole", "without its list of fields"])
def test_a_filled_form_reads_with_its_values(listed):
    document = form(
        draw("Owner: ____________", 72, 700) + draw("Boat:", 72, 660) + draw("Needs power", 90, 600),
        "/FT/Tx/V(Gaviota)/Rect[72 636 300 652]",
        "/FT/Tx/V(In\xe9s Roca)/Rect[115 696 300 712]",
        "/FT/Btn/V/Yes/AS/Yes/Rect[72 598 82 608]",
        "/FT/Tx/F 2/V(Hidden)/Rect[72 500 300 516]",
        listed=listed,
    )
    assert " ".join(document.text.split()) == "Owner: Inés Roca Boat: Gaviota ☒ Needs power"


def test_a_form_shows_its_choices_as_on_screen():
    document = form(
        draw("Berth:", 72, 700) + draw("Yes", 90, 640) + draw("No", 140, 640) + draw("PIN:", 72, 580),
        "/FT/Ch/Ff 131072/Opt[[(n)(North quay)][(s)(South quay)]]/V(s)/Rect[115 696 300 712]",
        "/FT/Btn/AS/Off/Rect[76 638 86 648]",
        "/FT/Btn/V/Yes/AS/Yes/Rect[126 638 136 648]",
        "/FT/Tx/Ff 8192/V(1234)/Rect[115 576 300 592]",
    )
    assert lines(document) == ["Berth: South quay", "☐ Yes ☒ No", "PIN:"]


def test_values_printed_over_a_form_join_their_labels():
    page = column(["Owner:", "", "Boat:"]) + column(["Inés Roca", "", "Gaviota"], left=150)
    assert lines(read(page)) == ["Owner: Inés Roca", "Boat: Gaviota"]


def test_a_password_is_reported():
    lock = f"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'11' * 32}>/U<{'22' * 32}>>>"
    with pytest.raises(UnreadableDocument, match="password"):
        read(column(LEFT), trailer=lock)


def test_many_threads():
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: read(column(LEFT)).text, range(40))) == {" ".join(LEFT) + "\n"}
