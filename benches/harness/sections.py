"""The benchmark's sections. Each yields its cases by name as it measures them."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from . import hotpages, kafka, latency, peers
from .results import Latency, Sample, Throughput
from .rig import Rig
from .workloads import Workload

Cases = Iterator[tuple[str, Throughput | Latency]]

OPTIONS = {
    "none": [],
    "group-by": ["--group-by", "site"],
    "visitors": ["--visitor-field", "visitor"],
    "rank-by-visitors": ["--visitor-field", "visitor", "--rank-by", "visitors"],
    "growth": ["--rank-by", "growth"],
    "calendar": ["--window", "day", "--time-zone", "Europe/Berlin", "--early-every", "10s"],
    "final": ["--rankings", "final"],
    "hide": ["--hide", "1$"],
}


def workloads(events: int) -> dict[str, Workload]:
    return {
        "json": Workload(events),
        "million": Workload(events, pages=1_000_000),
        "combined": Workload(events, format="combined"),
    }


def file(rig: Rig) -> Cases:
    """hotpages replay on each workload, with and without updates, and on one core"""
    for name, workload in workloads(rig.sizes.events).items():
        for updates in ("off", "all"):
            yield f"file/{name}/{updates}", hotpages.replay(rig, workload, updates=updates)
    yield "file/json/one-core", hotpages.replay(rig, Workload(rig.sizes.events), one_core=True)


def scale(rig: Rig) -> Cases:
    """a one-day window, and ten times the events"""
    usual = Workload(rig.sizes.events)
    yield "scale/10m", hotpages.replay(rig, usual)
    yield "scale/1d", hotpages.replay(rig, usual, ["--window=1d"])
    # Thin traffic, so that a one-day window fills and slides.
    thin = replace(usual, events=usual.events // 4, rate=10)
    yield "scale/thin/10m", hotpages.replay(rig, thin)
    yield "scale/thin/1d", hotpages.replay(rig, thin, ["--window=1d"])
    tenfold = replace(usual, events=10 * usual.events)
    yield "scale/tenfold", hotpages.replay(rig, tenfold)
    rig.input_file(tenfold).unlink()


def options(rig: Rig) -> Cases:
    """what groups, visitors, growth and the other options cost"""
    workload = Workload(rig.sizes.events, sites=20)
    for name, flags in OPTIONS.items():
        yield f"options/{name}", hotpages.replay(rig, workload, flags)


def on_kafka(rig: Rig) -> Cases:
    """hotpages run and the bare reader on the same topic"""
    workload = Workload(rig.sizes.kafka_events)
    topic = rig.input_topic(workload)
    cases: dict[str, Callable[[], Sample]] = {
        "bare/defaults": lambda: topic.drain(workload.events, [], rig.scratch("drained")),
        "bare/tuned": lambda: topic.drain(workload.events, kafka.fetch_settings(), rig.scratch("drained")),
        "off": lambda: hotpages.catch_up(rig, workload),
        "all": lambda: hotpages.catch_up(rig, workload, updates="all"),
    }
    # Warms the broker up. Then the cases take turns, so that none gets a warmer one.
    cases["off"]()
    rounds = [{name: measure() for name, measure in cases.items()} for _ in range(rig.sizes.repeats)]
    for name in cases:
        yield f"kafka/{name}", Throughput([samples[name] for samples in rounds])


def stages(rig: Rig) -> Cases:
    """the CPU time of each stage of hotpages run, and where one ranker saturates"""
    usual = Workload(rig.sizes.kafka_events)
    million = replace(usual, pages=1_000_000)
    inputs = {
        "json": usual,
        "million": million,
        "uniform": replace(million, zipf_exponent=0),
    }
    for name, workload in inputs.items():
        yield f"stages/{name}", Throughput([hotpages.catch_up(rig, workload)])


def own_latency(rig: Rig) -> Cases:
    """hotpages' latency at a low and a high rate"""
    yield "latency/hotpages", latency.of_hotpages(rig, latency.LOW_PACE)
    yield "latency/hotpages/high", latency.of_hotpages(rig, rig.sizes.high_pace)


def peers_file(rig: Rig) -> Cases:
    """Flink on each workload from files"""
    for name, workload in workloads(rig.sizes.events).items():
        for peer in peers.ON_FILES:
            yield f"file/{name}/{peer.key}", peers.from_files(rig, peer, workload)


def peers_kafka(rig: Rig) -> Cases:
    """Flink and Kafka Streams, Kafka to Kafka, exactly once"""
    for peer in peers.ON_KAFKA:
        yield f"kafka/{peer.key}", peers.from_kafka(rig, peer, Workload(rig.sizes.events))


def peers_latency(rig: Rig) -> Cases:
    """the peers' latency at the low rate"""
    for peer in peers.ON_KAFKA:
        yield f"latency/{peer.key}", latency.of_peer(rig, peer)


# Those that need no broker come first, so that none runs beside them.
SECTIONS: dict[str, Callable[[Rig], Cases]] = {
    "file": file,
    "scale": scale,
    "options": options,
    "peers-file": peers_file,
    "kafka": on_kafka,
    "stages": stages,
    "latency": own_latency,
    "peers-kafka": peers_kafka,
    "peers-latency": peers_latency,
}
