# Lets other compiled modules call span_table.py's methods directly, without Python objects.

cimport cython


@cython.final
cdef class Values:
    cdef const int[::1] narrow
    cdef const long long[::1] wide
    cdef bint is_wide

    cdef inline long long at(self, Py_ssize_t index) noexcept


@cython.final
cdef class SpanTable:
    cdef Values values
    cdef long long[::1] key_starts
    cdef long long[::1] key_ends
    cdef int[::1] slots
    cdef int unused_bits
    cdef Py_ssize_t size

    cdef Py_ssize_t add(self, Py_ssize_t start, Py_ssize_t end) noexcept
    cdef Py_ssize_t find(self, Values values, Py_ssize_t start, Py_ssize_t end) noexcept
    cdef inline Py_ssize_t find_slot(self, Values values, Py_ssize_t start, Py_ssize_t end) noexcept
