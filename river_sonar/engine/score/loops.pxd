cdef extern from "peak_loops.h" nogil:
    float stand_views(
        const float* views, const float* usual, const float* record, float* over_usual,
        float* over_record, float* runs,
    )
    void pool_views(float* most, float* pooled, const float* over_record, const float* over_usual)
