# Turns a rule for one element into a kernel. The rule is inlined in one loop for each mode, and
# the compiler drops whatever that mode does not use.

from cython_kernels.maths.elementary cimport logarithm, logarithm_near_one
from cython_kernels.maths.lanes cimport (
    LANES, bits, differs, first, first_lanes, keep, load, splat, store, total, vec,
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
    # A rule with a long chain of dependent steps may leave the first half to an early stage, which
    # writes these. In a total that runs one vector ahead, so that the processor can overlap the halves.
    vec u
    vec v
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

cdef struct Form:
    # Known when a kernel is compiled.
    int arity
    bint factored
    bint keeps_slopes

cdef struct Sweep:
    Py_ssize_t size
    Reader a
    Reader b
    Reader c
    double* out
    double* out_adjoint
    double* slopes
    vec weight
    vec running
    vec product
    vec u
    vec v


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


cdef inline void pull_scaled(Reader* reader, Py_ssize_t i, bits live, vec weight, vec slope) noexcept nogil:
    if reader.adjoint != NULL:
        pull(reader, i, keep(live, weight * slope))


cdef inline void no_stage(Element* element) noexcept nogil:
    element.u = element.v = splat(0)


cdef inline void read_element(Sweep* s, Element* element, Py_ssize_t i, int arity) noexcept nogil:
    element.a = read(&s.a, i)
    if arity > 1:
        element.b = read(&s.b, i)
    if arity > 2:
        element.c = read(&s.c, i)


cdef inline void run_early(Sweep* s, Py_ssize_t i, Rule early, int arity) noexcept nogil:
    cdef Element element
    read_element(s, &element, i, arity)
    early(&element)
    s.u, s.v = element.u, element.v


cdef inline void visit(Sweep* s, Py_ssize_t i, bits live, Rule rule, Form form, Mode mode) noexcept nogil:
    """One vector of elements, of which the `live` ones exist. Its early stage has run."""
    cdef Element element
    cdef vec weight = s.weight
    read_element(s, &element, i, form.arity)
    element.u, element.v, element.out = s.u, s.v, splat(0)
    rule(&element)
    if mode == FORWARD:
        element.out = element.value + logarithm_near_one(element.factor) if form.factored else element.value
        store(s.out + i, element.out)
        if form.keeps_slopes and s.out_adjoint != NULL:
            rule(&element)
            store_slopes(s.slopes + form.arity * i, &element, form.arity)
        return
    if mode == BACKWARD:
        # A vector load would wait for the scalar store that came before it.
        weight = keep(first_lanes(1), splat(s.out_adjoint[0])) if s.size == 1 else load(s.out_adjoint + i)
        store(s.out_adjoint + i, splat(0))
        # This masks the padding, and the NaN of a branch that `where` did not take.
        live = differs(weight, splat(0))
        element.out = load(s.out + i)
    else:
        s.running += keep(live, element.value)
        if form.factored:
            s.product *= <vec>((live & <bits>element.factor) | (~live & <bits>splat(1)))
        if mode == TOTAL:
            return
        element.out = element.value
    if form.keeps_slopes and mode == BACKWARD:
        load_slopes(s.slopes + form.arity * i, &element, form.arity)
    else:
        rule(&element)
    pull_scaled(&s.a, i, live, weight, element.da)
    if form.arity > 1:
        pull_scaled(&s.b, i, live, weight, element.db)
    if form.arity > 2:
        pull_scaled(&s.c, i, live, weight, element.dc)


cdef inline void shed_product(Sweep* s, Py_ssize_t done, bint has_product) noexcept nogil:
    if has_product and done & (FACTORS * LANES - 1) == 0:
        s.running += logarithm(s.product)
        s.product = splat(1)


cdef inline double sweep_in_mode(
    Instruction* instruction, Rule early, Rule rule, Form form, Mode mode, Py_ssize_t size
) noexcept nogil:
    cdef Py_ssize_t i = 0
    cdef bint totals = mode == TOTAL or mode == TOTAL_GRADIENT
    cdef bint derives = mode == BACKWARD or mode == TOTAL_GRADIENT
    cdef double result, scale = instruction.weight * instruction.out.value[0] if totals else 0
    cdef Sweep s
    s.size, s.slopes = size, instruction.scratch
    s.out, s.out_adjoint = instruction.out.value, instruction.out.adjoint
    s.weight, s.running, s.product = splat(scale), splat(0), splat(1)
    begin(&s.a, &instruction.a)
    if form.arity > 1:
        begin(&s.b, &instruction.b)
    if form.arity > 2:
        begin(&s.c, &instruction.c)

    if mode == TOTAL_GRADIENT:
        # The last vector is outside the loop, which thus needs no mask.
        run_early(&s, 0, early, form.arity)
        while i + LANES < size:
            visit(&s, i, ~<bits>splat(0), rule, form, mode)
            i += LANES
            run_early(&s, i, early, form.arity)
            shed_product(&s, i, form.factored)
        visit(&s, i, first_lanes(size - i), rule, form, mode)
    else:
        while i < size:
            run_early(&s, i, early, form.arity)
            visit(&s, i, first_lanes(size - i), rule, form, mode)
            i += LANES
            shed_product(&s, i, totals and form.factored)

    if derives:
        finish(&s.a, size)
        if form.arity > 1:
            finish(&s.b, size)
        if form.arity > 2:
            finish(&s.c, size)
    if not totals:
        return 0
    if form.factored:
        s.running += logarithm_near_one(s.product) if size <= LANES else logarithm(s.product)
    result = first(s.running) if size == 1 else total(s.running)
    if derives and s.out_adjoint != NULL:
        s.out_adjoint[0] += instruction.weight * result
    return scale * result


cdef inline double sweep_by_size(
    Instruction* instruction, Rule early, Rule rule, Form form, Mode mode
) noexcept nogil:
    """A single vector gets code of its own, without the set-up that pays only in a loop."""
    if 0 < instruction.size <= LANES:
        return sweep_in_mode(instruction, early, rule, form, mode, instruction.size)
    if instruction.size > LANES:
        return sweep_in_mode(instruction, early, rule, form, mode, instruction.size)
    return 0


cdef inline double sweep_any_mode(Instruction* instruction, Rule early, Rule rule, Form form) noexcept nogil:
    if instruction.mode == TOTAL_GRADIENT:
        return sweep_by_size(instruction, early, rule, form, TOTAL_GRADIENT)
    if instruction.mode == FORWARD:
        return sweep_by_size(instruction, early, rule, form, FORWARD)
    if instruction.mode == BACKWARD:
        return sweep_by_size(instruction, early, rule, form, BACKWARD)
    return sweep_in_mode(instruction, early, rule, form, TOTAL, instruction.size)


cdef inline double sweep(Instruction* instruction, Rule rule, int arity, bint factored) noexcept nogil:
    return sweep_any_mode(instruction, no_stage, rule, Form(arity, factored, False))


cdef inline double sweep_once(
    Instruction* instruction, Rule early, Rule rule, int arity, bint factored
) noexcept nogil:
    """For a costly rule, listed in `code.KEEP_SLOPES`. The forward step leaves derivatives in scratch."""
    return sweep_any_mode(instruction, early, rule, Form(arity, factored, True))
