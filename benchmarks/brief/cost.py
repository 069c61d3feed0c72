"""A brief's time, as a ratio to a reranked search in the same workspace."""

import random
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator

from benchmarks.brief.choice import read, remember
from legajo import Workspace
from legajo.memory import events


def table(event_count: int) -> Iterator[str]:
    rows, rng = read("tune"), random.Random(0)
    tasks = [row["task"] for row in read("report")]
    with tempfile.TemporaryDirectory() as folder, Workspace(folder) as ws:
        for number, row in enumerate(rows):
            remember(ws, row)
            ws.memory.write_semantic(f"note-{number}.md", "\n".join(row["playbook"]["steps"]))
            ws.memory.log_decision(row["failure"]["description"], ["yes", "no"], row["lesson"], "It had gone wrong")
            ws.record_task(row["task"], True, output=row["failure"]["resolution"])
        with ws._writing() as tx:  # one commit, to fill the workspace quickly
            for number in range(event_count):
                kind, text = rng.choice(["error", "call", "mail", "meeting"]), rng.choice(rows)["task"]
                events.log(tx, kind, "", f"{text} ({number})", rng.randint(1, 10), {})
        ws.sync()
        calls = {"search": ws.search, "brief": ws.brief}
        # Each is given its own text, so that neither finds the query's vector cached by the other.
        timed = [
            {name: _milliseconds(call, f"{task} {'.' * n}") for n, (name, call) in enumerate(calls.items())}
            for task in tasks
        ]
    search, brief = (statistics.median(each[name] for each in timed) for name in calls)
    yield "| Events | Reranked search, median CPU ms | Brief | Ratio |"
    yield "| --- | --- | --- | --- |"
    yield f"| {event_count:,} | {search:.0f} | {brief:.0f} | {brief / search:.2f} |"


def _milliseconds(call: Callable[[str], object], text: str) -> float:
    start = time.process_time()
    call(text)
    return 1000 * (time.process_time() - start)
