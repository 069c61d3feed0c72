"""What the default threshold keeps and drops. The texts are fictional."""

import tomllib
from pathlib import Path

import pytest

from legajo.core.access import Scope
from legajo.search.index.catalog import Filter
from legajo.search.pool import Query

EVERYDAY = tomllib.loads((Path(__file__).parents[2] / "benchmarks/labels/everyday/tune.toml").read_text("utf-8"))
POLICIES = {
    "Annual leave": "Full-time staff are entitled to 25 working days a year.",
    "Finance team": "It approves expenses and runs the payroll.",
    "Messaging": "An IPC timeout means that the worker has stalled. Restart it.",
    "Parking": "The yard has twelve spaces.",
    "Pension": "The firm adds five per cent of salary.",
    "Laptops": "Report a lost one within the hour.",
}


def handbook(numbering=""):
    sections = (f"## {numbering.format(n)}{title}\n\n{text}" for n, (title, text) in enumerate(POLICIES.items(), 1))
    return "# Staff handbook\n\nWelcome to the firm.\n\n" + "\n\n".join(sections)


def refs(hits):
    return [hit.ref for hit in hits]


@pytest.mark.parametrize(
    ("settings", "least"),
    [("", 12), ('[embedder]\nmodel = "sentence-transformers/all-MiniLM-L6-v2"', 11)],
    ids=["default", "another embedder"],
)
def test_everyday_questions_are_answered_and_others_are_not(open_workspace, settings, least):
    ws, sections = open_workspace(settings), EVERYDAY["firms"]["removals"][:14]
    ws.add_texts("firm", {str(n): f"# {each['heading']}\n\n{each['text']}" for n, each in enumerate(sections)})
    found = [str(n) in [hit.document for hit in ws.search(each["questions"][0])] for n, each in enumerate(sections)]
    assert sum(found) >= least
    assert sum(not ws.search(text) for text in EVERYDAY["off_topic"][:20]) >= 14


@pytest.mark.parametrize("count", [1, 3])
def test_a_memory_of_a_few_words_does_not_answer_everything(ws, count):
    for text in ["A waiter dropped the cake", "The client paid late.", "The florist cancelled."][:count]:
        ws.memory.log_event("incident", "", text)
    unrelated = ["who won the world cup?", "¿cuánto mide el Teide?", "bitcoin price", "how do black holes form"]
    assert [query for query in unrelated if ws.search(query)] == []
    for query in ("dessert accident", "¿Qué pasó con la tarta?", "waiter"):
        assert refs(ws.search(query))[0] == "event:1"


@pytest.mark.parametrize("options", [{}, {"rerank": False}, {"mode": "keyword"}, {"mode": "keyword", "rerank": False}])
def test_one_common_word_does_not_make_a_short_passage_an_answer(ws, options):
    ws.add_texts("leyes", {f"{days}.md": f"El plazo es de {days} días." for days in range(4)})
    assert ws.search("plazo de garantía de una lavadora averiada", **options) == []
    assert len(ws.search("¿Cuál es el plazo?", **options)) == 4


def test_a_question_mark_after_a_few_words_changes_nothing(ws):
    ws.add_texts("firm", {"handbook.md": handbook()})
    assert ws.search("finance team") == ws.search("finance team?") != []


def test_numbering_a_handbooks_headings_changes_no_relevance(ws):
    def relevances(base):
        queries = ("How much holiday do I get?", "IPC timeout", "welcome")
        return [[hit.relevance for hit in ws.search(query, bases=base, threshold=0)] for query in queries]

    styles = {"a": "", "b": "Section {}. ", "c": "{}. ", "d": "Article {} - ", "e": "2.{} "}
    for base, numbering in styles.items():
        ws.add_texts(base, {"handbook.md": handbook(numbering)})
    assert [relevances(base) for base in styles] == [relevances("a")] * len(styles)
    assert ws.search("2.4", bases="e")[0].text == ws.search("section 4", bases="c")[0].text == POLICIES["Parking"]


def test_the_glossary_of_law_is_on_only_where_there_is_a_statute(ws, clock):
    def terms(base, text):
        services = ws._services
        known = services.extension.in_scope(services.database, Scope(bases=frozenset([base])), {})
        return known.inform(Query(text, Filter({}, clock()))).synonyms

    law = "# Ley de Arrendamientos Urbanos\n\n## Artículo 18. Actualización de la renta\n\nSe hace cada año."
    ws.add_texts("firm", {"handbook.md": handbook("Section {}. ")}, wait=False)
    ws.add_texts("leyes", {"lau.md": law}, wait=False)
    assert terms("firm", "IPC timeout") == terms("firm", "¿Me pueden subir el IPC?") == ()
    assert "actualización de la renta" in " ".join(terms("leyes", "¿Me pueden subir el IPC?"))


