"""Live traffic, and the time from the event that triggers a window to its ranking at a committed reader."""

from collections import deque
from collections.abc import Sequence
from itertools import accumulate, islice, pairwise
from pathlib import Path
from typing import Self

from . import rankings
from .process import Process
from .results import Latency
from .rig import Rig
from .workloads import DELAY_MS, SLIDE_MS, Workload

LOW_PACE = 103
"""Events a second. Not round, so that triggers do not beat with commits."""

SPEED_UP = 34
"""Event time runs about this much faster than the clock, to give seven rankings a second."""

SECONDS_PER_SLIDE = SLIDE_MS / 1000 / SPEED_UP

OPENING_SLIDES = 4
"""Enough input for a system that has just started to show a ranking."""

SETTLING_SLIDES = 3
"""At the start of a paced stretch, while the system wakes up."""

Triggers = dict[int, float]
"""When each window, known by its end, was triggered."""


def slides_to_time(windows: int) -> int:
    """The length of a paced stretch. Its last window may be triggered only by the next stretch."""
    return SETTLING_SLIDES + windows + 1


class Traffic:
    """One workload, sent to a topic in stretches of so many slides. Each is either loaded or paced."""

    def __init__(self, rig: Rig, pace: int, stretches: Sequence[int]) -> None:
        workload = Workload(0, rate=pace // SPEED_UP)
        self.workload = (workload.ordered() if pace == LOW_PACE else workload).prefix(sum(stretches))
        self.reference = rig.reference(self.workload)
        self.topic = rig.empty_input_topic()
        self.per_second = pace
        self._send_log = rig.scratch("sent")
        self._stretches: deque[tuple[Path, range]] = deque()
        with rig.input_file(self.workload).open() as lines:
            taken = 0
            for first, last in pairwise(accumulate(stretches, initial=0)):
                events = workload.prefix(last).events
                file, taken = rig.file_of(islice(lines, events - taken)), events
                self._stretches.append((file, self.workload.window_ends[first + 1 : last]))

    def load(self) -> int:
        """Sends the next stretch at once. Gives the end of one of the last windows that it triggers."""
        file, window_ends = self._stretches.popleft()
        self.topic.produce(file)
        file.unlink()
        return window_ends[-2]

    def pace(self) -> Triggers:
        """Sends the next stretch in real time."""
        file, window_ends = self._stretches.popleft()
        closing = None if self._stretches else self.workload.closing_view()
        with self.topic.pace(file, self.per_second, self._send_log, closing) as producer:
            producer.finish()
        file.unlink()
        return triggers_of(self._send_log, self.topic.partitions, window_ends[SETTLING_SLIDES:])


class Audience:
    """Follows a group's rankings topic, as its readers would."""

    def __init__(self, rig: Rig, group: str) -> None:
        topic = rig.topic(f"{group}.rankings")
        topic.create()
        self.output = rig.scratch("rankings")
        self._reader = topic.follow(self.output)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._reader.__exit__(*error)
        self.output.unlink()

    def wait_for_window(self, system: Process, end: int) -> None:
        problem = f"it has not ranked the window ending at {end}"
        system.wait_for(lambda: None if rankings.newest_window(self.output) >= end else problem, every=0.1)

    def wait_for_agreement(self, system: Process, traffic: Traffic) -> None:
        ends = traffic.workload.window_ends
        system.wait_for(
            lambda: rankings.disagreement(traffic.reference, rankings.of_hotpages(self.output), ends),
            60,
            every=1,
        )

    def latency(self, traffic: Traffic, triggers: Triggers) -> Latency:
        seen = rankings.first_seen(self.output)
        return Latency(traffic.per_second, [seen[end] - at for end, at in triggers.items()])


def triggers_of(send_log: Path, partitions: int, window_ends: Sequence[int]) -> Triggers:
    sent: list[list[tuple[int, float]]] = [[] for _ in range(partitions)]
    for partition, event_time, sent_at in map(str.split, send_log.read_text().splitlines()):
        sent[int(partition)].append((int(event_time), float(sent_at)))
    return {end: _triggered_at(sent, end) for end in window_ends}


def _triggered_at(sent: list[list[tuple[int, float]]], window_end: int) -> float:
    """When the last partition got an event that lifts its watermark to the window's end."""
    return max(next(at for time, at in partition if time >= window_end + DELAY_MS) for partition in sent)
