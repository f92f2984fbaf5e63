"""`file.py:name`: recognising it, which runs nothing, and importing it."""

import ast
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import invalidate_caches
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from threading import RLock
from types import ModuleType
from typing import Any

from workbench import limits
from workbench.errors import InputError, Key, did_you_mean
from workbench.files import absolute, locate, read_bytes, resolve
from workbench.foreign.neighbours import Loader, find_sent_modules
from workbench.foreign.tracebacks import running

_SPELLING = re.compile(r"(?P<file>[^\n]*\.py)(?::(?P<name>[^\n:/]*))?")


@dataclass(frozen=True)
class Reference:
    path: Path
    name: str

    def __str__(self) -> str:
        return f"{absolute(self.path)}:{self.name}"


def _spelled(model: Any) -> re.Match[str] | None:
    found = _SPELLING.fullmatch(str(model).strip()) if isinstance(model, str | Path) else None
    # A model of one line may end in a comment that names such a file.
    return None if not found or re.search(r"[~=].*#", found["file"][1:]) else found


def python_file_in(model: Any, base: Path) -> Path | None:
    return locate(found["file"], base) if (found := _spelled(model)) else None


def reference_in(model: Any, base: Path | None = None) -> Reference | None:
    """None unless `model` names a `.py` file, which is counted from `base`."""
    if isinstance(model, Reference):
        return model
    if not (found := _spelled(model)):
        return None
    path = locate(found["file"], base)
    try:
        content = read_bytes(path, limits.PYTHON_FILE_BYTES)
    except InputError as error:
        raise InputError(error.cause, error.place, ("model",)) from None
    if not (name := (found["name"] or "").strip()):
        cause = f"Name the model in the file, as in `{found['file']}:{_likeliest_name(content)}`."
        raise InputError(cause, key=("model",))
    return Reference(path, name)


def _likeliest_name(content: bytes) -> str:
    with suppress(SyntaxError, ValueError):
        for statement in reversed(ast.parse(content).body):
            if isinstance(statement, ast.FunctionDef):
                return statement.name
    return "model"


def member(module: ModuleType, name: str, key: Key) -> Any:
    if not hasattr(module, name):
        names = [each for each in vars(module) if not each.startswith("__")]
        raise InputError(f"`{module.__file__}` defines no `{name}`.{did_you_mean(name, names)}", key=key)
    return getattr(module, name)


_importing = RLock()
"""The path and the modules are the whole process's, so threads import in turn."""
_lent: dict[str, frozenset[str]] = {}
"""The folder that was last put on the path, with the modules that there were before."""


def _forget_neighbours() -> None:
    """The next model's may have the same names, or have been edited."""
    while _lent:
        folder, earlier = _lent.popitem()
        with suppress(ValueError):
            sys.path.remove(folder)
        own = set()
        for name in sys.modules.keys() - earlier:
            spec = getattr(sys.modules.get(name), "__spec__", None) if "." not in name else None
            homes = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
            if any(Path(home).parent == Path(folder) for home in homes):
                own.add(name)
        for name in [name for name in sys.modules if name.partition(".")[0] in own]:
            del sys.modules[name]


@contextmanager
def imported(path: Path) -> Iterator[ModuleType]:
    with _importing, _imported(path) as module:
        yield module


@contextmanager
def _imported(path: Path) -> Iterator[ModuleType]:
    """Runs the file afresh. Its folder is first on the path meanwhile, as for a script, and then last."""
    path = resolve(path)
    folder, name = str(path.parent), f"workbench_model_{path.stem.replace('.', '_')}"
    _forget_neighbours()
    invalidate_caches()
    find_sent_modules(path)
    if is_lent := folder not in sys.path:
        _lent[folder] = frozenset(sys.modules)
    spec = spec_from_file_location(name, path, loader=Loader(name, str(path)))
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[name] = module_from_spec(spec)
    sys.path.insert(0, folder)
    try:
        with running(f"Importing `{path.name}`"):
            spec.loader.exec_module(module)
        yield module
    finally:
        with suppress(ValueError):
            sys.path.remove(folder)
        if is_lent:
            sys.path.append(folder)
