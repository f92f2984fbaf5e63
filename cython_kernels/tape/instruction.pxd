# What a kernel is handed. `code.py` describes the same records from Python's side.

from cython_kernels.random.stream cimport Stream

cdef enum Mode:
    FORWARD  # write `out`
    BACKWARD  # pass the adjoint of `out` on to the operands, and leave it zero for the next run
    TOTAL  # return weight * out * the sum of the results, where `out` is a scalar that is read
    TOTAL_GRADIENT  # the same, and add that total's derivatives to all the adjoints

cdef struct Operand:
    double* value
    double* adjoint  # NULL where no derivative is wanted
    bint is_vector  # otherwise one value serves every element

cdef struct Instruction

ctypedef double (*Kernel)(Instruction*) noexcept nogil

cdef struct Instruction:
    Kernel kernel
    Mode mode
    Py_ssize_t size  # elements along the last axis, or in this tile
    Py_ssize_t[3] shape  # its meaning is the kernel's own
    double weight
    Operand out
    Operand a
    Operand b
    Operand c
    Operand* rest  # for kernels that take any number of operands
    Py_ssize_t rest_count
    double* scratch  # shared by the forward and the reverse step
    Stream** stream
