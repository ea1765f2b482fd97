# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""Attention from one position, over keys and values that lie anywhere in a table."""

from libc.math cimport INFINITY, expf
from libc.stdint cimport int64_t

cdef enum:
    LANES = 16  # separate sums, which a compiler may keep in vector registers


cdef inline float dot(const float* a, const float* b, Py_ssize_t n) noexcept nogil:
    cdef float[LANES] sums
    cdef float total = 0
    cdef Py_ssize_t block, i
    for i in range(LANES):
        sums[i] = 0
    for block in range(n // LANES):
        for i in range(LANES):
            sums[i] += a[block * LANES + i] * b[block * LANES + i]
    for i in range(4):
        total += (sums[i] + sums[i + 4]) + (sums[i + 8] + sums[i + 12])
    for i in range(n - n % LANES, n):
        total += a[i] * b[i]
    return total


cdef inline void softmax(float* scores, Py_ssize_t n) noexcept nogil:
    cdef float highest = -INFINITY, total = 0
    cdef Py_ssize_t i
    for i in range(n):
        highest = max(highest, scores[i])
    for i in range(n):
        scores[i] = expf(scores[i] - highest)
        total += scores[i]
    for i in range(n):
        scores[i] /= total


def attend(
    const float[:, :, ::1] queries,
    const float[:, :, :, ::1] table,
    const int64_t[:, ::1] entries,
    float scale,
    const float[:, ::1] bias,
    float[:, ::1] weights,
    float[:, :, ::1] mixed,
):
    """Add to `mixed` what each of `queries` [rows, heads, head width] attends to.

    `table` is [entries, key or value, heads, head width]. A row attends to its `entries`
    [rows, length], up to the first negative one. `bias` and the scratch array `weights` are
    [heads, length].
    """
    cdef Py_ssize_t heads = queries.shape[1], width = queries.shape[2]
    cdef Py_ssize_t row, head, position, length, i
    cdef const float* vector
    cdef float* output
    cdef float weight
    with nogil:
        for row in range(queries.shape[0]):
            length = 0
            while length < entries.shape[1] and entries[row, length] >= 0:
                length += 1
            for position in range(length):
                for head in range(heads):
                    vector = &table[entries[row, position], 0, head, 0]
                    weight = dot(&queries[row, head, 0], vector, width)
                    weights[head, position] = scale * weight + bias[head, position]
            for head in range(heads):
                softmax(&weights[head, 0], length)
            for position in range(length):
                for head in range(heads):
                    vector = &table[entries[row, position], 1, head, 0]
                    output = &mixed[row, head, 0]
                    weight = weights[head, position]
                    for i in range(width):
                        output[i] += weight * vector[i]
