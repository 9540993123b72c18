"""The service's memory with many lists or partitions, with a large state, and at its limits."""

import json
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from .. import rankings
from ..hotpages import Service, default_job
from ..process import BenchError
from ..results import Cases
from ..rig import Rig
from ..traffic import SPEED_UP, Audience
from ..turns import take_turns
from ..workloads import FIRST_WINDOW_END, Workload

FEW_PARTITIONS, MANY_PARTITIONS = 2, 256

IDLE_LISTS = 32
SETTLING_SECONDS = 3

VIEWS_PER_MILLISECOND = 10
REAL_SITES = 16

TRICKLE_RATE = 10
"""Views per second of event time, which keep rankings and snapshots coming once the state is there."""
TRICKLE_VIEWS = 60_000
TRICKLE_PAGES = 1_000

MakeView = Callable[[int], tuple[str, str, str]]
"""The host, the URL and the visitor of the view with this number."""


@dataclass(frozen=True)
class Footprint:
    totals: dict[str, float]
    """Some metrics, once the state was there."""
    resident_bytes: list[int]
    """While snapshots were written."""
    longest_pause_seconds: float
    peak_bytes: int
    restart_peak_bytes: int
    restore_seconds: float


def idle(rig: Rig) -> Cases:
    """32 lists on a topic that has gone quiet"""
    workload = Workload(0, rate=100).prefix(1)
    lists = {f"last-{minutes}m": {"window": f"{minutes}m"} for minutes in range(1, IDLE_LISTS + 1)}
    with Service(
        rig.binary, rig.input_topic(workload), rig.unique("idle"), [f"--lists={json.dumps(lists)}"]
    ) as service:
        service.wait_for_total("list_state", IDLE_LISTS, 'state="live"')
        started = time.time() + SETTLING_SECONDS
        time.sleep(SETTLING_SECONDS + rig.sizes.idle_seconds)
        ended = time.time()
        if service.total("list_state", 'state="live"') != IDLE_LISTS:
            raise service.failure("did not keep every list live")
        yield "cores", (service.cpu_at(ended) - service.cpu_at(started)) / (ended - started)
        yield "peak-bytes", float(service.peak_bytes)


def partitions(rig: Rig) -> Cases:
    """peak memory with 256 input partitions and with 2"""
    workload, counts = Workload(rig.sizes.kafka_events), {"few": FEW_PARTITIONS, "many": MANY_PARTITIONS}
    cases = {name: default_job(rig, workload, count, rig.binary) for name, count in counts.items()}
    yield from take_turns(cases, 1)


def large_state(rig: Rig) -> Cases:
    """2 million pages and 5 million visitors through snapshots and a restart"""
    pages, visitors = rig.sizes.state_pages, rig.sizes.state_visitors
    # Each visitor is held twice: for its page and for the window's total.
    flags = ["--visitor-field=visitor", f"--max-pages={2 * pages}", f"--max-visitors={4 * visitors}"]
    footprint = _through_a_restart(rig, visitors, lambda n: ("site", f"/story/{n % pages}", f"v{n}"), flags)
    if footprint.totals["state_pages"] != pages or footprint.totals["state_visitors"] < visitors:
        raise BenchError(f"the state lacks pages or visitors: {footprint.totals}")
    yield "pages", float(pages)
    yield "visitors", float(visitors)
    yield "state-bytes", footprint.totals["state_bytes"]
    yield "resting-bytes", float(min(footprint.resident_bytes))
    yield "snapshot-peak-bytes", float(max(footprint.resident_bytes))
    yield "peak-bytes", float(footprint.peak_bytes)
    yield "restart-peak-bytes", float(footprint.restart_peak_bytes)
    yield "restore-seconds", footprint.restore_seconds
    yield "longest-pause-seconds", footprint.longest_pause_seconds


