"""Running work on an index that may need repair."""

from collections.abc import Callable
from typing import TypeVar

from legajo.search.index.faults import DamagedIndex, IndexFault, LostVectors
from legajo.search.index.index import Index

T = TypeVar("T")
MAX_REPAIRS = 4


def with_repairs(work: Callable[[Index], T], opened: Callable[[], Index], delete: Callable[[Index], None]) -> T:
    faults: list[IndexFault] = []
    while True:
        index = opened()
        try:
            if faults:
                index.catch_up()
                if isinstance(faults[-1], LostVectors):
                    index.requeue_lost_vectors()
            return work(index)
        except IndexFault as fault:
            if len(faults) == MAX_REPAIRS:
                raise
            faults.append(fault)
            if isinstance(fault, DamagedIndex):
                delete(index)
