# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
# distutils: include_dirs = core/inference
# distutils: depends = core/inference/_maxima.h
"""The loops of tree_search.py, which documents the lattice and checks the shapes."""

from libc.math cimport INFINITY, exp, log1p


cdef extern from "_maxima.h" nogil:
    float penalised_maximum(const float *row, const float *penalties, Py_ssize_t count)
    void prefetch_row(const float *row, Py_ssize_t count)

# The columns of a move.
cdef enum:
    CLASS, SOURCE, TARGET, PUSH, LOWEST, HIGHEST

cdef enum:
    CLASSES = 4
    ROWS_AHEAD = 4


cdef inline double step_score(
    const double[:, ::1] scores, Py_ssize_t row, int label_class, Py_ssize_t depth
) noexcept nogil:
    """A row has a score for each class, then for each depth; the last stands for all deeper."""
    return scores[row, label_class] + scores[row, min(CLASSES + depth, scores.shape[1] - 1)]


cdef inline double log_add(double a, double b) noexcept nogil:
    if a < b:
        a, b = b, a
    return a if b == -INFINITY else a + log1p(exp(b - a))


cdef void fill(
    const double[:, ::1] scores, Py_ssize_t first, Py_ssize_t steps, const int[:, :, ::1] moves,
    int final, bint total, double[:, :, ::1] table,
) noexcept nogil:
    cdef Py_ssize_t t, m, depth, q, top
    cdef double value
    cdef const int *move
    cdef double *cell
    for t in range(steps, -1, -1):
        # No deeper than the leaves so far can push, or the fences to come can pop.
        top = min((t + 1) // 2, (steps - t) // 2 + 1, table.shape[1] - 3)
        for depth in range(top + 3):
            for q in range(table.shape[2]):
                table[t, depth, q] = -INFINITY
        if t == steps:
            table[t, 1, final] = 0
            continue
        for m in range(moves.shape[1]):
            move = &moves[t % 2, m, 0]
            for depth in range(
                max(move[LOWEST] - move[PUSH], 0), min(move[HIGHEST] - move[PUSH], top) + 1
            ):
                value = step_score(scores, first + t, move[CLASS], depth + move[PUSH])
                value += table[t + 1, depth + move[PUSH], move[TARGET]]
                cell = &table[t, depth, move[SOURCE]]
                cell[0] = log_add(cell[0], value) if total else max(cell[0], value)


cdef void follow(
    const double[:, ::1] scores, Py_ssize_t first, Py_ssize_t steps, const int[:, :, ::1] moves,
    const double[:, :, ::1] table, const double *draws, int *classes,
) noexcept nogil:
    """Walk a filled table: by the best moves, or with `draws` in proportion to their weight."""
    cdef Py_ssize_t t, m
    cdef int depth = 0, state = 0
    cdef double value, best, mass
    cdef const int *move
    cdef const int *chosen
    for t in range(steps):
        best, mass, chosen = -INFINITY, 0, &moves[t % 2, 0, 0]
        for m in range(moves.shape[1]):
            move = &moves[t % 2, m, 0]
            if move[SOURCE] != state or not move[LOWEST] <= depth + move[PUSH] <= move[HIGHEST]:
                continue
            value = step_score(scores, first + t, move[CLASS], depth + move[PUSH])
            value += table[t + 1, depth + move[PUSH], move[TARGET]]
            if draws == NULL:
                if value > best:
                    best, chosen = value, move
            elif value > -INFINITY and mass <= draws[t]:
                mass += exp(value - table[t, depth, state])
                chosen = move
        classes[t] = chosen[CLASS]
        depth, state = depth + chosen[PUSH], chosen[TARGET]


def class_maxima(
    const float[:, :] labels, const float[:, ::1] penalties, int parity, double[:, ::1] scores
):
    """Put each class's best score into row `2 * word + parity`. A row of `labels` is contiguous."""
    cdef Py_ssize_t word, label_class, count = labels.shape[1]
    with nogil:
        for word in range(labels.shape[0]):
            prefetch_row(&labels[min(word + ROWS_AHEAD, labels.shape[0] - 1), 0], count)
            for label_class in range(penalties.shape[0]):
                scores[2 * word + parity, label_class] = penalised_maximum(
                    &labels[word, 0], &penalties[label_class, 0], count
                )


def best_labels(
    const float[:, :] labels, const int[::1] class_of, int parity, const double[:, ::1] scores,
    const int[::1] classes, long long[::1] found,
):
    """Find each word's first label that has its step's class, and the best score in that."""
    cdef Py_ssize_t word, step, label, last = labels.shape[1] - 1
    with nogil:
        for word in range(labels.shape[0]):
            prefetch_row(&labels[min(word + ROWS_AHEAD, labels.shape[0] - 1), 0], 1)
            step, label = 2 * word + parity, 0
            # Common labels come first, so this search is short.
            while classes[step] >= 0 and label < last:
                if labels[word, label] == scores[step, classes[step]]:
                    if class_of[label] == classes[step]:
                        break
                label += 1
            found[word] = label


def completions(
    const double[:, ::1] scores, const int[:, :, ::1] moves, int final, bint total,
    double[:, :, ::1] table,
):
    with nogil:
        fill(scores, 0, scores.shape[0] - 1, moves, final, total, table)


def best_paths(
    const double[:, ::1] scores, const long long[::1] lengths, const int[:, :, ::1] moves,
    int final, double[:, :, ::1] table, int[::1] classes,
):
    """Search each sentence. `classes` is left alone where there is no path."""
    cdef Py_ssize_t sentence, steps, first = 0
    with nogil:
        for sentence in range(lengths.shape[0]):
            steps = 2 * lengths[sentence] - 1
            fill(scores, first, steps, moves, final, False, table)
            if table[0, 0, 0] > -INFINITY:
                follow(scores, first, steps, moves, table, NULL, &classes[first])
            first += steps + 1


def sample_paths(
    const double[:, ::1] scores, const int[:, :, ::1] moves, const double[:, :, ::1] table,
    const double[:, ::1] draws, int[:, ::1] classes,
):
    cdef Py_ssize_t i
    with nogil:
        for i in range(draws.shape[0]):
            follow(scores, 0, scores.shape[0] - 1, moves, table, &draws[i, 0], &classes[i, 0])
