"""The measured figures. A row whose cases were not measured is left out."""

from collections.abc import Callable
from functools import partial

from ..results import Results
from ..sections.files import OPTIONS
from ..sections.memory import FEW_PARTITIONS, IDLE_LISTS, MANY_PARTITIONS
from . import ratios
from .ratios import or_blank, where_measured
from .text import figure, megabytes, milliseconds, percent, table, times

SYSTEMS = {
    "hotpages": "hotpages",
    "one-core": "hotpages on one core",
    "floor": "The floor, one core",
    "simdjson": "The floor, one core",
    "callback": "Callback reader",
    "duckdb": "DuckDB",
    "clickhouse": "ClickHouse",
    "sql": "Flink SQL",
    "datastream": "Flink DataStream",
    "streams": "Kafka Streams",
}
FIGURES = ["Events/s", "CPU s per million", "Peak memory"]

COSTS = {name: f"`{' '.join(flags).replace('=', ' ')}`" for name, flags in OPTIONS.items()} | {
    "none": "None",
    "combined": "Access log lines",
    "million": "A million pages",
}

FEATURES = {
    "none": "Nothing",
    "duplicates": "`--dedupe-field`",
    "channel": "A condition on `@channel`",
    "rule": "A condition on one of `fields`, with a regular expression",
    "rewrite": "`--rewrite`",
}

LATENCIES = {
    "latency/low/hotpages": "Undisturbed",
    "latency/high/hotpages": "Undisturbed",
    "http/meanwhile": "While `latest` is under full load",
}


def setup(results: Results) -> str:
    names: dict[str, list[str]] = {}
    for name, section in results.sections.items():
        if section.cases:
            names.setdefault(section.setup, []).append(f"`{name}`")
    return "\n".join(f"- {setup}: {', '.join(names[setup])}" for setup in sorted(names, reverse=True))


def publisher(results: Results) -> str:
    return _systems(results, ["publisher-file", "publisher-kafka", "publisher-live", "other-lists", "flood"])


def speed(results: Results) -> str:
    return _systems(results, ["file", "flink-file", "kafka", "jvm-kafka"])


def _systems(results: Results, sections: list[str]) -> str:
    """Each section has its own row of hotpages, which the others in it are compared with."""

    def row(item: tuple[str, str]) -> list[str]:
        section, name = item
        figures = _figures(results, f"{section}/{name}")
        if name == "hotpages":
            return [f"`{section}`", "**hotpages**", *figures, ""]
        return ["", SYSTEMS[name], *figures, times(ratios.speed(results, section, "hotpages", name))]

    rows = where_measured(row, ((section, name) for section in sections for name in SYSTEMS))
    return table(["Section", "System", *FIGURES, "hotpages' speed against it"], rows, labels=2)


def costs(results: Results) -> str:
    def row(name: str) -> list[str]:
        share = ratios.speed(results, "options", name, "none")
        return [COSTS[name], *_figures(results, f"options/{name}"), percent(share)]

    return table(["Change", *FIGURES, "Speed"], where_measured(row, COSTS))


def features(results: Results) -> str:
    def row(name: str) -> list[str]:
        share = ratios.cpu(results, "features", name, "none")
        return [FEATURES[name], *_figures(results, f"features/{name}"), percent(share)]

    return table(["Added", *FIGURES, "CPU"], where_measured(row, FEATURES))


def latency(results: Results) -> str:
    def row(path: str) -> list[str]:
        case = results.latency(path)
        label = LATENCIES[path] + ("" if case.sustained else " (fell behind)")
        figures = (milliseconds(case.percentile(rank)) for rank in (50, 99))
        return [label, f"{case.pace:,}", *figures, str(len(case.seconds))]

    return table(
        ["Case", "Events/s", "Median", "99th percentile", "Rankings"], where_measured(row, LATENCIES)
    )


def service(results: Results) -> str:
    number = results.number

    def size(path: str) -> str:
        return megabytes(number(path))

    def peak(path: str) -> str:
        return megabytes(results.throughput(path).peak_bytes)

    def slowest(case: str) -> str:
        return milliseconds(ratios.slowest(results, f"questions/{case}"))

    rows: list[Callable[[], list[str]]] = [
        lambda: [
            f"{IDLE_LISTS} lists on an idle topic",
            f"{percent(number('idle/cores'))} of a core, {size('idle/peak-bytes')}",
        ],
        lambda: ["A public `latest`", f"{figure(number('http/requests-per-second'))} requests a second"],
        lambda: [
            f"Any page among {number('questions/pages'):,.0f}, and a search, at 20 questions a second",
            f"{slowest('page')} and {slowest('search')} at the 99th percentile",
        ],
        lambda: [
            "The latency of rankings before and meanwhile",
            f"{slowest('usual')} and {slowest('meanwhile')}",
        ],
        lambda: [f"A past ranking among {number('questions/past-days'):.0f} days'", slowest("past")],
        lambda: [
            f"A backlog on {FEW_PARTITIONS} partitions, and on {MANY_PARTITIONS}",
            f"{peak('partitions/few')} and {peak('partitions/many')} at the peak",
        ],
        lambda: [
            f"{number('large-state/pages'):,.0f} pages and {number('large-state/visitors'):,.0f} visitors",
            f"{size('large-state/resting-bytes')} at rest, {size('large-state/peak-bytes')} at the peak",
        ],
        lambda: [
            "A snapshot of them",
            f"{size('large-state/snapshot-peak-bytes')} at the peak, rankings at most "
            f"{milliseconds(number('large-state/longest-pause-seconds'))} apart",
        ],
        lambda: [
            "A restart with them",
            f"{size('large-state/restart-peak-bytes')} at the peak, "
            f"restored in {figure(number('large-state/restore-seconds'))} s",
        ],
        lambda: [
            f"Every limit reached, with a `--max-memory` of {size('limits/limit-bytes')}",
            f"{size('limits/peak-bytes')} at the peak, through a restart",
        ],
    ]
    return table(["Case", "Measured"], where_measured(lambda row: row(), rows), labels=2)


def headline(results: Results) -> str:
    """For the README."""
    sections = ["publisher-file", "publisher-kafka"]

    def row(heading: str, show: Callable[[str, str], str], name: str) -> list[str]:
        return [heading, *(or_blank(partial(show, section, name)) for section in sections)]

    def rate(section: str, name: str) -> str:
        lead = times(ratios.speed(results, section, "hotpages", name))
        shown = figure(results.throughput(f"{section}/{name}").rate)
        return f"**{shown}**" if name == "hotpages" else f"{shown} (hotpages: {lead})"

    def peak(section: str, name: str) -> str:
        return megabytes(results.throughput(f"{section}/{name}").peak_bytes)

    rows = [
        *(row(SYSTEMS[name], rate, name) for name in ("hotpages", "duckdb", "sql")),
        row("The floor: one thread of C++ for this job alone", rate, "floor"),
        row("Peak memory of hotpages", peak, "hotpages"),
    ]
    header = ["Events a second, on two cores", "From a file", "Kafka to Kafka, exactly once"]
    return table(header, (it for it in rows if any(it[1:])))


def _figures(results: Results, path: str) -> list[str]:
    measured = results.throughput(path)
    return [figure(measured.rate), figure(measured.cpu_per_million), megabytes(measured.peak_bytes)]
