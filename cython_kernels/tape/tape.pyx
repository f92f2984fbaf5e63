"""Runs a program in an arena of its own. After set-up it allocates nothing and needs no GIL."""

cimport numpy as cnp
from libc.math cimport INFINITY, isfinite
from libc.string cimport memcpy

import numpy as np

from cython_kernels.maths.lanes cimport LANES, PADDING, keep, differs, load, padded, splat, store, total, vec
from cython_kernels.random.stream cimport stream_of
from cython_kernels.sanitizer cimport place_guard
from cython_kernels.tape.instruction cimport Kernel, Mode

from cython_kernels.tape import code

cnp.import_array()

cdef Py_ssize_t TILE = code.TILE
cdef object Loop = code.Loop, kernel_address = code.kernel_address


cdef inline double run_once(Stretch* stretch) noexcept nogil:
    cdef double result = 0
    cdef Py_ssize_t i
    for i in range(stretch.length):
        result += stretch.instructions[i].kernel(&stretch.instructions[i])
    return result


cdef double run_tiles(Stretch* stretch) noexcept nogil:
    cdef double result = 0
    cdef Py_ssize_t row, column, i
    cdef Cursor* cursor
    for row in range(stretch.rows):
        column = 0
        while column < stretch.columns:
            for i in range(stretch.cursor_count):
                cursor = &stretch.cursors[i]
                cursor.pointer[0] = cursor.base + row * cursor.row_step + column * cursor.column_step
            for i in range(stretch.length):
                stretch.instructions[i].size = min(TILE, stretch.columns - column)
            result += run_once(stretch)
            column += TILE
    return result


cdef inline double run(Routine* routine) noexcept nogil:
    cdef double result = 0
    cdef Stretch* stretch
    cdef Py_ssize_t i
    for i in range(routine.length):
        stretch = &routine.stretches[i]
        result += run_tiles(stretch) if stretch.rows else run_once(stretch)
    return result


cdef void follow(Stretch* stretch, double** pointer, Py_ssize_t row_step, Py_ssize_t column_step) noexcept:
    if pointer[0] != NULL and (row_step or column_step):
        stretch.cursors[stretch.cursor_count] = Cursor(pointer, pointer[0], row_step, column_step)
        stretch.cursor_count += 1


