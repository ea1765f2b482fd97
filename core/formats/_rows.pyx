# cython: boundscheck=False, wraparound=False, initializedcheck=False
"""Joining the cells of a table, without a string for each row."""

from libc.stdint cimport int64_t
from libc.string cimport memcpy

cdef extern from "Python.h":
    bint PyUnicode_IS_ASCII(object text)
    void *PyUnicode_DATA(object text)


cdef class Text:
    """Text that grows at its end, as UTF-8."""

    cdef bytearray data
    cdef Py_ssize_t size

    def __init__(self):
        self.data = bytearray()

    cdef int add(self, str text, char separator) except -1:
        cdef bytes encoded
        cdef const char *source
        cdef Py_ssize_t count = len(text)
        if PyUnicode_IS_ASCII(text):
            source = <const char *>PyUnicode_DATA(text)
        else:
            encoded = text.encode("utf-8", "surrogatepass")
            source, count = encoded, len(encoded)
        if self.size + count >= len(self.data):
            self.data += bytes(self.size + count + 1)
        cdef char *target = self.data
        memcpy(target + self.size, source, count)
        target[self.size + count] = separator
        self.size += count + 1
        return 0

    cdef str decoded(self):
        return self.data[: self.size].decode("utf-8", "surrogatepass")


def join_sentences(list columns, const int64_t[::1] lengths, list other_lines):
    """Return a line of cells between tabs for each word, and a blank line after each sentence.

    Each column is a list of strings. A sentence's other lines come with the number of words that
    stand before them, in rising order.
    """
    cdef Py_ssize_t sentence, word, column, other, first = 0
    cdef list others
    cdef Text text = Text()
    n_words = sum(lengths)
    if len(other_lines) != len(lengths) or any([len(<list?>own) != n_words for own in columns]):
        raise ValueError("the columns and the other lines must fit the lengths")
    for sentence in range(lengths.shape[0]):
        others, other = other_lines[sentence], 0
        for word in range(lengths[sentence] + 1):
            while other < len(others) and others[other][0] <= word:
                text.add(others[other][1], c"\n")
                other += 1
            if word == lengths[sentence]:
                break
            for column in range(len(columns)):
                separator = c"\t" if column + 1 < len(columns) else c"\n"
                text.add((<list>columns[column])[first + word], separator)
        text.add("", c"\n")
        first += lengths[sentence]
    return text.decoded()
