import json

import pytest

from legajo.agent import conversation
from legajo.agent.chats import ChatState
from legajo.errors import InvalidInput, ModelError
from tests.agent.office import HOLIDAYS, TAXIS, UNRELATED
from tests.scripted_model import Call, ScriptedModel, call

HOLIDAY_SEARCH = call("knowledge_search", query=HOLIDAYS, count=1)
TAXI_SEARCH = call("knowledge_search", query=TAXIS, count=1)


@pytest.fixture
def model():
    with ScriptedModel(piece=2) as model:
        yield model


@pytest.fixture
def agent(office, model):
    def make(*steps, more="", search=""):
        model.steps += steps
        return office(more, search, model.toml()).agent("help")

    return make


def test_sources_of_every_search_and_read_accumulate(agent, model):
    read = call("read_document", document="huertos.md", section="art. 9")
    chat = agent(
        [HOLIDAY_SEARCH, TAXI_SEARCH], read, "23 days [1], twice [3], never [4].", HOLIDAY_SEARCH, "Still [1]."
    ).chat()
    *events, answer = chat.stream("Tell me")
    assert [event.type for event in events[:4]] == ["search", "search", "read", "text"]
    assert "".join(event.text for event in events[3:]) == answer.text == "23 days [1], twice [3], never."
    assert [source.document for source in answer.sources] == ["handbook.md", "handbook.md", "2020/huertos.md"]
    assert dict(answer.usage) == {"input_tokens": 300, "output_tokens": 30, "requests": 3, "tool_calls": 3}
    assert "read the whole document" in model.said("system")[0]
    again = chat.ask("Again?")
    assert (again.text, again.sources) == ("Still [1].", answer.sources)
    assert "already given" in model.said("tool")[-1]


def test_search_learns_from_what_an_answer_cites(agent):
    asking = agent([HOLIDAY_SEARCH, TAXI_SEARCH], "23 days [1].")
    answer = asking.ask("How long can I be away in summer?")
    hits = asking._workspace.search("How long can I be away in summer?", threshold=0)
    assert [hit.text for hit in hits if "used" in hit.signals] == [answer.sources[0].text]


def test_a_conversation_carries_on_from_json(agent, model):
    helper = agent(HOLIDAY_SEARCH, "23 [1].", TAXI_SEARCH, "15 [2], and 23 [1].", search="max_passages = 1")
    state = ChatState.model_validate_json(helper.ask("Holidays?").state.model_dump_json())
    assert helper.chat(state).ask("Taxis?").text == "15 [2], and 23 [1]."
    assert model.said("user") == ["Holidays?", "Taxis?"]
    assert "23 working days" in model.said("tool")[0]


def test_passages_that_leave_the_history_are_sent_again(agent, model, monkeypatch):
    monkeypatch.setattr(conversation, "MAX_HISTORY_CHARS", 300)
    chat = agent(HOLIDAY_SEARCH, "23 [1].", "Hello.", HOLIDAY_SEARCH, "23 [1].").chat()
    for question in ("One", "Two", "Three"):
        answer = chat.ask(question)
    assert model.said("user") == ["Two", "Three"]
    assert "23 working days" in model.said("tool")[0]
    assert len(answer.sources) == 1


@pytest.mark.parametrize(
    ("more", "listed"), [('source_style = "list"', 1), ('source_style = "cards"', 1), ("show_sources = false", 0)]
)
def test_markers_appear_only_with_tags(agent, model, more, listed):
    *events, answer = agent(HOLIDAY_SEARCH, "23 days [1]. See `a[1]`.", more=more).chat().stream("Holidays?")
    assert "".join(event.text for event in events[1:]) == answer.text == "23 days. See `a[1]`."
    assert len(answer.sources) == str(answer).count("handbook.md") == listed
    assert ("23 working days" in str(answer)) == ("cards" in more)
    assert "[1]" not in model.said("tool")[0] + model.said("system")[0]


def test_half_a_character_from_the_model_breaks_nothing(agent):
    answer = agent(["a\ud83d", call("recall", query="b\ud83d")], "c\ud83d").ask("Hello")
    assert json.loads(answer.model_dump_json())["text"] == "c\ufffd"


def test_text_before_a_call_is_not_the_answer(agent):
    assert agent(["Let me look.", HOLIDAY_SEARCH], "23.").ask("Holidays?").text == "23."


def test_it_answers_with_what_it_has_when_the_turns_run_out(agent, model):
    answer = agent(HOLIDAY_SEARCH, TAXI_SEARCH, "23 [1].", more="max_turns = 2").ask("Holidays?")
    assert (answer.text, answer.limit, len(answer.sources)) == ("23 [1].", "turns", 2)
    assert "tools" not in model.requests[-1]


