/* Pointers: each word attends to the words of its sentence that are within reach. */

enum {
    VECTOR = 16, /* floats in the widest vector */
    STRIP = 32,  /* floats that a weighted sum keeps in registers */
};

/* Write STRIP sums of `weights[t] * rows[t]`. */
INLINE void weigh_strip(
    const float *weights, ptrdiff_t weight_stride, const float *rows, ptrdiff_t row_stride,
    ptrdiff_t n_terms, float *restrict out
) {
    typedef float Floats __attribute__((vector_size(FLOAT_LANES * sizeof(float))));
    Floats sums[STRIP / FLOAT_LANES] = {0};
    for (ptrdiff_t term = 0; term < n_terms; term++) {
        float weight = weights[term * weight_stride];
#pragma GCC unroll 8
        for (int i = 0; i < STRIP / FLOAT_LANES; i++) {
            Floats part;
            memcpy(&part, rows + term * row_stride + i * FLOAT_LANES, sizeof part);
            sums[i] += weight * part;
        }
    }
    memcpy(out, sums, sizeof sums);
}

/* Write the sum of `weights[t] * rows[t]`. Each row is read up to a multiple of STRIP. */
static __attribute__((noinline)) TARGET void weighted_sum(
    const float *weights, ptrdiff_t weight_stride, const float *rows, ptrdiff_t row_stride,
    ptrdiff_t n_terms, float *restrict out, ptrdiff_t count
) {
    ptrdiff_t done = 0;
    for (; done + STRIP <= count; done += STRIP)
        weigh_strip(weights, weight_stride, rows + done, row_stride, n_terms, out + done);
    if (done == count) return;
    float last[STRIP];
    weigh_strip(weights, weight_stride, rows + done, row_stride, n_terms, last);
    memcpy(out + done, last, (count - done) * sizeof(float));
}

INLINE float sum(const float *terms, ptrdiff_t count) {
    float total = 0;
    for (ptrdiff_t i = 0; i < count; i++) total += terms[i];
    return total;
}

/* Also overwrites what follows the scores, up to a multiple of VECTOR. */
INLINE void softmax(float *restrict scores, ptrdiff_t count, float highest) {
    for (ptrdiff_t first = 0; first < count; first += VECTOR)
#pragma GCC unroll 1
        for (int i = 0; i < VECTOR; i++) scores[first + i] = fast_exp(scores[first + i] - highest);
    float share = 1 / sum(scores, count);
    for (ptrdiff_t first = 0; first < count; first += VECTOR)
#pragma GCC unroll 1
        for (int i = 0; i < VECTOR; i++) scores[first + i] *= share;
}

/* One pointer in one sentence. Row i of `shares` has word i's attention, centred on `reach`. */
static TARGET void point(
    const Pointers *layer, const float *projections, ptrdiff_t n_words, Found out,
    float *transposed, float *shares
) {
    ptrdiff_t size = layer->size, near = layer->near, n_buckets = 2 * near + 1;
    ptrdiff_t reach = MIN(layer->reach, n_words - 1), band = 2 * reach + 1;
    ptrdiff_t stride = layer->count * (2 * size + n_buckets);
    const float *queries = projections, *keys = projections + size;
    for (ptrdiff_t word = 0; word < n_words; word++)
        for (ptrdiff_t i = 0; i < size; i++)
            transposed[i * n_words + word] = keys[word * stride + i];

    for (ptrdiff_t word = 0; word < n_words; word++) {
        ptrdiff_t first = MAX(0, word - reach), count = MIN(n_words, word + reach + 1) - first;
        const float *by_distance = projections + word * stride + 2 * size;
        float *own = shares + word * band + reach + first - word;
        /* Whole strips are quicker. They spill over only into rows that are still to be written. */
        ptrdiff_t padded = (count + STRIP - 1) / STRIP * STRIP;
        weighted_sum(queries + word * stride, 1, transposed + first, n_words, size, own, padded);
        /* Words from `close` to before `far` have a bucket each; the others share the outer two. */
        ptrdiff_t close = MAX(0, word - near - first), far = MIN(count, word + near + 1 - first);
        ptrdiff_t shift = first - word + near;
        float scale = layer->query_scale, highest = -__builtin_inff();
        for (ptrdiff_t i = 0; i < count; i++) {
            own[i] = own[i] * scale + by_distance[MIN(MAX(i + shift, 0), 2 * near)];
            highest = MAX(own[i], highest);
        }
        softmax(own, count, highest);
        float *pointed_at = out.keys + word * layer->count * size;
        weighted_sum(own, 1, keys + first * stride, stride, count, pointed_at, size);
        float *spread = out.distances + word * layer->count * n_buckets;
        memset(spread, 0, n_buckets * sizeof(float));
        scale = layer->distance_scale;
        for (ptrdiff_t i = close; i < far; i++) spread[i + shift] = scale * own[i];
        spread[0] += scale * sum(own, close);
        spread[2 * near] += scale * sum(own + far, count - far);
    }
    for (ptrdiff_t word = 0; word < n_words; word++) {
        ptrdiff_t first = MAX(0, word - reach), count = MIN(n_words, word + reach + 1) - first;
        const float *incoming = shares + first * band + reach + word - first;
        float *gathered = out.queries + word * layer->count * size;
        weighted_sum(incoming, band - 1, queries + first * stride, stride, count, gathered, size);
    }
}

/* Needs `2 * near + 1 >= STRIP`, so that reading a whole strip of a key stays in its row. */
static TARGET int pointers(
    const Pointers *layer, const float *projections, Sentences sentences, Found out
) {
    ptrdiff_t longest = 1, size = layer->size, n_buckets = 2 * layer->near + 1;
    for (ptrdiff_t i = 0; i < sentences.count; i++) longest = MAX(longest, sentences.lengths[i]);
    float *transposed = calloc(layer->size * longest + STRIP, sizeof(float));
    float *shares = malloc((longest * (2 * MIN(layer->reach, longest) + 1) + STRIP) * sizeof(float));
    int is_open = transposed && shares;
    ptrdiff_t start = 0;
    for (ptrdiff_t i = 0; is_open && i < sentences.count; i++) {
        for (ptrdiff_t pointer = 0; pointer < layer->count; pointer++) {
            ptrdiff_t at = start + pointer;
            Found own = {out.keys + at * size, out.queries + at * size, out.distances + at * n_buckets};
            const float *projected = projections + at * (2 * size + n_buckets);
            point(layer, projected, sentences.lengths[i], own, transposed, shares);
        }
        start += sentences.lengths[i] * layer->count;
    }
    free(transposed);
    free(shares);
    return is_open ? 0 : -1;
}
