"""Each page in real Chromium."""

import csv

import pytest

from tests.scripted_model import ScriptedModel, call
from tests.server.pages.filling import ADMIN_LISTS, FILE_NAME, HANDBOOK, LISTS, MARKUP, WITHOUT_RECORDS, fill

pytestmark = pytest.mark.browser
PHONE = {"width": 360, "height": 740}
FAULTS = """() => [
  window.ran && "a script ran",
  document.querySelector("#injected, main img, main script, [style]") && "markup became elements",
  document.documentElement.scrollWidth > innerWidth && "wider than the screen",
  [...document.querySelectorAll("table.even")].some((table) => table.offsetWidth > innerWidth) && "hidden columns",
  document.querySelectorAll("h1").length !== 1 && "not one main heading",
  ...[...document.querySelectorAll("input:not([type=hidden]), select, textarea, button")]
    .filter((control) => !control.labels.length && !control.ariaLabel && !control.textContent.trim())
    .map((control) => `no label: ${control.outerHTML}`),
].filter(Boolean)"""


def test_each_empty_page_says_what_to_do_first(open_tab, ws):
    tab = open_tab(ws)
    for path in [*LISTS, *ADMIN_LISTS]:
        assert tab.goto(path).status == 200
        assert tab.evaluate(FAULTS) == [], path
        assert tab.locator(".empty, .first-steps").is_visible() or path == "/agents", path


def test_each_full_page_fits_a_phone_and_shows_markup_as_text(open_tab, ws, clock):
    own_pages = fill(ws, clock, MARKUP)
    tab = open_tab(ws, viewport=PHONE, locale="es-ES")
    for path in [*LISTS, *own_pages, "/search?q=client&threshold=0", "/forget?name=Globex"]:
        assert tab.goto(path).status == 200
        tab.evaluate("document.querySelectorAll('details').forEach((details) => (details.open = true))")
        assert tab.evaluate(FAULTS) == [], path
        assert "<img src=x onerror=" in tab.locator("main").text_content() or path in WITHOUT_RECORDS, path


def test_a_wrong_address_and_too_large_an_upload_get_a_page(open_tab, open_workspace):
    tab = open_tab(open_workspace("[server]\nmax_body_mb = 1"), refusals=True, locale="es-ES")
    assert tab.goto("/eventos").status == 404
    assert tab.locator("h1").text_content() == "Esta página no existe"
    assert tab.goto("/v1/nothing").json()["error"]["type"] == "NotFound"
    tab.goto("/events/7")
    assert tab.get_by_role("alert").inner_text() == "No existe el evento 7."
    tab.goto("/bases")
    tab.locator("[name=base]").fill("leyes")
    tab.locator("[name=files]").set_input_files({"name": "a.md", "mimeType": "text/plain", "buffer": b"a" * 5_000_000})
    tab.get_by_role("button", name="Subir").click()
    assert "server.max_body_mb" in tab.get_by_role("alert").text_content()


def test_the_keyboard_alone_logs_in_and_records_an_event(open_tab, ws):
    key = ws.add_key("ana", "agent")
    tab = open_tab(ws)
    tab.goto("/events")
    tab.get_by_label("Key").press_sequentially(key.secret)
    with tab.expect_navigation():
        tab.keyboard.press("Enter")
    for pressed in ("Tab", "Enter", "Tab", "Enter", "Tab"):
        tab.keyboard.press(pressed)
    tab.keyboard.type("Signed Acme")
    tab.keyboard.press("Tab")
    tab.keyboard.type("milestone")
    with tab.expect_navigation():
        tab.keyboard.press("Enter")
    (event,) = ws.memory.get_recent_events()
    assert (event.description, event.event_type, event.author) == ("Signed Acme", "milestone", "key:ana")


def test_theme_language_and_department_are_chosen_on_the_page(open_tab, ws):
    ws.memory.log_event("meeting", "legal", "Met Acme")
    ws.memory.log_event("meeting", "sales", "Met Globex")
    tab = open_tab(ws, color_scheme="dark")
    background = "getComputedStyle(document.body).backgroundColor"
    tab.goto("/events")
    dark = tab.evaluate(background)
    with tab.expect_response(lambda response: response.request.method == "POST"):
        tab.get_by_role("button", name="Light").click()
    with tab.expect_navigation():
        tab.get_by_role("button", name="Español").click()
    with tab.expect_navigation():
        tab.locator("select[name=department]").select_option("sales")
    assert tab.evaluate(background) != dark
    assert tab.locator("h1").inner_text() == "Eventos"
    assert tab.locator(".timeline .title").all_inner_texts() == ["Met Globex"]