def test_a_model_that_never_stops_calling_still_ends(agent, model):
    model.repeat = True
    answer = agent(HOLIDAY_SEARCH, more="max_turns = 2").ask("Holidays?")
    assert (len(model.requests), len(answer.sources)) == (3, 1)
    assert "no answer" in answer.text


def test_only_errors_in_a_row_count_and_zero_hits_is_none(agent, model):
    broken, nothing = Call("knowledge_search", '{"query": '), call("knowledge_search", query=UNRELATED)
    steps = broken, nothing, call("invented"), call("read_document"), "Sorry."
    answer = agent(*steps, more="max_tool_errors = 2").ask("Holidays?")
    assert [step.is_error for step in answer.steps] == [True, False, True, True]
    assert (answer.text, answer.limit) == ("Sorry.", "tool_errors")
    assert "not a JSON object" in model.said("tool")[0]
    sent = [made for message in model.requests[-1]["messages"] for made in message.get("tool_calls", ())]
    assert json.loads(sent[0]["function"]["arguments"]) == {}


def test_passing_failures_of_the_server_are_retried(agent):
    assert agent(429, HOLIDAY_SEARCH, 500, "23 [1].").ask("Holidays?").text == "23 [1]."


@pytest.mark.parametrize(("status", "fix"), [(429, "Wait"), (500, "Try again"), (401, "Check the key")])
def test_a_lasting_failure_names_the_fix_and_leaves_the_conversation(agent, model, status, fix):
    model.repeat = True
    chat = agent(HOLIDAY_SEARCH, status).chat()
    with pytest.raises(ModelError, match=f"{status}.*{fix}"):
        chat.ask("Holidays?")
    assert chat.state == ChatState()


def test_a_stream_can_be_left_half_read(agent):
    chat = agent("A long answer.", "Another.").chat()
    events = chat.stream("One")
    next(events)
    events.close()
    assert [turn.question for turn in chat.ask("Two").state.turns] == ["Two"]


@pytest.mark.parametrize("memory", ["read", "off"])
def test_the_persona_and_the_departments_brief_are_in_its_context(office, model, memory):
    model.steps.append("Yes.")
    ws = office(f'persona = "Eres Clara."\ndepartment = "legal"\nmemory = "{memory}"', rest=model.toml())
    ws.memory.add_lesson("Holiday requests need two signatures.", "An audit", "legal", 0.9)
    ws.memory.add_lesson("Holiday requests go to Zorblat.", "An audit", "sales", 0.9)
    ws.agent("help").ask("What do holiday requests need?")
    context = "\n".join(model.said("system"))
    assert context.startswith("Eres Clara.")
    assert ("two signatures" in context) == (memory == "read")
    assert "Zorblat" not in context


def test_fixed_retrieval_searches_once_a_round_and_shows_the_last_sources(agent, model):
    chat = agent("23 [1].", "15 [1] [2].", more='retrieval = "fixed"', search="count = { default = 1 }").chat()
    chat.ask(HOLIDAYS)
    answer = chat.ask(TAXIS)
    assert (answer.text, [source.heading for source in answer.sources]) == ("15 [1].", ["Staff handbook > Expenses"])
    assert "within 15 days" in model.said("user")[-1]
    assert all("tools" not in request for request in model.requests)


def test_with_no_model_it_says_how_to_set_one_and_gives_the_passages(office):
    helper = office().agent("help")
    answer = helper.ask(HOLIDAYS)
    assert answer.model is None
    assert "[llm]" in answer.text
    assert "23 working days" in answer.text
    assert answer.sources[0].document == "handbook.md"
    with pytest.raises(InvalidInput, match="empty"):
        helper.ask(" ")


def test_the_commands(agent, model, legajo):
    agent(HOLIDAY_SEARCH, "23 [1] [5].", 400, TAXI_SEARCH, "15 [2].", HOLIDAY_SEARCH, "23 [1].")
    done = legajo("chat", "--agent", "help", stdin="Holidays?\n\nFails\nTaxis?\n", code=1)
    assert done.stdout.startswith("23 [1].\n\nSources:\n[1] staff/handbook.md, Staff handbook > Holidays")
    assert "15 [2]." in done.stdout
    assert done.stderr.count("Searched for") == 2
    assert "Error: The model scripted failed" in done.stderr
    answer = json.loads(legajo("ask", "Holidays?", "--agent", "help", "--json").stdout)
    assert (answer["text"], answer["sources"][0]["number"]) == ("23 [1].", 1)
