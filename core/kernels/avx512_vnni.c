/* x86-64 with AVX-512 VNNI: Intel's servers since Cascade Lake, and AMD since Zen 4. */
#include "kernels.h"
#ifdef HAS_X86
#include <immintrin.h>

#define TARGET __attribute__((target("avx512f,avx512bw,avx512vl,avx512vnni")))
enum { TILE_ROWS = 6, TILE_PANELS = 2, LANES = 16, FLOAT_LANES = 16 };
typedef __m512i Vector;
#define SPLAT(number) _mm512_set1_epi32(number)
#define LOAD(address) _mm512_loadu_si512(address)
#define STORE(address, vector) _mm512_storeu_si512(address, vector)
#define DOT(sums, codes, weights) _mm512_dpbusd_epi32(sums, codes, weights)

static int is_supported(void) {
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw")
        && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni");
}

#include "dot_tile.h"
#include "layers.h"

const Kernels avx512_vnni_kernels = KERNELS("avx512-vnni");
#endif
