import pytest

from legajo.errors import InvalidInput


def test_a_record_answers_as_a_dictionary_does(ws):
    event = ws.memory.get_event(ws.memory.log_event("call", "", "Acme rang"))
    assert "description" in event
    assert "colour" not in event
    assert (event.get("description"), event.get("colour"), event.get("colour", "none")) == ("Acme rang", None, "none")


def test_an_argument_of_the_wrong_type_is_named_in_plain_words(ws):
    with pytest.raises(InvalidInput) as refused:
        ws.memory.save_playbook("alta", "Taking on a client", ["Check", {"step": 2}])
    assert str(refused.value) == "steps: 1: Input should be a valid string."
    with pytest.raises(InvalidInput) as refused:
        ws.add("leyes", ["a", "b"])
    assert str(refused.value) == "paths: 0: Input should be a valid string."
