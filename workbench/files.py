"""Reading users' files, with errors that name them."""

from pathlib import Path
from unicodedata import normalize

from workbench import limits
from workbench.errors import InputError, Place, did_you_mean

_ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}


def locate(path: str | Path, base: Path | None = None) -> Path:
    """`path` with `~/` expanded, counted from the folder `base` if it is relative."""
    if str(path).startswith("~/"):
        return Path(path).expanduser()
    found = Path(path) if base is None else base / path
    # A path typed on Windows, or a name whose accents macOS stored apart from their letters.
    forward = str(path).replace("\\", "/")
    for other in (forward, normalize("NFC", forward), normalize("NFD", forward)):
        if other != str(path) and not is_file(found) and is_file(candidate := (base or Path()) / other):
            return candidate
    return found


def is_file(path: Path) -> bool:
    """Whether there is such a file. A name that is too long for one is simply not a file."""
    try:
        return path.is_file()
    except OSError:
        return False


def read_bytes(path: Path, limit: int) -> bytes:
    """The content of a file of at most `limit` bytes."""
    try:
        if path.stat().st_size <= limit:
            return path.read_bytes()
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
