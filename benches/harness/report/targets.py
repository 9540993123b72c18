"""The project's speed and memory targets, and whether the results meet them."""

import contextlib
import math
from collections.abc import Callable
from dataclasses import dataclass

from .. import peers
from ..results import Results
from .tables import WORKLOADS
from .text import figure, megabytes, milliseconds, percent, table, times

SAME_MEMORY = 1.1
"""Peaks this close count as the same."""


@dataclass(frozen=True)
class Target:
    measure: str
    value: Callable[[Results], float]
    show: Callable[[float], str]
    at_least: float | None = None
    at_most: float | None = None

    def row(self, results: Results) -> list[str]:
        value = self.value(results)
        if self.at_least is not None:
            wanted, met = f"≥ {self.show(self.at_least)}", value >= self.at_least
        else:
            assert self.at_most is not None
            wanted, met = f"≤ {self.show(self.at_most)}", value <= self.at_most
        if math.isnan(value):
            return [self.measure, wanted, "a system fell behind", "**void**"]
        return [self.measure, wanted, self.show(value), "met" if met else "**missed**"]


def speed(case: str, *against: str) -> Callable[[Results], float]:
    """A case's rate as a multiple of the fastest of the others'."""
    return lambda results: (
        results.throughput[case].rate / max(results.throughput[name].rate for name in against)
    )


def memory(case: str, *against: str) -> Callable[[Results], float]:
    """A case's peak as a multiple of the leanest of the others'."""
    return lambda results: (
        results.throughput[case].peak_bytes / min(results.throughput[name].peak_bytes for name in against)
    )


def latency_against_peers(results: Results) -> float:
    """Not a number unless every system kept up, since the comparison is otherwise void."""
    ours, *theirs = (
        results.latency[f"latency/{key}"] for key in ["hotpages", *(p.key for p in peers.ON_KAFKA)]
    )
    if not all(case.sustained for case in [ours, *theirs]):
        return math.nan
    return ours.percentile(99) / min(case.percentile(99) for case in theirs)


AGAINST_BARE = speed("kafka/off", "kafka/bare/defaults", "kafka/bare/tuned")
AGAINST_LEANEST = memory("kafka/off", *(f"kafka/{peer.key}" for peer in peers.ON_KAFKA))

TARGETS = [
    *(
        Target(
            f"File against {peer.name}: {label}",
            speed(f"file/{key}/off", f"file/{key}/{peer.key}"),
            times,
            goal,
        )
        for peer, goal in [(peers.DATASTREAM, 500), (peers.SQL, 50)]
        for key, label in WORKLOADS.items()
    ),
    Target("Kafka to Kafka against the bare reader", AGAINST_BARE, percent, at_least=0.7),
    *(
        Target(f"Kafka to Kafka against {peer.name}", speed("kafka/off", f"kafka/{peer.key}"), times, goal)
        for peer, goal in [(peers.SQL, 10), (peers.DATASTREAM, 100), (peers.STREAMS, 100)]
    ),
    Target("Peak memory on Kafka against the leanest peer", AGAINST_LEANEST, percent, at_most=0.1),
    Target("Speed of `--window 1d` against `10m`", speed("scale/1d", "scale/10m"), percent, at_least=0.7),
    Target("The same in thin traffic", speed("scale/thin/1d", "scale/thin/10m"), percent, at_least=0.7),
    Target(
        "Speed with 1 million pages against 10,000", speed("file/million/off", "file/json/off"), percent, 0.4
    ),
    Target(
        "Time for ten times the events",
        lambda results: results.throughput["scale/tenfold"].seconds / results.throughput["scale/10m"].seconds,
        times,
        at_most=11,
    ),
    Target(
        "Memory for ten times the events", memory("scale/tenfold", "scale/10m"), times, at_most=SAME_MEMORY
    ),
    Target("99th percentile of latency against the quickest peer", latency_against_peers, percent, at_most=1),
    Target(
        "99th percentile of latency at the high rate",
        lambda results: results.latency["latency/hotpages/high"].percentile(99),
        milliseconds,
        at_most=0.5,
    ),
    Target(
        "Events a second on one core",
        lambda results: results.throughput["file/json/one-core"].rate,
        figure,
        at_least=1e6,
    ),
    Target(
        "Peak memory on one core",
        lambda results: results.throughput["file/json/one-core"].peak_bytes,
        megabytes,
        at_most=100e6,
    ),
]


def table_of_targets(results: Results) -> str:
    rows = []
    for target in TARGETS:
        # A target needs sections that may not have been run.
        with contextlib.suppress(KeyError):
            rows.append(target.row(results))
    return table(["Measure", "Target", "Measured", "Result"], rows)


def headline(results: Results) -> str:
    """For the README."""
    rows = [
        [
            f"Against {peer.name}",
            times(speed("file/json/off", f"file/json/{peer.key}")(results)) if peer in peers.ON_FILES else "",
            times(speed("kafka/off", f"kafka/{peer.key}")(results)),
        ]
        for peer in peers.ON_KAFKA
    ]
    ours = [results.throughput["file/json/off"], results.throughput["kafka/off"]]
    return table(
        ["On two cores", "From a file", "Kafka to Kafka, exactly once"],
        [
            ["Events a second", *(figure(case.rate) for case in ours)],
            ["Peak memory", *(megabytes(case.peak_bytes) for case in ours)],
            *rows,
            ["Against a bare Kafka reader", "", percent(AGAINST_BARE(results))],
        ],
    )
