"""What was found of each row of a batch. Several models may fill in their own rows."""

cimport cython

import numpy as np

cdef enum:
    SCORE, P_VALUE, THRESHOLD

cdef enum:
    ALARM, RESTART, EXTREME


@cython.final
cdef class Verdicts:
    def __init__(self, Py_ssize_t size):
        self.numbers, self.flags = np.empty((3, size)), np.zeros((3, size), bool)
        self.number_cells, self.flag_cells = self.numbers, self.flags.view(np.uint8)
        self.explanations, self.usual_ranges = {}, {}

    cdef bint note(
        self, Py_ssize_t position, double score, Policy policy, bint may_wait=False
    ) except -1:
        """Returns whether the row alarms.

        P-values are quicker several at a time. With `may_wait`, end on `calibration.answer()`.
        """
        cdef double threshold = policy.threshold()
        if not 0 <= position < self.number_cells.shape[1]:
            raise IndexError(f"no row {position} among {self.number_cells.shape[1]}")
        self.number_cells[<int>SCORE, position] = score
        self.number_cells[<int>P_VALUE, position] = score
        policy.calibration.ask(&self.number_cells[<int>P_VALUE, position])
        if not may_wait:
            policy.calibration.answer()
        self.number_cells[<int>THRESHOLD, position] = threshold
        self.flag_cells[<int>ALARM, position] = score > threshold
        self.flag_cells[<int>EXTREME, position] = score > policy.calibration.extreme
        return score > threshold

    cdef int note_reasons(self, Py_ssize_t position, dict explanation, dict ranges) except -1:
        if len(ranges) > MAIN_FEATURES:
            main = list(explanation)[:MAIN_FEATURES]
            ranges = {name: ranges[name] for name in main if name in ranges}
        self.explanations[position], self.usual_ranges[position] = explanation, ranges
        return 0

    cdef void note_restart(self, Py_ssize_t position) noexcept:
        self.flag_cells[<int>RESTART, position] = True
