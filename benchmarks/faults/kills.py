"""Processes write events, outcomes and notes, and search, while they are killed. Then the workspace is audited."""

import multiprocessing
import os
import random
import signal
import time
from collections import Counter
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from legajo import Workspace

PLAYBOOK, SHARED_NOTE = "shared", "journal.md"
KINDS = ("event", "event", "success", "failure", "note", "append", "search")
EVERYTHING = 10**6


@dataclass
class Result:
    kills: int = 0
    acknowledged: int = 0
    interrupted: int = 0
    """Calls that were under way at a kill."""
    faults: list[str] = field(default_factory=list)


def run(root: Path, *, kills: int, workers: int = 8, seed: int = 0, pause: float = 0.3) -> Result:
    """`root` must be an empty workspace. `pause` is the longest time between two kills."""
    journals = root / ".journals"
    journals.mkdir()
    with Workspace(root) as ws:
        # Workers are forked from here, with everything imported and no connection open.
        ws.memory.save_playbook(PLAYBOOK, "Everyone counts outcomes here", ["Count"])
        ws.memory.pin_playbook(PLAYBOOK)
        ws.memory.write_semantic(SHARED_NOTE, "Everyone adds lines here\n")
        _found(ws, "everyone")
    chance, lives, result = random.Random(seed), count(), Result()

    def start() -> multiprocessing.Process:
        life = next(lives)
        arguments = root, journals / str(life), f"{seed}:{life}"
        worker = multiprocessing.get_context("fork").Process(target=_work, args=arguments, name=str(life))
        worker.start()
        return worker

    def kill(worker: multiprocessing.Process) -> None:
        worker.kill()
        worker.join()
        result.kills += 1
        if worker.exitcode != -signal.SIGKILL:
            result.faults.append(f"worker {worker.name} failed by itself")

    running = [start() for _ in range(workers)]
    try:
        for _ in range(kills - workers):
            victim = chance.randrange(workers)
            # A kill before a worker's first answer would prove little.
            while running[victim].is_alive() and "done" not in _read(journals / running[victim].name):
                time.sleep(0.01)
            time.sleep(chance.uniform(0, pause))
            kill(running[victim])
            running[victim] = start()
    finally:
        for worker in running:
            kill(worker)
    with Workspace(root) as ws:
        audit(ws, journals, result)
    return result


def _work(root: Path, journal: Path, seed: str) -> None:
    chance, ws = random.Random(seed), Workspace(root)
    log = os.open(journal, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    last = "everyone"
    for number in count():
        kind, word = chance.choice(KINDS), f"w{journal.name}x{number}"
        os.write(log, f"begun {kind} {word}\n".encode())
        if kind == "event":
            ws.memory.log_event("step", "", f"marker {word}")
        elif kind == "note":
            ws.memory.write_semantic(f"{word}.md", f"marker {word}")
        elif kind == "append":
            ws.memory.write_semantic(SHARED_NOTE, f"{word}\n", append=True)
        elif kind == "search":
            assert _found(ws, last), f"{last} was acknowledged and is not found"
        else:
            ws.memory.record_playbook_outcome(PLAYBOOK, kind == "success")
        os.write(log, f"done {kind} {word}\n".encode())
        last = word if kind in ("event", "note", "append") else last


def audit(ws: Workspace, journals: Path, result: Result) -> None:
    lines = [line.split() for journal in journals.iterdir() for line in _read(journal).splitlines()]
    begun, done = (
        {kind: {word for step, of, word in lines if (step, of) == (wanted, kind)} for kind in KINDS}
        for wanted in ("begun", "done")
    )
    result.acknowledged = sum(len(words) for kind, words in done.items() if kind != "search")
    result.interrupted = sum(len(begun[kind] - done[kind]) for kind in done)

    events = {f"event:{e.id}": e.description for e in ws.memory.get_recent_events(EVERYTHING, event_type="step")}
    notes = {note.ref: note.content for note in ws.memory.list_notes() if note.name != SHARED_NOTE}
    stored = {
        "event": [text.removeprefix("marker ") for text in events.values()],
        "note": [text.strip().removeprefix("marker ") for text in notes.values()],
        "append": ws.memory.read_note(SHARED_NOTE).content.splitlines()[1:],
    }
    for kind, words in stored.items():
        result.faults += [f"{kind} {word} is lost" for word in done[kind] - set(words)]
        result.faults += [f"{kind} {word} was never written" for word in set(words) - begun[kind]]
        result.faults += [f"{kind} {word} is there twice" for word, times in Counter(words).items() if times > 1]

    # An outcome that was cut short may or may not have counted, and its history says which.
    playbook = ws.memory.get_playbook(PLAYBOOK)
    counters = {"success": playbook.successes, "failure": playbook.failures}
    for kind, counter in counters.items():
        if not len(done[kind]) <= counter <= len(begun[kind]):
            result.faults.append(f"{counter} of {kind}, with {len(done[kind])} acknowledged of {len(begun[kind])}")
    if sum(counters.values()) != (recorded := _outcomes_in_history(ws, playbook.ref)):
        result.faults.append(f"the counters say {counters}, and the history {recorded}")

    expected = {text.split()[1]: {ref} for ref, text in (events | notes).items()}
    expected |= {word: {f"note:{SHARED_NOTE}"} for word in stored["append"]}
    for word in begun["event"] | begun["note"] | begun["append"]:
        if (found := _found(ws, word)) != expected.get(word, set()):
            result.faults.append(f"a search for {word} gives {found}, and the records {expected.get(word)}")


def _outcomes_in_history(ws: Workspace, ref: str) -> int:
    return sum(entry.action in ("succeeded", "failed") for entry in ws.memory.history(ref, limit=EVERYTHING))


def _found(ws: Workspace, word: str) -> set[str]:
    """What has the word itself: with no threshold, a search also brings an event's neighbours in time."""
    hits = ws.search(word, mode="keyword", rerank=False, graph=False, threshold=0)
    return {hit.ref for hit in hits if hit.signals["coverage"]}


def _read(journal: Path) -> str:
    return journal.read_text() if journal.exists() else ""
