"""What was read, in words."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench.data.dates import ISO, in_order

_MOST_LISTED = 6


def describe_data(
    layouts: Collection[str], used: Mapping[str, NDArray[Any]], unused: Collection[str] = ()
) -> list[str]:
    lines = [*layouts, *(f"{name}: {_describe(np.asarray(values))}" for name, values in used.items())]
    if unused:
        lines.append(f"not used: {_listed(list(unused), 30)}")
    return ["Data:", *(f"  {line}" for line in lines)] if lines else []


def _listed(items: list[str], most: int) -> str:
    shown = items if len(items) <= most else [*items[: most - 2], "...", items[-1]]
    return ", ".join(item[:40] for item in shown)


def _describe(values: NDArray[Any]) -> str:
    if not values.ndim:
        return repr(values.item())
    is_text = values.dtype == object
    present = values[values.astype(bool)] if is_text else values[values == values]
    size, gaps = " by ".join(f"{length:,}" for length in values.shape), values.size - present.size
    if not present.size:
        found = "values"
    elif is_text:
        labels = in_order(set(present.tolist()))
        kind = "dates" if ISO.fullmatch(labels[0]) and ISO.fullmatch(labels[-1]) else "labels"
        found = f"{kind}, {len(labels):,} distinct ({_listed(labels, _MOST_LISTED)})"
    elif values.dtype == bool:
        found = f"truth values, {present.sum():,} of them true"
    else:
        kind = "whole numbers" if (present == np.floor(present)).all() else "numbers"
        found = f"{kind} from {present.min().item():.10g} to {present.max().item():.10g}"
    return f"{size} {found}" + f", {gaps:,} missing" * bool(gaps)
