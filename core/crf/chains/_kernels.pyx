# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""The loops of a sparse chain CRF: hashing, finding features, scoring, Viterbi and the gradient.

Word t has the features `features[t, :]`, where -1 is none. Feature f has the weights
`starts[f]:starts[f + 1]`, each for the label at the same place in `labels`. In training, rows of
scores are padded to `width`, a multiple of 8. A feature with `width` weights has them for the labels
in order. Callers check all indices.
"""

from libc.math cimport expf, log
from libc.stdint cimport int32_t, int64_t as index, uint16_t, uint64_t

import numpy as np

cdef extern from "_rows.h" nogil:
    void add_row(float* target, const float* source, index width)
    void combine_rows(float* out, const float* factors, index stride, const float* rows,
                      index count, index width)
    void prefetch "__builtin_prefetch" (const void* address)

# How many words ahead memory is asked for.
cdef index AHEAD = 8

# Scores further below the best one count as this far, so that no sum can underflow.
cdef float LOWEST = -30


# Stored models depend on `mix`, `hash_texts` and `join_keys`. They must never change.
cdef inline uint64_t mix(uint64_t x) noexcept nogil:
    """The output function of SplitMix64."""
    x += 0x9E3779B97F4A7C15ULL
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9ULL
    x = (x ^ (x >> 27)) * 0x94D049BB133111EBULL
    return x ^ (x >> 31)


def hash_texts(list texts):
    result = np.zeros(len(texts), np.uint64)
    cdef uint64_t[::1] hashes = result
    cdef index i
    cdef str text
    cdef Py_UCS4 character
    for i in range(len(texts)):
        text = texts[i]
        for character in text:
            hashes[i] = mix(hashes[i] ^ <uint64_t>character)
    return result


def join_keys(uint64_t[::1] keys, const uint64_t[::1] values, const index[::1] cuts, index offset):
    """Mix into each word's key the value `offset` words on. Past a sentence's end it is all ones."""
    cdef index s, t
    cdef uint64_t value
    with nogil:
        for s in range(cuts.shape[0] - 1):
            for t in range(cuts[s], cuts[s + 1]):
                value = values[t + offset] if cuts[s] <= t + offset < cuts[s + 1] else ~0ULL
                keys[t] = mix(keys[t] ^ value)


cdef class KeyIndex:
    """Sorted keys, numbered from `first`. Being hashes, they spread evenly over their top bits."""

    cdef const uint64_t[::1] keys
    cdef int32_t[::1] buckets
    cdef int32_t first
    cdef int shift

    def __init__(self, keys, first):
        cdef index i
        bits = max(len(keys).bit_length(), 1)
        self.keys, self.first, self.shift = keys, first, 64 - bits
        self.buckets = np.zeros(2**bits + 1, np.int32)
        for i in range(self.keys.shape[0]):
            self.buckets[(self.keys[i] >> self.shift) + 1] += 1
        for i in range(1, self.buckets.shape[0]):
            self.buckets[i] += self.buckets[i - 1]

    def __reduce__(self):
        return KeyIndex, (np.asarray(self.keys), self.first)

    def find(self, const uint64_t[::1] wanted, int32_t[::1] out):
        """Write the number of each key, or -1."""
        cdef index t, i, bucket, n = wanted.shape[0]
        with nogil:
            for t in range(n):
                if t + 2 * AHEAD < n:
                    prefetch(&self.buckets[wanted[t + 2 * AHEAD] >> self.shift])
                    prefetch(&self.keys[self.buckets[wanted[t + AHEAD] >> self.shift]])
                out[t], bucket = -1, wanted[t] >> self.shift
                for i in range(self.buckets[bucket], self.buckets[bucket + 1]):
                    if self.keys[i] == wanted[t]:
                        out[t] = self.first + i
                        break


cdef struct Layout:
    const int32_t* starts
    const uint16_t* labels
    index templates, width


cdef inline void score_word(
    Layout layout, const int32_t* features, const float* weights, float* scores
) noexcept nogil:
    cdef index k, i, first, last
    for i in range(layout.width):
        scores[i] = 0
    for k in range(layout.templates):
        if features[k] >= 0:
            first, last = layout.starts[features[k]], layout.starts[features[k] + 1]
            if last - first == layout.width:
                add_row(scores, weights + first, layout.width)
            else:
                for i in range(first, last):
                    scores[layout.labels[i]] += weights[i]


cdef inline void spread_word(
    Layout layout, const int32_t* features, const float* slopes, float* gradient
) noexcept nogil:
    """The transpose of `score_word`."""
    cdef index k, i, first, last
    for k in range(layout.templates):
        if features[k] >= 0:
            first, last = layout.starts[features[k]], layout.starts[features[k] + 1]
            if last - first == layout.width:
                add_row(gradient + first, slopes, layout.width)
            else:
                for i in range(first, last):
                    gradient[i] += slopes[layout.labels[i]]


def add_scores(
    const int32_t[::1] features, const int32_t[::1] starts, const uint16_t[::1] labels,
    const float[::1] weights, float[:, ::1] scores,
):
    """Add to `scores[word, label]` the weights of one feature for each word."""
    cdef index t, i, f, n = features.shape[0]
    cdef float* row
    with nogil:
        for t in range(n):
            if t + 2 * AHEAD < n:
                prefetch(&starts[max(features[t + 2 * AHEAD], 0)])
                i = starts[max(features[t + AHEAD], 0)]
                prefetch(&labels[i])
                prefetch(&weights[i])
            f, row = features[t], &scores[t, 0]
            if f >= 0:
                for i in range(starts[f], starts[f + 1]):
                    row[labels[i]] += weights[i]


def add_slopes(
    const int32_t[::1] features, const int32_t[::1] starts, const uint16_t[::1] labels,
    const float[:, ::1] slopes, float[::1] gradient,
):
    """The transpose of `add_scores`: add `slopes[word, label]` to the gradient of the weights."""
    cdef index t, i
    with nogil:
        for t in range(features.shape[0]):
            if features[t] >= 0:
                for i in range(starts[features[t]], starts[features[t] + 1]):
                    gradient[i] += slopes[t, labels[i]]


def best_paths(const float[:, ::1] scores, const index[::1] cuts, const float[:, ::1] transitions):
    """Return each word's label on its sentence's best path. Ties go to the lower label."""
    cdef index k = transitions.shape[0], s, t, n, i, j, chosen = 0
    result = np.empty(scores.shape[0], np.int64)
    cdef index[::1] labels = result
    cdef double[:, ::1] best = np.empty((np.diff(cuts).max(initial=0), k))
    cdef double value, top, before
    cdef double* row
    cdef const float* steps
    with nogil:
        for s in range(cuts.shape[0] - 1):
            n = cuts[s + 1] - cuts[s]
            for t in range(n):
                row = &best[t, 0]
                for j in range(k):
                    row[j] = best[t - 1, 0] + transitions[0, j] if t else 0
                for i in range(1, k if t else 0):
                    before, steps = best[t - 1, i], &transitions[i, 0]
                    for j in range(k):
                        value = before + steps[j]
                        row[j] = value if value > row[j] else row[j]
                for j in range(k):
                    row[j] += scores[cuts[s] + t, j]
            for t in range(n - 1, -1, -1):
                for i in range(k):
                    value = best[t, i]
                    if t < n - 1:
                        value += transitions[i, labels[cuts[s] + t + 1]]
                    if i == 0 or value > top:
                        top, chosen = value, i
                labels[cuts[s] + t] = chosen
    return result


cdef inline float normalise(float* row, index k) noexcept nogil:
    cdef float total = 0
    cdef index j
    for j in range(k):
        total += row[j]
    cdef float inverse = 1 / total
    for j in range(k):
        row[j] *= inverse
    return total


def add_gradient(
    const int32_t[:, ::1] features, const index[::1] cuts, const uint16_t[::1] gold,
    const int32_t[::1] starts, const uint16_t[::1] labels, const float[::1] weights,
    const float[:, ::1] transitions, const float[:, ::1] rule_scores,
    float[::1] gradient, double[:, ::1] transition_gradient,
):
    """Return the sentences' negative log likelihood, and add its gradients to the last two.

    `rule_scores[word, label]` are added to the words' scores, unless they are None.
    This is the scaled forward-backward algorithm (Rabiner 1989), with e = exp(scores):

        forward[t]  = e[t] * (forward[t - 1] @ steps) / norms[t]       which sums to 1
        onward[t]   = e[t] * backward[t] / norms[t]
        backward[t] = steps @ onward[t + 1]

    A word's marginals are forward[t] * backward[t], and those of a pair of neighbours are
    steps * outer(forward[t], onward[t + 1]).
    """
    cdef index k = transitions.shape[0], width = (k + 7) // 8 * 8
    cdef index longest = np.diff(cuts).max(initial=0), s, t, n, i, j, word
    cdef Layout layout = Layout(&starts[0], &labels[0], features.shape[1], width)
    cdef float shift = np.max(transitions), top
    exponentials = np.exp(np.maximum(np.subtract(transitions, shift), LOWEST), dtype=np.float32)
    cdef float[:, ::1] steps = np.pad(exponentials, ((0, 0), (0, width - k)))
    cdef float[:, ::1] steps_back = np.pad(exponentials.T.copy(), ((0, 0), (0, width - k)))
    cdef float[:, ::1] forward = np.zeros((longest, width), np.float32)
    cdef float[:, ::1] onward = np.zeros((longest, width), np.float32)
    cdef float[::1] norms = np.empty(longest, np.float32), work = np.zeros(width, np.float32)
    cdef float* row = &work[0]
    cdef float* emitted
    cdef double loss = 0
    with nogil:
        for s in range(cuts.shape[0] - 1):
            n = cuts[s + 1] - cuts[s]
            for t in range(n):
                word, emitted = cuts[s] + t, &onward[t, 0]  # e[t], until the backward pass
                score_word(layout, &features[word, 0], &weights[0], emitted)
                if rule_scores is not None:
                    for j in range(k):
                        emitted[j] += rule_scores[word, j]
                top = emitted[0]
                for j in range(1, k):
                    top = max(top, emitted[j])
                loss += top - emitted[gold[word]]
                for j in range(k):
                    emitted[j] = expf(max(emitted[j] - top, LOWEST))
                if t:
                    combine_rows(row, &forward[t - 1, 0], 1, &steps[0, 0], k, width)
                    loss += shift - transitions[gold[word - 1], gold[word]]
                    transition_gradient[gold[word - 1], gold[word]] -= 1
                for j in range(k):
                    forward[t, j] = emitted[j] * row[j] if t else emitted[j]
                norms[t] = normalise(&forward[t, 0], k)
                loss += log(norms[t])

            for t in range(n - 1, -1, -1):
                if t < n - 1:
                    combine_rows(row, &onward[t + 1, 0], 1, &steps_back[0, 0], k, width)
                else:
                    for j in range(k):
                        row[j] = 1
                top = 1 / norms[t]
                for j in range(k):
                    onward[t, j] *= row[j] * top
                    row[j] *= forward[t, j]
                row[gold[cuts[s] + t]] -= 1
                spread_word(layout, &features[cuts[s] + t, 0], row, &gradient[0])

            for i in range(k if n > 1 else 0):
                combine_rows(row, &forward[0, i], width, &onward[1, 0], n - 1, width)
                for j in range(k):
                    transition_gradient[i, j] += row[j] * steps[i, j]
    return loss
