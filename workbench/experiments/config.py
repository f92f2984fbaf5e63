"""The keys of a config, and an experiment as they describe it."""

import re
import secrets
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from workbench.data.arrays import to_array
from workbench.data.columns import Column
from workbench.data.sources import DataFile, is_replacement, keyed_sources, names_file
from workbench.errors import InputError, Key, Place, Source, did_you_mean
from workbench.estimators.options import Estimator
from workbench.experiments.document import Document, read_document
from workbench.experiments.embedded import embedded_source, in_config
from workbench.experiments.overrides import override
from workbench.files import locate
from workbench.language.simulation import Simulation
from workbench.library import CONFIGS, MODELS, is_model_text, model_source
from workbench.results.storage import draws_file
from workbench.samplers.options import Names, Sampler, Settings

MAX_LABEL_LENGTH = 60
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


class Config(Settings):
    """A config's top level. `data`, `samplers`, `estimates` and `simulate` have schemas of their own."""

    kind: Literal["posterior"] = "posterior"
    model: Any
    data: Any = None
    samplers: Any = None
    estimates: Any = None
    observed: Names | None = None
    simulate: Any = None
    rewrites: bool = True


@dataclass(frozen=True)
class Experiment:
    """A valid config with its seeds chosen. In `data`, paths count from the current folder."""

    name: str
    kind: str
    source: Source
    data: list[Any]
    observed: list[str] | None
    simulate: dict[str, Any] | None
    rewrites: bool
    samplers: tuple[Sampler, ...]
    estimators: tuple[Estimator, ...]
    settings: Settings
    seed: int
    path: Path | None
    document: Document

    @property
    def files(self) -> list[Path]:
        """The config and the data files."""
        files = [source["file"] for source in self.data if names_file(source)]
        return files if self.path is None else [self.path, *files]


@contextmanager
def placing(document: Document, source: Source | None = None) -> Iterator[None]:
    """Give an error the line of the config that it concerns."""
    try:
        yield
    except InputError as error:
        if error.place is None:
            error.place = document.place(error.key)
        elif source is not None:
            error.place = in_config(document, source, error.place)
        raise


def read_experiment(config: str | Path | Mapping[str, Any], overrides: Sequence[str] = ()) -> Experiment:
    """Read a config given as a path, a name in the library, or a mapping."""
    path, document = _open(config)
    for assignment in overrides:
        override(document, assignment)
    with placing(document):
        parsed = Config.parse(document.values)
        seed = secrets.randbelow(2**31) if parsed.seed is None else parsed.seed
        source = _model(document, parsed.model)
        _check_typed_data(document, source)
        estimators = _estimators(parsed.estimates)
        return Experiment(
            name="experiment" if path is None else path.stem,
            kind=parsed.kind,
            source=source,
            data=[_data(document, key, entry) for key, entry in keyed_sources(parsed.data)],
            observed=parsed.observed,
            simulate=_simulate(parsed.simulate, seed),
            rewrites=parsed.rewrites,
            samplers=() if estimators and parsed.samplers in (None, []) else _samplers(parsed.samplers),
            estimators=estimators,
            settings=Settings.parse(parsed.model_dump(include=set(Settings.model_fields)) | {"seed": seed}),
            seed=seed,
            path=path,
            document=document,
        )


def _open(config: str | Path | Mapping[str, Any]) -> tuple[Path | None, Document]:
    if isinstance(config, Mapping):
        return None, Document(_copy(config))
    if not isinstance(config, str | Path):
        raise InputError(
            f"A config is a path, a name from the library or a mapping, not {type(config).__name__}."
        )
    path = CONFIGS.find(config)
    if path.suffix == MODELS.suffix:
        raise InputError(f"`{path}` is a model. Run a config that holds `model: {path}` and its `data:`.")
    document = read_document(path)
    if not isinstance(document.values, dict):
        raise InputError("A config is `key: value` lines, starting with `model:`.", Place(str(path), 1))
    return path, document


def _copy(value: Any, depth: int = 5) -> Any:
    """Copy as deeply as settings go, so that overrides leave the caller's mapping alone."""
    if depth and isinstance(value, Mapping):
        return {name: _copy(item, depth - 1) for name, item in value.items()}
    if depth and isinstance(value, list):
        return [_copy(item, depth - 1) for item in value]
    return value


