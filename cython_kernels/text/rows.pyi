from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from cython_kernels.text.texts import Texts

class Ending(IntEnum):
    WHOLE = 0
    BAD_QUOTE = 1
    LONG_ROW = 2

class Rows:
    ending: Ending
    lines: NDArray[np.int32]
    widths: NDArray[np.int32]
    reaches: NDArray[np.int32]
    def __init__(
        self, text: bytes, begin: int, line: int, separator: str, longest: int, counts_quotes: bool = False
    ) -> None: ...
    def __len__(self) -> int: ...
    def row(self, row: int) -> list[str]: ...
    def column(self, position: int) -> Texts: ...
