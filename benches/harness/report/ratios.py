"""Figures that compare two cases. Both are always of one section, where they took turns.

They are of the rounded figures, so that a reader of the tables arrives at the same.
"""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from ..results import NotMeasuredError, Results
from .text import rounded

Item = TypeVar("Item")
Row = TypeVar("Row")


def speed(results: Results, section: str, case: str, against: str) -> float:
    ours, theirs = (results.throughput(f"{section}/{name}") for name in (case, against))
    return rounded(ours.rate) / rounded(theirs.rate)


def cpu(results: Results, section: str, case: str, against: str) -> float:
    ours, theirs = (results.throughput(f"{section}/{name}") for name in (case, against))
    return rounded(ours.cpu_per_million) / rounded(theirs.cpu_per_million)


def memory(results: Results, section: str, case: str, against: str) -> float:
    ours, theirs = (results.throughput(f"{section}/{name}") for name in (case, against))
    # A process can end before its memory is first sampled.
    if not (ours.peak_bytes and theirs.peak_bytes):
        raise NotMeasuredError(section)
    return ours.peak_bytes / theirs.peak_bytes


def latency(results: Results, section: str, case: str, against: str, percentile: int) -> float:
    ours, theirs = (results.latency(f"{section}/{name}") for name in (case, against))
    return ours.percentile(percentile) / theirs.percentile(percentile)


def slowest(results: Results, path: str) -> float:
    return results.latency(path).percentile(99)


def where_measured(make_row: Callable[[Item], Row], items: Iterable[Item]) -> Iterator[Row]:
    for item in items:
        with contextlib.suppress(NotMeasuredError):
            yield make_row(item)


def or_blank(make_cell: Callable[[], str]) -> str:
    try:
        return make_cell()
    except NotMeasuredError:
        return ""