def _model(document: Document, model: Any) -> Source:
    if model is None or (isinstance(model, str) and not model.strip()):
        raise InputError("`model` is empty. Write `model: |` and indent its lines below.", key=("model",))
    if isinstance(model, str) and is_model_text(model):
        return embedded_source(document, model)
    return model_source(model, document.base(("model",)))


def _check_typed_data(document: Document, source: Source) -> None:
    """A misspelt `--set data.name` would otherwise change nothing, in silence."""
    words = set(re.findall(r"\w+", source.text))
    for key in document.typed:
        name = key[-1]
        is_value = key[0] == "data" and len(key) > 1 and isinstance(name, str)
        if is_value and name not in words and name not in DataFile.model_fields:
            raise InputError(f"The model does not use `{name}`.{did_you_mean(str(name), words)}", key=key)


def _data(document: Document, key: Key, source: Any) -> Any:
    """A source with its path resolved, or its inline values as columns that know their lines."""
    if names_file(source):
        entry = dict(source) if isinstance(source, Mapping) else {"file": source}
        DataFile.parse(entry, key)
        return entry | {"file": locate(entry["file"], document.base((*key, "file")))}
    if is_replacement(source):
        return {"replace": _data(document, (*key, "replace"), source["replace"])}
    if isinstance(source, Mapping):
        return {name: _column(document, (*key, name), value) for name, value in source.items()}
    return source


def _column(document: Document, key: Key, value: Any) -> Any:
    place = document.place(key)
    if place is None:
        return value
    name = str(key[-1])
    try:
        if value is None and not name.isidentifier():
            raise InputError(
                f"`{name}` has no value. Write `name: value`, with a space and no comma in a number."
            )
        values = to_array(name, value)
    except InputError as error:
        raise InputError(error.cause, place, key) from None
    rows = [document.places.get((*key, row), place) for row in range(len(values) if values.ndim else 0)]
    lines = [row.line for row in rows if row.line is not None and row.file == place.file]
    return Column(values, Place(place.file, place.line), lines if rows and len(lines) == len(rows) else None)


def _simulate(simulate: Any, seed: int) -> dict[str, Any] | None:
    if simulate is None:
        return None
    parsed = Simulation.parse(simulate, ("simulate",))
    return {"values": parsed.values, "seed": seed if parsed.seed is None else parsed.seed}


def _samplers(entries: Any) -> tuple[Sampler, ...]:
    if not isinstance(entries, list | tuple):
        samplers = [Sampler.parse("auto" if entries is None else entries, ("samplers",))]
    else:
        samplers = [Sampler.parse(entry, ("samplers", position)) for position, entry in enumerate(entries)]
    if not samplers:
        raise InputError("`samplers` is empty. Name one, or leave the key out.", key=("samplers",))
    _check_labels(samplers)
    return tuple(samplers)


def _estimators(entries: Any) -> tuple[Estimator, ...]:
    if not isinstance(entries, list | tuple):
        return () if entries is None else (Estimator.parse(entries, ("estimates",)),)
    estimators = [Estimator.parse(entry, ("estimates", position)) for position, entry in enumerate(entries)]
    _check_labels(estimators)
    return tuple(estimators)


def _check_labels(samplers: Sequence[Sampler | Estimator]) -> None:
    seen = set()
    for sampler in samplers:
        label, key = sampler.label, (*sampler.key, "label")
        if len(label) > MAX_LABEL_LENGTH or _CONTROL.search(label) or not label.strip():
            raise InputError(f"A label is one line of 1 to {MAX_LABEL_LENGTH} characters.", key=key)
        # Some file systems tell apart neither letter cases nor the two encodings of an accent.
        folded = unicodedata.normalize("NFC", draws_file(label).casefold())
        if folded in seen:
            raise InputError(
                f"Two runs have the label `{label}`, letter case aside. "
                f"Give one its own, as in `{sampler.name}: {{label: second}}`.",
                key=key,
            )
        seen.add(folded)
