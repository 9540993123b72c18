"""The measured figures."""

from .. import peers
from ..results import Results, Throughput
from ..sections import OPTIONS
from .text import figure, megabytes, milliseconds, percent, table

FIGURES = ["Events/s", "Slowest to fastest", "CPU s per million", "Peak memory", "Samples × events"]

WORKLOADS = {"json": "JSON, 10,000 pages", "million": "JSON, 1 million pages", "combined": "Combined log"}

SYSTEMS = {
    "bare/defaults": "Bare reader, librdkafka's defaults",
    "bare/tuned": "Bare reader, hotpages' fetch settings",
    "off": "hotpages",
    "one-core": "hotpages on one core",
    "all": "hotpages, `--updates all`",
} | {peer.key: peer.name for peer in peers.ON_KAFKA}

SCALES = {
    "10m": "`--window 10m`",
    "1d": "`--window 1d`",
    "tenfold": "`--window 10m`, ten times the events",
    "thin/10m": "`--window 10m`, thin traffic",
    "thin/1d": "`--window 1d`, thin traffic",
}


def files(results: Results) -> str:
    rows = (
        [workload, system, *_figures(case)]
        for workload_key, workload in WORKLOADS.items()
        for system_key, system in SYSTEMS.items()
        if (case := results.throughput.get(f"file/{workload_key}/{system_key}"))
    )
    return table(["Workload", "System", *FIGURES], rows, labels=2)


def kafka(results: Results) -> str:
    return _labelled(results, "kafka", "System", SYSTEMS)


def scale(results: Results) -> str:
    return _labelled(results, "scale", "Case", SCALES)


def options(results: Results) -> str:
    cases = results.throughput
    rows = (
        [
            f"`{' '.join(flags)}`" if flags else "None",
            percent(case.rate / cases["options/none"].rate),
            *_figures(case),
        ]
        for name, flags in OPTIONS.items()
        if (case := cases.get(f"options/{name}"))
    )
    return table(["Options", "Speed", *FIGURES], rows)


def latency(results: Results) -> str:
    names = {"hotpages": "hotpages"} | {peer.key: peer.name for peer in peers.ON_KAFKA}
    rows = (
        [
            name if case.sustained else f"{name} (fell behind)",
            f"{case.pace:,}",
            *(milliseconds(case.percentile(rank)) for rank in (50, 99, 100)),
            str(len(case.seconds)),
        ]
        for key, name in (names | {"hotpages/high": "hotpages"}).items()
        if (case := results.latency.get(f"latency/{key}"))
    )
    return table(["System", "Events/s", "Median", "99th percentile", "Longest", "Rankings"], rows)


def _labelled(results: Results, section: str, heading: str, labels: dict[str, str]) -> str:
    rows = (
        [label, *_figures(case)]
        for key, label in labels.items()
        if (case := results.throughput.get(f"{section}/{key}"))
    )
    return table([heading, *FIGURES], rows)


def _figures(case: Throughput) -> list[str]:
    rates = [sample.rate for sample in case.samples]
    return [
        figure(case.rate),
        f"{figure(min(rates))}–{figure(max(rates))}" if len(rates) > 1 else "",
        figure(case.cpu_per_million),
        megabytes(case.peak_bytes),
        f"{len(rates)} × {case.events:,}",
    ]