def test_a_stale_save_is_refused_and_the_text_is_kept(open_tab, ws):
    ws.memory.write_semantic("prices.md", "Basic: 40")
    tab, mine = open_tab(ws, refusals=True), "\nBasic: 45\n</textarea> & más\n"
    tab.goto("/notes/show?ref=prices.md")
    tab.locator("textarea").fill(mine)
    ws.memory.write_semantic("prices.md", "Basic: 50")
    with tab.expect_navigation():
        tab.get_by_role("button", name="Save").click()
    assert ws.memory.read_note("prices.md").content == "Basic: 50"
    assert tab.locator("textarea").input_value() == mine
    assert tab.locator("del").inner_text() == "-Basic: 50"
    with tab.expect_navigation():
        tab.get_by_role("button", name="Save over version 2").click()
    assert ws.memory.read_note("prices.md").content == mine


def test_an_upload_is_found_and_its_rank_explained(open_tab, ws):
    tab = open_tab(ws)
    tab.goto("/bases")
    tab.get_by_label("Name of the base").fill("Staff")
    tab.get_by_label("Files").set_input_files(
        {"name": f"{FILE_NAME}.md", "mimeType": "text/markdown", "buffer": HANDBOOK.encode()}
    )
    tab.get_by_role("button", name="Upload").click()
    tab.get_by_role("link", name="Search this base").click()
    tab.get_by_label("Query").fill("written notice of a resignation")
    with tab.expect_navigation():
        tab.keyboard.press("Enter")
    best = ws.search("written notice of a resignation", bases="staff")[0]
    shown = tab.locator(".hit").first
    assert f"{FILE_NAME}.md" in shown.inner_text()
    assert list(map(float, shown.locator("dd").all_inner_texts())) == pytest.approx(
        list(best.signals.values()), abs=0.02
    )
    with tab.expect_navigation():
        shown.locator("a.title").click()
    assert "fifteen days" in " ".join(tab.locator(".passage").all_inner_texts())


def test_chat_shows_its_steps_and_a_marker_opens_the_passage(open_tab, open_workspace):
    search = call("knowledge_search", query="written notice of a resignation")
    with ScriptedModel(search, f"**Fifteen** days [1]. {MARKUP}", 400, "Still fifteen [1].") as model:
        ws = open_workspace(model.toml("llm"))
        ws.add_texts("staff", {"handbook.md": HANDBOOK})
        tab = open_tab(ws)
        tab.goto("/chat")

        def ask(question):
            tab.get_by_label("Question").fill(question)
            tab.keyboard.press("Enter")
            tab.locator("#turns > :last-child [aria-busy=false]").wait_for()
            return tab.locator("#turns > :last-child")

        turn = ask(f"How much notice? {MARKUP}")
        assert "Searched for written notice of a resignation" in turn.locator(".steps-taken").inner_text()
        assert turn.locator(".answer").inner_text() == f"Fifteen days [1]. {MARKUP}"
        assert tab.evaluate(FAULTS) == []
        assert ask("Sure?").get_by_role("alert").is_visible()
        assert tab.get_by_label("Question").input_value() == "Sure?"
        turn = ask("Sure?")
        assert "How much notice?" in str(model.requests[-1])
    assert "handbook.md" in tab.locator("#sources").inner_text()
    with tab.expect_popup() as opened:
        turn.get_by_role("link", name="[1]").click()
    opened.value.wait_for_load_state()
    highlighted = " ".join(opened.value.locator(".passage").all_inner_texts())
    assert "fifteen days of written notice" in highlighted
    assert "Receipts" not in highlighted
    assert "Receipts" in opened.value.locator("article").inner_text()


def test_chat_with_no_model_says_how_to_set_one_and_gives_passages(open_tab, ws):
    ws.add_texts("staff", {"handbook.md": HANDBOOK})
    tab = open_tab(ws)
    tab.goto("/chat")
    assert "[llm]" in tab.locator("main").inner_text()
    tab.get_by_label("Question").fill("How many days of holiday?")
    tab.get_by_role("button", name="Ask").click()
    assert "twenty-three working days" in tab.locator(".answer .stack").first.inner_text()


def test_the_exports_keep_text_as_text_and_need_no_server(open_tab, ws, tmp_path):
    for department in ("=1+1", "<b id=injected>"):
        ws.record_task("Reply to Acme", True, department=department)
    tab = open_tab(ws)
    tab.goto("/")
    for kind in ("CSV", "HTML"):
        with tab.expect_download() as download:
            tab.get_by_label(f"Export as {kind}").click()
        download.value.save_as(tmp_path / download.value.suggested_filename)
    rows = csv.DictReader((tmp_path / "legajo-report.csv").read_text("utf-8-sig").splitlines())
    assert {row["department"] for row in rows if row["row"] == "department"} == {"'=1+1", "<b id=injected>"}
    tab.goto((tmp_path / "legajo-report.html").as_uri())
    assert tab.evaluate(FAULTS) == []
    assert tab.get_by_role("rowheader", name="<b id=injected>").is_visible()
    assert tab.evaluate("getComputedStyle(document.querySelector('.card')).borderTopStyle") == "solid"
