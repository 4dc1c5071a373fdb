cimport cython
from libc.stdint cimport uint64_t

from ..engine.alarms.policy cimport Policy, Verdicts
from ..engine.baseline.rhythm cimport Moment
from ..engine.columns cimport InputRows
from ..engine.floats cimport Floats
from ..engine.health.health cimport Health
from ..engine.judge cimport Judge
from ..engine.lock cimport Lock
from ..engine.transfer cimport Transfer
from ..times.clock cimport Clock


@cython.final
cdef class MonitorBatch:
    cdef readonly InputRows source
    cdef readonly Py_ssize_t size
    cdef readonly tuple names
    cdef readonly object readings
    cdef readonly bint has_times
    cdef const double[:, ::1] cells  # the same readings
    cdef readonly unsigned char[::1] learn  # a copy, in which a fleet can veto a row
    cdef unsigned char[::1] planned  # what a row's own field says, until its health is checked
    cdef bint has_planned  # not if the rows are dicts, and none has that field
    cdef readonly const double[:] times, walls
    cdef readonly dict labels  # by category
    # Filled in as each row's health is checked: its number in events, and what their ids come from.
    cdef readonly long long[::1] rows
    cdef uint64_t[::1] digests
    cdef bint is_numbered  # the caller has given those numbers
    cdef readonly Verdicts verdicts
    cdef readonly dict causes, expected
    cdef readonly dict far_readings  # by position, as `MonitorStep` has them
    cdef readonly list events  # each with its position
    cdef double[:, :, ::1] ends
    cdef dict places  # of each reading among the ends
    cdef tuple placed_names  # a judge's, whose places have been looked up
    cdef Floats placed
    cdef Floats untold  # the reasons of alarms, as numbers, until the GIL is at hand
    cdef bint is_for_fit
    cdef float[:, ::1] features, summaries  # for the fit: each row's, for paging and for ranking
    cdef double[:] evidence

    cdef bint check_health(self, Health health, Py_ssize_t position) except -1 nogil
    cdef int add_events(self, Py_ssize_t position, list events) except -1
    cdef int note(self, Py_ssize_t position, Judge judge, Policy policy) except -1 nogil
    cdef int _keep_reasons(self, Py_ssize_t position, Judge judge) except -1 nogil
    cdef int tell_reasons(self, Judge judge) except -1
    cdef int _note_ranges(self, Py_ssize_t position, Judge judge) except -1 nogil
    cdef int _place(self, tuple names) except -1 with gil


@cython.final
cdef class MonitorStep:
    cdef readonly Lock lock
    cdef readonly Judge judge
    cdef readonly Policy policy
    cdef object tracker
    cdef Health health
    cdef public Transfer transfer  # while it is being fitted to a key, as a copy of a peer's
    cdef Clock clock
    cdef Moment now
    cdef object time_field  # or None
    cdef tuple category_fields
    cdef object planned_field, calendar  # or None
    cdef bint has_planned  # a row has had that field
    cdef double day  # the last that the calendar was asked about
    cdef double per_row, per_second  # the budget
    cdef public double rate  # what it comes to for each row
    cdef public double last_time, gap, n_gaps
    cdef double wake_row, wake_time  # when the incidents want to look at the faults again
    cdef public long long check_row  # at which to warn of fields that have not come, or -1
    cdef public bint drift_detected
    # Of the latest row: the readings that are far outside their ranges and have not paged yet,
    # each with the widths by which, negative if below. None if there are none.
    cdef readonly dict far_readings

    cdef int read(self, x) except -1
    cdef int read_at(self, MonitorBatch batch, Py_ssize_t position, bint learn) except -1 nogil
    cdef int read_labels(self, MonitorBatch batch, Py_ssize_t position) except -1 with gil
    cdef int look(self, bint learn) except -1 nogil
    cdef int look_up_day(self) except -1 with gil
    cdef int make_ready(self) except -1 with gil
    cdef void pass_over(self) noexcept with gil
    cdef bint step(self, bint learn) except -1 nogil
    cdef inline bint has_news(self) noexcept nogil
    cdef list settle(self, bint learn, long long row, uint64_t digest)
    cdef dict find_far_readings(self)
    cdef int calibrate(self, bint is_held) except -1 nogil
    cdef void follow_budget(self) noexcept nogil
    cdef void set_bar(self) noexcept nogil
    cdef bint is_calm(self) noexcept nogil
    cdef int take_rows(
        self, MonitorBatch batch, Py_ssize_t position, Py_ssize_t n, const Py_ssize_t* following
    ) except -1
    cdef Py_ssize_t take_row(
        self, MonitorBatch batch, Py_ssize_t position, const Py_ssize_t* following
    ) except -2 nogil
    cdef int settle_health(self, MonitorBatch batch, Py_ssize_t position) except -1 with gil
    cdef int settle_row(
        self, MonitorBatch batch, Py_ssize_t position, bint learn
    ) except -1 with gil
    cdef int end_batch(self) except -1
