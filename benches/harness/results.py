"""Measurements, and the JSON files that keep them: one per section."""

import json
import math
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Sample:
    events: int
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    cpu_by_thread: dict[str, float] = field(default_factory=dict)

    @property
    def rate(self) -> float:
        return self.events / self.seconds


@dataclass(frozen=True)
class Throughput:
    """Repeated samples of one case. Its figures are medians, except the peak."""

    samples: list[Sample]

    @property
    def events(self) -> int:
        return self.samples[0].events

    @property
    def rate(self) -> float:
        return statistics.median(sample.rate for sample in self.samples)

    @property
    def seconds(self) -> float:
        return statistics.median(sample.seconds for sample in self.samples)

    @property
    def cpu_per_million(self) -> float:
        return statistics.median(1e6 * sample.cpu_seconds / sample.events for sample in self.samples)

    @property
    def peak_bytes(self) -> int:
        return max(sample.peak_bytes for sample in self.samples)

    def thread_cpu_per_million(self, prefixes: tuple[str, ...]) -> float:
        return statistics.median(
            sum(cpu for name, cpu in sample.cpu_by_thread.items() if name.startswith(prefixes))
            * (1e6 / sample.events)
            for sample in self.samples
        )


@dataclass(frozen=True)
class Latency:
    """Seconds from triggering event to committed ranking, for consecutive windows."""

    pace: int
    seconds: list[float]

    def percentile(self, percent: int) -> float:
        return sorted(self.seconds)[math.ceil(len(self.seconds) * percent / 100) - 1]

    @property
    def sustained(self) -> bool:
        """False if a backlog built up or was worked off: the latency then measures that backlog."""
        third = max(1, len(self.seconds) // 3)
        drift = statistics.median(self.seconds[-third:]) - statistics.median(self.seconds[:third])
        return abs(drift) < 1 and max(self.seconds) < 5


@dataclass
class Results:
    """Cases by name, and a description of each machine and build that they were measured on."""

    setups: list[str] = field(default_factory=list)
    throughput: dict[str, Throughput] = field(default_factory=dict)
    latency: dict[str, Latency] = field(default_factory=dict)

    def save(self, file: Path) -> None:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(asdict(self), indent=1) + "\n")

    def load(self, file: Path) -> None:
        saved = json.loads(file.read_text())
        self.setups += [setup for setup in saved["setups"] if setup not in self.setups]
        for name, case in saved["throughput"].items():
            self.throughput[name] = Throughput([Sample(**sample) for sample in case["samples"]])
        for name, case in saved["latency"].items():
            self.latency[name] = Latency(**case)
