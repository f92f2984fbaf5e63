"""Dates as people type them, and the order of labels that name months or days."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Literal

type DateOrder = Literal["dmy", "mdy", "ymd", "text"]

_NAMES = (
    "january february march april may june july august september october november december",
    "januar februar märz april mai juni juli august september oktober november dezember",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
)
_MONTHS = {
    name[:length]: number
    for names in _NAMES
    for number, name in enumerate(names.split(), 1)
    for length in (3, 4, None)
    if name[:length] != "jui"
}
_WEEKDAYS = {
    name[:length]: number
    for number, name in enumerate(
        ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
    )
    for length in (3, 4, 5, None)
}
ISO = re.compile(r"\d{4}-\d\d(?:-\d\d(?:[T ]\d\d:\d\d[-+:.\dZ]*)?)?", re.ASCII)
_YEAR, _EITHER_YEAR = r"(?P<y>[12]\d{3})", r"(?P<y>[12]\d{3}|\d\d)"
_MONTH, _DAY = rf"(?P<m>{'|'.join(_MONTHS)})\.?", r"(?P<d>\d\d?)(?:st|nd|rd|th|\.)?"
_WEEKDAY = rf"(?:(?:{'|'.join(_WEEKDAYS)}),? )?"
_TIME = r"(?:(?:[t:]|,? )(?P<H>\d\d?):(?P<M>\d\d)(?::(?P<S>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?)?"
# `a` and `b` are a day and a month in either order. A year of two digits after dots or hyphens needs
# two digits in the other parts as well, or the number of a version or a section would be a date.
_DAYS = (
    rf"{_YEAR}(?P<gap>[-/.])(?P<m>\d\d?)(?P=gap)(?P<d>\d\d?)",
    rf"(?P<a>\d\d?)(?P<gap>[-/]|\. ?)(?P<b>\d\d?)(?P=gap){_YEAR}",
    r"(?P<a>\d\d?)(?P<gap>/)(?P<b>\d\d?)/(?P<y>\d\d)",
    r"(?P<a>\d\d)(?P<gap>[-.])(?P<b>\d\d)(?P=gap)(?P<y>\d\d)",
    rf"{_DAY}(?:[-/ ]| of | de )?{_MONTH}(?:[-/ ]|, | de )?{_EITHER_YEAR}",
    rf"{_MONTH}[-/ ]{_DAY}(?:[-/ ]|, ?){_EITHER_YEAR}",
    rf"{_YEAR}[-/ ]{_MONTH}[-/ ]{_DAY}",
)
_PERIODS = (
    rf"{_MONTH}(?:[-/ ]|, )?{_YEAR}",
    rf"{_MONTH}(?:-| ?')(?P<y>\d\d)",
    rf"{_YEAR}[-/ ]{_MONTH}",
    r"(?P<m>\d\d?)[-/](?P<y>(?:19|20)\d\d)",
    r"(?P<y>(?:19|20)\d\d)[-/](?P<m>\d\d?)",
    rf"q(?P<q>[1-4])[-/ ]?{_YEAR}",
)
_LAYOUTS = (*(_WEEKDAY + day + _TIME for day in _DAYS), *_PERIODS)
# Times of day, and months or weeks such as 2024m2 and 2024-W9.
_COUNTED = re.compile(r"\d\d?(:\d\d){1,2}( ?[ap]m)?|[12]\d{3}[- ]?[mw]\d\d?", re.IGNORECASE | re.ASCII)
_WORD = re.compile(r"\d+|[^\W\d]+")
_GLANCE = 20

type _Parts = dict[str, str]


class DoubtfulDateError(Exception):
    def __init__(self, label: str, cause: str) -> None:
        super().__init__(cause)
        self.label = label


def _parts(label: str) -> _Parts | None:
    # Compiling the layouts takes longer than reading a small file.
    words = _WORD.findall(label.lower())
    if sum(word.isdigit() or word in _MONTHS for word in words) < 2:
        return None
    found = next(filter(None, (re.fullmatch(layout, label.lower()) for layout in _LAYOUTS)), None)
    return found and {name: text for name, text in found.groupdict().items() if text}


def is_day(label: str) -> bool:
    return not {"a", "d"}.isdisjoint(_parts(label) or ())


def to_iso(labels: Sequence[str], order: DateOrder | None) -> list[str] | None:
    """Distinct labels as ISO dates, which sort by time. None if they are no dates, or are ISO already."""
    head = labels[:_GLANCE]
    if order == "text" or not labels:
        return None
    if all(map(ISO.fullmatch, head)) and _are_iso(labels):
        return None
    if 2 * sum(_parts(label) is not None for label in head) < len(head):
        return None
    dates = {label: parts for label in labels if (parts := _parts(label))}
    if all(map(ISO.fullmatch, dates)):
        return None
    # Only whole dates are so surely dates that a stray label among them is a fault.
    are_sure = order is not None or any(len(p["y"]) == 4 and ("a" in p or "d" in p) for p in dates.values())
    short_years = sorted({int(parts["y"]) for parts in dates.values() if len(parts["y"]) == 2})
    first_year = _first_year(short_years) if short_years else 1969
    readings = {
        each: [_iso(dates[label], each, first_year) if label in dates else "" for label in labels]
        for each in ([order] if order else _orders(list(dates.values())))
    }
    valid = {each: reading for each, reading in readings.items() if all(reading)}
    if not valid:
        if not are_sure:
            return None
        stray = labels[min(readings.values(), key=lambda reading: reading.count("")).index("")]
        raise DoubtfulDateError(stray, f"`{stray}` is not a date like the others. Correct it")
    (one, first), *others = valid.items()
    for other, second in others:
        for label, a, b in zip(labels, first, second, strict=True):
            if a != b:
                cause = (
                    f"{label} could be {a} or {b}. Write it so, or give `dates: {one}` or `dates: {other}`"
                )
                raise DoubtfulDateError(label, cause)
    # A spreadsheet turns into dates only the cells that fit its own order, and swaps their day and month.
    if order is None and any(map(ISO.fullmatch, dates)):
        for label in (label for label, parts in dates.items() if "a" in parts):
            cause = f"{label} is among dates in another form. Check those, and give `dates: {one}`"
            raise DoubtfulDateError(label, cause)
    return first


def _are_iso(labels: Sequence[str]) -> bool:
    """Judged by their shapes, of which a million dates have only a few."""
    shapes = "\n".join(labels).encode(errors="replace").translate(bytes.maketrans(b"123456789", b"0" * 9))
    first = shapes.partition(b"\n")[0] + b"\n"
    distinct = {first[:-1]} if shapes + b"\n" == first * len(labels) else set(shapes.split(b"\n"))
    return all(ISO.fullmatch(shape.decode()) for shape in distinct)


def _orders(dates: Sequence[_Parts]) -> list[DateOrder]:
    """Those in use for such dates. No country writes the month first with dots."""
    gaps = {(parts["gap"][0], len(parts["y"])) for parts in dates if "a" in parts}
    if all(gap == "." for gap, _ in gaps):
        return ["dmy"]
    return ["dmy", "mdy", "ymd"] if ("-", 2) in gaps else ["dmy", "mdy"]


def _first_year(years: Sequence[int]) -> int:
    """Where the hundred years start in which these sorted years of two digits lie closest together."""
    after_widest_gap = max(range(len(years)), key=lambda i: (years[i] - years[i - 1]) % 100)
    return years[after_widest_gap] + (1900 if after_widest_gap or years[-1] > 68 else 2000)


def _iso(parts: _Parts, order: DateOrder, first_year: int) -> str:
    """Empty if there is no such date."""
    if "a" in parts:
        if order == "ymd" and len(parts["y"]) == 4:
            return ""
        parts = parts | dict(zip(order, (parts["a"], parts["b"], parts["y"]), strict=True))
        first_year = 1969 if order == "ymd" else first_year
    year = int(parts["y"]) if len(parts["y"]) == 4 else first_year + (int(parts["y"]) - first_year) % 100
    if "q" in parts:
        return f"{year}Q{parts['q']}"
    hour, seconds = int(parts.get("H", 0)), float(parts.get("S", 0))
    if "half" in parts:
        hour = hour % 12 + 12 * (parts["half"] == "pm")
    try:
        day = (year, _MONTHS.get(parts["m"]) or int(parts["m"]), int(parts.get("d", 1)))
        time = datetime(*day, hour, int(parts.get("M", 0)), int(seconds), round(seconds % 1 * 1e6))
    except ValueError:
        return ""
    return time.isoformat().removesuffix("T00:00:00") if "d" in parts else time.isoformat()[:7]


def _in_year(label: str) -> tuple[int, int] | None:
    if _MONTHS.keys().isdisjoint(_WORD.findall(label.lower())):
        return None
    for layout in (_MONTH, f"{_MONTH} {_DAY}", f"{_DAY}[- ]{_MONTH}"):
        if found := re.fullmatch(layout, label.lower()):
            return _MONTHS[found["m"]], int(found.groupdict().get("d", 0))
    return None


def _in_count(label: str) -> list[int]:
    first, *rest = map(int, re.findall(r"\d+", label))
    half = label[-2:].lower()
    return [first % 12 + 12 * (half == "pm") if half in ("am", "pm") else first, *rest]


def in_order(labels: Collection[str]) -> list[str]:
    """Sorted as text, unless all are times, or all are parts of a year or a week such as `Jan 5`."""
    ordered = sorted(labels)
    if ordered and ISO.fullmatch(ordered[0]) and ":" in max(ordered, key=len):
        # The offset from UTC changes in summer, and a space may stand for the T.
        with suppress(ValueError, TypeError):
            return sorted(ordered, key=datetime.fromisoformat)
    if all(map(_COUNTED.fullmatch, ordered)):
        return sorted(ordered, key=_in_count)
    if all(label.lower() in _WEEKDAYS for label in ordered):
        return sorted(ordered, key=lambda label: _WEEKDAYS[label.lower()])
    if all(map(_in_year, ordered)):
        return sorted(ordered, key=lambda label: _in_year(label) or ())
    return ordered
