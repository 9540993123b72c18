"""Times the way from the event that triggers a window to its ranking, as a committed reader sees it."""

from collections.abc import Callable
from itertools import islice
from pathlib import Path

from . import hotpages, kafka, peers, rankings
from .process import Process
from .results import Latency
from .rig import Rig
from .workloads import DELAY_MS, Workload

LOW_PACE = 103
"""Events a second that every peer sustains. Not round, so that triggers do not beat with commits."""

SPEED_UP = 34
"""Event time runs about this much faster than the clock, to give seven rankings a second."""

COMMIT_MS = 100
UNPACED_SLIDES = 4
WARM_UP_SLIDES = 20


def of_hotpages(rig: Rig, pace: int) -> Latency:
    flags = ["--updates=off", f"--commit-every={COMMIT_MS}ms"]
    return _measure(
        rig, pace, lambda views, name: hotpages.start(rig, views, name, flags), rankings.of_hotpages
    )


def of_peer(rig: Rig, peer: peers.Peer) -> Latency:
    def start(views: kafka.Topic, name: str) -> Process:
        return peers.start(rig, peer, views, name, COMMIT_MS, "G1")

    return _measure(rig, LOW_PACE, start, rankings.of_peer)


def _measure(
    rig: Rig,
    pace: int,
    start: Callable[[kafka.Topic, str], Process],
    parse: Callable[[Path], rankings.Rankings],
) -> Latency:
    workload = Workload(0, rate=pace // SPEED_UP)
    if pace == LOW_PACE:
        workload = workload.ordered()
    # The last window is triggered by the closing view, and is not timed.
    workload = workload.prefix(UNPACED_SLIDES + WARM_UP_SLIDES + rig.sizes.latency_windows + 1)
    timed = workload.window_ends[-1 - rig.sizes.latency_windows : -1]
    reference = rig.reference(workload)

    unpaced, paced = rig.scratch("unpaced"), rig.scratch("paced")
    with rig.input_file(workload).open("rb") as lines, unpaced.open("wb") as head, paced.open("wb") as rest:
        head.writelines(islice(lines, workload.prefix(UNPACED_SLIDES).events))
        rest.writelines(lines)

    views, name = rig.empty_input_topic(), rig.unique("latency")
    results, output, send_log = rig.topic(f"{name}.rankings"), rig.scratch("rankings"), rig.scratch("sent")
    results.create()
    views.produce(unpaced)
    with results.follow(output), start(views, name) as process:
        process.wait_for(lambda: None if rankings.first_seen(output) else "it ranked nothing")
        views.pace(paced, pace, workload.closing_view(), send_log)
        process.wait_for(
            lambda: rankings.disagreement(reference, parse(output), workload.window_ends),
            timeout=120,
            every=1,
        )
    seen, sent = rankings.first_seen(output), _read_send_log(send_log)
    return Latency(pace, [seen[end] - _triggered_at(sent, end) for end in timed])


def _read_send_log(file: Path) -> list[list[tuple[int, float]]]:
    """For each partition, event times and when they were sent."""
    partitions: list[list[tuple[int, float]]] = [[] for _ in range(kafka.PARTITIONS)]
    for partition, event_time, sent_at in map(str.split, file.read_text().splitlines()):
        partitions[int(partition)].append((int(event_time), float(sent_at)))
    return partitions


def _triggered_at(sent: list[list[tuple[int, float]]], window_end: int) -> float:
    """When the last partition got an event that lifts its watermark to the window's end."""
    return max(next(at for time, at in partition if time >= window_end + DELAY_MS) for partition in sent)
