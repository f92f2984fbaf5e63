"""The models and configs that come with the workbench, and finding one by its name or path."""

from dataclasses import dataclass
from pathlib import Path

from workbench import limits
from workbench.errors import InputError, Source, did_you_mean
from workbench.files import is_file, locate, read_text


@dataclass(frozen=True)
class Shelf:
    """One kind of file in the library."""

    kind: str
    suffix: str

    @property
    def folder(self) -> Path:
        """Inside the package when it is installed, and beside it in a checkout."""
        package = Path(__file__).parent
        installed = package / f"{self.kind}s"
        return installed if installed.is_dir() else package.parent / installed.name

    def files(self) -> dict[str, Path]:
        return dict(sorted((path.stem, path) for path in self.folder.glob(f"*{self.suffix}")))

    def find(self, name: str | Path, base: Path | None = None) -> Path:
        """The user's file of that name, with or without the suffix, or else the library's."""
        path = locate(name, base)
        for candidate in (path, Path(f"{path}{self.suffix}")):
            if is_file(candidate):
                return candidate
        if Path(name).suffix or len(Path(name).parts) > 1:
            return path
        return self.entry(str(name), "is neither a file nor")

    def entry(self, name: str, is_not: str = "is not") -> Path:
        files = self.files()
        if name not in files:
            hint = did_you_mean(name, files) or " `workbench list` shows them all."
            raise InputError(f"`{name[:80]}` {is_not} a {self.kind} of the library.{hint}")
        return files[name]


MODELS = Shelf("model", ".model")
CONFIGS = Shelf("config", ".yaml")


def headline(path: Path) -> str:
    """The comment on the first line of a library file."""
    return path.read_text(encoding="utf-8").partition("\n")[0].removeprefix("#").strip()


def is_model_text(model: str) -> bool:
    """Whether a string is a model itself, rather than the name of one."""
    if "\n" in model or not model.strip():
        return True
    return ("~" in model or "=" in model) and not (model.startswith("~/") or model.endswith(MODELS.suffix))


def model_source(model: str | Path | Source, base: Path | None = None) -> Source:
    """The text of a model given as text, as a path from `base`, or as a name in the library."""
    if isinstance(model, Source):
        return model
    if not isinstance(model, str | Path):
        raise InputError(
            f"A model is text, a path or a name from the library, not a {type(model).__name__}.",
            key=("model",),
        )
    if isinstance(model, str) and is_model_text(model):
        return Source(model)
    try:
        path = MODELS.find(model, base)
        return Source(read_text(path, limits.MODEL_CHARACTERS), str(path))
    except InputError as error:
        raise InputError(error.cause, error.place, ("model",)) from None
