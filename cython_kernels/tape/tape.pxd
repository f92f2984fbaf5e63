from cython_kernels.density cimport Density
from cython_kernels.random.stream cimport Stream
from cython_kernels.tape.instruction cimport Instruction, Operand

cdef struct Cursor:
    # A pointer inside an instruction, which a loop moves from tile to tile.
    double** pointer
    double* base
    Py_ssize_t row_step
    Py_ssize_t column_step

cdef struct Stretch:
    # Instructions that run once or, if `rows` is not 0, on each tile.
    Instruction* instructions
    Py_ssize_t length
    Py_ssize_t rows
    Py_ssize_t columns
    Cursor* cursors
    Py_ssize_t cursor_count

cdef struct Routine:
    Stretch* stretches
    Py_ssize_t length

cdef struct Output:
    double* value
    Py_ssize_t size


cdef class Tape(Density):
    cdef list slots
    cdef Stream* stream
    cdef double* arena
    cdef double* adjoints
    cdef double* linear
    cdef double constant
    cdef Routine value_routine
    cdef Routine gradient_routine
    cdef Output* outputs
    cdef Py_ssize_t output_count
    cdef readonly Py_ssize_t output_size
    cdef double* locate(self, tuple operand) except NULL
    cdef int link(self, Routine* routine, object steps) except -1
    cdef int link_instruction(self, Stretch* stretch, tuple step) except -1
    cdef int link_operand(self, Operand* linked, tuple operand, Stretch* stretch) except -1
    cdef double begin(self, const double* position) noexcept nogil
    cdef void record(self, const double* position, double* out) noexcept nogil
