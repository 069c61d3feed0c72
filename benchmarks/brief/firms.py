"""Whether rules reach the tasks that need them, and stop when they are overtaken, in three months of a fictional firm.

Each task is started with its default brief, and finished with its output and its correction, some days late. The
workspace is consolidated once a week. A rule is shown if the brief has one of its marks, and is shown as current
unless that line is marked as overtaken or as older. The baseline is the lessons and corrections nearest to the task,
until the budget is full. The firms are model-labelled: see labels/README.md.
"""

import re
import tempfile
import tomllib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.brief.baseline import embed, estimate_tokens, nearest_until_full
from legajo import Workspace, lang

FIRMS = Path(__file__).parents[1] / "labels" / "firms"
SPLITS = {"tune": ["consultora", "solicitors", "distribuidora", "agency", "gestoria", "clinic"], "report": ["fincas"]}
START = datetime(2026, 1, 5, 9, tzinfo=UTC)
BUDGET = 2000
MARKED = re.compile(
    "|".join(
        re.escape(lang.wording(code, name).partition("{}")[0])
        for code in lang.languages()
        for name in ("overtaken", "maybe overtaken")
    )
)


class Firm:
    """One firm's labels, and what is known and in force on the day that its replay has reached."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.labels = tomllib.loads((FIRMS / f"{name}.toml").read_text(encoding="utf-8"))
        self.rules = {rule["id"]: rule for rule in self.labels["rules"]}
        self.overtaken: set[str] = set()
        self.said = [(rule["department"], rule["lesson"]) for rule in self.rules.values() if "lesson" in rule]
        self.now = START

    def rules_in(self, text: str) -> set[str]:
        text = text.lower()
        return {name for name, rule in self.rules.items() if any(mark.lower() in text for mark in rule["marks"])}

    def current_in(self, text: str) -> set[str]:
        return self.rules_in("\n".join(line for line in text.splitlines() if not MARKED.search(line)))

    def needs(self, labels: dict) -> set[str]:
        return set(labels.get("needs", []))

    def standing(self, labels: dict) -> set[str]:
        """The rules for every deliverable of the task's department that have been given by now."""
        given = self.rules_in("\n".join(text for department, text in self.said if department == labels["department"]))
        return {name for name in given - self.overtaken if self.rules[name].get("always")}

    @contextmanager
    def workspace(self) -> Iterator[Workspace]:
        with tempfile.TemporaryDirectory() as folder, Workspace(folder, clock=lambda: self.now) as ws:
            for note in self.labels["notes"]:
                # Every folder is a department, and the firms have two.
                department, _, name = note["path"].partition("/")
                ws.memory.write_semantic(f"{department}/{name.replace('/', '-')}".strip("/"), note["text"])
            for each in self.labels["playbooks"]:
                ws.memory.save_playbook(each["name"], each["description"], each["steps"], each["department"])
            for department, lesson in self.said:
                ws.memory.add_lesson(lesson, "Written down by the firm", department)
            yield ws

    def replay(self, ws: Workspace) -> Iterator[tuple[dict, object]]:
        """Yield each task's labels with the task, just started. Its outcome is recorded when the day comes."""
        late: list[tuple[int, dict, object]] = []
        week = 0
        for labels in self.labels["tasks"]:
            self.now = max(START + timedelta(days=labels["day"]), self.now + timedelta(minutes=30))
            for entry in [entry for entry in late if entry[0] <= labels["day"]]:
                late.remove(entry)
                self._finish(*entry[1:])
            if labels["day"] // 7 > week:
                week = labels["day"] // 7
                ws.memory.consolidate()
            task = ws.task(labels["description"], department=labels["department"], about=labels.get("about"))
            yield labels, task
            self.now += timedelta(minutes=10)
            task.submit(labels["output"])
            late.append((labels.get("corrected_on", labels["day"]), labels, task))

    def _finish(self, labels: dict, task) -> None:
        task.finish(labels["success"], labels.get("correction"))
        if "correction" in labels:
            self.said.append((labels["department"], labels["correction"]))
        self.overtaken.update(filter(None, (self.rules[name].get("replaces") for name in labels.get("gives", []))))

    def baseline(self, labels: dict) -> str:
        texts = [text for department, text in self.said if department == labels["department"]]
        asked = _vector(" ".join([labels.get("about", ""), labels["description"]]))
        return nearest_until_full(texts, np.stack(list(map(_vector, texts))) @ asked, BUDGET)