cdef class Tape(Density):
    """Between runs every adjoint is zero, because each reverse step clears what it consumes."""

    def __init__(self, program):
        self.slots = list(program.slots)
        self.size = program.input_size
        self.arena = self.take(program.arena_size)
        self.adjoints = self.take(program.arena_size if program.gradient_steps else self.size)
        for offset in program.guards:
            place_guard(self.arena + <Py_ssize_t>offset)
            if program.gradient_steps:
                place_guard(self.adjoints + <Py_ssize_t>offset)
        self.linear = self.take(self.size)
        self.constant = program.constant
        cdef cnp.ndarray linear = program.linear
        if linear is not None:
            memcpy(self.linear, cnp.PyArray_DATA(linear), self.size * sizeof(double))
        self.link(&self.value_routine, program.value_steps)
        self.link(&self.gradient_routine, program.gradient_steps)
        self.outputs = <Output*>self.take_bytes(len(program.outputs) * sizeof(Output))
        for operand, size in program.outputs:
            self.outputs[self.output_count] = Output(self.locate(<tuple>operand), size)
            self.output_count += 1
            self.output_size += size

    cdef double* locate(self, tuple operand) except NULL:
        cdef Py_ssize_t slot = operand[0], offset = operand[1]
        if slot < 0:
            return self.arena + offset
        return <double*>cnp.PyArray_DATA(self.slots[slot]) + offset

    cdef int link(self, Routine* routine, object steps) except -1:
        cdef Stretch* stretch
        cdef list loops = [], once = None
        for step in steps:
            if type(step) is Loop:
                loops.append(step)
                once = None
            elif once is None:
                once = [step]
                loops.append((0, 0, once))
            else:
                once.append(step)
        routine.stretches = <Stretch*>self.take_bytes(len(loops) * sizeof(Stretch))
        for rows, columns, body in loops:
            stretch = &routine.stretches[routine.length]
            routine.length += 1
            stretch.rows, stretch.columns = rows, columns
            stretch.instructions = <Instruction*>self.take_bytes(len(body) * sizeof(Instruction))
            if rows:
                pointers = sum([2 * (len(step.operands) + len(step.rest)) for step in body])
                stretch.cursors = <Cursor*>self.take_bytes(pointers * sizeof(Cursor))
            for step in body:
                self.link_instruction(stretch, <tuple>step)
        return 0

    cdef int link_instruction(self, Stretch* stretch, tuple step) except -1:
        """Named tuples are read as plain ones, which is several times faster."""
        cdef Instruction* linked = &stretch.instructions[stretch.length]
        cdef Py_ssize_t i
        stretch.length += 1
        kernel, mode, size, operands, shape, weight, rest, scratch = step
        linked.kernel = <Kernel><size_t>kernel_address(kernel)
        linked.mode, linked.size, linked.weight = <Mode><int>mode, size, weight
        for i in range(len(shape)):
            linked.shape[i] = shape[i]
        for i in range(len(operands)):
            self.link_operand(&linked.out + i, <tuple>operands[i], stretch)
        linked.scratch, linked.stream = self.arena + <Py_ssize_t>scratch, &self.stream
        linked.rest_count = len(rest)
        if linked.rest_count:
            linked.rest = <Operand*>self.take_bytes(linked.rest_count * sizeof(Operand))
        for i in range(linked.rest_count):
            self.link_operand(linked.rest + i, <tuple>rest[i], stretch)
        return 0

    cdef int link_operand(self, Operand* linked, tuple operand, Stretch* stretch) except -1:
        _, offset, is_vector, has_adjoint, row_step, column_step = operand
        linked.value = self.locate(operand)
        linked.adjoint = self.adjoints + <Py_ssize_t>offset if has_adjoint else NULL
        linked.is_vector = is_vector
        if stretch.rows:
            follow(stretch, &linked.value, row_step, column_step)
            follow(stretch, &linked.adjoint, row_step, column_step)
        return 0

    cdef double begin(self, const double* position) noexcept nogil:
        """Takes in the position, and returns the part of the log density that needs no steps."""
        cdef vec x, slope, running = splat(0)
        cdef Py_ssize_t i
        for i from 0 <= i < self.size by LANES:
            x, slope = load(position + i), load(self.linear + i)
            store(self.arena + i, x)
            running += keep(differs(slope, splat(0)), slope * x)
        return self.constant + total(running)

    cdef double logp(self, const double* position) noexcept nogil:
        cdef double result = Tape.begin(self, position)
        result += run(&self.value_routine)
        self.evaluations += 1
        return result if isfinite(result) else -INFINITY

    cdef double logp_grad(self, const double* position, double* gradient) noexcept nogil:
        cdef double result = Tape.begin(self, position)
        cdef Py_ssize_t i
        result += run(&self.gradient_routine)
        for i from 0 <= i < self.size by LANES:
            store(gradient + i, load(self.adjoints + i) + load(self.linear + i))
            store(self.adjoints + i, splat(0))
        self.evaluations += 1
        return result if isfinite(result) else -INFINITY

    cdef void record(self, const double* position, double* out) noexcept nogil:
        """Writes the program's outputs, one after another."""
        cdef Py_ssize_t i, j
        Tape.begin(self, position)
        run(&self.value_routine)
        for i in range(self.output_count):
            for j in range(self.outputs[i].size):
                out[j] = self.outputs[i].value[j]
            out += self.outputs[i].size

    def expect(self, inputs):
        """Runs forward and in reverse. Returns the log density and views of the outputs, until the next
        run.
        """
        cdef cnp.ndarray point = np.zeros(2 * padded(self.size) + 1)
        point[:self.size] = inputs
        cdef double* position = <double*>cnp.PyArray_DATA(point)
        cdef double value
        cdef Py_ssize_t i
        cdef cnp.npy_intp size
        with nogil:
            value = self.logp_grad(position, position + padded(self.size))
        views = []
        for i in range(self.output_count):
            size = self.outputs[i].size
            views.append(cnp.PyArray_SimpleNewFromData(1, &size, cnp.NPY_DOUBLE, self.outputs[i].value))
            cnp.set_array_base(views[i], self)
        return value, views

    def apply(self, inputs, bit_generator=None):
        """The outputs (rows, output_size) for inputs (rows, size). A program that draws needs a generator."""
        if bit_generator is not None:
            self.stream = stream_of(bit_generator)
        cdef Py_ssize_t row, rows = len(inputs), stride = padded(self.size)
        cdef cnp.ndarray points = np.zeros((rows, stride)), results = np.empty((rows, self.output_size))
        points[:, :self.size] = inputs
        cdef double* point = <double*>cnp.PyArray_DATA(points)
        cdef double* result = <double*>cnp.PyArray_DATA(results)
        with nogil:
            for row in range(rows):
                self.record(point + row * stride, result + row * self.output_size)
        return results


