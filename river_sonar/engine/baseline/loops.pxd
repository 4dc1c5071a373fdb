from libc.stdint cimport int16_t


cdef extern from "peak_loops.h" nogil:
    void highest_peaks(int16_t* marks, const int16_t* peaks, Py_ssize_t n)
    void upper_quartiles(int16_t* marks, const int16_t* peaks, Py_ssize_t n)
    void first_and_third(int16_t* first, int16_t* third, const int16_t* peaks, Py_ssize_t n)
    void unpack_marks(float* sizes, float* logs, const int16_t* marks, float least)
