from legajo import Client
from tests.agent.office import HOLIDAYS, UNRELATED
from tests.live_server import serving
from tests.scripted_model import ScriptedModel, call


def test_the_tools_and_the_loop_keep_to_the_profile_through_a_server(office):
    with ScriptedModel(call("knowledge_search", query=HOLIDAYS, count=1), "23 [1] [2].", "Still [1].") as model:
        ws = office('department = "legal"', "count = { max = 2 }", model.toml())
        with serving(ws) as url, Client(url) as client:
            tools = client.agent("help").tools()
            assert "23 working days" in tools["knowledge_search"](query=HOLIDAYS)
            assert "regar" in tools["read_document"](document="LHU", section="art. 9")
            assert tools["read_document"](document="document:board/merger.md").is_error
            assert not tools["remember"](text="The registry closes at two.").is_error
            chat = client.agent("help").chat()
            first, *_, answer = chat.stream("Holidays?")
            assert (first.type, answer.text, chat.ask("Sure?").text) == ("search", "23 [1].", "Still [1].")
    assert ws.memory.get_recent_events()[0].department == "legal"


def test_a_removed_base_drops_out_and_no_other_is_named(office):
    ws = office()
    with serving(ws) as url, Client(url) as client:
        tools = client.agent("help").tools()
        ws.remove_base("laws")
        assert "23 working days" in tools["knowledge_search"](query=HOLIDAYS)
        assert "23 working days" in tools["read_document"](document="handbook.md")
        assert tools["knowledge_search"](query=UNRELATED, bases=["staff"]).found == 0
        assert "only these bases: staff." in tools["knowledge_search"](query=HOLIDAYS, bases=["laws"])
        ws.remove_base("staff")
        for reply in (tools["knowledge_search"](query=HOLIDAYS), tools["read_document"](document="merger.md")):
            assert reply.is_error
            assert "board" not in reply
        assert not tools["start_task"](description="Plan the holidays").is_error
