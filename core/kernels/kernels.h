/* What each instruction set offers. layers.py documents the layers and checks their shapes. */
#ifndef STRUCTKIT_KERNELS_H
#define STRUCTKIT_KERNELS_H

#include <stddef.h>
#include <stdint.h>

enum {
    QUAD = 4,    /* inputs that one dot-product instruction sums for each output */
    BLOCK = 16,  /* the number of inputs is padded to a multiple of this */
    PANEL = 16,  /* outputs whose weights are stored together */
    PANELS = 2,  /* the number of panels is padded to a multiple of this */
};

/* A layer's weights in 8 bits, as quantisation.py packs them. */
typedef struct {
    ptrdiff_t n_in, n_out;
    ptrdiff_t depth, width; /* n_in and n_out with their padding */
    const int8_t *weights;  /* [width / PANEL][depth / QUAD][PANEL][QUAD] */
    const float *scales;    /* for each output, the value of one step of its weights */
    const float *totals;    /* for each output, the sum of its 8-bit weights */
    const float *bias;
} Matrix;

/* Sentences whose words follow one another. */
typedef struct {
    ptrdiff_t count;
    const int64_t *lengths;
} Sentences;

/* One direction of an LSTM. A word's input is its row of `x` or, with `rows`, row `rows[word]`.
 * If there are `gates`, the same row of them has the input's product for both directions. */
typedef struct {
    const Matrix *input, *recurrent;
    const float *x, *gates;
    const int64_t *rows;
    int backward, is_residual;
} Recurrence;

typedef struct {
    ptrdiff_t count, size; /* of the pointers, and of each one's queries and keys */
    ptrdiff_t reach, near;
    float query_scale, distance_scale;
} Pointers;

/* What the pointers find: for each word and pointer, two vectors and a share for each distance. */
typedef struct {
    float *keys, *queries, *distances;
} Found;

/* For each place in a window and each character, what it adds to the features. */
typedef struct {
    ptrdiff_t window, n_characters, n_features;
    const float *table, *bias;
} Characters;

/* The functions that return an int return 0, or -1 if they could not allocate memory. */
typedef struct {
    const char *name;
    int (*is_supported)(void);
    int (*linear)(const Matrix *, const float *x, ptrdiff_t n_rows, const float *base, float *out);
    int (*lstm)(const Recurrence *, Sentences, float *out, ptrdiff_t out_stride);
    int (*pointers)(const Pointers *, const float *projections, Sentences, Found out);
    int (*characters)(const Characters *, const int64_t *characters, Sentences words, float *out);
    void (*tanh)(float *x, ptrdiff_t count);
    void (*gelu)(float *x, ptrdiff_t count);
} Kernels;

#if defined(__x86_64__)
#define HAS_X86 1
#if defined(__clang__) ? __clang_major__ >= 14 : __GNUC__ >= 11
#define HAS_AVX_VNNI 1
#endif
#elif defined(__aarch64__) && (defined(__ARM_FEATURE_DOTPROD) || defined(__linux__))
#if defined(__ARM_FEATURE_DOTPROD) || (defined(__clang__) ? __clang_major__ >= 16 : __GNUC__ >= 10)
#define HAS_ARM_DOT 1
#endif
#endif

extern const Kernels avx512_vnni_kernels, avx_vnni_kernels, avx2_kernels;
extern const Kernels arm_dot_kernels, portable_kernels;

/* Those that were compiled, fastest first, and then NULL. */
extern const Kernels *const compiled_kernels[];

#endif
