"""Splits delimited text into rows and cells, and gives a column as numbers or as Arrow's strings."""

cimport cython
from libc.math cimport NAN
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.stdlib cimport free, malloc, realloc
from libc.string cimport memcpy

import numpy as np

cdef extern from *:
    ctypedef unsigned long long uint128 "unsigned __int128"
    int leading_zeros "__builtin_clzll"(uint64_t) nogil
    int trailing_zeros "__builtin_ctzll"(uint64_t) nogil

cdef enum:
    TAB = 9
    FEED = 10
    RETURN = 13
    SPACE = 32
    QUOTE = 34
    MINUS = 45
    ZERO = 48
    LETTER_E = 101
    MOST_FIVES = 27  # in a power that fits in 64 bits
    EXACT_TENS = 22  # in a power that a double holds

cdef uint64_t[MOST_FIVES + 1] FIVES = [5**<object> power for power in range(MOST_FIVES + 1)]
cdef double[EXACT_TENS + 1] TENS = [10**<object> power for power in range(EXACT_TENS + 1)]
cdef double[128 + MOST_FIVES] HALVES = [0.5**power for power in range(128 + MOST_FIVES)]


cpdef enum Form:
    WHOLE = 1
    GROUPED = 2  # as in 12.345, where the mark could set off thousands
    FRACTION = 4
    EMPTY = 8
    OTHER = 16


cdef struct Row:
    int32_t first_cell
    int32_t line


cdef struct Span:
    const uint8_t* start
    const uint8_t* stop
    bint is_quoted


cdef inline bint is_blank(uint8_t byte) noexcept nogil:
    return byte <= SPACE and (byte == SPACE or byte == TAB or byte == FEED or byte == RETURN)


cdef inline void trim(Span* span) noexcept nogil:
    while span.start < span.stop and is_blank(span.start[0]):
        span.start += 1
    while span.start < span.stop and is_blank((span.stop - 1)[0]):
        span.stop -= 1


cdef inline Py_ssize_t copy(Span span, uint8_t* out) noexcept nogil:
    """Returns the number of bytes written. Between quotes, two quotes stand for one."""
    cdef Py_ssize_t count = 0
    if not span.is_quoted:
        memcpy(out, span.start, span.stop - span.start)
        return span.stop - span.start
    while span.start < span.stop:
        out[count] = span.start[0]
        count += 1
        span.start += 1 + (span.start[0] == QUOTE)
    return count


cdef inline Py_ssize_t skip_text(
    const uint8_t* text, Py_ssize_t at, Py_ssize_t size, uint8_t separator
) noexcept nogil:
    """Eight bytes at a time, towards the next separator or byte up to RETURN. Words are little-endian."""
    cdef uint64_t word, other, found, ones = 0x0101010101010101
    while at + 8 <= size:
        memcpy(&word, text + at, 8)
        other = word ^ (ones * separator)
        found = (((other - ones) & ~other) | ((word - ones * (RETURN + 1)) & ~word)) & (ones << 7)
        if found:
            return at + (trailing_zeros(found) >> 3)
        at += 8
    return at


cdef inline const uint8_t* read_digits(
    const uint8_t* at, const uint8_t* stop, uint64_t* value
) noexcept nogil:
    cdef uint64_t total = value[0]
    while at < stop and <uint8_t> (at[0] - ZERO) < 10:
        total = 10 * total + (at[0] - ZERO)
        at += 1
    value[0] = total
    return at


cdef inline const uint8_t* read_eights(
    const uint8_t* at, const uint8_t* stop, uint64_t* value
) noexcept nogil:
    """While the next eight bytes are digits, joins them into pairs, fours and one number."""
    cdef uint64_t word, ones = 0x0101010101010101
    while stop - at >= 8:
        memcpy(&word, at, 8)
        word ^= ones * ZERO
        if (word | (word + ones * 0x76)) & (ones << 7):
            break
        word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FFULL
        word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFFULL
        value[0] = value[0] * 100000000 + ((word * 10000 + (word >> 32)) & 0xFFFFFFFFULL)
        at += 8
    return at


