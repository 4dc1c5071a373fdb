/* Loops over a reading's views and their peaks. As in loops.h, each copy gives the same bits. */

#pragma once
#include "../loops.h"

enum { N_VIEWS = 16, N_SCORED = 14, N_CHANNELS = 2 * N_VIEWS };

#define MORE(a, b) ((a) > (b) ? (a) : (b))
#define LESS(a, b) ((a) < (b) ? (a) : (b))
#define EACH(i, n) KEEP_LOOP for (int i = 0; i < (n); i++)
#if defined(__GNUC__) && !defined(__clang__)
#define KEEP_LOOP _Pragma("GCC unroll 2") /* a loop that is unrolled whole is not vectorised */
#else
#define KEEP_LOOP
#endif

/* `yes ? a : b`, by a mask. */
static inline float chosen(int32_t yes, float a, float b) {
    int32_t first, second;
    memcpy(&first, &a, sizeof a);
    memcpy(&second, &b, sizeof b);
    first = (first & -yes) | (second & ~-yes);
    memcpy(&a, &first, sizeof a);
    return a;
}

/* log2 of a size of 0 or more, to within 0.01. It is -127 at 0. */
static inline float octaves(float size) {
    int32_t bits;
    memcpy(&bits, &size, sizeof bits);
    float part = (float)(bits & 0x7FFFFF) * (1.0f / 0x800000);
    return (float)((bits >> 23) - 127) + part * (1.3466f - 0.3466f * part);
}

/* Each of these takes `n` rows of peaks, which are the upper halves of floats. */

LOOP void highest_peaks(int16_t *__restrict marks, const int16_t *__restrict peaks, ptrdiff_t n) {
    int16_t most[N_CHANNELS] = {0};
    for (; n > 0; n--, peaks += N_CHANNELS)
        for (int c = 0; c < N_CHANNELS; c++) most[c] = MORE(most[c], peaks[c]);
    memcpy(marks, most, sizeof most);
}

/* A bit at a time, which needs no sorting. */
LOOP void upper_quartiles(int16_t *__restrict marks, const int16_t *__restrict peaks, ptrdiff_t n) {
    int16_t found[N_CHANNELS] = {0}, quarter = (int16_t)(n / 4);
    for (int16_t bit = 1 << 14; bit >= 4; bit >>= 1) {
        int16_t tried[N_CHANNELS], above[N_CHANNELS] = {0};
        for (int c = 0; c < N_CHANNELS; c++) tried[c] = found[c] | bit;
        for (const int16_t *row = peaks; row < peaks + n * N_CHANNELS; row += N_CHANNELS)
            for (int c = 0; c < N_CHANNELS; c++) above[c] += row[c] >= tried[c];
        for (int c = 0; c < N_CHANNELS; c++) found[c] = above[c] > quarter ? tried[c] : found[c];
    }
    memcpy(marks, found, sizeof found);
}

LOOP void first_and_third(int16_t *__restrict first, int16_t *__restrict third,
                          const int16_t *__restrict peaks, ptrdiff_t n) {
    int16_t one[N_CHANNELS] = {0}, two[N_CHANNELS] = {0}, three[N_CHANNELS] = {0};
    for (; n > 0; n--, peaks += N_CHANNELS)
        for (int c = 0; c < N_CHANNELS; c++) {
            int16_t under_one = LESS(one[c], peaks[c]), under_two = LESS(two[c], under_one);
            one[c] = MORE(one[c], peaks[c]);
            two[c] = MORE(two[c], under_one);
            three[c] = MORE(three[c], under_two);
        }
    memcpy(first, one, sizeof one);
    memcpy(third, three, sizeof three);
}

/* A reading that has only strayed one way is not surprised by every step the other: in `logs`, a
 * side is at least a quarter of the opposite one. */
LOOP void unpack_marks(float *__restrict sizes, float *__restrict logs,
                       const int16_t *__restrict marks, float least) {
    for (int c = 0; c < N_CHANNELS; c++) {
        int32_t bits = marks[c] * 65536;
        float size;
        memcpy(&size, &bits, sizeof size);
        sizes[c] = MORE(size, least);
    }
    for (int v = 0; v < N_VIEWS; v++) {
        float down = MORE(sizes[v], 1e-30f), up = MORE(sizes[N_VIEWS + v], 1e-30f);
        logs[v] = octaves(MORE(down, 0.25f * up));
        logs[N_VIEWS + v] = octaves(MORE(up, 0.25f * down));
    }
}

