"""Numbers and tables as the docs show them."""

from collections.abc import Iterable, Sequence


def figure(value: float) -> str:
    """Three significant digits, which is more than a repeat reproduces."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:g}"


def megabytes(size: float) -> str:
    return f"{figure(size / 1e6)} MB"


def milliseconds(seconds: float) -> str:
    return f"{figure(seconds * 1000)} ms"


def times(ratio: float) -> str:
    return f"{figure(ratio)}×"


def percent(ratio: float) -> str:
    return f"{figure(ratio * 100)}%"


def table(header: Sequence[str], rows: Iterable[Sequence[str]], labels: int = 1) -> str:
    """Empty without rows. Columns after the first `labels` are aligned right."""
    body = list(rows)
    if not body:
        return ""
    widths = [max(len(row[column]) for row in [header, *body]) for column in range(len(header))]
    rule = ["-" * (width - 1) + ("-" if column < labels else ":") for column, width in enumerate(widths)]

    def line(row: Sequence[str]) -> str:
        cells = (
            cell.ljust(width) if column < labels else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        return f"| {' | '.join(cells)} |"

    return "\n".join(map(line, [header, rule, *body]))
