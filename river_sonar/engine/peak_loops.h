/* Loops over a reading's views and their peaks. As in loops.h, each copy gives the same bits. */

#pragma once
#include "loops.h"

enum { N_VIEWS = 16, N_SCORED = 14, N_CHANNELS = 2 * N_VIEWS };

#define MORE(a, b) ((a) > (b) ? (a) : (b))
#define LESS(a, b) ((a) < (b) ? (a) : (b))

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

/* Sets each view against the logarithms of two marks, and returns the reading's rank: the mean
 * standing of its scored views, plus the highest over a record. */
LOOP float stand_views(const float *__restrict views, const float *__restrict usual,
                       const float *__restrict record, float *__restrict over_usual,
                       float *__restrict over_record, float *__restrict runs) {
    float totals[N_VIEWS], most[N_VIEWS];
    for (int v = 0; v < N_VIEWS; v++) {
        float size = octaves(fabsf(views[v]));
        float usual_down = usual[v], usual_up = usual[N_VIEWS + v];
        float record_down = record[v], record_up = record[N_VIEWS + v], run = runs[v] + 1;
        float a = size - (views[v] > 0 ? usual_up : usual_down);
        float b = size - (views[v] > 0 ? record_up : record_down);
        a = LESS(a, 6.0f), b = LESS(b, 4.0f);
        over_usual[v] = MORE(a, -3.0f);
        over_record[v] = b = MORE(b, -4.0f);
        runs[v] = a > 0 ? run : 0.0f;
        a = MORE(a, -1.0f) + MORE(b, -1.5f);
        totals[v] = v < N_SCORED ? a : 0.0f;
        most[v] = v < N_SCORED ? b : -4.0f;
    }
    for (int half = N_VIEWS / 2; half; half /= 2)
        for (int v = 0; v < half; v++) {
            totals[v] += totals[half + v];
            most[v] = MORE(most[v], most[half + v]);
        }
    return totals[0] * (1.0f / N_SCORED) + most[0];
}

LOOP void pool_views(float *__restrict most, float *__restrict pooled,
                     const float *__restrict over_record, const float *__restrict over_usual) {
    for (int v = 0; v < N_VIEWS; v++) {
        float over = over_usual[v] + 2;
        over = MORE(over, 0.0f);
        over = LESS(over, 6.0f);
        most[v] = MORE(most[v], over_record[v]);
        pooled[v] += over * over;
    }
}
