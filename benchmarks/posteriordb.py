"""The suite's models, and their data and reference summaries from a copy of posteriordb.

`directory` is laid out as posteriordb's `posterior_database` folder, and `name` is a key of suite.yaml.
"""

import json
import re
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from ruamel.yaml import YAML

# Element name -> mean, its standard error, mean square, its standard error.
type Moments = dict[str, tuple[float, float, float, float]]


def suite() -> dict[str, dict[str, str]]:
    """Each posterior's `model` text, and the names of its `data`, `reference` and discrete `latent`."""
    return dict(YAML(typ="safe").load(Path(__file__).with_name("suite.yaml")))


def load_data(directory: str | Path, name: str) -> dict[str, Any]:
    """Scalars as Python numbers, and the rest as NumPy arrays."""
    file = f"{suite()[name]['data']}.json"
    with zipfile.ZipFile(Path(directory, "data", "data", f"{file}.zip")) as archive:
        data = json.loads(archive.read(file))
    return {key: np.array(value) if isinstance(value, list) else value for key, value in data.items()}


def reference(directory: str | Path, name: str) -> Moments:
    """Elements are named as ArviZ names them, counting from 0. Empty for a posterior with no reference."""
    file = suite()[name].get("reference")
    if file is None:
        return {}
    means = _statistic(directory, "mean_value", file)
    squares = _statistic(directory, "mean_squared_value", file)
    return {_count_from_zero(element): (*means[element], *squares[element]) for element in means}


def _statistic(directory: str | Path, statistic: str, file: str) -> dict[str, tuple[float, float]]:
    folder = Path(directory, "reference_posteriors", "summary_statistics", statistic, statistic)
    table = json.loads((folder / f"{file}.json").read_bytes())
    return dict(zip(table["names"], zip(table[statistic], table["mcse_mean"], strict=True), strict=True))


def _count_from_zero(element: str) -> str:
    return re.sub(
        r"(?<=\[).*(?=\])", lambda at: ", ".join(str(int(i) - 1) for i in at[0].split(",")), element
    )
