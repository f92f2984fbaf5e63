"""Splits delimited text into rows of cells, without their quotes and the white space around them."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.exc cimport PyErr_CheckSignals
from cpython.unicode cimport Py_UNICODE_ISSPACE
from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy

from cython_kernels.text.texts cimport Span, Texts, decoded, span_of

import numpy as np

cdef extern from * nogil:
    int trailing_zeros "__builtin_ctzll"(uint64_t)

cdef const uint64_t EACH_BYTE = 0x0101010101010101

cpdef enum Ending:
    WHOLE
    BAD_QUOTE
    LONG_ROW

cdef enum:
    BETWEEN_SIGNALS = 1 << 16


cdef inline bint ends_line(unsigned char byte) noexcept nogil:
    """A `bytes` has a NUL after its last byte."""
    return (byte == b"\n") | (byte == b"\r") | (byte == 0)


cdef inline bint ends_cell(unsigned char byte, unsigned char between) noexcept nogil:
    return byte == between or ends_line(byte)


cdef inline Py_ssize_t end_of_cell(
    const unsigned char* text, Py_ssize_t at, Py_ssize_t size, unsigned char between
) noexcept nogil:
    """Eight bytes at a time up to a separator or a control code, since a cell's length cannot be foreseen."""
    cdef uint64_t word = 0, others, found
    while at + 8 <= size:
        memcpy(&word, text + at, 8)
        others = word ^ between * EACH_BYTE
        found = ((others - EACH_BYTE) & ~others | (word - 14 * EACH_BYTE) & ~word) >> 7 & EACH_BYTE
        if found:
            at += trailing_zeros(found) >> 3
            break
        at += 8
    while not ends_cell(text[at], between):
        at += 1
    return at


cdef Py_ssize_t count_within(bytes text, Py_ssize_t begin, unsigned char low, unsigned char high):
    """Each block is counted in one byte, so that a vector counts many at once."""
    cdef const unsigned char* given = text
    cdef unsigned char found, extent = high - low
    cdef Py_ssize_t start, at, total = 0
    for start from begin <= start < len(text) by 128:
        found = 0
        for at in range(start, min(start + 128, len(text))):
            found += <unsigned char>(given[at] - low) <= extent
        total += found
    return total


cdef inline int space_at(const unsigned char* at) noexcept:
    """How many bytes the character has, if it is white space. None of those has four."""
    if at[0] < 0x80:
        return Py_UNICODE_ISSPACE(at[0])
    if at[0] & 0xE0 == 0xC0:
        return 2 * Py_UNICODE_ISSPACE((at[0] & 31) << 6 | at[1] & 63)
    if at[0] & 0xF0 == 0xE0 and at[1]:
        return 3 * Py_UNICODE_ISSPACE((at[0] & 15) << 12 | (at[1] & 63) << 6 | at[2] & 63)
    return 0


cdef inline Span stripped(const unsigned char* text, Py_ssize_t start, Py_ssize_t end) noexcept:
    cdef Py_ssize_t last
    while start < end and <signed char>text[start] <= c" " and space_at(text + start):
        start = min(start + space_at(text + start), end)
    while start < end and <signed char>text[end - 1] <= c" ":
        last = end - 1
        while last > start and text[last] & 0xC0 == 0x80:
            last -= 1
        if not space_at(text + last):
            break
        end = last
    return span_of(start, end)


