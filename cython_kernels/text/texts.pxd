from libc.stdint cimport uint32_t, uint64_t

# Where a cell is in its text: the first byte in the upper half, and the number of bytes in the lower.
ctypedef uint64_t Span


cdef inline Span span_of(Py_ssize_t start, Py_ssize_t end) noexcept nogil:
    return <Span>start << 32 | <Span>(end - start)


cdef inline Py_ssize_t start_of(Span span) noexcept nogil:
    return span >> 32


cdef inline Py_ssize_t size_of(Span span) noexcept nogil:
    return <uint32_t>span


cdef inline str decoded(const char* text, Span span):
    return (text + start_of(span))[:size_of(span)].decode("utf-8", "replace")


cdef class Texts:
    cdef bytes text
    cdef object array
    cdef const Span[::1] spans
