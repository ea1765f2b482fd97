# cython: boundscheck=False, wraparound=False, initializedcheck=False
# distutils: include_dirs = core/kernels
# distutils: sources = core/kernels/portable.c core/kernels/avx2.c core/kernels/avx_vnni.c core/kernels/avx512_vnni.c core/kernels/arm_dot.c
# distutils: depends = core/kernels/kernels.h core/kernels/layers.h core/kernels/dot_tile.h core/kernels/elementary.h core/kernels/products.h core/kernels/lstm.h core/kernels/pointers.h core/kernels/characters.h
# distutils: extra_compile_args = -ffp-contract=off -fno-fast-math -fno-trapping-math
"""The way from Python to the C kernels. layers.py documents them and checks the shapes."""

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int8_t, int64_t
from libc.string cimport memcpy, memset


cdef extern from "kernels.h" nogil:
    ctypedef struct Matrix:
        ptrdiff_t n_in, n_out, depth, width
        const int8_t *weights
        const float *scales
        const float *totals
        const float *bias

    ctypedef struct Sentences:
        ptrdiff_t count
        const int64_t *lengths

    ctypedef struct Recurrence:
        const Matrix *input
        const Matrix *recurrent
        const float *x
        const float *gates
        const int64_t *rows
        int backward, is_residual

    ctypedef struct Pointers:
        ptrdiff_t count, size, reach, near
        float query_scale, distance_scale

    ctypedef struct Found:
        float *keys
        float *queries
        float *distances

    ctypedef struct Characters:
        ptrdiff_t window, n_characters, n_features
        const float *table
        const float *bias

    ctypedef struct Kernels:
        const char *name
        int (*is_supported)() noexcept nogil
        int (*linear)(const Matrix *, const float *, ptrdiff_t, const float *, float *) noexcept nogil
        int (*lstm)(const Recurrence *, Sentences, float *, ptrdiff_t) noexcept nogil
        int (*pointers)(const Pointers *, const float *, Sentences, Found) noexcept nogil
        int (*characters)(const Characters *, const int64_t *, Sentences, float *) noexcept nogil
        void (*tanh)(float *, ptrdiff_t) noexcept nogil
        void (*gelu)(float *, ptrdiff_t) noexcept nogil

    const Kernels *compiled_kernels[]


def supported():
    """Return the kernels of each instruction set that this processor has, fastest first."""
    cdef int i = 0
    cdef Compiled compiled
    found = {}
    while compiled_kernels[i] != NULL:
        if compiled_kernels[i].is_supported():
            compiled = Compiled.__new__(Compiled)
            compiled.kernels = compiled_kernels[i]
            found[compiled.kernels.name.decode()] = compiled
        i += 1
    return found


cdef Matrix as_matrix(packed) except *:
    """Point into the arrays of a `PackedMatrix`, which the caller keeps alive."""
    cdef const int8_t[:, :, :, ::1] weights = packed.weights
    cdef const float[::1] scales = packed.scales, totals = packed.totals, bias = packed.bias
    return Matrix(
        packed.n_in, scales.shape[0],
        weights.shape[1] * weights.shape[3], weights.shape[0] * weights.shape[2],
        &weights[0, 0, 0, 0], &scales[0], &totals[0], &bias[0],
    )


cdef int check(int status) except -1:
    if status:
        raise MemoryError
    return 0


