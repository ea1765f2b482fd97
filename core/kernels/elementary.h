/* Elementary functions, from additions, multiplications and divisions alone. */

/* Floats of one sign are ordered as their bits are, and integer minima compile to less code. */
INLINE float clamp(float x, float bound) {
    int32_t bits, bound_bits;
    memcpy(&bits, &x, sizeof bits);
    memcpy(&bound_bits, &bound, sizeof bound_bits);
    bits = (bits & INT32_MIN) | MIN(bits & INT32_MAX, bound_bits);
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* The Pade approximant of order 7 over 6, which is within 1e-4 everywhere. */
INLINE float fast_tanh(float x) {
    x = clamp(x, 4.97f);
    float square = x * x;
    float above = x * (135135.f + square * (17325.f + square * (378.f + square)));
    return above / (135135.f + square * (62370.f + square * (3150.f + square * 28.f)));
}

INLINE float fast_sigmoid(float x) { return 0.5f + 0.5f * fast_tanh(0.5f * x); }

/* For x <= 0: a Taylor series for exp(x / 32), squared five times. */
INLINE float fast_exp(float x) {
    x = clamp(x, 30.f) * (1.f / 32);
    float y = 1.f + x * (1.f + x * (0.5f + x * (1.f / 6 + x * (1.f / 24 + x * (1.f / 120)))));
    for (int i = 0; i < 5; i++) y *= y;
    return y;
}

static TARGET void apply_tanh(float *x, ptrdiff_t count) {
    for (ptrdiff_t i = 0; i < count; i++) x[i] = fast_tanh(x[i]);
}

static TARGET void apply_gelu(float *x, ptrdiff_t count) {
    for (ptrdiff_t i = 0; i < count; i++) {
        float value = x[i];
        float inner = value * (0.7978846f + 0.03567741f * value * value);
        x[i] = value * (0.5f + 0.5f * fast_tanh(inner));
    }
}