/* The loops below keep each choice in a loop of its own. Together, compilers turn them into
 * branches or masked stores, which take several times as long. */

/* Sets each view against the logarithms of two marks, and returns the reading's rank: the mean
 * standing of its scored views, plus the highest over a record. */
LOOP float stand_views(const float *__restrict views, const float *__restrict usual,
                       const float *__restrict record, float *__restrict over_usual,
                       float *__restrict over_record, float *__restrict runs) {
    static const float scored[N_VIEWS] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 0};
    float a[N_VIEWS], b[N_VIEWS], total[N_VIEWS], most[N_VIEWS];
    EACH(v, N_VIEWS) {
        float size = octaves(fabsf(views[v]));
        a[v] = size - chosen(views[v] > 0, usual[N_VIEWS + v], usual[v]);
        b[v] = size - chosen(views[v] > 0, record[N_VIEWS + v], record[v]);
    }
    EACH(v, N_VIEWS) runs[v] = chosen(a[v] > 0, runs[v] + 1, 0.0f);
    EACH(v, N_VIEWS) a[v] = LESS(a[v], 6.0f);
    EACH(v, N_VIEWS) b[v] = LESS(b[v], 4.0f);
    EACH(v, N_VIEWS) over_usual[v] = MORE(a[v], -3.0f);
    EACH(v, N_VIEWS) over_record[v] = MORE(b[v], -4.0f);
    EACH(v, N_VIEWS) most[v] = chosen(scored[v] > 0, over_record[v], -4.0f);
    EACH(v, N_VIEWS) a[v] = MORE(a[v], -1.0f);
    EACH(v, N_VIEWS) b[v] = MORE(b[v], -1.5f);
    EACH(v, N_VIEWS) total[v] = (a[v] + b[v]) * scored[v];
    EACH(v, 8) total[v] += total[8 + v];
    EACH(v, 8) most[v] = MORE(most[v], most[8 + v]);
    EACH(v, 4) total[v] += total[4 + v];
    EACH(v, 4) most[v] = MORE(most[v], most[4 + v]);
    float sum = (total[0] + total[2]) + (total[1] + total[3]);
    float left = MORE(most[0], most[2]), right = MORE(most[1], most[3]);
    return sum * (1.0f / N_SCORED) + MORE(left, right);
}

LOOP void pool_views(float *__restrict most, float *__restrict pooled,
                     const float *__restrict over_record, const float *__restrict over_usual) {
    float over[N_VIEWS];
    EACH(v, N_VIEWS) most[v] = MORE(most[v], over_record[v]);
    EACH(v, N_VIEWS) over[v] = MORE(over_usual[v] + 2, 0.0f);
    EACH(v, N_VIEWS) over[v] = LESS(over[v], 6.0f);
    EACH(v, N_VIEWS) pooled[v] += over[v] * over[v];
}

LOOP void raise_peaks(float *__restrict peaks, const float *__restrict views) {
    EACH(v, N_VIEWS) peaks[v] = MORE(-views[v], peaks[v]);
    EACH(v, N_VIEWS) peaks[N_VIEWS + v] = MORE(views[v], peaks[N_VIEWS + v]);
}

/* Moves the means of 2, 8 and 32 values, and the robust ones of 32, 128 and 500, which one value
 * can pull only by three times their usual pull. Two more fill the vector. */
static inline void pull_means(float *__restrict means, float *__restrict pulls, float deviation,
                              float young, float share, float least, float width) {
    static const float shares[8] = {1 / 2., 1 / 8., 1 / 32., 1 / 32., 1 / 128., 1 / 500., 0, 0};
    static const float reaches[8] = {1e30, 1e30, 1e30, 3, 3, 3, 3, 3};
    float limit[8], pull[8];
    young = LESS(young, 1 / 32.0f);
    EACH(i, 8) limit[i] = LESS(1e30f, reaches[i] * pulls[i]);
    EACH(i, 8) {
        float most = limit[i] + least, wanted = LESS(deviation - means[i], most);
        pull[i] = MORE(wanted, -most);
        pulls[i] += (LESS(width, fabsf(pull[i])) + 1e-20f - pulls[i]) * share;
        means[i] += pull[i] * MORE(young, shares[i]);
    }
}