@cache
def _vector(text: str) -> np.ndarray:
    return embed([text])[0]


def score(firm: Firm, labels: dict, text: str, totals: Counter) -> None:
    shown, current = firm.rules_in(text), firm.current_in(text)
    needs, standing = firm.needs(labels), firm.standing(labels)
    replaced = {firm.rules[name].get("replaces") for name in needs} & firm.overtaken
    clients = [firm.rules[name].get("client") for name in shown]
    totals.update(
        {
            "needed": len(needs),
            "found": len(needs & shown),
            "briefs": 1,
            "whole": needs <= shown,
            "standing": len(standing),
            "standing found": len(standing & shown),
            "changes": len(replaced),
            "stale": len(replaced & current),
            "any stale": bool(firm.overtaken & current),
            "shown": len(shown),
            "others": sum(client not in (None, labels.get("client")) for client in clients),
            "tokens": estimate_tokens(text),
        }
    )


def wrongly_retired(firm: Firm, ws: Workspace) -> list[str]:
    """The texts that Legajo took as replaced, and that give a rule which still holds."""
    sure = [each for each in ws.memory.list_conflicts(limit=1000) if each.state in ("replaces", "superseded")]
    return [
        each.older_text
        for each in sure
        if firm.rules_in(each.older_text) - firm.overtaken - firm.rules_in(each.newer_text)
    ]


def table(split: str, verbose: bool) -> Iterator[str]:
    yield (
        "| Firm | Brief | Needed rules shown | Briefs with all of them | Standing rules shown | Overtaken rule shown "
        "as current, where the new one is needed | The same, in any brief "
        "| Other clients' rules | Tokens, mean |"
    )
    yield "| --- | --- | --- | --- | --- | --- | --- | --- | --- |"
    notes = []
    for firm in map(Firm, SPLITS[split]):
        totals = {"Legajo": Counter(), "Nearest until full": Counter()}
        playbooks = []
        with firm.workspace() as ws:
            for labels, task in firm.replay(ws):
                score(firm, labels, task.brief.text, totals["Legajo"])
                score(firm, labels, firm.baseline(labels), totals["Nearest until full"])
                if "playbook" in labels:
                    playbooks.append(_playbook(task.brief.items, labels["playbook"]))
                if verbose:
                    yield from _faults(firm, labels, task.brief.text)
            states = Counter(each.state for each in ws.memory.list_conflicts(limit=1000))
            retired = wrongly_retired(firm, ws)
            if verbose:
                yield from (
                    f"{e.state}: {e.newer_text} || {e.older_text}" for e in ws.memory.list_conflicts(limit=1000)
                )
        for name, t in totals.items():
            yield (
                f"| {firm.name} | {name} | {t['found'] / t['needed']:.3f} of {t['needed']} "
                f"| {t['whole'] / t['briefs']:.2f} | {t['standing found'] / t['standing']:.2f} "
                f"| {t['stale']} of {t['changes']} | {t['any stale'] / t['briefs']:.2f} "
                f"| {t['others'] / t['shown']:.0%} | {t['tokens'] / t['briefs']:.0f} |"
            )
        notes.append(f"{firm.name}: conflicts {dict(states)}; rules retired that still hold: {len(retired)}.")
        notes.append(f"{firm.name}: the right playbook is {dict(Counter(playbooks))}.")
    yield from ["", *notes]


def _playbook(items: Sequence, name: str) -> str:
    shown = next((item for item in items if item.kind == "playbook"), None)
    if shown and shown.ref.endswith(f"/{name}"):
        return "shown as doubtful" if shown.doubtful else "shown"
    if shown and not shown.doubtful:
        return "displaced by a wrong one"
    return "named" if any(item.ref.endswith(f"/{name}") for item in items) else "missing"


def _faults(firm: Firm, labels: dict, text: str) -> Iterator[str]:
    missing, stale = firm.needs(labels) - firm.rules_in(text), firm.current_in(text) & firm.overtaken
    if missing or stale:
        yield f"day {labels['day']}: missing {sorted(missing)}, stale {sorted(stale)}: {labels['description'][:100]}"
