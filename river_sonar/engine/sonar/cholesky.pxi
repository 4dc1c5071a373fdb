"""Small symmetric positive definite matrices, of which only some rows and columns are `chosen`."""


cdef inline void whiten(
    const double* matrix, Py_ssize_t stride, const Py_ssize_t* chosen, Py_ssize_t n,
    double* rows, Py_ssize_t length, double* factor,
) noexcept nogil:
    """With A = LLᵀ, replace n rows U by L⁻¹U. A column u then has the squared length uᵀA⁻¹u.

    `factor` is room for n² numbers. It gets −L, with 1/L on the diagonal.
    """
    cdef Py_ssize_t i, j, k
    cdef double total
    for i in range(n):
        for j in range(i + 1):
            total = matrix[chosen[i] * stride + chosen[j]]
            for k in range(j):
                total -= factor[i * n + k] * factor[j * n + k]
            factor[i * n + j] = 1 / sqrt(total) if j == i else -total * factor[j * n + j]
        add_rows(rows + i * length, rows, factor + i * n, i, length, length)
        multiply(rows + i * length, factor[i * n + i], length)


cdef inline void invert(
    const double* matrix, Py_ssize_t stride, const Py_ssize_t* chosen, Py_ssize_t n,
    double* inverse, double* room,
) noexcept nogil:
    """Write A⁻¹ to the chosen cells of `inverse`, which has the same stride. Needs room for 2n²."""
    cdef Py_ssize_t i, j, k
    cdef double* total = room + n * n
    for i in range(n * n):
        room[i] = i % (n + 1) == 0
    whiten(matrix, stride, chosen, n, room, n, room + n * n)
    for i in range(n):
        for j in range(n):
            total[j] = 0.0
        for k in range(i, n):
            add_scaled(total, room + k * n, room[k * n + i], n)
        for j in range(n):
            inverse[chosen[i] * stride + chosen[j]] = total[j]
