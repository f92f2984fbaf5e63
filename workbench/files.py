"""Reading users' files, with errors that name them."""

from pathlib import Path

from workbench import limits
from workbench.errors import InputError, Place, did_you_mean


def locate(path: str | Path, base: Path | None = None) -> Path:
    """`path` with `~/` expanded, counted from the folder `base` if it is relative."""
    if str(path).startswith("~/"):
        return Path(path).expanduser()
    return Path(path) if base is None else base / path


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


def to_utf8(content: bytes, file: str) -> bytes:
    """UTF-8 from UTF-8, UTF-16 or Windows-1252, with every line ending in a line feed."""
    from charset_normalizer import from_bytes

    # Formulas and figures look like noise to the library, so no amount of it may rule an encoding out.
    # Any bytes read as Windows-1252, so its reading counts last.
    matches = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=float("inf"))
    match = max(matches, key=lambda match: match.multi_byte_usage, default=None)
    if match is None or "\0" in str(match):
        raise InputError("This is not a text file. Save it as UTF-8.", Place(file))
    content = content if match.encoding == "utf_8" and not match.bom else str(match).encode()
    return content.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in content else content


def decode(content: bytes, file: str) -> str:
    return to_utf8(content, file).decode()


def read_text(path: Path, limit: int) -> str:
    return decode(read_bytes(path, limit), str(path))
