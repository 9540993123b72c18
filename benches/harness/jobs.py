"""The jobs of benches/jobs, their inputs, and the entries of their final rankings."""

import json
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from . import build, events, rankings
from .process import BenchError, run

Entries = list[tuple[str, str, int, str, float, str]]
"""Sorted. The list, the group, the window's end, the URL or key, the measure and the labels."""

CLOSING_VIEW = json.dumps({"timestamp": events.START_MS + 3 * 86_400_000, "url": "/closing"})
"""Closes every window of an input, as the end of a file does. Its own stay open."""


@dataclass(frozen=True)
class Job:
    name: str
    generate: Callable[[int, int], Iterator[str]]
    events: int
    rate: int = 2_000
    """Events per second of event time."""
    more_flags: tuple[str, ...] = ()

    @property
    def flags(self) -> list[str]:
        return [f"--config={build.ROOT}/benches/jobs/{self.name}.yaml", *self.more_flags]

    def input_file(self) -> Path:
        """In the page cache."""

        def write(into: Path) -> None:
            with into.open("w") as out:
                out.writelines(self.generate(self.events, self.rate))
                # Writing it to disk must not compete with a measurement.
                os.fsync(out.fileno())

        source = build.digest([Path(events.__file__)])
        file = build.cached(f"input-{self.name}-{self.events}-{self.rate}-{source}", write)
        run("reading the input", ["cat", file])
        return file


def entries_of_hotpages(file: Path) -> Entries:
    entries = []
    for line in rankings.lines(file):
        if b'"type":"ranking"' in line:
            ranking = json.loads(line[line.index(b"{") :])
            end = rankings.milliseconds(ranking["window_end"])
            measured_by = ranking["ranked_by"].replace("growth", "score")
            for entry in ranking["top"]:
                key, measure = entry.get("url", entry.get("key")), entry[measured_by]
                labels = "".join(entry.get("labels", {}).values())
                entries.append((ranking.get("list", ""), ranking.get("group", ""), end, key, measure, labels))
    return sorted(entries)


def entries_of_peer(file: Path) -> Entries:
    """Each is a JSON array. Flink's print sink and the probe put text around it."""
    arrays = (re.search(rb'\[".*"]', line) for line in rankings.lines(file))
    return sorted(tuple(json.loads(array[0])) for array in arrays if array)


def disagreement(expected: Entries, actual: Entries) -> str | None:
    if not expected:
        return "`hotpages replay` ranked nothing"
    if actual == expected:
        return None
    missing, extra = sorted(set(expected) - set(actual)), sorted(set(actual) - set(expected))
    return (
        f"it has {len(actual):,} entries and `hotpages replay` {len(expected):,}; "
        f"{len(missing):,} are missing, such as {missing[:2]}, and {len(extra):,} extra, such as {extra[:2]}"
    )


def require_agreement(who: str, expected: Entries, actual: Entries) -> None:
    if problem := disagreement(expected, actual):
        raise BenchError(f"{who}: {problem}")
