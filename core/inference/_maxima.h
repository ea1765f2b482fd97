/* The highest of a row's scores, each with a penalty that is 0 or else minus infinity.
 *
 * Compilers do not vectorise the maximum of floats by themselves, so it is written on their
 * portable vectors of four.
 */
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef float Four __attribute__((vector_size(16)));
typedef int32_t FourFlags __attribute__((vector_size(16)));

static inline Four higher(Four scores, Four others) {
    FourFlags is_higher = scores > others;
    return (Four)(((FourFlags)scores & is_higher) | ((FourFlags)others & ~is_higher));
}

static inline Four penalised(const float *row, const float *penalties) {
    Four scores, added;
    memcpy(&scores, row, sizeof scores);
    memcpy(&added, penalties, sizeof added);
    return scores + added;
}

static inline float penalised_maximum(const float *row, const float *penalties, ptrdiff_t count) {
    Four even = {-INFINITY, -INFINITY, -INFINITY, -INFINITY}, odd = even;
    ptrdiff_t done = 0;
    for (; done + 8 <= count; done += 8) {
        even = higher(penalised(row + done, penalties + done), even);
        odd = higher(penalised(row + done + 4, penalties + done + 4), odd);
    }
    Four maxima = higher(even, odd);
    float best = -INFINITY;
    for (int i = 0; i < 4; i++) best = maxima[i] > best ? maxima[i] : best;
    for (; done < count; done++) {
        float score = row[done] + penalties[done];
        best = score > best ? score : best;
    }
    return best;
}

static inline void prefetch_row(const float *row, ptrdiff_t count) {
    for (ptrdiff_t i = 0; i < count + 15; i += 16) __builtin_prefetch(row + i);
}
