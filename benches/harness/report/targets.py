"""The project's speed and memory targets, and whether the results meet them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from ..results import Results
from ..sections import MAIN
from . import ratios
from .text import figure, megabytes, milliseconds, percent, table, times

NOISE = 1.1
"""Peaks and latencies this close count as the same."""


@dataclass(frozen=True)
class Target:
    measure: str
    value: Callable[[], float]
    show: Callable[[float], str]
    at_least: float = 0
    at_most: float = 0

    def row(self) -> list[str]:
        value = self.value()
        if self.at_least:
            wanted, is_met = f"≥ {self.show(self.at_least)}", value >= self.at_least
        else:
            wanted, is_met = f"≤ {self.show(self.at_most)}", value <= self.at_most
        return [self.measure, wanted, self.show(value), "met" if is_met else "MISSED"]


def comparison(results: Results) -> str:
    targets = [*_speed(results), *_against_baseline(results), *_service(results)]
    return table(["Measure", "Target", "Measured", "Result"], ratios.where_measured(Target.row, targets))


def _speed(results: Results) -> Iterator[Target]:
    def speed(section: str, case: str, against: str) -> Callable[[], float]:
        return partial(ratios.speed, results, section, case, against)

    def cpu(section: str, case: str, against: str) -> Callable[[], float]:
        return partial(ratios.cpu, results, section, case, against)

    publisher = "publisher-file"
    yield Target("Publisher's file against DuckDB", speed(publisher, "hotpages", "duckdb"), times, at_least=2)
    yield Target("Its CPU against the floor", cpu(publisher, "hotpages", "floor"), times, at_most=2.5)
    for section, most in {"publisher-kafka": 0.5, "publisher-live": 0.6, "other-lists": 0.6}.items():
        yield Target(f"Baseline: CPU, {section}", cpu(section, "hotpages", "baseline"), percent, at_most=most)
    for name, most in {"duplicates": 1.3, "channel": 1.05, "rule": 1.05, "rewrite": 1.05}.items():
        yield Target(f"CPU with the feature: {name}", cpu("features", name, "none"), percent, at_most=most)
    yield Target("Baseline: speed, flood", speed("flood", "hotpages", "baseline"), percent, at_least=1)
    for section in (publisher, "file"):
        gain = speed(section, "hotpages", "one-core")
        yield Target(f"Two cores against one, {section}", gain, times, at_least=1.7)
    yield Target(
        "Default job's file against DuckDB", speed("file", "hotpages", "duckdb"), times, at_least=2.5
    )
    reader = cpu("kafka", "hotpages", "callback")
    yield Target("Default job's CPU against the callback reader", reader, times, at_most=1.25)


def _service(results: Results) -> Iterator[Target]:
    def number(path: str) -> Callable[[], float]:
        return partial(results.number, path)

    def share(section: str, part: str, whole: str) -> Callable[[], float]:
        return lambda: results.number(f"{section}/{part}") / results.number(f"{section}/{whole}")

    many = partial(ratios.memory, results, "partitions", "many", "few")
    yield Target("Memory with 256 partitions against 2", many, times, at_most=2)
    for name in ("snapshot", "restart"):
        peak = share("large-state", f"{name}-peak-bytes", "resting-bytes")
        yield Target(f"Large state: peak of a {name} against the size at rest", peak, times, at_most=1.2)
    yield Target(
        "Large state: longest pause", number("large-state/longest-pause-seconds"), milliseconds, at_most=1
    )
    yield Target(
        "Peak at every limit against --max-memory",
        share("limits", "peak-bytes", "limit-bytes"),
        percent,
        at_most=1,
    )
    yield Target("32 idle lists: share of a core", number("idle/cores"), percent, at_most=0.03)
    yield Target("32 idle lists: memory", number("idle/peak-bytes"), megabytes, at_most=100e6)
    yield Target("Requests a second", number("http/requests-per-second"), figure, at_least=20_000)
    for percentile in (50, 99):
        slowdown = partial(ratios.latency, results, "http", "meanwhile", "usual", percentile)
        yield Target(f"Latency under requests against the usual, p{percentile}", slowdown, times, at_most=1.5)
    for case, most in {"page": 0.1, "search": 0.5, "past": 0.2}.items():
        slowest = partial(ratios.slowest, results, f"questions/{case}")
        yield Target(f"Questions: {case}, p99", slowest, milliseconds, at_most=most)
    yield Target("Questions refused, of 20 a second", number("questions/refused-share"), percent)
    yield Target("Of a flood, with 429", number("questions/flood-refused-share"), percent, at_least=0.5)
    for percentile in (50, 99):
        slowdown = partial(ratios.latency, results, "questions", "meanwhile", "usual", percentile)
        yield Target(
            f"Latency under questions against the usual, p{percentile}", slowdown, times, at_most=1.2
        )
    yield Target(
        "Latency at the high rate, p99",
        lambda: results.latency("latency/high/hotpages").percentile(99),
        milliseconds,
        at_most=0.5,
    )


def _against_baseline(results: Results) -> Iterator[Target]:
    for section in MAIN:
        growth = partial(ratios.memory, results, section, "hotpages", "baseline")
        yield Target(f"Baseline: memory, {section}", growth, percent, at_most=NOISE)
    for pace in ("low", "high"):
        for percentile in (50, 99):
            ratio = partial(
                ratios.latency, results, "latency", f"{pace}/hotpages", f"{pace}/baseline", percentile
            )
            yield Target(f"Baseline: latency, {pace} rate, p{percentile}", ratio, percent, at_most=NOISE)
