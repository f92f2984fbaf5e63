"""Faults for the sanitized kernels to report. `python -m tools.faults NAME` commits one."""

import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from cython_kernels.lab.resampling import ranked_rows
from cython_kernels.tape.code import ARENA, PADDING, Instruction, Mode, Operand, Program, as_slot
from cython_kernels.tape.tape import Tape
from workbench.compiler.lowering import lower_function
from workbench.language.nodes import Node

SIZE = 2 * PADDING


def _run(program: Program) -> None:
    Tape(program).apply(np.zeros((2, program.input_size)))


def _copy(is_wrong: bool, extra: int, source_size: int) -> None:
    step = Instruction("copy", Mode.FORWARD, SIZE + is_wrong * extra, [Operand(ARENA, 0), Operand(0, 0)])
    _run(Program(0, SIZE, [np.zeros(source_size if is_wrong else SIZE)], [step]))


def _in_arena(is_wrong: bool, extra: int, shift: int) -> None:
    """The compiler's own program, whose first step is made longer or writes further on."""
    x = Node("variable", (), (SIZE,))
    program = lower_function([x], [Node("exp", (Node("sin", (x,), x.shape),), x.shape)])
    step, *others = program.value_steps
    assert isinstance(step, Instruction)
    if is_wrong:
        out, argument = step.operands
        out = out._replace(offset=out.offset + shift)
        step = step._replace(size=SIZE + extra, operands=[out, argument._replace(is_vector=False)])
    _run(replace(program, value_steps=[step, *others]))


def _gather(is_wrong: bool) -> None:
    slots = [as_slot(np.zeros(3)), as_slot(np.array([2 + is_wrong]), np.int64)]
    step = Instruction("take", Mode.FORWARD, 1, [Operand(ARENA, 0), Operand(0, 0), Operand(1, 0)], (3,))
    _run(Program(0, 1, slots, [step]))


def _memoryview(is_wrong: bool) -> None:
    ranked_rows(np.ones((2, 3), np.int32), np.array([2 + is_wrong]), np.array([0]))


def _misaligned(is_wrong: bool) -> None:
    table = np.zeros(8 * SIZE, np.uint8)[int(is_wrong) :]
    step = Instruction("sum", Mode.FORWARD, SIZE // 2, [Operand(ARENA, 0), Operand(0, 0)], (1,))
    _run(Program(0, 1, [table], [step]))


# Each takes whether to commit the fault, and comes with words that its report must have.
FAULTS: dict[str, tuple[Callable[[bool], None], str]] = {
    "an overrun of a workspace block": (partial(_copy, extra=PADDING + 1, source_size=2 * SIZE), "WRITE of"),
    "an overrun of a NumPy array": (partial(_copy, extra=0, source_size=SIZE - 1), "heap-buffer-overflow"),
    "an overrun of an arena slot": (partial(_in_arena, extra=1, shift=0), "use-after-poison"),
    "a vector stored across a slot's end": (partial(_in_arena, extra=0, shift=1), "WRITE of"),
    "a gather out of range, in a noexcept function": (_gather, "PyErr_WriteUnraisable"),
    "a memoryview's index out of range": (_memoryview, "IndexError: Out of bounds"),
    "a misaligned array": (_misaligned, "sum_kernel"),
}

if __name__ == "__main__":
    for name, (commit, _) in FAULTS.items():
        commit(name in sys.argv[1:])