cdef struct Port:
    # An input or output: its `rows` of `size`, and where in the arena it has `size` rows of `width`.
    double* rows
    double* home
    Py_ssize_t size
    bint is_direct


cdef inline void transpose(
    double* out, const double* x, Py_ssize_t rows, Py_ssize_t columns, Py_ssize_t row_step,
    Py_ssize_t out_step,
) noexcept nogil:
    cdef Py_ssize_t i, j
    if (rows == 1 and out_step == 1) or (columns == 1 and row_step == 1):
        memcpy(out, x, rows * columns * sizeof(double))
        return
    for j in range(columns):
        for i in range(rows):
            out[j * out_step + i] = x[i * row_step + j]


cdef class WideTape(Tape):
    """A program without loops, that takes `width` draws at a time along the last axis of each array.

    `sizes` are those of one draw of each input and then each output. One that `is_direct` has memory
    of its own and either a single element or a width of 1, so its steps can use the caller's array in
    place of a copy.
    """

    cdef Py_ssize_t width, input_count, link_count
    cdef Port* ports
    cdef double*** links
    cdef Py_ssize_t* linked_ports

    def __init__(self, program, Py_ssize_t width, list sizes, list is_direct):
        Tape.__init__(self, program)
        self.width, self.input_count = width, len(sizes) - self.output_count
        self.ports = <Port*>self.take_bytes(len(sizes) * sizeof(Port))
        cdef Py_ssize_t i, j, most = self.output_count, offset = 0
        cdef Instruction* step
        for i in range(len(sizes)):
            self.ports[i] = Port(NULL, self.arena + offset, sizes[i], is_direct[i])
            offset += self.ports[i].size * width
            if i >= self.input_count:
                self.ports[i].home = self.outputs[i - self.input_count].value
        most += sum([len(each.operands) + len(each.rest) for each in program.value_steps])
        self.links = <double***>self.take_bytes(most * sizeof(double**))
        self.linked_ports = <Py_ssize_t*>self.take_bytes(most * sizeof(Py_ssize_t))
        for i in range(self.output_count):
            self.link_port(&self.outputs[i].value)
        for i, each in enumerate(program.value_steps):
            step = &self.value_routine.stretches[0].instructions[i]
            for j in range(len(each.operands)):
                self.link_port(&(&step.out + j).value)
            for j in range(step.rest_count):
                self.link_port(&step.rest[j].value)

    cdef void link_port(self, double** pointer) noexcept:
        cdef Py_ssize_t i
        for i in range(self.input_count + self.output_count):
            if self.ports[i].is_direct and self.ports[i].home == pointer[0]:
                self.links[self.link_count], self.linked_ports[self.link_count] = pointer, i
                self.link_count += 1
                return

    cdef void run_draws(self, Py_ssize_t start, Py_ssize_t count, bint is_inside) noexcept nogil:
        """Kernels read past their ends, so the last draws are copied. Spare lanes repeat the first draw."""
        cdef Py_ssize_t i, width = self.width
        cdef Port* port
        cdef double* rows
        for i in range(self.link_count):
            port = &self.ports[self.linked_ports[i]]
            self.links[i][0] = port.rows + start * port.size if is_inside else port.home
        for i in range(self.input_count):
            port = &self.ports[i]
            if not (is_inside and port.is_direct):
                rows = port.rows + start * port.size
                transpose(port.home, rows, count, port.size, port.size, width)
                if count < width:
                    transpose(port.home + count, rows, width - count, port.size, 0, width)
        run(&self.value_routine)
        for i in range(self.output_count):
            port = &self.ports[self.input_count + i]
            rows = port.rows + start * port.size
            if self.outputs[i].value != rows:
                transpose(rows, self.outputs[i].value, port.size, count, width, port.size)

    def map(self, list arrays, Py_ssize_t count):
        """Fills the outputs from the inputs. All are contiguous doubles with `count` rows."""
        cdef Py_ssize_t i, start = 0, spare = 1
        for i in range(len(arrays)):
            self.ports[i].rows = <double*>cnp.PyArray_DATA(arrays[i])
            if self.ports[i].is_direct and self.ports[i].size < PADDING:
                spare = PADDING
        with nogil:
            while start < count:
                self.run_draws(start, min(self.width, count - start), start + self.width + spare <= count)
                start += self.width
