# Turns a rule for one element into a kernel. The rule is inlined in one loop for each mode, and
# the compiler drops whatever that mode does not use.

from cython_kernels.maths.elementary cimport logarithm, logarithm_near_one
from cython_kernels.maths.lanes cimport (
    LANES, bits, differs, first, first_lanes, keep, load, select, splat, store, total, vec,
)
from cython_kernels.tape.instruction cimport (
    BACKWARD, FORWARD, TOTAL, TOTAL_GRADIENT, Instruction, Mode, Operand,
)

cdef struct Element:
    # The rule reads these. `out` is its own result, for derivatives that reuse it.
    vec a
    vec b
    vec c
    vec out
    # The rule writes these. A factored rule's result is value + log(factor), with factor in [1/2, sqrt 2].
    vec value
    vec factor
    vec da
    vec db
    vec dc

ctypedef void (*Rule)(Element*) noexcept nogil

cdef enum:
    # No product of this many factors leaves the range of a double.
    FACTORS = 512

cdef struct Reader:
    double* value
    double* adjoint
    bint is_vector
    vec scalar
    vec scalar_adjoint


cdef inline void begin(Reader* reader, Operand* operand) noexcept nogil:
    reader.value = operand.value
    reader.adjoint = operand.adjoint
    reader.is_vector = operand.is_vector
    reader.scalar = splat(operand.value[0])
    reader.scalar_adjoint = splat(0)


cdef inline vec read(Reader* reader, Py_ssize_t i) noexcept nogil:
    if reader.is_vector:
        return load(reader.value + i)
    return reader.scalar


cdef inline void pull(Reader* reader, Py_ssize_t i, vec adjoint) noexcept nogil:
    if reader.adjoint == NULL:
        return
    if reader.is_vector:
        store(reader.adjoint + i, load(reader.adjoint + i) + adjoint)
    else:
        reader.scalar_adjoint += adjoint


cdef inline void finish(Reader* reader, Py_ssize_t size) noexcept nogil:
    if reader.adjoint != NULL and not reader.is_vector:
        reader.adjoint[0] += first(reader.scalar_adjoint) if size == 1 else total(reader.scalar_adjoint)


cdef inline void store_slopes(double* slopes, Element* element, int arity) noexcept nogil:
    store(slopes, element.da)
    if arity > 1:
        store(slopes + LANES, element.db)
    if arity > 2:
        store(slopes + 2 * LANES, element.dc)


cdef inline void load_slopes(const double* slopes, Element* element, int arity) noexcept nogil:
    element.da = load(slopes)
    if arity > 1:
        element.db = load(slopes + LANES)
    if arity > 2:
        element.dc = load(slopes + 2 * LANES)


cdef inline double sweep_in_mode(
    Instruction* instruction, Rule rule, int arity, bint factored, bint keeps_slopes, Mode mode
) noexcept nogil:
    cdef Py_ssize_t i, size = instruction.size
    cdef bint totals = mode == TOTAL or mode == TOTAL_GRADIENT
    cdef bint derives = mode == BACKWARD or mode == TOTAL_GRADIENT
    cdef double* out = instruction.out.value
    cdef double* out_adjoint = instruction.out.adjoint
    cdef double result, scale = instruction.weight * out[0] if totals else 0
    cdef vec weight = splat(scale), running = splat(0), product = splat(1)
    cdef double* slopes = instruction.scratch
    cdef bits live = first_lanes(LANES)
    cdef Element element
    cdef Reader a, b, c
    begin(&a, &instruction.a)
    if arity > 1:
        begin(&b, &instruction.b)
    if arity > 2:
        begin(&c, &instruction.c)

    for i from 0 <= i < size by LANES:
        element.a = read(&a, i)
        if arity > 1:
            element.b = read(&b, i)
        if arity > 2:
            element.c = read(&c, i)
        element.out = splat(0)
        rule(&element)
        if mode == FORWARD:
            element.out = element.value + logarithm_near_one(element.factor) if factored else element.value
            store(out + i, element.out)
            if keeps_slopes and out_adjoint != NULL:
                rule(&element)
                store_slopes(slopes + arity * i, &element, arity)
        elif mode == BACKWARD:
            # A vector load would wait for the scalar store that came before it.
            weight = keep(first_lanes(1), splat(out_adjoint[0])) if size == 1 else load(out_adjoint + i)
            store(out_adjoint + i, splat(0))
            # This masks the padding, and the NaN of a branch that `where` did not take.
            live = differs(weight, splat(0))
        else:
            if i + LANES > size:
                live = first_lanes(size - i)
            running += keep(live, element.value)
            if factored:
                product *= select(live, element.factor, splat(1))
                if i & (FACTORS * LANES - 1) == (FACTORS - 1) * LANES:
                    running += logarithm(product)
                    product = splat(1)
        if derives:
            element.out = element.value if totals else load(out + i)
            if keeps_slopes and mode == BACKWARD:
                load_slopes(slopes + arity * i, &element, arity)
            else:
                rule(&element)
            pull(&a, i, keep(live, weight * element.da))
            if arity > 1:
                pull(&b, i, keep(live, weight * element.db))
            if arity > 2:
                pull(&c, i, keep(live, weight * element.dc))

    if derives:
        finish(&a, size)
        if arity > 1:
            finish(&b, size)
        if arity > 2:
            finish(&c, size)
    if not totals:
        return 0
    if factored:
        running += logarithm_near_one(product) if size <= LANES else logarithm(product)
    result = first(running) if size == 1 else total(running)
    if derives and out_adjoint != NULL:
        out_adjoint[0] += instruction.weight * result
    return scale * result


cdef inline double sweep_any_mode(
    Instruction* instruction, Rule rule, int arity, bint factored, bint keeps_slopes
) noexcept nogil:
    if instruction.mode == TOTAL_GRADIENT:
        return sweep_in_mode(instruction, rule, arity, factored, keeps_slopes, TOTAL_GRADIENT)
    if instruction.mode == FORWARD:
        return sweep_in_mode(instruction, rule, arity, factored, keeps_slopes, FORWARD)
    if instruction.mode == BACKWARD:
        return sweep_in_mode(instruction, rule, arity, factored, keeps_slopes, BACKWARD)
    return sweep_in_mode(instruction, rule, arity, factored, keeps_slopes, TOTAL)


cdef inline double sweep(Instruction* instruction, Rule rule, int arity, bint factored) noexcept nogil:
    return sweep_any_mode(instruction, rule, arity, factored, False)


cdef inline double sweep_once(Instruction* instruction, Rule rule, int arity, bint factored) noexcept nogil:
    """For a costly rule, listed in `code.KEEP_SLOPES`. The forward step leaves derivatives in scratch."""
    return sweep_any_mode(instruction, rule, arity, factored, True)
