"""The two errors that users meet, and the places that they point to."""

import contextlib
import os
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

type Key = tuple[str | int, ...]


@dataclass(frozen=True)
class Place:
    """A file, a line in it (from 1) and, if known, the line's text with a span to underline."""

    file: str
    line: int | None = None
    text: str = ""
    start: int = 0
    end: int = 0

    def __str__(self) -> str:
        return self.file if self.line is None else f"{self.file}:{self.line}"

    def excerpt(self) -> str:
        """The line with its span underlined, cut to the span's neighbourhood if it is long."""
        left = max(len(self.text) - len(self.text.lstrip()), self.start - 80)
        shown = self.text[left : self.start + 120].rstrip().replace("\t", " ")
        marks = " " * (self.start - left) + "^" * min(self.end - self.start, 120)
        return f"\n    {shown}\n    {marks}".rstrip() if shown else ""


@dataclass(frozen=True)
class Source:
    """Model text, with the file that holds it and the line of that file on which it starts."""

    text: str
    file: str = "model"
    first_line: int = 1


class InputError(ValueError):
    """The model, data or settings are wrong.

    `key` is the path of the setting at fault, such as `("samplers", 1, "scale")`, for code that
    knows the setting but not its line. Whoever read the config turns it into a `place`.
    """

    def __init__(self, cause: str, place: Place | None = None, key: Key = ()) -> None:
        super().__init__(cause)
        self.cause = cause
        self.place = place
        self.key = key

    def __str__(self) -> str:
        if self.place is None:
            return self.cause
        return f"{self.place}: {self.cause}{self.place.excerpt()}"


class WriteError(InputError):
    """A file cannot be written, as on a full disk."""


class ClusterError(InputError):
    """A scheduler or its workers cannot be used."""


class SamplingError(RuntimeError):
    """A sampler cannot go on."""


class SuspectRunWarning(UserWarning):
    """The diagnostics say that a result should not be trusted."""


class DataWarning(UserWarning):
    """The data was read as it stands, but may not say what was meant."""


class Oddity(str):
    """A notice that becomes a `DataWarning` in Python, where notices are not printed."""


def warn_of(problems: Iterable[str], category: type[Warning] = SuspectRunWarning) -> None:
    """At the user's own line, past any frames of the workbench and its decorators."""
    if text := "\n".join(problems):
        own = (f"{Path(__file__).parent}{os.sep}", contextlib.__file__.removesuffix(".py"))
        warnings.warn(text, category, stacklevel=2, skip_file_prefixes=own)


def cause_of(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "This does not fit in memory. Use less data, smaller arrays, or fewer draws or chains."
    if isinstance(error, RecursionError):
        return "This is nested too deeply to work through. Use arrays in place of long chains of names."
    return str(error) if isinstance(error, SamplingError | WriteError) else f"{type(error).__name__}: {error}"


def nearest(word: str, choices: Iterable[str]) -> str | None:
    """The choice that `word` is most likely a misspelling of."""
    by_spelling = {choice.casefold(): choice for choice in choices}
    close = get_close_matches(word.casefold(), by_spelling, n=1)
    return by_spelling[close[0]] if close else None


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence to append to a message, or nothing if no choice is close."""
    choice = nearest(word, choices)
    return "" if choice is None else f" Did you mean `{choice}`?"
