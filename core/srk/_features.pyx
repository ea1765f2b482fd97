# distutils: language = c++
# cython: boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""The loops of `features.py`. Sentence 2i is the source of pair i, and 2i + 1 its target."""

import numpy as np

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy
from libcpp.vector cimport vector


cdef extern from "_table.h" nogil:
    cdef cppclass RowTable[Cell]:
        int32_t size
        void reset(size_t) except +
        const Cell* row(int32_t)
        uint32_t hash(const Cell*)
        int32_t find(const Cell*)
        int32_t add(const Cell*) except +


cdef class Table:
    """Distinct k-grams or rules, numbered from 0."""

    cdef RowTable[int32_t] rows
    cdef Py_ssize_t width

    def __cinit__(self, Py_ssize_t width):
        self.width = width
        self.rows.reset(width)

    def __len__(self):
        return self.rows.size

    def take(self, const int32_t[::1] numbers):
        """Return a copy of the rows that have these numbers."""
        result = np.empty((numbers.shape[0], self.width), np.int32)
        cdef int32_t[:, ::1] cells = result
        cdef Py_ssize_t i
        for i in range(numbers.shape[0]):
            if not 0 <= numbers[i] < self.rows.size:
                raise IndexError(numbers[i])
            memcpy(&cells[i, 0], self.rows.row(numbers[i]), self.width * sizeof(int32_t))
        return result

    def find(self, const int32_t[:, ::1] rows):
        """Return the number of each row, or -1."""
        return self.numbers_of(rows, adding=False)

    def add(self, const int32_t[:, ::1] rows):
        """Add the rows that are new, and return the number of each."""
        return self.numbers_of(rows, adding=True)

    cdef numbers_of(self, const int32_t[:, ::1] rows, bint adding):
        if rows.shape[1] != self.width:
            raise ValueError("the rows have another width")
        result = np.empty(rows.shape[0], np.int32)
        cdef int32_t[::1] numbers = result
        cdef Py_ssize_t i
        with nogil:
            for i in range(rows.shape[0]):
                numbers[i] = self.rows.add(&rows[i, 0]) if adding else self.rows.find(&rows[i, 0])
        return result

    def hashes(self):
        """Return a hash of each row, which is the same in every table."""
        result = np.empty(self.rows.size, np.uint32)
        cdef uint32_t[::1] hashes = result
        cdef int32_t i
        with nogil:
            for i in range(self.rows.size):
                hashes[i] = self.rows.hash(self.rows.row(i))
        return result

    def numbers_in(self, Table other):
        """Return each row's number in another table of the same width, or -1."""
        result = np.empty(self.rows.size, np.int32)
        cdef int32_t[::1] numbers = result
        cdef int32_t i
        with nogil:
            for i in range(self.rows.size):
                numbers[i] = other.rows.find(self.rows.row(i))
        return result


cdef class Sparse:
    """A view of a CSR matrix whose column indices may be -1, for a column that is absent."""

    cdef const int32_t[::1] starts, columns
    cdef const double[::1] values

    def __cinit__(self, starts, columns, values):
        self.starts, self.columns, self.values = starts, columns, values


def number_grams(Table grams, const int32_t[::1] tokens, const int64_t[::1] offsets,
                 const int32_t[::1] starts):
    """Number the k-grams of each sentence, of which `starts` gives the running count."""
    result = np.empty(starts[starts.shape[0] - 1], np.int32)
    cdef int32_t[::1] numbers = result
    cdef Py_ssize_t sentence, i
    with nogil:
        for sentence in range(starts.shape[0] - 1):
            for i in range(starts[sentence + 1] - starts[sentence]):
                numbers[starts[sentence] + i] = grams.rows.add(&tokens[offsets[sentence] + i])
    return result


cdef inline void tally(int32_t* copies, const int32_t* gram, Py_ssize_t k,
                       int32_t step) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(k):
        copies[gram[i]] += step


cdef inline double alignments(const int32_t* copies, const int32_t* gram,
                              Py_ssize_t k) noexcept nogil:
    """Bound the non-empty alignments: each target word stays, or picks a copy in the source."""
    cdef double ways = 1
    cdef Py_ssize_t i
    for i in range(k):
        ways *= 1 + copies[gram[i]]
    return ways - 1


def bound_rules(Table grams, Sparse counts, Py_ssize_t n_words, const double[::1] most):
    """Bound each pair's wildcard rules from above; infinity where that passes `most`."""
    result = np.zeros(most.shape[0])
    cdef double[::1] bounds = result
    cdef vector[int32_t] copies = vector[int32_t](n_words)
    cdef Py_ssize_t k = grams.width, pair, s, t
    cdef const int32_t* source
    cdef double total
    with nogil:
        for pair in range(most.shape[0]):
            total = 0
            for s in range(counts.starts[2 * pair], counts.starts[2 * pair + 1]):
                if total > most[pair]:
                    break
                source = grams.rows.row(counts.columns[s])
                tally(copies.data(), source, k, 1)
                for t in range(counts.starts[2 * pair + 1], counts.starts[2 * pair + 2]):
                    total += alignments(copies.data(), grams.rows.row(counts.columns[t]), k)
                tally(copies.data(), source, k, -1)
            bounds[pair] = total if total <= most[pair] else INFINITY
    return result


