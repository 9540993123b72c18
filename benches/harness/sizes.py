"""How much each part of the benchmark does."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sizes:
    rounds: int
    """How often the cases of a section take turns."""
    events: int
    """Windows are full, and the first has closed, after 6.6 million."""
    kafka_events: int
    publisher_events: int
    other_events: int
    """For the other lists and the flood of URLs."""
    live_pace: int
    live_seconds: int
    sql_slides: int
    """In each of Flink SQL's samples. The slower peers get one."""
    sql_long_warm_up: int
    """Slides before Flink SQL is timed on a file: enough to fill its windows."""
    latency_windows: int
    high_pace: int
    state_pages: int
    state_visitors: int
    flood_events: int
    max_memory_mebibytes: int
    idle_seconds: int
    asked_pages: int
    past_days: int


FULL = Sizes(
    rounds=3,
    events=7_000_000,
    kafka_events=7_000_000,
    publisher_events=2_000_000,
    other_events=1_000_000,
    live_pace=50_000,
    live_seconds=20,
    sql_slides=4,
    sql_long_warm_up=120,
    latency_windows=100,
    high_pace=100_000,
    state_pages=2_000_000,
    state_visitors=5_000_000,
    flood_events=4_000_000,
    max_memory_mebibytes=384,
    idle_seconds=15,
    asked_pages=1_000_000,
    past_days=30,
)

QUICK = Sizes(
    rounds=1,
    events=100_000,
    kafka_events=500_000,
    publisher_events=100_000,
    other_events=20_000,
    live_pace=1_000,
    live_seconds=5,
    sql_slides=4,
    sql_long_warm_up=4,
    latency_windows=20,
    high_pace=5_000,
    state_pages=20_000,
    state_visitors=50_000,
    flood_events=300_000,
    max_memory_mebibytes=192,
    idle_seconds=2,
    asked_pages=10_000,
    past_days=1,
)
"""Shows that everything runs. Its figures mean nothing."""
