/* The layers, in plain C that each instruction set's file includes and the compiler vectorises.
 *
 * That file defines TARGET (the functions' attribute), FLOAT_LANES (the floats in a vector),
 * TILE_ROWS, TILE_PANELS and `tile`, which multiplies a few rows of 7-bit codes by a few panels of
 * weights. Its sums are whole numbers, and so exact. Everything else is a fixed sequence of IEEE
 * additions, multiplications and divisions: nothing is fused or reordered, and no library function
 * is called. So every instruction set gives the same bits, and a word's result does not depend on
 * the other rows that it is computed with.
 */
#include <stdlib.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline)) TARGET
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

enum { CACHE_LINE = 64 };

/* Return zeroed memory that starts on a cache line, so that no vector straddles two. */
INLINE void *allocate_lines(size_t size) {
    size = (size + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
    void *memory = NULL;
    return posix_memalign(&memory, CACHE_LINE, size) ? NULL : memset(memory, 0, size);
}

INLINE void prefetch(const float *row, ptrdiff_t count) {
    for (ptrdiff_t i = 0; i < count; i += CACHE_LINE / sizeof(float))
        __builtin_prefetch(row + i, 0, 2);
}

#include "elementary.h"
#include "products.h"
#include "lstm.h"
#include "pointers.h"
#include "characters.h"

#define KERNELS(name) \
    {name, is_supported, linear, lstm, pointers, characters, apply_tanh, apply_gelu}
