"""What each stage costs, and the deployment sizes that follow from it."""

import math
from functools import cache

from ..results import Results, Throughput
from ..workloads import Workload
from .text import figure, table

STAGES = {"Kafka client": ("rdk:",), "Decode and count": ("counter", "decode"), "Rank": ("ranker",)}
"""The threads of `hotpages run` by the start of their names."""

INPUTS = {
    "json": "10,000 pages, Zipf",
    "million": "1 million pages, Zipf",
    "uniform": "1 million pages, uniform",
}

RATES = [10**exponent for exponent in range(4, 9)]
UTILISATION = 0.6
COMMIT_SECONDS = (0.1, 1.0)


def stages(results: Results) -> str:
    rows = []
    for key, label in INPUTS.items():
        if case := results.throughput.get(f"stages/{key}"):
            costs = [case.thread_cpu_per_million(threads) for threads in STAGES.values()]
            rest = max(0, case.cpu_per_million - sum(costs))
            ceiling = figure(1e6 / ranking) if (ranking := _ranker_cost(case)) else ""
            rows.append([label, figure(case.rate), *map(figure, [*costs, rest]), ceiling])
    return table(["Input", "Events/s", *STAGES, "Other", "Events/s that fill one ranker"], rows)


def projection(results: Results) -> str:
    if "stages/uniform" not in results.throughput:
        return ""
    # With uniform pages nearly every view is an entry of its own in a partial.
    cpu_per_entry = _ranker_cost(results.throughput["stages/uniform"]) / 1e6
    rows = []
    for key, pages in [("json", 10_000), ("million", 1_000_000)]:
        case = results.throughput[f"stages/{key}"]
        cpu_per_event = (case.cpu_per_million - _ranker_cost(case)) / 1e6
        for rate in RATES:
            cores = math.ceil(rate * cpu_per_event / UTILISATION)
            loads = [
                cpu_per_entry * _entries_per_second(rate, cores, pages, commit) for commit in COMMIT_SECONDS
            ]
            rows.append([f"{pages:,}", f"{rate:,}", str(cores), *(f"{load:.2f}" for load in loads)])
    commits = (f"Ranker cores, commits every {seconds:g} s" for seconds in COMMIT_SECONDS)
    return table(["Pages", "Events/s", "Counter cores and partitions", *commits], rows, labels=0)


def _ranker_cost(case: Throughput) -> float:
    return case.thread_cpu_per_million(STAGES["Rank"])


def _entries_per_second(rate: int, partitions: int, pages: int, commit_seconds: float) -> float:
    """Each commit carries a partition's distinct pages, and each late view by itself."""
    late = rate * Workload.late_share
    views_per_partial = (rate - late) * commit_seconds / partitions
    distinct = sum(1 - math.exp(-share * views_per_partial) for share in _zipf_shares(pages))
    return late + distinct * partitions / commit_seconds


@cache
def _zipf_shares(pages: int) -> list[float]:
    weights = [rank**-Workload.zipf_exponent for rank in range(1, pages + 1)]
    total = sum(weights)
    return [weight / total for weight in weights]