cdef inline double scaled_down(uint64_t digits, Py_ssize_t places) noexcept nogil:
    """The double nearest to digits / 10^places."""
    if places <= EXACT_TENS and digits < <uint64_t> 1 << 53 or digits == 0:
        return <int64_t> digits / TENS[min(places, <Py_ssize_t> EXACT_TENS)]
    # The quotient has at least 62 bits, and its last is set if anything is left over, so it rounds rightly.
    cdef int up = leading_zeros(digits), down = leading_zeros(FIVES[places])
    cdef uint128 top = <uint128> (digits << up) << 62
    cdef uint64_t bottom = FIVES[places] << down, quotient = top // bottom
    cdef bint is_inexact = <uint128> quotient * bottom != top
    return <int64_t> (quotient | is_inexact) * HALVES[up + 63 - down + places] * 2


cdef inline Form read_number(Span span, uint8_t mark, double* value) noexcept nogil:
    """Only what is beyond doubt: 007, 16 whole digits and far exponents are left to the caller as OTHER."""
    cdef uint64_t digits = 0, exponent = 0
    cdef bint has_units, is_negative = span.start[0] == MINUS
    cdef const uint8_t* first = span.start + is_negative
    cdef const uint8_t* at = read_digits(first, span.stop, &digits)
    cdef Py_ssize_t whole = at - first, places = 0
    cdef Form form = WHOLE
    if not 0 < whole < 16 or (whole > 1 and first[0] == ZERO):
        return OTHER
    if at < span.stop and at[0] == mark:
        has_units = digits != 0
        first = at + 1
        at = read_digits(read_eights(first, span.stop, &digits), span.stop, &digits)
        places = at - first
        if whole + places > 19:
            while not has_units and first < at and first[0] == ZERO:
                first += 1
            if whole * has_units + (at - first) > 19:
                return OTHER
        form = <Form> (FRACTION >> (has_units & (places == 3) & (whole < 4)))
    if 2 < span.stop - at < 6 and at[0] | 32 == LETTER_E and at[1] == MINUS:
        at = read_digits(at + 2, span.stop, &exponent)
        places += exponent
        form = FRACTION if form == WHOLE else form
    if at < span.stop or places > MOST_FIVES:
        return OTHER
    value[0] = <double> <int64_t> digits if form == WHOLE else scaled_down(digits, places)
    value[0] *= 1 - 2 * is_negative
    return form


cdef inline void* shrunk(void* memory, size_t size) noexcept nogil:
    cdef void* smaller = realloc(memory, size)
    return memory if smaller == NULL else smaller


