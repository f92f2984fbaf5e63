"""Writing an experiment as a config that gives the same draws from any folder."""

from collections.abc import Mapping, Sequence
from hashlib import sha256
from io import StringIO
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from ruamel.yaml import YAML
from ruamel.yaml.emitter import Emitter, ScalarAnalysis
from ruamel.yaml.nodes import Node, ScalarNode
from ruamel.yaml.representer import SafeRepresenter

from workbench import limits
from workbench.data.columns import Wanted
from workbench.data.hashing import hash_arrays
from workbench.data.load import load_data
from workbench.data.orders import without_orders
from workbench.data.sources import is_replacement, names_file
from workbench.errors import InputError
from workbench.experiments.configs.document import NUMBER, read_document
from workbench.files import read_bytes, resolve
from workbench.report.paths import without_folders
from workbench.stored import replacing, save_arrays

CONFIG = "config.yaml"
DATA = "config.data.npz"
NEW_ROWS = "config.predict.npz"
HEADING = "# Written by `workbench run`. Running this file gives the same draws again."
MAX_INLINE_VALUES = 2000
MOST_SHOWN = 4000  # characters


def write_resolved(
    settings: Mapping[str, Any], sources: Sequence[Any], directory: Path, above: str = ""
) -> None:
    """Write `config.yaml`, with npz files beside it for inline data that is too long for it.

    `above` is the hash of the long arrays that the parent folder has already.
    """
    settings = {**settings, "data": _sources(sources, directory / DATA, above)}
    if settings.get("predict") is not None:
        settings["predict"] = _sources(settings["predict"], directory / NEW_ROWS)
    with replacing(directory / CONFIG) as path:
        path.write_text(f"{HEADING}\n{_as_yaml(settings)}", encoding="utf-8")


def shown_config(directory: Path) -> str:
    """For a report, which is sent on: its reader need not know its author's folders."""
    try:
        config = _as_yaml(_without_folders(read_document(directory / CONFIG).values))
    except (InputError, AttributeError):  # it is missing, or a user has spoiled it
        return ""
    return config if len(config) <= MOST_SHOWN else f"{config[:MOST_SHOWN]}\n... and more in {CONFIG}"


def _without_folders(value: Any) -> Any:
    if isinstance(value, dict):
        return {_without_folders(name): _without_folders(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_without_folders, value))
    return without_folders(value) if isinstance(value, str) else value


def _as_yaml(settings: Mapping[str, Any]) -> str:
    yaml, text = YAML(typ="safe", pure=True), StringIO()
    yaml.Representer, yaml.Emitter = _Representer, _Emitter
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.width = 110
    yaml.dump({key: plain(value) for key, value in settings.items() if value is not None}, text)
    return text.getvalue()


def _sources(sources: Sequence[Any], overflow: Path, above: str = "") -> Any:
    stored: dict[str, NDArray[Any]] = {}
    data = [entry for source in sources if (entry := _source(source, stored))]
    if stored and above and hash_arrays(stored) == above:
        data.append(f"../{overflow.name}")
    elif stored:
        save_arrays(stored, overflow)
        data.append(overflow.name)
    return data[0] if len(data) == 1 else data or None


def inline(source: Any) -> Any:
    """One source of data as plain values, with a hash of the content of a file."""
    if not names_file(source):
        return _source(source, None)
    content = read_bytes(Path(source["file"]), limits.DATA_BYTES)
    return {**_source(source, None), "file": sha256(content).hexdigest()}


def _source(source: Any, stored: dict[str, NDArray[Any]] | None) -> Any:
    """One source of data as plain values. Its long arrays move to `stored`, if that is given."""
    if names_file(source):
        return plain({name: value for name, value in source.items() if name != "hint"})
    if is_replacement(source):
        return {"replace": _source(source["replace"], None)}
    values, (source, stated), orders = {}, without_orders(source), {}
    for name, column in load_data(source, Wanted()).columns.items():
        if column.order is not None:
            orders[name] = column.order
        if stored is not None and (column.values.size > MAX_INLINE_VALUES or not column.values.size):
            stored[name] = column.values
        else:
            values[name] = plain(column.values)
    if orders | stated and "order" in values:
        raise InputError("The column `order` would hide the order of other columns' labels. Rename it.")
    return values | {"order": plain(orders | stated)} if orders | stated else values


def plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    if isinstance(value, Path):
        return str(resolve(value))
    return value.tolist() if hasattr(value, "tolist") else value


class _Numbers(str):
    """A list of numbers, already written out. The emitter would take 0.1 ms to consider each."""


class _Emitter(Emitter):
    def choose_scalar_style(self) -> Any:
        return "" if isinstance(self.event.value, _Numbers) else super().choose_scalar_style()

    def analyze_scalar(self, scalar: Any) -> Any:
        if not isinstance(scalar, _Numbers):
            return super().analyze_scalar(scalar)
        allowed = dict.fromkeys(("allow_single_quoted", "allow_double_quoted", "allow_block"), False)
        return ScalarAnalysis(scalar, False, False, allow_flow_plain=True, allow_block_plain=True, **allowed)


class _Representer(SafeRepresenter):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> ScalarNode:
        style = None
        if "\n" in text:
            style = "|" if text.strip() and text.replace("\n", "").replace("\t", "").isprintable() else '"'
        elif NUMBER.fullmatch(text) or not text.isascii():
            style = '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style=style)

    def represent_values(self, values: list[Any]) -> Node:
        if len(values) < 2 or not all(type(value) in (int, float) for value in values):
            return self.represent_list(values)
        numbers = ", ".join(self.represent_data(value).value for value in values)
        return self.represent_scalar("tag:yaml.org,2002:str", _Numbers(f"[{numbers}]"), style="[")


_Representer.add_representer(list, _Representer.represent_values)
_Representer.add_representer(str, _Representer.represent_text)
