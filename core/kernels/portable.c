/* Any processor, and the list of all instruction sets. */
#include "kernels.h"

#define TARGET
enum { TILE_ROWS = 1, TILE_PANELS = 1, FLOAT_LANES = 4 };

static int is_supported(void) { return 1; }

/* Write `sums[row][output]` for `n_rows` rows of `codes` and TILE_PANELS panels of weights. */
static inline void tile(
    int n_rows, const uint8_t *codes, const int8_t *panel, ptrdiff_t depth, int32_t *sums,
    ptrdiff_t width
) {
    for (int row = 0; row < n_rows; row++, codes += depth, sums += width) {
        int32_t totals[PANEL * QUAD] = {0};
        for (ptrdiff_t input = 0; input < depth; input += 2 * QUAD) {
            const int8_t *first = panel + input * PANEL, *second = first + PANEL * QUAD;
            const uint8_t *own = codes + input;
            /* Two products always fit 16 bits, which most processors multiply many at a time. */
            for (int output = 0; output < PANEL; output++)
                for (int i = 0, at = output * QUAD; i < QUAD; i++, at++)
                    totals[at] += (int16_t)(own[i] * first[at] + own[QUAD + i] * second[at]);
        }
        for (int output = 0; output < PANEL; output++) {
            const int32_t *quad = totals + output * QUAD;
            sums[output] = quad[0] + quad[1] + quad[2] + quad[3];
        }
    }
}

#include "layers.h"

const Kernels portable_kernels = KERNELS("portable");

const Kernels *const compiled_kernels[] = {
#ifdef HAS_X86
    &avx512_vnni_kernels,
#ifdef HAS_AVX_VNNI
    &avx_vnni_kernels,
#endif
    &avx2_kernels,
#endif
#ifdef HAS_ARM_DOT
    &arm_dot_kernels,
#endif
    &portable_kernels,
    NULL,
};
