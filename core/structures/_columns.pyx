# cython: boundscheck=False, wraparound=False, initializedcheck=False
"""The loops of columns.py that run over every word of a text."""

from libc.stdint cimport int64_t


def number(list cells, int64_t[::1] numbers):
    """Return the distinct cells in order of appearance, and fill each cell's place among them."""
    cdef dict number_of = {}
    cdef Py_ssize_t i
    cdef object next_number = 0
    for i in range(min(len(cells), numbers.shape[0])):
        own = number_of.setdefault(cells[i], next_number)
        if own is next_number:
            next_number = len(number_of)
        numbers[i] = own
    return list(number_of)


def containing(list texts, str characters):
    """Return the places of the texts that have any of the characters."""
    cdef list places = []
    cdef Py_ssize_t place
    cdef Py_UCS4 wanted
    for place in range(len(texts)):
        for wanted in characters:
            if wanted in <str?>texts[place]:
                places.append(place)
                break
    return places
