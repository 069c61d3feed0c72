"""A citation names the page that the fact is on."""

from legajo import Workspace
from legajo.documents.convert import convert
from legajo.search.passages import split, with_page_breaks
from tests.documents.convert.files import column, pdf

MINUTES = [["The garden was pruned."], ["The boiler warranty expires in June."], ["The pool was drained."]]


def test_a_hit_and_a_keyword_window_give_the_page_of_the_fact(tmp_path):
    (tmp_path / "minutes.pdf").write_bytes(pdf([column(page) for page in MINUTES]))
    with Workspace(tmp_path / "workspace") as workspace:
        workspace.add("board", tmp_path / "minutes.pdf")
        hit = workspace.search("When does the boiler warranty expire?")[0]
        [window] = workspace.read(hit.ref, keyword="boiler").excerpts
    assert (hit.page, hit.text) == (window.page, window.text.strip()) == (2, MINUTES[1][0])


def test_a_sentence_that_crosses_pages_stays_whole_under_its_heading():
    pages = [column(["Fees", "The fee is paid on the first"]), column(["day of each month. Nothing else is owed."]), ""]
    document = convert("a.pdf", pdf(pages, bookmarks=[("Fees", 0)]))
    spans = split(document.text, with_page_breaks(document.text, document.headings, document.pages))
    assert [(span.path, document.text[span.start : span.end]) for span in spans] == [
        (("Fees",), "The fee is paid on the first day of each month."),
        (("Fees",), "Nothing else is owed."),
    ]
