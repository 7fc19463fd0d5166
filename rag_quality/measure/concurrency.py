"""Much of a small query's time is planning, on one core, so independent ones are run side by side."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from rag_quality.store.connection import THREADS

Item = TypeVar("Item")
First = TypeVar("First")
Second = TypeVar("Second")


def for_each(work: Callable[[Item], First], items: Iterable[Item]) -> list[First]:
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(work, items))


def both(first: Callable[[], First], second: Callable[[], Second]) -> tuple[First, Second]:
    with ThreadPoolExecutor(1) as pool:
        later = pool.submit(second)
        return first(), later.result()
