# cython: boundscheck=False, wraparound=False, initializedcheck=False
"""The loop of heads/feats.py, which documents the cells and checks the shapes."""

from libc.stdint cimport int64_t


def choose_cells(
    const float[:, ::1] scores, const int64_t[::1] words, const int64_t[::1] cells,
    const int64_t[:, ::1] labels, int64_t[::1] best,
):
    """Give each of some words the first of the cells whose `labels[cell]` score most in sum."""
    cdef Py_ssize_t i, cell, attribute, winner
    cdef const float *own
    cdef float total, highest = 0
    for i in range(words.shape[0]):
        own, winner = &scores[words[i], 0], 0
        for cell in range(cells.shape[0]):
            total = 0
            for attribute in range(labels.shape[1]):
                total += own[labels[cell, attribute]]
            if cell == 0 or total > highest:
                highest, winner = total, cell
        best[words[i]] = cells[winner]
