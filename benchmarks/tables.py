"""Figures as Markdown."""

from collections.abc import Iterable, Sequence
from math import floor, log10


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def figure(value: float | None, unit: str = "") -> str:
    """Three significant digits; a dash for what was not measured."""
    if value is None:
        return "-"
    places = 2 - floor(log10(abs(value))) if value else 0
    return f"{round(value, places):,.{max(places, 0)}f}{unit}"


def verdict(met: bool | None) -> str:
    return {True: "met", False: "**missed**", None: "not measured"}[met]


def held(ratio: float | None, target: float) -> list[str]:
    """The cells for a ratio, the least that it should be, and the verdict."""
    return [figure(ratio, "x"), f"{target}x", verdict(None if ratio is None else ratio >= target)]


def held_under(ratio: float | None, most: float) -> list[str]:
    """The cells for a ratio, the most that it should be, and the verdict."""
    return [figure(ratio, "x"), f"at most {most}x", verdict(None if ratio is None else ratio <= most)]
