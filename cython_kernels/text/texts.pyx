"""A column of cells, each a span of one UTF-8 text."""

from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcmp, memcpy

from cython_kernels.text.decimals cimport FARTHEST, Power, to_double, to_integer

import numpy as np

cdef extern from * nogil:
    void prefetch "__builtin_prefetch"(const void*)

cdef const uint64_t EACH_BYTE = 0x0101010101010101
cdef const uint64_t GOLDEN = 0x61C8864680B583EB  # odd, and 2 ** 64 over the golden ratio's square

cdef Power[2 * FARTHEST + 1] powers


cdef void fill_powers():
    cdef object guard = 4 * FARTHEST + 64, one = 1
    cdef object whole = (one << guard) * (10 * one) ** <object>FARTHEST
    for i in reversed(range(2 * FARTHEST + 1)):
        excess = whole.bit_length() - 63
        powers[i] = Power(whole >> excess, excess - guard)
        whole //= 10


fill_powers()


cdef inline Span visit(const void* text, const Span[::1] spans, Py_ssize_t row) noexcept nogil:
    """A column's cells lie too far apart for the processor to fetch the next ones unasked."""
    prefetch(<const char*>text + start_of(spans[min(row + 24, spans.shape[0] - 1)]))
    return spans[row]


cdef struct Reader:
    const char* text
    Py_ssize_t size
    bint by_shape


cdef inline uint64_t word(Reader reader, Span span, Py_ssize_t at) noexcept nogil:
    """Eight bytes of a cell, from the lowest up, with zeros past its end.

    In a shape each digit is 0, but the first is 1 if it is not 0 and is among the first eight bytes.
    """
    cdef uint64_t bits = 0, values, digits, first
    cdef Py_ssize_t start = start_of(span) + at, left = min(size_of(span) - at, 8)
    if start + 8 <= reader.size:
        memcpy(&bits, reader.text + start, 8)
    else:
        memcpy(&bits, reader.text + start, left)
    bits &= (<uint64_t>1 << 4 * left << 4 * left) - 1
    if not reader.by_shape:
        return bits
    values = bits ^ 0x30 * EACH_BYTE
    digits = ~(((values & 0x7F * EACH_BYTE) + 0x76 * EACH_BYTE) | values) >> 7 & EACH_BYTE
    first = digits & (~digits + 1) if at == 0 else 0
    return bits & ~(15 * digits) | first * (bits & 15 * first != 0)


cdef inline uint64_t hashed(Reader reader, Span span) noexcept nogil:
    """Cells of one size have the same hash only if they are alike, or have over eight bytes."""
    cdef uint64_t state = word(reader, span, 0) * GOLDEN
    cdef Py_ssize_t at
    for at from 8 <= at < size_of(span) by 8:
        state = (state ^ state >> 32 ^ word(reader, span, at)) * GOLDEN
    return state


cdef inline bint are_alike(Reader reader, Span one, Span other) noexcept nogil:
    """For cells with the same hash. If their later words agree, so do their first."""
    cdef Py_ssize_t at
    if size_of(one) != size_of(other):
        return False
    for at from 8 <= at < size_of(one) by 8:
        if word(reader, one, at) != word(reader, other, at):
            return False
    return True


cdef int32_t[::1] slots_for(const uint64_t[::1] hashes, Py_ssize_t count, int bits):
    """An open hash table of 2 ** bits slots. Each holds a position from 1, or 0 if it is free."""
    cdef int32_t[::1] slots = np.zeros(<Py_ssize_t>1 << bits, np.int32)
    cdef Py_ssize_t i, slot
    for i in range(count):
        slot = hashes[i] >> 64 - bits
        while slots[slot]:
            slot = slot + 1 & slots.shape[0] - 1
        slots[slot] = i + 1
    return slots


cdef class Texts:
    def __init__(self, bytes text, spans):
        self.text, self.array, self.spans = text, spans, spans

    @staticmethod
    def of(cells):
        cdef list encoded = [cell.encode("utf-8", "replace") for cell in cells]
        cdef Py_ssize_t i, start = 0
        array = np.empty(len(encoded), np.uint64)
        cdef Span[::1] spans = array
        for i in range(len(encoded)):
            spans[i] = span_of(start, start + len(<bytes>encoded[i]))
            start += size_of(spans[i])
        return Texts(b"".join(encoded), array)

    def __len__(self):
        return self.spans.shape[0]

    def __getitem__(self, rows):
        """One cell, or the `Texts` of a slice, a mask or an array of rows."""
        chosen = self.array[rows]
        return Texts(self.text, chosen) if chosen.ndim else decoded(self.text, chosen)

    def tolist(self):
        cdef Py_ssize_t row
        return [decoded(self.text, self.spans[row]) for row in range(self.spans.shape[0])]

    def equals(self, str cell):
        cdef bytes sought = cell.encode("utf-8", "replace")
        cdef const char* text = self.text
        cdef Py_ssize_t row, size = len(sought)
        cdef Span span
        found = np.empty(len(self), np.uint8)
        cdef unsigned char[::1] out = found
        for row in range(out.shape[0]):
            span = self.spans[row]
            out[row] = size_of(span) == size and memcmp(text + start_of(span), <char*>sought, size) == 0
        return found.view(bool)

    def encode(self, bint by_shape=False):
        """The first row of each distinct cell, in order, and each cell's position among those.

        Cells have one shape if they differ only in their digits, and both or neither start those with 0.
        """
        cdef Reader reader = Reader(self.text, len(self.text), by_shape)
        cdef Py_ssize_t row, slot, found, count = 0, size = len(self)
        cdef int bits = 10
        cdef uint64_t code
        first_rows, each_position = np.empty(size, np.int32), np.empty(size, np.int32)
        cdef int32_t[::1] firsts = first_rows, positions = each_position
        cdef uint64_t[::1] hashes = np.empty(size, np.uint64)
        cdef int32_t[::1] slots = slots_for(hashes, 0, bits)
        cdef const Span[::1] spans = self.spans
        for row in range(size):
            code = hashed(reader, visit(reader.text, spans, row))
            slot = code >> 64 - bits
            while True:
                found = slots[slot] - 1
                if found < 0 or hashes[found] == code and are_alike(reader, spans[firsts[found]], spans[row]):
                    break
                slot = slot + 1 & slots.shape[0] - 1
            if found < 0:
                found, count = count, count + 1
                firsts[found], hashes[found], slots[slot] = row, code, count
                if 4 * count > slots.shape[0]:
                    bits += 2
                    slots = slots_for(hashes, count, bits)
            positions[row] = found
        return first_rows[:count], each_position

    def integers(self):
        """Each cell must be a whole number of at most 18 digits."""
        cdef const unsigned char* text = self.text
        cdef Py_ssize_t row
        cdef const Span[::1] spans = self.spans
        cdef Span span
        values = np.empty(len(self), np.int64)
        cdef int64_t[::1] out = values
        for row in range(out.shape[0]):
            span = visit(text, spans, row)
            out[row] = to_integer(text + start_of(span), size_of(span))
        return values

    def doubles(self, str mark):
        """Each cell must be a number with this decimal mark. Those that are left to the caller are NaN."""
        cdef const unsigned char* text = self.text
        cdef unsigned char point = ord(mark)
        cdef Py_ssize_t row
        cdef const Span[::1] spans = self.spans
        cdef Span span
        values = np.empty(len(self))
        cdef double[::1] out = values
        for row in range(out.shape[0]):
            span = visit(text, spans, row)
            out[row] = to_double(text + start_of(span), size_of(span), point, &powers[FARTHEST])
        return values
