# These do nothing, and GUARD is 0, except in the build of `make sanitize`.

cdef extern from "sanitizer.h" nogil:
    const int GUARD  # the doubles that follow each array of an arena, and that nothing may use
    void forbid(void* address, Py_ssize_t size)
    void place_guard(double* address)