cdef struct Listing:
    RowTable[int32_t]* rules
    int32_t* rule
    Py_ssize_t k
    double lam
    int32_t* numbers
    double* values
    Py_ssize_t size


cdef inline int add_rule(Listing* listing, double value) except -1 nogil:
    listing.numbers[listing.size] = listing.rules.add(listing.rule)
    listing.values[listing.size] = value
    listing.size += 1
    return 0


cdef int add_wildcards(Listing* listing, Py_ssize_t first, double value) except -1 nogil:
    """List each rule made by aligning more words, from source position `first` on."""
    cdef Py_ssize_t k = listing.k, i, j
    cdef int32_t* rule = listing.rule
    cdef int32_t word
    value *= listing.lam
    for i in range(first, k):
        word = rule[i]
        for j in range(k):
            if rule[k + j] == word:
                rule[i] = <int32_t>(-1 - j)
                rule[k + j] = -1
                add_rule(listing, value)
                add_wildcards(listing, i + 1, value)
                rule[i] = rule[k + j] = word
    return 0


def list_rules(Table rules, Table grams, Sparse counts, Py_ssize_t n_words,
               const uint8_t[::1] listed, Py_ssize_t bound, double lam, bint literal=False):
    """Return the listed pairs' wildcard rules as CSR parts, in which a rule may repeat.

    `bound` is at least the sum of what `bound_rules` gives for those pairs. With `literal`, the
    rules without wildcards are listed too, and `bound` must allow for them.
    """
    parts = (np.empty(bound + 1), np.empty(bound + 1, np.int32),
             np.zeros(listed.shape[0] + 1, np.int32))
    cdef double[::1] values = parts[0]
    cdef int32_t[::1] numbers = parts[1], starts = parts[2]
    cdef Py_ssize_t k = grams.width, pair, s, t
    cdef vector[int32_t] copies = vector[int32_t](n_words), rule = vector[int32_t](2 * k)
    cdef Listing listing = Listing(&rules.rows, rule.data(), k, lam, &numbers[0], &values[0], 0)
    cdef const int32_t* source
    cdef const int32_t* target
    cdef double matches
    cdef bint has_wildcards
    with nogil:
        for pair in range(listed.shape[0]):
            if listed[pair]:
                for s in range(counts.starts[2 * pair], counts.starts[2 * pair + 1]):
                    source = grams.rows.row(counts.columns[s])
                    memcpy(rule.data(), source, k * sizeof(int32_t))
                    tally(copies.data(), source, k, 1)
                    for t in range(counts.starts[2 * pair + 1], counts.starts[2 * pair + 2]):
                        target = grams.rows.row(counts.columns[t])
                        matches = counts.values[s] * counts.values[t]
                        has_wildcards = alignments(copies.data(), target, k) > 0
                        if literal or has_wildcards:
                            memcpy(rule.data() + k, target, k * sizeof(int32_t))
                        if literal:
                            add_rule(&listing, matches)
                        if has_wildcards:
                            add_wildcards(&listing, 0, matches)
                    tally(copies.data(), source, k, -1)
            starts[pair + 1] = <int32_t>listing.size
    return parts[0][:listing.size], parts[1][:listing.size], parts[2]


cdef inline void add_products(double* out, Sparse rows, Py_ssize_t row,
                              Sparse postings) noexcept nogil:
    cdef Py_ssize_t entry, at
    cdef int32_t feature
    cdef double value
    for entry in range(rows.starts[row], rows.starts[row + 1]):
        feature = rows.columns[entry]
        if feature >= 0:
            value = rows.values[entry]
            for at in range(postings.starts[feature], postings.starts[feature + 1]):
                out[postings.columns[at]] += value * postings.values[at]


def multiply(double[:, ::1] out, Sparse sources, Sparse targets, Sparse rules,
             Sparse by_source, Sparse by_target, Sparse by_rule):
    """Set out = (sources @ by_source) * (targets @ by_target) + rules @ by_rule, row by row."""
    cdef Py_ssize_t n = out.shape[1], i, j
    cdef vector[double] scratch = vector[double](2 * n)
    cdef double* left = scratch.data()
    cdef double* right = left + n
    cdef double* row
    with nogil:
        for i in range(out.shape[0]):
            row = &out[i, 0]
            add_products(left, sources, i, by_source)
            add_products(right, targets, i, by_target)
            for j in range(n):
                row[j] = left[j] * right[j]
                left[j] = 0
                right[j] = 0
            add_products(row, rules, i, by_rule)


def to_cosines(double[:, ::1] values, const double[::1] rows, const double[::1] columns):
    """Divide each non-zero value by the root of its row's and its column's self-values."""
    cdef Py_ssize_t i, j
    cdef double both
    with nogil:
        for i in range(values.shape[0]):
            for j in range(values.shape[1]):
                if values[i, j]:
                    # One root makes a pair's cosine with itself exactly 1.
                    both = rows[i] * columns[j]
                    values[i, j] /= (
                        sqrt(both) if both < INFINITY else sqrt(rows[i]) * sqrt(columns[j])
                    )