def test_a_typo_in_an_ordinary_word_still_finds_it(ws):
    ws.add_texts("firm", {"handbook.md": handbook()})
    expected = {"anual leave": "Annual leave", "who aproves expences": "Finance team", "lost lpatop": "Laptops"}
    assert {query: ws.search(query)[0].heading.rpartition(" > ")[2] for query in expected} == expected


@pytest.mark.parametrize(
    ("stored", "other"), [("F-2025-118", "F-2025-119"), ("4471", "4472"), ("118/2025", "119/2025")]
)
def test_an_identifier_is_exact(ws, stored, other):
    ws.memory.log_event("payment", "", f"Invoice {stored} was paid on 3 March.")
    assert refs(ws.search(f"When was invoice {stored} paid?")) == ["event:1"]
    result = ws.find(f"When was invoice {other} paid?")
    assert (result.hits, result.nearest.ref) == ([], "event:1")
    assert result.notices == [f"Nothing that was searched has {other}."]


def test_an_amount_is_no_identifier(ws):
    ws.add_texts("firm", {"limit": "Staff may spend up to 3000 euros on a laptop."})
    assert ws.search("Can I spend 4500 euros on a laptop?")


@pytest.mark.parametrize("options", [{}, {"mode": "keyword", "rerank": False}])
def test_an_identifier_is_found_however_it_is_joined(ws, options):
    ws.add_texts("adr", {"a": "ADR-0071 moves billing to PostgreSQL.", "b": "ADR-0017 moves billing to Redis."})
    for query in ("ADR0071", "adr_0071", "ADR-0071"):
        assert [hit.document for hit in ws.search(query, **options)] == ["a"]


def test_copies_count_once_and_leave_room_for_the_exception(ws):
    rule = "# Returns\n\nGoods may be returned within thirty days."
    ws.add_texts("shops", {f"shop-{n}": rule for n in range(120)})
    ws.add_texts("shops", {"outlet": "# Outlet\n\nClearance items are final sale, and cannot be sent back."})
    hits = ws.search("Can goods be returned?", threshold=0)
    assert [hit.title for hit in hits] == ["Returns", "Outlet"]


def test_like_events_and_like_texts_under_other_headings_are_no_copies(ws):
    for month in (1, 2):
        ws.memory.log_event("payment", "", "The rent was paid.", at=f"2026-0{month}-01")
    ws.add_texts("prices", {"list": "## Oak desk\n\nIt costs 300 euros.\n\n## Pine desk\n\nIt costs 300 euros."})
    assert (len(ws.search("rent paid")), len(ws.search("desk"))) == (2, 2)


def test_tags_are_searched(ws):
    ws.add_texts("firm", {"a.md": "---\ntags: [onboarding, hr]\n---\nCollect a badge.", "b.md": "Collect the post."})
    ws.memory.write_semantic("visitas", "---\netiquetas: seguridad\n---\nSe firma en recepción.")
    assert refs(ws.search("onboarding")) == ["document:firm/a.md"]
    assert refs(ws.search("seguridad")) == ["note:visitas.md"]


def test_now_prefers_the_newer_of_two_that_disagree(ws):
    ws.memory.log_event("deal", "", "The discount for Acme is now 10%.", at="2026-01-10")
    ws.memory.log_event("deal", "", "Acme gets a 15% discount from this month.", at="2026-04-02")
    ws.memory.log_event("deal", "", "The discount for Globex is 20%.", at="2026-05-02")
    ws.memory.log_event("visit", "", "Acme toured the warehouse.", at="2026-05-03")
    assert refs(ws.search("What is the discount for Acme?"))[0] == "event:1"
    assert refs(ws.search("What is the discount for Acme now?"))[:2] == ["event:2", "event:1"]


def test_the_command_shows_the_nearest_passage_when_it_finds_nothing(ws, legajo):
    ws.add_texts("firm", {"parking": POLICIES["Parking"]})
    shown = legajo("search", "receta de tarta de manzana").stdout
    assert shown.startswith("Nothing found. This is the nearest passage")
    assert POLICIES["Parking"] in shown


def test_the_command_prints_the_row_that_matched(ws, legajo):
    rows = "".join(f"INV-{number},Olmo,paid\n" for number in range(1190, 1210))
    ws.upload("books", "invoices.csv", f"Invoice,Client,Status\n{rows}".encode())
    assert "INV-1207" in legajo("search", "INV-1207").stdout


def test_an_agent_is_not_sent_for_another_invoice_than_the_one_that_is_nowhere(ws):
    ws.add_texts("books", {"a": "Invoice INV-1378 of Olmo was paid on Monday."})
    reply = ws.agent().tools().call("knowledge_search", {"query": "invoice 7781"})
    assert "Nothing that was searched has 7781" in reply
    assert "again now" not in reply
