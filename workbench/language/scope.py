"""What each name stands for while a model is being built."""

from collections.abc import Mapping

import numpy as np

from workbench.data.columns import Column
from workbench.errors import InputError, nearest
from workbench.language.labels import Groupings, Value, plain
from workbench.language.nodes import Node, constant

_CONSTANTS = {"pi": np.pi, "inf": np.inf}


def data_value(name: str, column: Column) -> Value:
    return plain(Node("data", (), column.values.shape, column.values, (name, column)))


class Scope:
    """The model's own definitions come first, then the data, then `pi` and `inf`."""

    def __init__(self, columns: Mapping[str, Column], defined: frozenset[str]) -> None:
        self.columns = columns
        self.defined = defined
        self.values: dict[str, Value] = {}
        self.groupings = Groupings()
        self.notices: dict[str, None] = {}

    def look_up(self, name: str) -> Value:
        if name not in self.values:
            if name in self.columns:
                self.values[name] = data_value(name, self.columns[name])
            elif name in _CONSTANTS:
                self.values[name] = plain(constant(_CONSTANTS[name]))
            else:
                raise InputError(f"`{name}` is not defined.{self._hint(name)}")
        return self.values[name]

    def _hint(self, name: str) -> str:
        near = nearest(name, [*self.defined, *self.columns])
        if near in self.columns:
            return f" Did you mean the column `{near}` of {self.columns[near].place.file}?"
        if near is not None:
            return f" Did you mean `{near}`?"
        listed = ", ".join(f"`{column}`" for column in list(self.columns)[:12])
        return (
            f" The data has {listed}{', ...' * (len(self.columns) > 12)}." if listed else " There is no data."
        )
