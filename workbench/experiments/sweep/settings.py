"""A sweep's settings: as its `config.yaml` has them, and as `--resume` compares them."""

from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from workbench import limits
from workbench.calibration.options import Procedure
from workbench.data.columns import Wanted
from workbench.data.hashing import hash_arrays
from workbench.data.load import load_data
from workbench.data.sources import is_replacement, keyed_sources, names_file
from workbench.errors import InputError
from workbench.experiments.calibration import Calibration
from workbench.experiments.config import read_experiment
from workbench.experiments.folder import Folder
from workbench.experiments.identity import SWEPT, Identity, cannot_resume, stored_identity
from workbench.experiments.opening import Opened, placing
from workbench.experiments.overrides import NAMED, SWEEP, TOGETHER
from workbench.experiments.plan import model_of
from workbench.experiments.resolved import DATA, inline
from workbench.experiments.resuming import marks_of
from workbench.experiments.sweep.grid import OWN_KEYS, Grid
from workbench.experiments.sweep.keys import Swept, Value
from workbench.experiments.sweep.names import digest
from workbench.files import locate, read_bytes
from workbench.foreign.neighbours import with_neighbours
from workbench.foreign.reference import python_file_in, reference_in
from workbench.library import model_source
from workbench.workflow.steps import KEYS

_GROWING: dict[str, dict[str, int | None]] = {
    "posterior": {"draws": None},
    "calibration": {"replications": Procedure.parse({}).replications},
}
"""By kind, what a resumed sweep may ask more of, with its default."""


def portable(opened: Opened) -> dict[str, Any]:
    """The settings of any config, valid or not, with the model's text. `data` only holds its place."""
    document = opened.document
    settings = {"kind": opened.kind, **document.values, "predict": opened.predict}
    return settings | {"model": _model(settings.get("model"), document.base(("model",)))}


def resolved(grid: Grid) -> dict[str, Any]:
    axes: dict[int, dict[str, Any]] = {}
    for swept in grid.keys:
        axes.setdefault(swept.axis, {})[swept.key] = _spelled(grid, swept)
    sweep: dict[str, Any] = {}
    for keys in axes.values():
        sweep |= keys if len(keys) == 1 else {TOGETHER: [*sweep.get(TOGETHER, ()), keys]}
    return portable(grid.opened) | {SWEEP: sweep}


def _spelled(grid: Grid, swept: Swept) -> Any:
    """As it was given, unless a value has to be written otherwise. Then each keeps its name."""
    given = grid.opened.document.values
    for step in swept.origin:
        given = given[step]
    values = [_portable_value(grid, swept, value) for value in swept.values]
    if all(new is old.value for new, old in zip(values, swept.values, strict=True)):
        return given
    names = [str(value.cell) for value in swept.values]
    return {NAMED: dict(zip(names, values, strict=True))} if len(set(names)) == len(names) else values


def _portable_value(grid: Grid, swept: Swept, value: Value) -> Any:
    base = grid.opened.document.base(value.origin)
    if swept.key == "model":
        return _model(value.value, base)
    return _sources(value.value, base) if swept.names_data else value.value


def _model(model: Any, base: Path) -> Any:
    with suppress(InputError):
        return str(reference) if (reference := reference_in(model, base)) else model_source(model, base).text
    return model


def _sources(data: Any, base: Path) -> Any:
    if isinstance(data, list | tuple):
        return [_sources(source, base) for source in data] if any(map(_is_elsewhere, data)) else data
    if hasattr(data, "columns"):
        return inline(data)
    if names_file(data):
        return {**data, "file": locate(data["file"], base)} if isinstance(data, dict) else locate(data, base)
    return data


def _is_elsewhere(source: Any) -> bool:
    return names_file(source) or hasattr(source, "columns")


def identity_of(grid: Grid) -> Identity:
    """Of what the combinations share."""
    opened, settings = grid.opened, portable(grid.opened)
    free = {*OWN_KEYS, "checkpoint_seconds", "data", *(swept.key for swept in grid.keys)}
    free |= {*_amounts(grid), *KEYS}
    settings |= {"model": _model_content(settings["model"])}
    settings = {key: value for key, value in settings.items() if key not in free and value is not None}
    settings[SWEPT] = [swept.key for swept in grid.keys]
    data = {} if grid.swept("data") else _data_content(opened.data)
    return Identity(Identity.of(settings, {}).settings, data, draws=_amounts(grid))


def _amounts(grid: Grid) -> dict[str, Any]:
    growing = _GROWING.get(grid.opened.kind, {})
    return {key: grid.base.values.get(key) or usual for key, usual in growing.items() if not grid.swept(key)}


def require_no_fewer(identity: Identity, stored: Identity, directory: Path) -> None:
    for key, before in stored.draws.items():
        if before is None and identity.draws[key] is not None:
            raise cannot_resume(directory, f"`{key}` was left out, so each combination chose its own")
        if before is not None and (identity.draws[key] or 0) < before:
            raise cannot_resume(directory, f"`{key}` must be at least {before:,}")


def require_same_models(grid: Grid, finished: Iterable[int], folder: Folder) -> None:
    """A model in Python can change with any file that it reads, so one combination of each is tried."""
    swept = grid.swept("model")
    examples = {grid.positions(n)[grid.keys.index(swept)] if swept else 0: n for n in finished}
    for number in examples.values():
        document = (opened := grid.config(number)).document
        if not python_file_in(document.values.get("model"), document.base(("model",))):
            continue
        is_calibration = opened.kind == "calibration"
        experiment = Calibration.read(opened).experiment if is_calibration else read_experiment(opened)
        stored = stored_identity(folder.path / grid.folder(number))
        with placing(document):
            if stored and stored.settings["model"] != marks_of(model_of(experiment)):
                raise cannot_resume(folder.directory, f"the model of `{grid.folder(number)}` has changed")


def asked_of(grid: Grid) -> str:
    """A hash of what finished combinations must be brought up to, if it changes."""
    asked = {key: grid.base.values.get(key) for key in KEYS} | _amounts(grid)
    return digest(asked | {"predict": _data_content(grid.opened.predict)})


def value_digests(grid: Grid) -> list[list[str]]:
    """For each key, a hash of each value with the files that it names."""

    def content(swept: Swept, value: Value) -> Any:
        own = _portable_value(grid, swept, value)
        if swept.key == "model":
            return _model_content(own)
        is_sources = swept.names_data and any(_is_elsewhere(each) for _, each in keyed_sources(own))
        return _data_content(own) if is_sources else own

    return [[digest(content(swept, value)) for value in swept.values] for swept in grid.keys]


def _model_content(model: Any) -> Any:
    with suppress(InputError):
        if reference := reference_in(model):
            texts = (read_bytes(path, limits.PYTHON_FILE_BYTES) for path in with_neighbours(reference.path))
            return [reference.name, *sorted(sha256(text).hexdigest() for text in texts)]
    return model.strip() if isinstance(model, str) else model


def _data_content(data: Any) -> dict[str, str]:
    """A hash for each file and each inline name. What cannot be read has none."""
    hashes: dict[str, str] = {}
    for _, source in keyed_sources(data):
        with suppress(InputError, OSError):
            entry = source if isinstance(source, dict) or not names_file(source) else {"file": source}
            if names_file(entry) and Path(entry["file"]).name != DATA:
                name = Path(entry["file"]).name
                hashes[name] = digest([hashes.get(name), inline(entry)])
            else:
                columns = load_data(source["replace"] if is_replacement(source) else source, Wanted()).columns
                hashes |= {name: hash_arrays({name: column.values}) for name, column in columns.items()}
    return hashes
