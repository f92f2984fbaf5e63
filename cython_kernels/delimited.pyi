from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

class Form(IntEnum):
    WHOLE = 1
    GROUPED = 2
    FRACTION = 4
    EMPTY = 8
    OTHER = 16

class Rows:
    count: int
    end: int
    height: int
    has_bad_quote: bool
    def __init__(self, text: memoryview, stop: int, separator: int) -> None: ...
    def measure(self, first_line: int, out: NDArray[np.int32]) -> None: ...
    def numbers(
        self, position: int, mark: int, values: NDArray[np.float64], forms: NDArray[np.uint8]
    ) -> None: ...
    def cells(self, row: int) -> list[bytes]: ...
    def column(
        self, position: int, chosen: NDArray[np.intp] | None = None
    ) -> tuple[NDArray[np.int32], NDArray[np.uint8]]: ...
