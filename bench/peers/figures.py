"""Numbers and Markdown lines, as the tables print them."""

from collections.abc import Mapping


def figure(value: float) -> str:
    return f"{value:#.3g}".rstrip(".") if value < 999.5 else f"{value:.0f}"


def duration(seconds: float) -> str:
    return f"{figure(seconds * 1e6)} us" if seconds < 1e-3 else f"{figure(seconds * 1e3)} ms"


def giga(rate: float, unit: str) -> str:
    return f"{figure(rate / 1e9)} G{unit}/s"


def line(widths: Mapping[str, int], cells: list[str]) -> str:
    padded = (cell.ljust(width) for cell, width in zip(cells, widths.values(), strict=True))
    return f"| {' | '.join(padded)} |"


def column_heads(widths: Mapping[str, int]) -> str:
    rules = ["-" * width for width in widths.values()]
    return f"{line(widths, list(widths))}\n{line(widths, rules)}"
