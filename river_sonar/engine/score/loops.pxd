from libc.stdint cimport int16_t


cdef extern from "score/peak_loops.h" nogil:
    void highest_peaks(int16_t* marks, const int16_t* peaks, Py_ssize_t n)
    void upper_quartiles(int16_t* marks, const int16_t* peaks, Py_ssize_t n)
    void first_and_third(int16_t* first, int16_t* third, const int16_t* peaks, Py_ssize_t n)
    void unpack_marks(float* sizes, float* logs, const int16_t* marks, float least)
    float stand_views(
        const float* views, const float* usual, const float* record, float* over_usual,
        float* over_record, float* runs,
    )
    void pool_views(float* most, float* pooled, const float* over_record, const float* over_usual)
    void raise_peaks(float* peaks, const float* views)
    void pull_means(
        float* means, float* pulls, float deviation, float young, float share, float least,
        float width,
    )
