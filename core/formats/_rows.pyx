# cython: boundscheck=False, wraparound=False, initializedcheck=False
"""Joining the cells of a table, without a string for each row."""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Realloc
from libc.stdint cimport int64_t
from libc.string cimport memcpy

cdef extern from "Python.h":
    bint PyUnicode_IS_ASCII(object text)
    void *PyUnicode_DATA(object text)


@cython.final
cdef class Text:
    """Text that grows at its end, as UTF-8."""

    cdef char *data
    cdef Py_ssize_t size, room

    def __dealloc__(self):
        PyMem_Free(self.data)

    cdef int add(self, str text, char separator) except -1:
        cdef bytes encoded
        cdef const char *source
        cdef Py_ssize_t count = len(text)
        if PyUnicode_IS_ASCII(text):
            source = <const char *>PyUnicode_DATA(text)
        else:
            encoded = text.encode("utf-8", "surrogatepass")
            source, count = encoded, len(encoded)
        if self.size + count >= self.room:
            self.grow(2 * (self.size + count + 1))
        memcpy(self.data + self.size, source, count)
        self.data[self.size + count] = separator
        self.size += count + 1
        return 0

    cdef int grow(self, Py_ssize_t room) except -1:
        cdef char *data = <char *>PyMem_Realloc(self.data, room)
        if data == NULL:
            raise MemoryError
        self.data, self.room = data, room
        return 0

    cdef str decoded(self):
        return self.data[: self.size].decode("utf-8", "surrogatepass")


def join_sentences(list columns, const int64_t[::1] lengths, list other_lines):
    """Return a line of cells between tabs for each word, and a blank line after each sentence.

    Each column is a list of strings. A sentence's other lines come with the number of words that
    stand before them, in rising order.
    """
    cdef Py_ssize_t sentence, word, column, other, due, first = 0
    cdef list others
    cdef char separator
    cdef Text text = Text()
    n_words = sum([lengths[sentence] for sentence in range(lengths.shape[0])])
    if len(other_lines) != len(lengths) or any([len(<list?>own) != n_words for own in columns]):
        raise ValueError("the columns and the other lines must fit the lengths")
    for sentence in range(lengths.shape[0]):
        others, other = other_lines[sentence], 0
        due = others[0][0] if others else -1
        for word in range(lengths[sentence] + 1):
            while 0 <= due <= word:
                text.add(others[other][1], c"\n")
                other += 1
                due = others[other][0] if other < len(others) else -1
            if word == lengths[sentence]:
                break
            for column in range(len(columns)):
                separator = c"\t" if column + 1 < len(columns) else c"\n"
                text.add((<list>columns[column])[first + word], separator)
        text.add("", c"\n")
        first += lengths[sentence]
    return text.decoded()
