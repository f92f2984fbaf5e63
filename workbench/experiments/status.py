"""The exit statuses."""

from enum import IntEnum


class ExitStatus(IntEnum):
    FINE = 0
    FAILED = 1
    BAD_INPUT = 2
    SUSPECT = 3
    INTERRUPTED = 130
