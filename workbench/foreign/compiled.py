"""A graph of PyTensor as machine code that a chain can call without the GIL."""

from collections.abc import Callable
from math import prod
from typing import Any

import numba
import numpy as np
from pymc.logprob.utils import ParameterValueError
from pymc.pytensorf import compile as compile_function
from pytensor.scan.op import Scan

from cython_kernels.foreign import Foreign
from workbench.errors import SamplingError
from workbench.foreign.tracebacks import raised
from workbench.language.folding import Array
from workbench.quiet import ignoring_warnings

_POINTER = numba.types.CPointer(numba.types.float64)
_SIGNATURE = numba.types.intc(_POINTER, _POINTER)
_OF_THE_POINT = (np.linalg.LinAlgError, ParameterValueError)
_OBJECT_MODE = "Numba will use object mode"
NODE_COST, ELEMENT_COST, SCAN_STEP_COST = 40, 1.0, 100  # nanoseconds


class Compiled:
    """From the vector `position` to the `size` elements of `outputs`.

    An operation that Numba cannot compile, such as a user's own, `calls_python`. Then there is no pointer.
    """

    def __init__(self, model: Any, position: Any, outputs: Any, size: int) -> None:
        self._sizes = position.type.shape[0], size
        with ignoring_warnings() as caught, model:
            function = compile_function([position], outputs, mode="NUMBA", on_unused_input="ignore")
            self._function = function.vm.jit_fn
            self.calls_python = any(_OBJECT_MODE in message for message in caught)
            self._code = None if self.calls_python else _machine_code(self._function, *self._sizes)
            if self.calls_python:
                self._function.compile((numba.float64[::1],))
        self.cost = sum(map(_cost, function.maker.fgraph.apply_nodes))

    def tape(self, tail: Array) -> Foreign:
        """With the last inputs fixed. The code holds no state, so any number of threads may share it."""
        (inputs, outputs), address = self._sizes, self._code.address if self._code else 0
        return Foreign(inputs - len(tail), outputs, self._call, address, tail)

    def _call(self, position: Array, outputs: Array) -> None:
        """Machine code can say only that it failed. Called from Python, it says why."""
        try:
            with np.errstate(all="ignore"):
                outputs[:] = self._function(position)[0]
        except (Exception, SystemExit) as error:
            if isinstance(error, SystemError) and isinstance(error.__cause__, KeyboardInterrupt):
                raise error.__cause__ from None
            is_numerical = isinstance(error, ArithmeticError) and not self.calls_python
            if not (is_numerical or isinstance(error, _OF_THE_POINT)):
                raise SamplingError(raised("The PyMC model", error)) from error
            outputs[:] = np.nan


def _machine_code(function: Callable[..., Any], size: int, output_size: int) -> Any:
    def call(inputs: Any, outputs: Any) -> int:
        try:
            results = function(numba.carray(inputs, size))[0]
            if len(results) != output_size:
                return 1
            for i in range(output_size):
                outputs[i] = results[i]
        except Exception:
            return 1
        return 0

    return numba.cfunc(_SIGNATURE)(call)


def _cost(node: Any) -> float:
    """Counted and not timed, so that a seed fixes the draws."""
    sizes = [prod(n or 1 for n in getattr(x.type, "shape", ())) for x in (*node.inputs, *node.outputs)]
    if isinstance(node.op, Scan):
        return SCAN_STEP_COST * max(*sizes, 100)
    return NODE_COST + ELEMENT_COST * max(sizes)