def at_every_limit(rig: Rig) -> Cases:
    """a flood of pages, hosts, visitors and labels under --max-memory, through snapshots and a restart"""

    def flood(n: int) -> tuple[str, str, str]:
        host = f"forged{n}.example" if n % 5 == 4 else f"site{n % REAL_SITES}.example"
        return host, f"/?cache-buster={n}", f"v{n}"

    limit = rig.sizes.max_memory_mebibytes
    flags = [f"--max-memory={limit}MiB", "--group-by=site", "--visitor-field=visitor", "--slide=1m"]
    flags += ["--label=title=title"]
    footprint = _through_a_restart(rig, rig.sizes.flood_events, flood, flags)
    peak = max(footprint.peak_bytes, footprint.restart_peak_bytes)
    if not footprint.totals["over_memory"]:
        raise BenchError(f"the flood did not fill the budget; peak {peak:,}, {footprint.totals}")
    yield "limit-bytes", float(limit << 20)
    yield "peak-bytes", float(peak)


def _through_a_restart(rig: Rig, events: int, make_view: MakeView, own_flags: Sequence[str]) -> Footprint:
    """Builds the state from a backlog, keeps it alive through whole snapshots, and restores it."""

    def line(milliseconds: int, number: int) -> str:
        host, url, visitor = make_view(number)
        stamp = FIRST_WINDOW_END + milliseconds
        title = f"A headline of about the usual length, which only {url} has"
        view = f'"url":"{url}","host":"{host}","visitor":"{visitor}","title":"{title}"'
        return f'{{"timestamp":{stamp},{view}}}\n'

    backlog = rig.file_of(line(n // VIEWS_PER_MILLISECOND, n) for n in range(events))
    views, group = rig.topic_of(backlog), rig.unique("state")
    backlog.unlink()
    backlog_ms = events // VIEWS_PER_MILLISECOND
    trickle = rig.file_of(
        line(backlog_ms + n * 1000 // TRICKLE_RATE, n % TRICKLE_PAGES) for n in range(TRICKLE_VIEWS)
    )
    flags = ["--window=1d", "--updates=off", "--snapshot-every=5s", *own_flags]

    with Audience(rig, group) as audience, Service(rig.binary, views, group, flags) as service:
        service.wait_for_total("records_total", events)
        with views.pace(trickle, TRICKLE_RATE * SPEED_UP, rig.scratch("sent")):
            audience.wait_for_window(service, FIRST_WINDOW_END + backlog_ms + 1)
            started = time.time()
            resident_bytes = _watch_snapshots(service)
            ended = time.time()
        totals = _totals(service)
        service.stop()
        seen = sorted(at for at in rankings.first_seen(audience.output).values() if started < at < ended)
    longest_pause = max(later - earlier for earlier, later in pairwise([started, *seen, ended]))

    with Service(rig.binary, views, group, flags) as restarted:
        restarted.wait_for_total("ranker_active", totals["ranker_active"])
        restarted.wait_for_total("list_state", 1, 'state="live"')
        restored = _totals(restarted)
        restore_seconds = max(restarted.series("restore_duration_seconds").values())
        restarted.stop()
    # The last views of the trickle may still evict a batch of pages.
    if restored["state_pages"] < totals["state_pages"] / 2:
        raise BenchError(f"the restart brought back {restored} of {totals}")
    return Footprint(
        totals, resident_bytes, longest_pause, service.peak_bytes, restarted.peak_bytes, restore_seconds
    )


def _watch_snapshots(service: Service) -> list[int]:
    """Samples the resident size from each ranker's next finished snapshot through two more.

    The first may have begun during the backlog, whose buffers count towards the overall peak alone.
    """
    sizes: dict[str, set[float]] = defaultdict(set)
    resident_bytes = []

    def problem() -> str | None:
        for ranker, size in service.series("snapshot_bytes").items():
            sizes[ranker].add(size)
        finished = min(map(len, sizes.values()), default=0) - 1
        if finished > 0:
            resident_bytes.append(service.resident_bytes())
        return None if finished > 2 else "a ranker wrote fewer than three snapshots"

    service.wait_for(problem, every=0.05)
    return resident_bytes


def _totals(service: Service) -> dict[str, float]:
    gauges = ("ranker_active", "state_pages", "state_groups", "state_visitors", "state_bytes")
    over_memory = service.total("dropped_views_total", 'reason="memory_limit"')
    return {gauge: service.total(gauge) for gauge in gauges} | {"over_memory": over_memory}
