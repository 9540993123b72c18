"""Turns results into the tables and the chart of the docs."""

import re
from collections.abc import Callable

from ..build import ROOT
from ..process import BenchError
from ..results import Results
from . import chart, sizing, tables, targets

PAGE = ROOT / "docs/performance.md"
README = ROOT / "README.md"
CHART = ROOT / "docs/performance.svg"
RAW_RESULTS = ROOT / "benches/results.json"

TABLES: dict[str, Callable[[Results], str]] = {
    "setup": lambda results: "\n".join(f"- {setup}" for setup in results.setups),
    "targets": targets.table_of_targets,
    "file": tables.files,
    "kafka": tables.kafka,
    "latency": tables.latency,
    "scale": tables.scale,
    "options": tables.options,
    "stages": sizing.stages,
    "sizing": sizing.projection,
}


def as_text(results: Results) -> str:
    """The tables that these results fill, which need not be all."""
    return "".join(f"\n{name}\n\n{text}\n" for name, render in TABLES.items() if (text := render(results)))


def publish(results: Results) -> None:
    regions = {name: render(results) for name, render in TABLES.items()}
    regions["chart"] = f"![Events a second of each system, as in the tables below]({CHART.name})"
    page = PAGE.read_text()
    for name, text in regions.items():
        if f"<!-- bench:{name} -->" not in page:
            raise BenchError(f"{PAGE} lacks the region bench:{name}")
        page = _fill(page, name, text)
    PAGE.write_text(page)
    README.write_text(_fill(README.read_text(), "headline", targets.headline(results)))
    CHART.write_text(chart.draw(results))
    results.save(RAW_RESULTS)


def _fill(page: str, name: str, text: str) -> str:
    region = re.compile(rf"(<!-- bench:{name} -->\n).*?(<!-- /bench -->)", re.DOTALL)
    return region.sub(lambda found: f"{found[1]}{text}\n{found[2]}", page)
