"""Reading users' files, with errors that name them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from copy import copy
from dataclasses import dataclass, field
from pathlib import Path
from unicodedata import normalize

from workbench import limits
from workbench.errors import InputError, Place, did_you_mean

_ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}


@dataclass(frozen=True)
class Parcel:
    """Users' files, for a machine that lacks them. There they keep their own paths, as errors show them."""

    folder: Path = field(default_factory=Path.cwd)
    home: Path = field(default_factory=lambda: Path(os.path.expanduser("~")))
    contents: dict[Path, bytes | InputError] = field(default_factory=dict)
    targets: dict[Path, Path] = field(default_factory=dict)
    """Each file's path with its links resolved."""

    def add(self, path: Path, limit: int) -> None:
        if (key := self.folder / path) not in self.contents:
            try:
                self.contents[key] = read_bytes(path, limit)
                self.targets[key] = target = path.resolve()
                self.contents[target], self.targets[target] = self.contents[key], target
            except InputError as error:
                self.contents[key] = error

    @contextmanager
    def in_place_of_disk(self) -> Iterator[None]:
        """For the functions of this module, on this thread."""
        token = _parcel.set(self)
        try:
            yield
        finally:
            _parcel.reset(token)


_parcel: ContextVar[Parcel | None] = ContextVar("parcel", default=None)


def is_sent(path: Path) -> bool:
    """Whether this is a file of the parcel that is in place of the disk, or a folder of one."""
    parcel = _parcel.get()
    return parcel is not None and any(each.is_relative_to(parcel.folder / path) for each in parcel.targets)


def absolute(path: Path) -> Path:
    return parcel.folder / path if (parcel := _parcel.get()) else path.absolute()


def resolve(path: Path) -> Path:
    return parcel.targets.get(absolute(path), absolute(path)) if (parcel := _parcel.get()) else path.resolve()


def locate(path: str | Path, base: Path | None = None) -> Path:
    """`path` with `~/` expanded, counted from the folder `base` if it is relative."""
    if str(path).startswith("~/"):
        return parcel.home / str(path)[2:] if (parcel := _parcel.get()) else Path(path).expanduser()
    found = Path(path) if base is None else base / path
    # A path typed on Windows, or a name whose accents macOS stored apart from their letters.
    forward = str(path).replace("\\", "/")
    for other in (forward, normalize("NFC", forward), normalize("NFD", forward)):
        if other != str(path) and not is_file(found) and is_file(candidate := (base or Path()) / other):
            return candidate
    return found


def is_file(path: Path) -> bool:
    """Whether there is such a file. A name that is too long for one is simply not a file."""
    if parcel := _parcel.get():
        return absolute(path) in parcel.targets
    try:
        return path.is_file()
    except OSError:
        return False


def read_bytes(path: Path, limit: int) -> bytes:
    """The content of a file of at most `limit` bytes."""
    sent = parcel.contents.get(absolute(path)) if (parcel := _parcel.get()) else None
    if isinstance(sent, InputError):
        raise copy(sent)
    try:
        if (path.stat().st_size if sent is None else len(sent)) <= limit:
            return path.read_bytes() if sent is None else sent
    except FileNotFoundError:
        neighbours = [file.name for file in path.parent.glob("*")]
        raise InputError(f"There is no file `{path}`.{did_you_mean(path.name, neighbours)}") from None
    except OSError as error:
        raise InputError(f"`{path}` cannot be read: {error.strerror}.") from None
    except ValueError:
        raise InputError(f"{str(path)!r} is not a file name.") from None
    raise InputError(f"The file is larger than the limit of {limit // limits.MEGABYTE} MB.", Place(str(path)))


def to_utf8(content: bytes, file: str) -> tuple[bytes, str]:
    """The text as UTF-8, and the name of the encoding that it had."""
    from charset_normalizer import from_bytes

    # Formulas and figures look like noise to the library, so no amount of it may rule an encoding out.
    # Any bytes read as Windows-1252, so its reading counts last.
    matches = from_bytes(content, cp_isolation=list(_ENCODINGS), threshold=float("inf"))
    match = max(matches, key=lambda match: match.multi_byte_usage, default=None)
    if match is None or "\0" in str(match):
        raise InputError("This is not a text file. Save it as UTF-8.", Place(file))
    is_plain = match.encoding == "utf_8" and not match.bom
    return content if is_plain else str(match).encode(), _ENCODINGS[match.encoding]


def decode(content: bytes, file: str) -> str:
    """With every line ending in a line feed."""
    return to_utf8(content, file)[0].decode().replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, limit: int) -> str:
    return decode(read_bytes(path, limit), str(path))
