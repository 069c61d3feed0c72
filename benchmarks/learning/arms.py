"""What the agent recalls in each arm. Each yields its choices for one case after another."""

import tempfile
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta

import numpy as np

from benchmarks.learning.agent import Agent
from benchmarks.learning.world import MONTHS, Case
from legajo import Workspace

Choices = Iterator[list[str]]


def no_memory(agent: Agent, cases: Sequence[Case]) -> Choices:
    return (agent.choices(case.message, []) for case in cases)


def recent_events(agent: Agent, cases: Sequence[Case]) -> Choices:
    for position, case in enumerate(cases):
        latest = reversed(cases[max(position - 20, 0) : position])
        yield agent.choices(case.message, [past.feedback for past in latest])


def vector_recall(agent: Agent, cases: Sequence[Case]) -> Choices:
    vectors = np.stack([agent.vectors[case.message] for case in cases])
    for position, case in enumerate(cases):
        nearest = np.argsort(-(vectors[:position] @ vectors[position]))[:8]
        yield agent.choices(case.message, [cases[index].feedback for index in nearest])


def legajo(agent: Agent, cases: Sequence[Case]) -> Choices:
    """The public API at its default settings. The agent does not say which memories it used."""
    now = datetime(2026, 1, 1, tzinfo=UTC)
    with tempfile.TemporaryDirectory() as folder, Workspace(folder, clock=lambda: now) as ws:
        for case in cases:
            with ws.task(case.message, department="support") as task:
                choices = agent.choices(case.message, [item.text for item in task.brief.items])
                task.submit(choices[0])
                approved = choices[0] == case.feedback
                task.finish(approved, None if approved else case.feedback)
            now += timedelta(days=30 * MONTHS) / len(cases)
            yield choices


ARMS = {
    "No memory": no_memory,
    "20 most recent": recent_events,
    "Vector recall of 8": vector_recall,
    "Legajo": legajo,
}
