cdef extern from "loops.h" nogil:
    double dot(const double* a, const double* b, Py_ssize_t n)
    void add_scaled(double* y, const double* x, double a, Py_ssize_t n)
    void add_squares(double* y, const double* x, double a, Py_ssize_t n)
    void add_shifted(double* y, const double* x, double a, Py_ssize_t n)
    Py_ssize_t any_nan(const double* x, Py_ssize_t n)
    void multiply(double* y, double a, Py_ssize_t n)
    void add_rows(
        double* y, const double* rows, const double* weights,
        Py_ssize_t n_rows, Py_ssize_t n, Py_ssize_t stride,
    )
    void inverse_eighth_power(double* y, Py_ssize_t n)
    void compress(
        double* z, const double* x, const double* mean, const double* slope, const double* gain,
        Py_ssize_t n,
    )
    void waves(double* phases, double* sines, double scale, Py_ssize_t n)