@cython.final
@cython.initializedcheck(False)
cdef class Rows:
    """The rows that start in the first `stop` bytes of `text`, which is not empty and is under 2 GB.

    They take up `end` bytes and `height` lines. With `has_bad_quote`, that is as far as they could be read.
    """

    cdef const uint8_t[::1] text
    cdef int32_t* edges  # cell i lies between edges[i] and edges[i + 1]
    cdef Row* rows
    cdef readonly Py_ssize_t count, end, height
    cdef readonly bint has_bad_quote

    def __cinit__(self, const uint8_t[::1] text, Py_ssize_t stop, uint8_t separator):
        self.text = text
        stop = min(stop, text.shape[0])
        self.edges = <int32_t*> malloc((text.shape[0] + 2) * sizeof(int32_t))
        self.rows = <Row*> malloc((stop + 1) * sizeof(Row))
        if self.edges == NULL or self.rows == NULL:
            raise MemoryError
        with nogil:
            self.scan(stop, separator)
            self.edges = <int32_t*> shrunk(
                self.edges, (self.rows[self.count].first_cell + 1) * sizeof(int32_t)
            )
            self.rows = <Row*> shrunk(self.rows, (self.count + 1) * sizeof(Row))

    def __dealloc__(self):
        free(self.edges)
        free(self.rows)

    cdef void scan(self, Py_ssize_t stop, uint8_t separator) noexcept nogil:
        cdef const uint8_t* text = &self.text[0]
        cdef int32_t* edges = self.edges
        cdef Row* rows = self.rows
        cdef Py_ssize_t size = self.text.shape[0], at = 0, count = 0, byte
        cdef int32_t cells = 0, line = 0
        cdef uint8_t[256] ends_cell
        for byte in range(256):
            ends_cell[byte] = byte == separator or byte == FEED or byte == RETURN
        edges[0] = -1
        while True:
            rows[count].first_cell, rows[count].line = cells, line
            self.count, self.end, self.height = count, min(at, size), line
            if at >= stop:
                return
            while True:
                while at < size and is_blank(text[at]) and not ends_cell[text[at]]:
                    at += 1
                if at < size and text[at] == QUOTE:
                    at = self.past_quotes(at + 1, &line)
                    while at < size and is_blank(text[at]) and not ends_cell[text[at]]:
                        at += 1
                    if at > size or (at < size and not ends_cell[text[at]]):
                        self.has_bad_quote = True
                        return
                at = skip_text(text, at, size, separator)
                while at < size and not ends_cell[text[at]]:
                    at += 1
                cells += 1
                edges[cells] = at
                at += 1
                if at > size or text[at - 1] != separator:
                    break
            at += at < size and text[at - 1] == RETURN and text[at] == FEED
            count += 1
            line += 1

    cdef inline Py_ssize_t past_quotes(self, Py_ssize_t at, int32_t* line) noexcept nogil:
        """The position after the closing quote, or one past the text's size if there is none."""
        cdef const uint8_t* text = &self.text[0]
        cdef Py_ssize_t size = self.text.shape[0]
        while at < size:
            if text[at] <= QUOTE:
                if text[at] != QUOTE:
                    line[0] += text[at] == RETURN or (text[at] == FEED and text[at - 1] != RETURN)
                elif at + 1 < size and text[at + 1] == QUOTE:
                    at += 1
                else:
                    return at + 1
            at += 1
        return size + 1

    cdef inline Span content(self, Py_ssize_t cell) noexcept nogil:
        cdef Span span
        span.start, span.stop = &self.text[0] + self.edges[cell] + 1, &self.text[0] + self.edges[cell + 1]
        trim(&span)
        span.is_quoted = span.start < span.stop and span.start[0] == QUOTE
        if span.is_quoted:
            span.start += 1
            span.stop -= 1
            trim(&span)
        return span

    def measure(self, int32_t first_line, int32_t[:, :] out):
        """Writes for each row its line, its number of cells, and that number less its empty last cells.

        A row that is just a pair of quotes is how a table of one column spells an empty cell, so that counts.
        """
        cdef Py_ssize_t row, first, width, reach
        cdef Span span
        with nogil:
            for row in range(self.count):
                first = self.rows[row].first_cell
                reach = width = self.rows[row + 1].first_cell - first
                while reach:
                    span = self.content(first + reach - 1)
                    if span.start < span.stop or (span.is_quoted and width == 1):
                        break
                    reach -= 1
                out[0, row], out[1, row], out[2, row] = first_line + self.rows[row].line, width, reach

    def cells(self, Py_ssize_t row):
        """One row's cells, as bytes."""
        cdef Py_ssize_t cell, first = self.rows[row].first_cell, last = self.rows[row + 1].first_cell
        cdef uint8_t[::1] room = bytearray(self.edges[last] - self.edges[first])
        return [(&room[0])[:copy(self.content(cell), &room[0])] for cell in range(first, last)]

    def numbers(self, Py_ssize_t position, uint8_t mark, double[::1] values, uint8_t[::1] forms):
        """Writes one cell of each row as a number with this decimal mark, or else as NaN, and its `Form`."""
        cdef Py_ssize_t row, cell
        cdef Span span
        cdef double value
        cdef Form form
        with nogil:
            for row in range(self.count):
                value, form = NAN, EMPTY
                cell = self.rows[row].first_cell + position
                if cell < self.rows[row + 1].first_cell:
                    span = self.content(cell)
                    if span.start < span.stop:
                        form = read_number(span, mark, &value)
                values[row], forms[row] = value, form

    def column(self, Py_ssize_t position, const Py_ssize_t[::1] chosen=None):
        """The offsets and the bytes of one cell of each row, or of each `chosen`. A short row's is empty."""
        cdef bint takes_all = chosen is None
        cdef Py_ssize_t i, row, cell, size = 1, used = 0, count = self.count if takes_all else len(chosen)
        with nogil:
            for i in range(count):
                row = i if takes_all else chosen[i]
                cell = self.rows[row].first_cell + position
                if cell < self.rows[row + 1].first_cell:
                    size += self.edges[cell + 1] - self.edges[cell] - 1
        offsets, data = np.empty(count + 1, np.int32), np.empty(size, np.uint8)
        cdef int32_t[::1] ends = offsets
        cdef uint8_t[::1] out = data
        with nogil:
            ends[0] = 0
            for i in range(count):
                row = i if takes_all else chosen[i]
                cell = self.rows[row].first_cell + position
                if cell < self.rows[row + 1].first_cell:
                    used += copy(self.content(cell), &out[used])
                ends[i + 1] = used
        return offsets, data[:used]
