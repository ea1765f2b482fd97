/* 64-bit Arm with the dot product of Armv8.2: Apple silicon, Graviton 2 and later. */
#include "kernels.h"
#ifdef HAS_ARM_DOT
#include <arm_neon.h>

#ifdef __ARM_FEATURE_DOTPROD
#define TARGET
static int is_supported(void) { return 1; }
#else
#include <sys/auxv.h>
#ifdef __clang__
#define TARGET __attribute__((target("dotprod")))
#else
#define TARGET __attribute__((target("arch=armv8.2-a+dotprod")))
#endif
static int is_supported(void) { return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0; }
#endif

enum { TILE_ROWS = 4, TILE_PANELS = 1, LANES = 4, FLOAT_LANES = 4 };
typedef int32x4_t Vector;
#define SPLAT(number) vdupq_n_s32(number)
#define LOAD(address) vreinterpretq_s32_s8(vld1q_s8(address))
#define STORE(address, vector) vst1q_s32(address, vector)
/* Codes of 7 bits read the same whether they are signed or not. */
#define DOT(sums, codes, weights) \
    vdotq_s32(sums, vreinterpretq_s8_s32(codes), vreinterpretq_s8_s32(weights))

#include "dot_tile.h"
#include "layers.h"

const Kernels arm_dot_kernels = KERNELS("arm-dot");
#endif
