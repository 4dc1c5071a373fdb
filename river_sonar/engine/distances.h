/* The loop of the memory of states, in single precision. See loops.h. */

#include "loops.h"

#define SLOTS 64

/* The slot nearest to a state, by weighted squares. `slots` has a row of SLOTS for each feature. */
LOOP ptrdiff_t nearest_slot(const float *__restrict slots, const float *__restrict state,
                            const float *__restrict weights, ptrdiff_t n_features,
                            ptrdiff_t n_filled, float *__restrict distance) {
    float sums[SLOTS] = {0};
    int32_t bits[SLOTS], least = INT32_MAX, first = SLOTS;
    for (ptrdiff_t j = 0; j < n_features; j++)
        for (int k = 0; k < SLOTS; k++) {
            float apart = (slots[j * SLOTS + k] - state[j]) * weights[j];
            sums[k] += apart * apart;
        }
    /* Floats that are not negative sort as their bits do, and a minimum of integers vectorises. */
    memcpy(bits, sums, sizeof bits);
    for (ptrdiff_t k = n_filled; k < SLOTS; k++) bits[k] = INT32_MAX;
    for (int k = 0; k < SLOTS; k++) least = bits[k] < least ? bits[k] : least;
    for (int k = 0; k < SLOTS; k++) {
        int32_t place = bits[k] == least ? k : SLOTS;
        first = place < first ? place : first;
    }
    *distance = sums[first];
    return first;
}
