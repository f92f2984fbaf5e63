"""How people write numbers, truth values, labels, headers and missing values."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from itertools import product
from string import ascii_lowercase
from typing import Literal
from unicodedata import normalize

type Mark = Literal[".", ","]


def _in_any_case(words: Iterable[str]) -> frozenset[str]:
    return frozenset("".join(each) for word in words for each in product(*({c, c.upper()} for c in word)))


# Missing in any column, and missing only among numbers: `none` and `-` can be labels.
MISSING = _in_any_case(["", "na", "n/a", "#n/a", "<na>", "nan", "null"]) | {"NaT", "#NV", "#NULL!", r"\N"}
_DASHES = {"-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", "\N{MINUS SIGN}"}
_STATA_GAPS = {f".{letter}" for letter in ascii_lowercase}
MISSING_NUMBER = (
    MISSING | _DASHES | _STATA_GAPS | _in_any_case(["none", "missing", "n.a.", "-nan", ".", "..", "?"])
)
TRUTHS = {"true": True, "false": False}
# These are labels too, so they are truth values only where numbers are needed.
ANSWERS = {
    word: answer
    for answer, words in (
        (True, "1 true t yes y ja wahr oui vrai sí si verdadero"),
        (False, "0 false f no n nein falsch non faux falso"),
    )
    for word in words.split()
}
MINUS = "\N{MINUS SIGN}\N{EN DASH}"
_GAPS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
GROUPING: dict[Mark, str] = {".": "," + _GAPS, ",": "." + _GAPS}
# Both Python and Arrow read these patterns. Groups of two digits are India's: 12,34,567.
NUMBER = {
    mark: rf"[-+{MINUS}]?(?:(?:(?:\d+|[1-9]\d{{0,2}}(?:[{grouping}]\d{{3}})+"
    + r"|[1-9]\d?(?:,\d\d)+,\d{3}" * (mark == ".")
    + rf")(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+{MINUS}]?\d+)?|(?i:inf|infinity))"
    for mark, grouping in GROUPING.items()
}
_PATTERNS = {mark: re.compile(pattern, re.ASCII) for mark, pattern in NUMBER.items()}
INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff\N{SOFT HYPHEN}"))


def shared_marks(cells: Collection[str]) -> set[Mark]:
    """The decimal marks with which every cell is a number."""
    return {mark for mark, pattern in _PATTERNS.items() if all(map(pattern.fullmatch, cells))}


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in _PATTERNS.values())


def tidy(label: str) -> str:
    """One spelling for all text that looks the same: in its accents, its spaces and its invisible marks."""
    return " ".join(normalize("NFC", label).translate(INVISIBLE).split())


@lru_cache(maxsize=2**14)
def folded(name: str) -> str:
    """One spelling for all that may name the same column, as `Log Radon` and `log_radon` do."""
    return re.sub(r"^#|[\s_.()\[\]-]+", "", normalize("NFKC", tidy(name)).casefold())


def how_to_write(header: str) -> str:
    """A sentence on how a model names this column, unless it can do so as it stands."""
    if header.isidentifier():
        return ""
    name = re.sub(r"\W+", "_", header).strip("_").lower()
    if name.isidentifier() and folded(name) == folded(header):
        return f" Write it `{name}`, or rename it with `columns` beside `file`."
    return " Give it a plain name with `columns` beside `file`."
