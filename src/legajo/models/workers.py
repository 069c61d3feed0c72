"""One text a call, on one thread a core: on a CPU this beats padded batches."""

import math
import os
from collections.abc import Callable, Sequence, Sized
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import TypeVar

Item = TypeVar("Item", bound=Sized)
Result = TypeVar("Result")


@cache
def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    try:
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        return min(cores, math.ceil(int(quota) / int(period)))
    except (OSError, ValueError):  # not in a container, or in one with no quota
        return cores


def on_every_core(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """The results in the order of `items`. The longest start first, so that the cores finish together."""
    threads = min(usable_cores(), len(items))
    if threads <= 1:
        return [work(item) for item in items]
    order = sorted(range(len(items)), key=lambda index: -len(items[index]))
    # Each call has its own threads, so a search never queues behind an indexing job.
    with ThreadPoolExecutor(threads, thread_name_prefix="legajo-model") as pool:
        results = dict(zip(order, pool.map(work, [items[index] for index in order]), strict=True))
    return [results[index] for index in range(len(items))]
