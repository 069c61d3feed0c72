"""Whether memory makes a difference: tasks that had it, against those held out of it at random."""

from math import hypot, sqrt
from statistics import NormalDist
from typing import Literal

from legajo.tasks.metrics import Lift

# Stricter than the usual 95%, because a report is read again and again as the tasks come in.
CONFIDENCE = 0.99
MIN_TASKS_EACH = 10
_Z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)


def measure_lift(successes: int, tasks: int, held_out_successes: int, held_out: int) -> Lift:
    """The interval is Newcombe's (1998, method 10), which holds with few tasks and with rates near 0 or 1."""
    rate = successes / tasks if tasks else None
    rival = held_out_successes / held_out if held_out else None
    lift = low = high = None
    verdict: Literal["lift", "harm", "too early"] = "too early"
    summary = f"It is too early to tell: {tasks:,} tasks completed with memory and {held_out:,} without."
    if rate is not None and rival is not None and min(tasks, held_out) >= MIN_TASKS_EACH:
        (floor, ceiling), (rival_floor, rival_ceiling) = wilson(rate, tasks), wilson(rival, held_out)
        lift = rate - rival
        low, high = lift - hypot(rate - floor, rival_ceiling - rival), lift + hypot(ceiling - rate, rival - rival_floor)
        verdict = "lift" if low > 0 else "harm" if high < 0 else "too early"
        opening = {"lift": "Memory helps", "harm": "Memory does harm", "too early": "It is too early to tell"}[verdict]
        summary = (
            f"{opening}: first-try success is {rate:.0%} with memory ({tasks:,} tasks) and {rival:.0%} without "
            f"({held_out:,}), a difference of {100 * lift:+.1f} points "
            f"({CONFIDENCE:.0%} confidence interval {100 * low:+.1f} to {100 * high:+.1f})."
        )
    return Lift(
        verdict=verdict,
        summary=summary,
        with_memory=tasks,
        held_out=held_out,
        rate_with_memory=rate,
        rate_held_out=rival,
        lift=lift,
        low=low,
        high=high,
        confidence=CONFIDENCE,
    )


def wilson(rate: float, trials: int) -> tuple[float, float]:
    """Wilson's score interval for one rate."""
    spread = _Z**2 / trials
    margin = sqrt(spread * rate * (1 - rate) + spread**2 / 4)
    return (rate + spread / 2 - margin) / (1 + spread), (rate + spread / 2 + margin) / (1 + spread)
