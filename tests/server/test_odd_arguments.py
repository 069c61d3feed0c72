"""Generated requests seldom name a record that exists. These do, with one odd argument at a time."""

import json

from legajo.errors import LegajoError
from legajo.operations.operation import served
from legajo.server.api import _call
from legajo.server.context import Identity, status_of
from tests.server.samples import TOPIC, samples_of

ODD = [
    "",
    "a\x00\ud800/..",
    "9" * 300,
    "0001-01-01T00:00:00+14:00",
    "9999-12-31",
    2**31 - 1,
    10**30,
    float("nan"),
    ["", "\ud800"],
    {"\ud800": float("inf"), "": 10**30},
]
DESTROYS = ("remove_", "delete_", "prune_", "forget", "revoke_", "consolidate")


def test_no_argument_causes_a_server_error(ws):
    ws.memory.log_event("error", "legal", TOPIC)
    ws.memory.add_lesson(TOPIC, TOPIC, "legal")
    ws.memory.log_decision(TOPIC, ["a"], "a", "b", department="legal")
    ws.memory.write_semantic("legal/caso.md", TOPIC)
    ws.memory.save_playbook("alta", TOPIC, ["uno"], "legal")
    ws.add_texts("casos", {"caso.md": TOPIC})
    ws.start_task(TOPIC, department="legal")
    faults, answered = {}, set()
    operations = sorted(
        set(served().values()), key=lambda each: (each.name.startswith(DESTROYS), each.writes, each.name)
    )
    for operation in operations:
        parameters = operation.signature.parameters
        plain = {name: samples_of(operation)[name][0] for name, p in parameters.items() if p.default is p.empty}
        for odd in ({name: value} for name in parameters for value in ODD):
            try:
                _call(Identity(ws), operation, json.dumps(plain | odd).encode())
                answered.add(operation.name)
            except Exception as error:  # noqa: BLE001 - each is reported below, with the argument that caused it
                if not isinstance(error, LegajoError) or status_of(error) >= 500:
                    faults[f"{operation.name} {odd!a:.70}"] = f"{error!a:.150}"
    assert not faults, "\n".join(f"{call}: {fault}" for call, fault in faults.items())
    assert len(answered) > len(operations) / 2
