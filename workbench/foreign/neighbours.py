"""The modules beside a model's file: which of them it imports, and loading them where they were sent."""

import ast
import linecache
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import decode_source, spec_from_file_location
from pathlib import Path
from typing import Any

from workbench import limits
from workbench.errors import InputError
from workbench.files import is_sent, read_bytes


def with_neighbours(path: Path) -> set[Path]:
    """A file, and the modules and whole packages of its folder that `import` statements lead to."""
    path = path.resolve()
    found, waiting = {path}, [path]
    while waiting:
        for name in _imports(waiting.pop()):
            files = {*path.parent.glob(f"{name}.py"), *path.parent.glob(f"{name}/**/*.py")}
            waiting += files - found
            found |= files
    return found


def _imports(path: Path) -> Iterator[str]:
    with suppress(InputError, SyntaxError, ValueError):
        for node in ast.walk(ast.parse(read_bytes(path, limits.PYTHON_FILE_BYTES))):
            if isinstance(node, ast.Import):
                yield from (each.name.partition(".")[0] for each in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module.partition(".")[0]


class Loader(SourceFileLoader):
    def path_stats(self, path: str) -> dict[str, Any]:
        """So that no bytecode is read or written: it would hide an edit made within the same second."""
        raise OSError

    def get_data(self, path: str) -> bytes:
        if not is_sent(Path(path)):
            return super().get_data(path)
        content = read_bytes(Path(path), limits.PYTHON_FILE_BYTES)
        # Tracebacks would look for their lines on this machine's disk.
        linecache.cache[path] = len(content), None, decode_source(content).splitlines(keepends=True), path
        return content


class _SentModules:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        folders = list(sys.path if path is None else path)
        for place, folder in enumerate(folders):
            stem = Path(folder, name.rpartition(".")[2])
            for file in filter(is_sent, (stem / "__init__.py", stem.with_suffix(".py"))):
                if not getattr(PathFinder.find_spec(name, folders[:place]), "origin", None):
                    return spec_from_file_location(name, file, loader=Loader(name, str(file)))
            if is_sent(stem) and not getattr(PathFinder.find_spec(name, folders), "origin", None):
                spec = ModuleSpec(name, None, is_package=True)
                spec.submodule_search_locations = [str(stem)]
                return spec
        return None


def find_sent_modules(path: Path) -> None:
    """If the model's file was sent, its neighbours are found as if they were on the disk."""
    if is_sent(path) and _SentModules not in sys.meta_path:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), _SentModules)