cdef class Compiled:
    cdef const Kernels *kernels

    def linear(self, packed, const float[:, ::1] x, const float[:, ::1] base, float[:, ::1] out):
        cdef Matrix matrix = as_matrix(packed)
        cdef const float *first = NULL
        if base is not None:
            first = &base[0, 0]
        with nogil:
            status = self.kernels.linear(&matrix, &x[0, 0], x.shape[0], first, &out[0, 0])
        check(status)

    def lstm(
        self, layer, const float[:, ::1] x, const float[:, ::1] gates, const int64_t[::1] rows,
        const int64_t[::1] lengths, float[:, ::1] out,
    ):
        """Run both directions. `gates` and `rows` may be None."""
        cdef Matrix matrices[4]
        cdef Recurrence layers[2]
        cdef Sentences sentences = Sentences(lengths.shape[0], &lengths[0])
        cdef ptrdiff_t size = out.shape[1] // 2
        cdef int way, status = 0
        for way in range(2):
            matrices[way] = as_matrix(layer.inputs[way])
            matrices[2 + way] = as_matrix(layer.recurrents[way])
            layers[way] = Recurrence(
                &matrices[way], &matrices[2 + way], &x[0, 0], NULL, NULL, way, layer.is_residual
            )
            if gates is not None:
                layers[way].gates = &gates[0, 0]
                layers[way].rows = &rows[0]
        with nogil:
            for way in range(2):
                status |= self.kernels.lstm(&layers[way], sentences, &out[0, way * size], 2 * size)
        check(status)

    def add_pointed_at(
        self, Pointers pointers, layer, float[:, ::1] x, const int64_t[::1] lengths, scratch
    ):
        """Take as many sentences at a time as the `scratch` matrices have rows for."""
        cdef Matrix projection = as_matrix(layer.projection)
        cdef Matrix of_keys = as_matrix(layer.keys), of_queries = as_matrix(layer.queries)
        cdef Matrix of_distances = as_matrix(layer.distances)
        cdef float[:, ::1] projected, keys, queries, distances, partial, total
        projected, keys, queries, distances, partial, total = scratch
        cdef Found found = Found(&keys[0, 0], &queries[0, 0], &distances[0, 0])
        cdef const Kernels *kernels = self.kernels
        cdef ptrdiff_t first = 0, count, n_words, i
        cdef float *words = &x[0, 0]
        cdef float *added = &total[0, 0]
        cdef int status = 0
        with nogil:
            while first < lengths.shape[0] and not status:
                count = n_words = 0
                while first + count < lengths.shape[0]:
                    if n_words + lengths[first + count] > total.shape[0]:
                        break
                    n_words += lengths[first + count]
                    count += 1
                status |= kernels.linear(&projection, words, n_words, NULL, &projected[0, 0])
                status |= kernels.pointers(
                    &pointers, &projected[0, 0], Sentences(count, &lengths[first]), found
                )
                status |= kernels.linear(&of_keys, found.keys, n_words, NULL, added)
                status |= kernels.linear(&of_queries, found.queries, n_words, added, &partial[0, 0])
                status |= kernels.linear(
                    &of_distances, found.distances, n_words, &partial[0, 0], added
                )
                kernels.tanh(added, n_words * x.shape[1])
                for i in range(n_words * x.shape[1]):
                    words[i] += added[i]
                words += n_words * x.shape[1]
                first += count
        check(status)

    def score_pairs(
        self, hidden_layer, output_layer, const float[:, ::1] x, const int64_t[::1] lengths,
        scratch, float[:, ::1] out,
    ):
        """Take as many words at a time as the `scratch` matrices have rows."""
        cdef float[:, ::1] pairs, hidden
        pairs, hidden = scratch
        cdef Matrix to_hidden = as_matrix(hidden_layer), to_output = as_matrix(output_layer)
        cdef const Kernels *kernels = self.kernels
        cdef ptrdiff_t size = x.shape[1], n_bytes = size * sizeof(float)
        cdef ptrdiff_t first = 0, count, row, sentence = 0, sentence_end = lengths[0]
        cdef int status = 0
        with nogil:
            while first < x.shape[0] and not status:
                count = min(pairs.shape[0], x.shape[0] - first)
                for row in range(count):
                    if first + row == sentence_end:
                        sentence += 1
                        sentence_end += lengths[sentence]
                    if first + row + 1 < sentence_end:
                        memcpy(&pairs[row, 0], &x[first + row, 0], 2 * n_bytes)
                    else:
                        memcpy(&pairs[row, 0], &x[first + row, 0], n_bytes)
                        memset(&pairs[row, size], 0, n_bytes)
                status |= kernels.linear(&to_hidden, &pairs[0, 0], count, NULL, &hidden[0, 0])
                kernels.gelu(&hidden[0, 0], count * hidden.shape[1])
                status |= kernels.linear(&to_output, &hidden[0, 0], count, NULL, &out[first, 0])
                first += count
        check(status)

    def pointers(
        self, Pointers layer, const float[:, ::1] projections, const int64_t[::1] lengths,
        float[:, ::1] keys, float[:, ::1] queries, float[:, ::1] distances,
    ):
        cdef Sentences sentences = Sentences(lengths.shape[0], &lengths[0])
        cdef Found found = Found(&keys[0, 0], &queries[0, 0], &distances[0, 0])
        with nogil:
            status = self.kernels.pointers(&layer, &projections[0, 0], sentences, found)
        check(status)

    def characters(
        self, const float[:, :, ::1] table, const float[::1] bias, const int64_t[::1] characters,
        const int64_t[::1] lengths, float[:, ::1] out,
    ):
        cdef Sentences words = Sentences(lengths.shape[0], &lengths[0])
        cdef Characters layer = Characters(
            table.shape[0], table.shape[1], table.shape[2], &table[0, 0, 0], &bias[0]
        )
        with nogil:
            status = self.kernels.characters(&layer, &characters[0], words, &out[0, 0])
        check(status)

    def tanh(self, float[:, ::1] x):
        with nogil:
            self.kernels.tanh(&x[0, 0], x.shape[0] * x.shape[1])

    def gelu(self, float[:, ::1] x):
        with nogil:
            self.kernels.gelu(&x[0, 0], x.shape[0] * x.shape[1])
