# Turns a function of doubles into a kernel, for functions that have no vector form.

from cython_kernels.tape.instruction cimport FORWARD, Instruction, Operand

# Returns the value at `x`. If `slopes` is not NULL, it receives the derivative by each argument.
ctypedef double (*ScalarRule)(const double* x, double* slopes) noexcept nogil


cdef inline double sweep_scalars(Instruction* instruction, ScalarRule rule, int arity) noexcept nogil:
    cdef Operand* operands = &instruction.a
    cdef double[3] x
    cdef double[3] slopes
    cdef double weight
    cdef Py_ssize_t i
    cdef int j
    for i in range(instruction.size):
        for j in range(arity):
            x[j] = operands[j].value[i * operands[j].is_vector]
        if instruction.mode == FORWARD:
            instruction.out.value[i] = rule(x, NULL)
        elif instruction.out.adjoint[i] != 0:
            weight = instruction.out.adjoint[i]
            instruction.out.adjoint[i] = 0
            rule(x, slopes)
            for j in range(arity):
                if operands[j].adjoint != NULL:
                    operands[j].adjoint[i * operands[j].is_vector] += weight * slopes[j]
    return 0
