/* Runs every kernel of each instruction set on generated shapes, and prints a digest of its results.
 *
 * Every array has exactly the size that layers.py gives it, so that a sanitiser sees any stray access.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels.h"

static uint64_t state, digest;
static void *allocated[256];
static int n_allocated;

static ptrdiff_t below(ptrdiff_t limit) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (ptrdiff_t)((state >> 33) % (uint64_t)limit);
}

static void *allocate(size_t size) { return allocated[n_allocated++] = calloc(size, 1); }

static float *floats(ptrdiff_t count, float scale) {
    float *values = allocate(count * sizeof(float));
    for (ptrdiff_t i = 0; i < count; i++) values[i] = scale * (float)(below(2001) - 1000) / 1000;
    return values;
}

static void absorb(const float *values, ptrdiff_t count) {
    for (ptrdiff_t i = 0; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, values + i, sizeof bits);
        digest = (digest ^ bits) * 1099511628211u;
    }
}

/* No weight passes 32, so eight of them stay within the bound of quantisation.py. */
static Matrix matrix(ptrdiff_t n_in, ptrdiff_t n_out) {
    ptrdiff_t depth = (n_in + BLOCK - 1) / BLOCK * BLOCK, step = PANELS * PANEL;
    ptrdiff_t width = (n_out + step - 1) / step * step;
    int8_t *weights = allocate(depth * width);
    int is_extreme = below(4) == 0;
    for (ptrdiff_t i = 0; i < depth * width; i++) weights[i] = is_extreme ? 32 : below(65) - 32;
    Matrix made = {n_in, n_out, depth, width, weights, NULL, NULL, NULL};
    made.scales = floats(n_out, 0.01f);
    made.totals = floats(n_out, 100);
    made.bias = floats(n_out, 1);
    return made;
}

static ptrdiff_t make_sentences(Sentences *sentences, ptrdiff_t longest) {
    ptrdiff_t count = 1 + below(15), total = 0;
    int64_t *lengths = allocate(count * sizeof(int64_t));
    for (ptrdiff_t i = 0; i < count; i++) total += lengths[i] = 1 + below(i ? 8 : longest);
    *sentences = (Sentences){count, lengths};
    return total;
}

static int64_t *numbers(ptrdiff_t count, ptrdiff_t limit) {
    int64_t *values = allocate(count * sizeof(int64_t));
    for (ptrdiff_t i = 0; i < count; i++) values[i] = below(limit);
    return values;
}

static int run_once(const Kernels *kernels) {
    const float scales[] = {1, 1, 1e-25f, 1e6f, 0};
    float scale = scales[below(5)];
    Sentences sentences;
    ptrdiff_t n = make_sentences(&sentences, below(4) ? 20 : 230);
    ptrdiff_t n_in = 1 + below(70), n_out = 1 + below(70), size = 1 + below(40);
    float *x = floats(n * n_in, scale), *out = floats(n * n_out, 0);
    int status = 0;

    Matrix layer = matrix(n_in, n_out);
    const float *base = below(2) ? floats(n * n_out, 1) : NULL;
    status |= kernels->linear(&layer, x, n, base, out);
    absorb(out, n * n_out);
    kernels->gelu(out, n * n_out);
    kernels->tanh(out, n * n_out);
    absorb(out, n * n_out);

    Matrix input = matrix(n_in, 4 * size), recurrent = matrix(size, 4 * size);
    Matrix square = matrix(2 * size, 4 * size);
    float *hidden = floats(n * size, 0), *gates = floats(3 * 8 * size, scale);
    float *types = floats(3 * 2 * size, scale);
    Recurrence whole = {&input, &recurrent, x, NULL, NULL, 0, 0};
    Recurrence cached = {&square, &recurrent, types, gates, numbers(n, 3), 1, 1};
    status |= kernels->lstm(&whole, sentences, hidden, size);
    absorb(hidden, n * size);
    status |= kernels->lstm(&cached, sentences, hidden, size);
    absorb(hidden, n * size);

    Pointers pointers = {1 + below(3), size, 96, 16, 0.25f, 3};
    ptrdiff_t rows = n * pointers.count;
    Found found;
    found.keys = floats(rows * size, 0);
    found.queries = floats(rows * size, 0);
    found.distances = floats(rows * 33, 0);
    status |= kernels->pointers(&pointers, floats(rows * (2 * size + 33), scale), sentences, found);
    absorb(found.keys, rows * size);
    absorb(found.queries, rows * size);
    absorb(found.distances, rows * 33);

    Characters characters = {1 + below(6), 7, n_out, NULL, NULL};
    characters.table = floats(characters.window * 7 * n_out, scale);
    characters.bias = floats(n_out, 1);
    float *features = floats(sentences.count * n_out, 0);
    status |= kernels->characters(&characters, numbers(n, 7), sentences, features);
    absorb(features, sentences.count * n_out);

    while (n_allocated) free(allocated[--n_allocated]);
    return status;
}

/* With any argument, the instruction sets are run whether or not the processor has them. */
int main(int n_arguments, char **arguments) {
    for (const Kernels *const *kernels = compiled_kernels; *kernels; kernels++) {
        if (n_arguments == 1 && !(*kernels)->is_supported()) continue;
        state = digest = 1;
        for (int round = 0; round < 40; round++)
            if (run_once(*kernels)) return 1;
        printf("%s %llx\n", (*kernels)->name, (unsigned long long)digest);
    }
    return 0;
}
