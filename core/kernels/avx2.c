/* x86-64 with AVX2. */
#include "kernels.h"
#ifdef HAS_X86
#include <immintrin.h>
#include <string.h>

#define TARGET __attribute__((target("avx2")))
enum { TILE_ROWS = 3, TILE_PANELS = 1, HALVES = 2, FLOAT_LANES = 8 };

static int is_supported(void) { return __builtin_cpu_supports("avx2"); }

/* A block's products are summed in 16 bits before they are widened, which saves a third of the
 * instructions. quantisation.py bounds the weights so that these sums cannot overflow. */
static inline __attribute__((always_inline)) TARGET void tile(
    int n_rows, const uint8_t *codes, const int8_t *panel, ptrdiff_t depth, int32_t *sums,
    ptrdiff_t width
) {
    __m256i wide[TILE_ROWS][HALVES], narrow[TILE_ROWS][HALVES];
    for (int row = 0; row < n_rows; row++)
        for (int half = 0; half < HALVES; half++) wide[row][half] = _mm256_setzero_si256();
    for (ptrdiff_t block = 0; block < depth; block += BLOCK) {
#pragma GCC unroll 4
        for (int step = 0; step < BLOCK; step += QUAD) {
            const __m256i *weights = (const __m256i *)(panel + (block + step) * PANEL);
            for (int row = 0; row < n_rows; row++) {
                int32_t quad;
                memcpy(&quad, codes + row * depth + block + step, QUAD);
                __m256i inputs = _mm256_set1_epi32(quad);
                for (int half = 0; half < HALVES; half++) {
                    __m256i pairs = _mm256_maddubs_epi16(inputs, _mm256_loadu_si256(weights + half));
                    narrow[row][half] = step ? _mm256_add_epi16(narrow[row][half], pairs) : pairs;
                    /* GCC would otherwise put the additions off, and run out of registers. */
                    __asm__("" : "+x"(narrow[row][half]));
                }
            }
        }
        for (int row = 0; row < n_rows; row++)
            for (int half = 0; half < HALVES; half++) {
                __m256i widened = _mm256_madd_epi16(narrow[row][half], _mm256_set1_epi16(1));
                wide[row][half] = _mm256_add_epi32(wide[row][half], widened);
            }
    }
    for (int row = 0; row < n_rows; row++)
        for (int half = 0; half < HALVES; half++)
            _mm256_storeu_si256((__m256i *)(sums + row * width) + half, wide[row][half]);
}

#include "layers.h"

const Kernels avx2_kernels = KERNELS("avx2");
#endif
