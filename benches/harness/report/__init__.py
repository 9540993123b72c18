"""Turns results into the tables of the docs."""

import re
from collections.abc import Callable
from pathlib import Path

from ..build import ROOT
from ..process import BenchError
from ..results import Results
from . import tables, targets

PAGES: dict[str, dict[str, Callable[[Results], str]]] = {
    "docs/performance.md": {
        "setup": tables.setup,
        "publisher": tables.publisher,
        "features": tables.features,
        "speed": tables.speed,
        "costs": tables.costs,
        "latency": tables.latency,
        "service": tables.service,
    },
    "README.md": {"headline": tables.headline},
}
"""Each page's generated regions."""


def as_text(results: Results) -> str:
    """All tables, and the targets, which are no part of the docs."""
    regions = {name: render for page in PAGES.values() for name, render in page.items()}
    regions["targets"] = targets.comparison
    return "".join(f"\n{name}\n\n{text}\n" for name, render in regions.items() if (text := render(results)))


def publish(results: Results, into: Path) -> None:
    """Writes the project's pages, with their regions filled, to the same paths under `into`."""
    for path, regions in PAGES.items():
        page = (ROOT / path).read_text()
        for name, render in regions.items():
            page = _fill(page, name, render(results) or "Not measured.")
        (into / path).parent.mkdir(exist_ok=True)
        (into / path).write_text(page)


def _fill(page: str, name: str, text: str) -> str:
    region = re.compile(rf"(<!-- bench:{name} -->\n).*?(<!-- /bench -->)", re.DOTALL)
    filled, regions = region.subn(lambda found: f"{found[1]}{text}\n{found[2]}", page)
    if not regions:
        raise BenchError(f"the docs lack the region bench:{name}")
    return filled