cdef class Rows:
    """Those from byte `begin` on, up to the first that has a stray quote or over `longest` bytes.

    `lines` counts from `line`, and also has that on which a next row would start. A row's width is its
    number of cells, and its reach that without its empty last cells. With `counts_quotes`, `""` is not empty.
    """

    cdef readonly Ending ending
    cdef readonly object lines, widths, reaches
    cdef bytes given, text
    cdef Span[::1] spans
    cdef int32_t[::1] firsts
    cdef int32_t line

    def __init__(
        self, bytes text, Py_ssize_t begin, int line, str separator, Py_ssize_t longest,
        bint counts_quotes=False,
    ):
        cdef unsigned char between = ord(separator)
        cdef Py_ssize_t count, ends = 1 + count_within(text, begin, 0, c"\r")
        self.given, self.text, self.line = text, text, line
        self.spans = np.empty(ends + count_within(text, begin, between, between), np.uint64)
        firsts, lines, reaches = np.empty((3, ends + 1), np.int32)
        self.firsts = firsts
        count = self._split(begin, between, longest, counts_quotes, lines, reaches)
        self.lines, self.reaches = lines[:count + 1], reaches[:count]
        self.widths = firsts[1:count + 1] - firsts[:count]

    cdef Py_ssize_t _split(
        self, Py_ssize_t at, unsigned char between, Py_ssize_t longest, bint counts_quotes,
        int32_t[::1] lines, int32_t[::1] reaches,
    ) except -1:
        cdef const unsigned char* text = self.given
        cdef Py_ssize_t row = 0, cell = 0, size = len(self.given), begin, start, end, reach
        cdef Span* spans = &self.spans[0]
        cdef bint is_filled
        while True:
            self.firsts[row], lines[row], begin, reach = cell, self.line, at, cell
            if at >= size:
                return row
            while True:
                while text[at] == b" ":
                    at += 1
                start, is_filled = at, False
                if text[at] == b'"':
                    at = self._unquote(start + 1, &end)
                    if at < 0 or not ends_cell(text[at], between):
                        self.ending = BAD_QUOTE
                        return row
                    spans[cell] = stripped(self.text, start + 1, end)
                    is_filled = counts_quotes and end == start + 1 and cell == self.firsts[row]
                    is_filled &= text[at] != between
                else:
                    at = end_of_cell(text, at, size, between)
                    spans[cell] = stripped(text, start, at)
                if is_filled or <int32_t>spans[cell]:
                    reach = cell + 1
                cell += 1
                if text[at] != between:
                    break
                at += 1
            if at - begin > longest:
                self.ending = LONG_ROW
                return row
            at += 1 + (text[at] == b"\r" and text[at + 1] == b"\n")
            reaches[row] = reach - self.firsts[row]
            self.line += 1
            row += 1
            if row % BETWEEN_SIGNALS == 0:
                PyErr_CheckSignals()

    cdef Py_ssize_t _unquote(self, Py_ssize_t at, Py_ssize_t* end) except -2:
        """Reads on from an opening quote, past the closing one and any spaces, or gives -1 if there is none.

        Doubled quotes are made single in a copy of the text, where the cell then stops at `end`.
        """
        cdef const char* text = self.given
        cdef char* copy = NULL
        cdef Py_ssize_t place = at
        while text[at] != b'"' or text[at + 1] == b'"':
            if text[at] == b'"':
                if self.text is self.given:
                    self.text = PyBytes_FromStringAndSize(text, len(self.given))
                copy = self.text
                at += 1
            elif ends_line(text[at]):
                if not text[at]:
                    return -1
                self.line += text[at] != b"\r" or text[at + 1] != b"\n"
            if copy:
                copy[place] = text[at]
            at, place = at + 1, place + 1
        end[0], at = place, at + 1
        while text[at] == b" ":
            at += 1
        return at

    def __len__(self):
        return len(self.reaches)

    def row(self, Py_ssize_t row):
        cdef Py_ssize_t i
        return [decoded(self.text, self.spans[i]) for i in range(self.firsts[row], self.firsts[row + 1])]

    def column(self, Py_ssize_t position):
        """A row that is too short has an empty cell there."""
        cdef Py_ssize_t row, cell
        array = np.empty(len(self), np.uint64)
        cdef Span[::1] spans = array
        for row in range(spans.shape[0]):
            cell = self.firsts[row] + position
            spans[row] = self.spans[cell] if cell < self.firsts[row + 1] else 0
        return Texts(self.text, array)
