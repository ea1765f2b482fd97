/* Products of rows of floats with a matrix of 8-bit weights.
 *
 * The row [-1, 0, 3] spans 4, so one step is 4 / 127 and its codes are [0, 32, 127]. Its product
 * with a column of weights is `step * (codes . weights) + lowest * sum(weights)`, times the scale of
 * that column.
 */

enum {
    ROWS = 12,      /* multiplied at once, so that each panel is fetched once for all of them */
    TOP_CODE = 127, /* with 7 bits, AVX2's 16-bit sums cannot overflow */
    RUN = 64,       /* codes that fill the widest vector */
    TILE_WIDTH = TILE_PANELS * PANEL,
};

/* Some rows on their way through a matrix. Input i of row r is `lowest[r] + step[r] * code`. */
typedef struct {
    const Matrix *matrix;
    uint8_t *codes; /* [ROWS][depth] */
    float lowest[ROWS], step[ROWS];
} Product;

INLINE int open_product(Product *product, const Matrix *matrix) {
    product->matrix = matrix;
    product->codes = allocate_lines(ROWS * matrix->depth);
    return product->codes != NULL;
}

INLINE void close_product(Product *product) { free(product->codes); }

/* Find a row's extremes, which always span zero. */
INLINE void find_extremes(const float *x, ptrdiff_t count, float *lowest, float *highest) {
    /* Compilers vectorise the maxima of integers, but not those of floats. */
    int32_t highest_bits = 0;
    uint32_t lowest_bits = 0x80000000u;
    for (ptrdiff_t i = 0; i < count; i++) {
        int32_t bits;
        memcpy(&bits, x + i, sizeof bits);
        highest_bits = MAX(highest_bits, bits);
        lowest_bits = MAX(lowest_bits, (uint32_t)bits);
    }
    memcpy(highest, &highest_bits, sizeof *highest);
    memcpy(lowest, &lowest_bits, sizeof *lowest);
}

INLINE void round_to_codes(
    const float *restrict x, float lowest, float steps_per_unit, uint8_t *restrict codes,
    ptrdiff_t count
) {
#pragma GCC unroll 1 /* so that the loop is vectorised, and not first unrolled */
    for (ptrdiff_t i = 0; i < count; i++)
        codes[i] = (uint8_t)(int32_t)((x[i] - lowest) * steps_per_unit + 0.5f);
}

/* Round each row to 128 even steps between its extremes.
 *
 * All the extremes are found first, so that the rounding of a row never waits for its own. */
static TARGET void quantise(Product *product, const float *const *rows, int n_rows) {
    ptrdiff_t count = product->matrix->n_in;
    float highest[ROWS];
    for (int row = 0; row < n_rows; row++)
        find_extremes(rows[row], count, &product->lowest[row], &highest[row]);
    for (int row = 0; row < n_rows; row++) {
        uint8_t *codes = product->codes + row * product->matrix->depth;
        float lowest = product->lowest[row], range = highest[row] - lowest;
        if (!(range > 1e-20f && range < 1e30f)) { /* a row of zeros, or one that has overflowed */
            memset(codes, 0, count);
            product->lowest[row] = product->step[row] = 0;
            continue;
        }
        product->step[row] = range / TOP_CODE;
        float steps_per_unit = TOP_CODE / range;
        if (count < RUN) round_to_codes(rows[row], lowest, steps_per_unit, codes, count);
        /* The last run overlaps the one before, since a leftover would be rounded one by one. */
        for (ptrdiff_t done = 0; count >= RUN && done < count; done += RUN) {
            ptrdiff_t first = MIN(done, count - RUN);
            round_to_codes(rows[row] + first, lowest, steps_per_unit, codes + first, RUN);
        }
    }
}

/* Write `base` plus the sums of one row of a tile, as floats again. */
INLINE void add_sums(
    const int32_t *restrict sums, float lowest, float step, const float *restrict scales,
    const float *restrict totals, const float *restrict base, float *restrict out, ptrdiff_t count
) {
#pragma GCC unroll 1
    for (ptrdiff_t i = 0; i < count; i++)
        out[i] = base[i] + scales[i] * (step * (float)sums[i] + lowest * totals[i]);
}

/* Write `bases[row]` plus the product of each quantised row to `outs[row]`, which lies elsewhere. */
static TARGET void multiply(
    const Product *product, int n_rows, const float *const *bases, float *const *outs
) {
    const Matrix *matrix = product->matrix;
    ptrdiff_t depth = matrix->depth, n_out = matrix->n_out;
    int32_t sums[ROWS][TILE_WIDTH] __attribute__((aligned(CACHE_LINE)));
    for (ptrdiff_t column = 0; column < n_out; column += TILE_WIDTH) {
        const int8_t *panels = matrix->weights + column * depth;
        for (int row = 0; row < n_rows; row += TILE_ROWS) {
            const uint8_t *codes = product->codes + row * depth;
            /* A whole tile with idle rows is quicker than two rows one by one. */
            if (row + 1 < n_rows) tile(TILE_ROWS, codes, panels, depth, sums[row], TILE_WIDTH);
            else tile(1, codes, panels, depth, sums[row], TILE_WIDTH);
        }
        const float *scales = matrix->scales + column, *totals = matrix->totals + column;
        for (int row = 0; row < n_rows; row++) {
            float lowest = product->lowest[row], step = product->step[row];
            const float *base = bases[row] + column;
            float *out = outs[row] + column;
            if (n_out - column >= TILE_WIDTH)
                add_sums(sums[row], lowest, step, scales, totals, base, out, TILE_WIDTH);
            else add_sums(sums[row], lowest, step, scales, totals, base, out, n_out - column);
        }
    }
}

static TARGET int linear(
    const Matrix *matrix, const float *x, ptrdiff_t n_rows, const float *base, float *out
) {
    Product product;
    if (!open_product(&product, matrix)) return -1;
    for (ptrdiff_t first = 0; first < n_rows; first += ROWS) {
        int count = (int)MIN(ROWS, n_rows - first);
        const float *rows[ROWS], *bases[ROWS];
        float *outs[ROWS];
        for (int i = 0; i < count; i++) {
            rows[i] = x + (first + i) * matrix->n_in;
            bases[i] = base ? base + (first + i) * matrix->n_out : matrix->bias;
            outs[i] = out + (first + i) * matrix->n_out;
        }
        quantise(&product, rows, count);
        multiply(&product, count, bases, outs);
    }
    close_product(&product);
    return 0;
}
