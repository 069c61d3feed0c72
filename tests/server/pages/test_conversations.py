"""The chat in Chromium, and the conversations that it keeps."""

import threading
import time

import pytest

from legajo import Caller
from legajo.errors import NotFound
from tests.scripted_model import ScriptedModel, call
from tests.server.pages.filling import HANDBOOK
from tests.server.pages.using import ask, press, shown

NOTICE = call("knowledge_search", query="written notice of a resignation")
DEPOSIT = "The tenant pays a deposit of one month's rent when the lease is signed. " * 15
PETS = "Dogs and cats may live in the flat if the landlord agrees in writing. " * 15


@pytest.mark.browser
def test_a_conversation_outlives_reload_back_and_language_and_is_deleted(open_tab, open_workspace):
    with ScriptedModel(NOTICE, "Fifteen days [1].", "Still fifteen [1].", "Hello.") as model:
        ws = open_workspace(model.toml())
        ws.add_texts("staff", {"handbook.md": HANDBOOK})
        tab = open_tab(ws)
        tab.goto("/chat")
        ask(tab, "How much notice?")
        before = shown(tab, "#turns, #sources")
        tab.reload()
        assert shown(tab, "#turns, #sources") == before
        press(tab, "Events", tab.locator("header.side"))
        tab.go_back()
        press(tab, "Español", tab.locator("footer"))
        ask(tab, "Sure?")
        assert model.said("user") == ["How much notice?", "Sure?"]
        press(tab, "Nueva conversación")
        ask(tab, "Hi")
    press(tab, "How much notice?")
    assert shown(tab, ".answer") == "Fifteen days [1]. Still fifteen [1]."
    press(tab, "Eliminar la conversación", tab.locator(".conversations [aria-current]"))
    assert (shown(tab, ".conversations .title"), shown(tab, ".answer")) == ("Hi", "")


@pytest.mark.browser
def test_stop_ends_the_answer_and_keeps_the_question(open_tab, open_workspace):
    asked, stopped = threading.Event(), threading.Event()

    def slowly(_):
        asked.set()
        stopped.wait(60)
        return call("recall", query="leave")

    with ScriptedModel(call("recall", query="holidays"), slowly, "Never said.") as model:
        ws = open_workspace(model.toml())
        tab = open_tab(ws)
        tab.goto("/chat")
        tab.get_by_label("Question").fill("How long are holidays?")
        tab.keyboard.press("Enter")
        tab.locator(".steps-taken li").wait_for()
        assert asked.wait(60)
        tab.get_by_role("button", name="Stop").click()
        tab.get_by_role("button", name="Ask").wait_for()
        time.sleep(0.5)  # for the server to see that the connection has closed
        stopped.set()
        deadline = time.monotonic() + 60
        while not ws._get_conversation(1).turns[0].steps and time.monotonic() < deadline:
            time.sleep(0.05)
        assert len(model.requests) == 2
    tab.reload()
    assert shown(tab, ".question") == "How long are holidays?"
    assert shown(tab, ".answer") == "This answer was not finished."


@pytest.mark.browser
def test_a_second_marker_of_one_article_opens_its_own_paragraph_on_a_phone(open_tab, open_workspace):
    searches = [
        call("knowledge_search", query=words, count=1) for words in ("tenant's deposit", "dogs and cats in the flat")
    ]
    with ScriptedModel(searches[0], "A deposit of one month [1].", searches[1], "Dogs may, if he agrees [1].") as model:
        ws = open_workspace(model.toml())
        ws.add_texts("lease", {"lease.md": f"# Lease\n\n## Article 1\n\n{DEPOSIT}\n\n{PETS}\n\n## Article 2\n\nEnd."})
        tab = open_tab(ws, viewport={"width": 360, "height": 740})
        tab.goto("/chat")
        ask(tab, "What deposit?")
        ask(tab, "And pets?")
    for marker, marked, other in zip(
        tab.locator(".marker").all(), ("deposit", "Dogs"), ("Dogs", "deposit"), strict=True
    ):
        assert min(marker.bounding_box()["width"], marker.bounding_box()["height"]) >= 32
        with tab.expect_popup() as opened:
            marker.click()
        opened.value.wait_for_load_state()
        assert marked in shown(opened.value, ".passage")
        assert other not in shown(opened.value, ".passage")
    assert opened.value.locator(".outline").bounding_box()["y"] < opened.value.locator("article").bounding_box()["y"]


@pytest.mark.browser
def test_a_step_shows_the_threshold_that_held_and_what_was_remembered_for_whom(open_tab, open_workspace):
    steps = (
        call("knowledge_search", query="holidays", threshold=0.2),
        call("remember", text="Acme pays late.", kind="lesson"),
    )
    with ScriptedModel(*steps, "Noted.") as model:
        ws = open_workspace(model.toml())
        ws.add_texts("staff", {"handbook.md": HANDBOOK})
        ws.save_agent("help", {"department": "sales", "bases": ["staff"], "search": {"threshold": {"min": 0.8}}})
        tab = open_tab(ws)
        tab.goto("/chat?agent=help")
        search, remember = ask(tab, "Holidays?").locator(".steps-taken li").all_inner_texts()
    assert "threshold 0.80 (it asked for 0.20)" in search
    assert remember.strip() == "Remembered Acme pays late. · lesson:1 · read by: sales"


def talk(visitor, question):
    form = dict(visitor.open("/chat").forms("ask")[0].form_values())
    assert '"answer"' in visitor.http.post("/chat", data=form | {"question": question}).text


def test_a_conversation_is_its_keys_alone_and_goes_when_its_base_does(ws, visitor, new_visitor):
    ws.add_texts("staff", {"handbook.md": HANDBOOK}, department="legal")
    talk(visitor.log_in(ws.add_key("ana", "reader", departments=["legal"])), "How much notice does a resignation need?")
    assert "fifteen days" in visitor.open("/chat?id=1").text
    assert new_visitor().log_in(ws.add_key("eva", "admin")).open("/chat?id=1").status == 404
    ws.save_base("staff", department="finance")
    assert visitor.open("/chat?id=1").status == 404
    ws.save_base("staff", department="legal")
    ws.revoke_key("ana")
    namesake = new_visitor().log_in(ws.add_key("ana", "reader", departments=["legal"]))
    assert "How much notice" not in namesake.open("/chat").text
    with pytest.raises(NotFound):
        ws.acting_as(Caller("key:ana", "reader", ("legal",)))._delete_conversation(1)


def test_forgetting_reaches_the_conversations_that_quote_or_name_it(ws, visitor):
    talk(visitor, "Is Oriol Puig in today?")
    talk(visitor, "Is anyone in today?")
    ws.add_texts("staff", {"handbook.md": HANDBOOK})
    talk(visitor, "How much notice does a resignation need?")
    ws.forget("document:staff/handbook.md", mentioning="oriol puig")
    assert [each.title for each in ws._list_conversations()] == ["Is anyone in today?"]
