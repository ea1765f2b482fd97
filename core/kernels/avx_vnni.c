/* x86-64 with AVX-VNNI, as in Intel's desktop processors since Alder Lake. */
#include "kernels.h"
#ifdef HAS_AVX_VNNI
#include <cpuid.h>
#include <immintrin.h>

#define TARGET __attribute__((target("avx2,avxvnni")))
enum { TILE_ROWS = 6, TILE_PANELS = 1, LANES = 8, FLOAT_LANES = 8 };
typedef __m256i Vector;
#define SPLAT(number) _mm256_set1_epi32(number)
#define LOAD(address) _mm256_loadu_si256((const __m256i *)(address))
#define STORE(address, vector) _mm256_storeu_si256((__m256i *)(address), vector)
#define DOT(sums, codes, weights) _mm256_dpbusd_avx_epi32(sums, codes, weights)

static int is_supported(void) {
    unsigned eax, ebx, ecx, edx;
    /* Not every compiler that emits these instructions can ask for them by name. */
    int has_leaf = __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx);
    return __builtin_cpu_supports("avx2") && has_leaf && (eax >> 4 & 1);
}

#include "dot_tile.h"
#include "layers.h"

const Kernels avx_vnni_kernels = KERNELS("avx-vnni");
#endif
