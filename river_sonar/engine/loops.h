/* The innermost loops. GCC builds a copy of each for AVX2 and for any x86-64, and the loader picks
 * one. Sums have a fixed order and nothing is fused, so the copies give the same bits. AVX-512 was
 * slower, by `python -m benchmarks.speed`. */

#pragma once
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined(__x86_64__) && defined(__GLIBC__) && defined(__GNUC__) && !defined(__clang__) \
    && !defined(RIVER_SONAR_PLAIN)
#define LOOP __attribute__((target_clones("avx2", "default"), unused)) static
#else
#define LOOP static inline
#endif

#define LANES 8

LOOP double dot(const double *__restrict a, const double *__restrict b, ptrdiff_t n) {
    double sums[LANES] = {0}, rest = 0;
    ptrdiff_t i = 0;
    for (; i + LANES <= n; i += LANES)
        for (int k = 0; k < LANES; k++) sums[k] += a[i + k] * b[i + k];
    for (; i < n; i++) rest += a[i] * b[i];
    return ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]))
        + rest;
}

LOOP void add_scaled(double *__restrict y, const double *__restrict x, double a, ptrdiff_t n) {
    for (ptrdiff_t i = 0; i < n; i++) y[i] += a * x[i];
}

LOOP void add_squares(double *__restrict y, const double *__restrict x, double a, ptrdiff_t n) {
    for (ptrdiff_t i = 0; i < n; i++) y[i] += a * x[i] * x[i];
}

LOOP void add_shifted(double *__restrict y, const double *__restrict x, double a, ptrdiff_t n) {
    for (ptrdiff_t i = 0; i < n; i++) y[i] += x[i] + a;
}

LOOP void multiply(double *y, double a, ptrdiff_t n) {
    for (ptrdiff_t i = 0; i < n; i++) y[i] *= a;
}

LOOP ptrdiff_t any_nan(const double *x, ptrdiff_t n) {
    ptrdiff_t found = 0;
    for (ptrdiff_t i = 0; i < n; i++) found |= x[i] != x[i];
    return found;
}

/* y += the weighted sum of rows that have n columns and begin `stride` apart. */
LOOP void add_rows(double *__restrict y, const double *__restrict rows,
                   const double *__restrict weights, ptrdiff_t n_rows, ptrdiff_t n,
                   ptrdiff_t stride) {
    ptrdiff_t j = 0, s = stride;
    for (; j + 8 <= n_rows; j += 8) { /* eight rows at once, so that y is written less often */
        const double *r = rows + j * s, *w = weights + j;
        for (ptrdiff_t i = 0; i < n; i++)
            y[i] += ((w[0] * r[i] + w[1] * r[s + i]) + (w[2] * r[2 * s + i] + w[3] * r[3 * s + i]))
                + ((w[4] * r[4 * s + i] + w[5] * r[5 * s + i])
                   + (w[6] * r[6 * s + i] + w[7] * r[7 * s + i]));
    }
    for (; j < n_rows; j++)
        for (ptrdiff_t i = 0; i < n; i++) y[i] += weights[j] * rows[j * s + i];
}

LOOP void inverse_eighth_power(double *y, ptrdiff_t n) {
    for (ptrdiff_t i = 0; i < n; i++) {
        double inverse = 1 / y[i], second = inverse * inverse, fourth = second * second;
        y[i] = fourth * fourth;
    }
}

/* The C library's log and sine take one number at a time, so these are series. */

/* For a finite x of 1 or more: x = m·2^e with m near 1, and log m = 2·atanh((m − 1)/(m + 1)). */
static inline double series_log(double x) {
    const uint64_t root_half = 0x3FE6A09E667F3BCDull, two_to_52 = 0x4330000000000000ull;
    uint64_t bits, exponent;
    double m, e;
    memcpy(&bits, &x, sizeof x);
    exponent = (bits - root_half) >> 52;
    bits -= exponent << 52;
    exponent |= two_to_52;
    memcpy(&m, &bits, sizeof m);
    memcpy(&e, &exponent, sizeof e);
    double s = (m - 1) / (m + 1), s2 = s * s, s4 = s2 * s2, s8 = s4 * s4;
    double low = (1 + s2 * (1. / 3)) + s4 * (1. / 5 + s2 * (1. / 7));
    double high = (1. / 9 + s2 * (1. / 11)) + s4 * (1. / 13 + s2 * (1. / 15));
    double series = low + s8 * (high + s8 * (1. / 17 + s2 * (1. / 19)));
    return (e - 0x1p52) * 0.6931471805599453 + 2 * s * series;
}

/* z = gain·asinh((x − mean)·slope), and 0 where x is NaN. */
LOOP void compress(double *__restrict z, const double *__restrict x, const double *__restrict mean,
                   const double *__restrict slope, const double *__restrict gain, ptrdiff_t n) {
    for (ptrdiff_t i = 0; i < n; i++) {
        double u = (x[i] - mean[i]) * slope[i];
        double size = u == u ? fabs(u) : 0;
        size = size < 1e150 ? size : 1e150;
        z[i] = gain[i] * copysign(series_log(size + sqrt(size * size + 1)), u);
    }
}

/* Phases under 1e9 become their cosines, in place, and their sines, both times `scale`. */
LOOP void waves(double *__restrict phases, double *__restrict sines, double scale, ptrdiff_t n) {
    for (ptrdiff_t i = 0; i < n; i++) {
        double turns = phases[i] * 0.15915494309189535, whole = (turns + 0x1.8p52) - 0x1.8p52;
        double a = (turns - whole) * 1.5707963267948966, q = a * a; /* a quarter of the angle */
        double s = a * (1 - q * (1. / 6 - q * (1. / 120 - q * (1. / 5040 - q * (1. / 362880
            - q * (1. / 39916800 - q * (1. / 6227020800)))))));
        double c = sqrt(1 - s * s), half_sine = 2 * s * c, half_cosine = 1 - 2 * s * s;
        sines[i] = scale * 2 * half_sine * half_cosine;
        phases[i] = scale * (1 - 2 * half_sine * half_sine);
    }
}
