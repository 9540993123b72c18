"""How much each part of the benchmark does."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sizes:
    repeats: int
    events: int
    """For hotpages. Windows are full, and the first has closed, after 6.6 million."""
    kafka_events: int
    sql_slides: int
    """In each of Flink SQL's samples. The slower peers get one."""
    sql_long_warm_up: int
    """Slides before Flink SQL is timed on the main workload: enough to fill its windows."""
    latency_windows: int
    high_pace: int


FULL = Sizes(
    repeats=3,
    events=7_000_000,
    kafka_events=7_000_000,
    sql_slides=4,
    sql_long_warm_up=120,
    latency_windows=100,
    high_pace=100_000,
)

QUICK = Sizes(
    repeats=1,
    events=100_000,
    kafka_events=1_500_000,
    sql_slides=4,
    sql_long_warm_up=4,
    latency_windows=10,
    high_pace=5_000,
)
"""Shows that everything runs. Its figures mean nothing."""
