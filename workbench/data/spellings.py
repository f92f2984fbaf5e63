"""How people write numbers and missing values."""

import re
from typing import Literal

type Mark = Literal[".", ","]

# Missing in any column, and missing only among numbers: `none` and `-` can be labels.
MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null"})
_DASHES = {"-", "--", "\N{EN DASH}", "\N{EM DASH}"}
MISSING_NUMBER = MISSING | _DASHES | {"none", "missing", "n.a.", "-nan", ".", "?"}
MINUS = "\N{MINUS SIGN}"
_GAPS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
GROUPING: dict[Mark, str] = {".": "," + _GAPS, ",": "." + _GAPS}
# Both Python and Arrow read these patterns.
NUMBER = {
    mark: rf"[-+{MINUS}]?(?:(?:(?:\d+|[1-9]\d{{0,2}}(?:[{grouping}]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
    rf"(?:[eE][-+{MINUS}]?\d+)?|(?i:inf|infinity))"
    for mark, grouping in GROUPING.items()
}


def is_number(cell: str) -> bool:
    return any(re.fullmatch(pattern, cell, re.ASCII) for pattern in NUMBER.values())
