# cython: boundscheck=False, wraparound=False, initializedcheck=False
"""Choosing each word's label or cell of features from its scores.

A task's scores are a few columns of a large matrix, so each loop asks for the rows to come.
"""

import numpy as np

from libc.stdint cimport int64_t, uintptr_t

cdef extern from * nogil:
    void prefetch "__builtin_prefetch"(const void *address)

cdef enum:
    ROWS_AHEAD = 8
    FLOATS_IN_A_LINE = 16


def best_labels(const float[:, :] scores):
    """Return `scores.argmax(1)`."""
    cdef Py_ssize_t word, label, line, ahead, winner, last = scores.shape[1] - 1
    cdef float highest
    if last < 0:
        raise ValueError("there is no label to choose")
    found = np.empty(scores.shape[0], np.int64)
    cdef int64_t[::1] best = found
    with nogil:
        for word in range(scores.shape[0]):
            ahead = min(word + ROWS_AHEAD, scores.shape[0] - 1)
            for line in range(last // FLOATS_IN_A_LINE + 2):
                prefetch(&scores[ahead, min(line * FLOATS_IN_A_LINE, last)])
            highest, winner = scores[word, 0], 0
            for label in range(1, last + 1):
                if scores[word, label] > highest:
                    highest, winner = scores[word, label], label
            best[word] = winner
    return found


def best_cells(
    list by_attribute, const int64_t[::1] choice_of_word, const int64_t[:, ::1] choices,
    const int64_t[::1] labels,
):
    """Return for each word the place, among those of its choice, of the cell that scores most.

    A row of `choices` says where its labels start, how many cells it has, and how many labels each
    cell has. A label is a place among the scores of all the attributes, side by side.
    """
    cdef const float[:, :] scores
    cdef Py_ssize_t word, label, line, cell, ahead, n_labels = 0, n_words = len(choice_of_word)
    count = sum([own.shape[1] for own in by_attribute])
    # For each label: the address of its first word's score, and the bytes from word to word.
    cdef uintptr_t[:, ::1] places = np.empty((count, 2), np.uintp)
    for scores in by_attribute:
        if scores.shape[0] != n_words:
            raise ValueError("the scores need a row for each word")
        for label in range(scores.shape[1]):
            places[n_labels, 0] = <uintptr_t>&scores[0, label]
            places[n_labels, 1] = scores.strides[0]
            n_labels += 1
    found = np.zeros(n_words, np.int64)
    cdef int64_t[::1] best = found
    cdef float[::1] own_scores = np.empty(n_labels, np.float32)
    cdef const int64_t *choice
    cdef const int64_t *own_labels
    cdef float total, highest = 0
    with nogil:
        for word in range(n_words):
            ahead = min(word + ROWS_AHEAD, n_words - 1)
            for line in range(n_labels // FLOATS_IN_A_LINE + 2 if n_labels else 0):
                label = min(line * FLOATS_IN_A_LINE, n_labels - 1)
                prefetch(<void *>(places[label, 0] + ahead * places[label, 1]))
            for label in range(n_labels):
                own_scores[label] = (<float *>(places[label, 0] + word * places[label, 1]))[0]
            choice = &choices[choice_of_word[word], 0]
            own_labels = &labels[0] + choice[0]
            for cell in range(choice[1]):
                total = 0
                for label in range(choice[2]):
                    total += own_scores[own_labels[cell * choice[2] + label]]
                if cell == 0 or total > highest:
                    highest, best[word] = total, cell
    return found
