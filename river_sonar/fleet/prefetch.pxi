# In a large fleet no model stays in the processor's cache from one of its rows to the next, and a
# row would wait for several hundred cache lines, one after another. So each key keeps a footprint,
# a list of the memory that a row touches, which is asked for during the row before it.
# It is only a hint: one that is wrong or out of date costs time, and changes no result.

from cpython.object cimport Py_TYPE, PyObject, PyTypeObject, visitproc
from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.stdlib cimport qsort
from libc.string cimport strncmp

from ..engine.alarms.calibration cimport Calibration
from ..engine.baseline.baseline cimport KEPT_ERRORS, Baseline
from ..engine.baseline.period cimport KEPT, History
from ..engine.baseline.rises cimport PARTS
from ..engine.floats cimport Floats, Rows
from ..engine.health.health cimport Health
from ..engine.score.pairs cimport Pair, Pairs
from ..engine.score.peaks cimport Peaks
from ..engine.score.reading cimport Reading
from ..engine.sonar.model cimport Base, Scale
from ..engine.upcoming cimport AT_ONCE, LINE, PREFETCH, Upcoming, fetch_some

from ..engine.score.network import Network
from ..engine.sonar.model import Landmarks
from ..incidents.tracker import IncidentTracker


cdef enum:
    WHOLE = 4096  # bytes; a row reads all of a shorter array, and little of a longer one
    # A large object holds histories, after the fields that each row uses.
    LARGE = 1024
    HEAD = 352
    FOOTPRINT_BYTES = 3300  # at 8 readings
    MOST_RUNS = 2048  # more would not stay in the cache
    MOST_PAIRS = 2 * MOST_RUNS

# Health has had its turn by then.
cdef set OFF_THE_PATH = {Network, Landmarks, IncidentTracker, Health}


@cython.final
cdef class Survey:
    """Walks through a model as the garbage collector would, and lists its cache lines."""

    cdef size_t runs[MOST_RUNS]  # each is a line's address, and how many more follow it
    cdef Py_ssize_t n_runs
    cdef set seen

    cdef bytes footprint_of(self, root):
        """As `Upcoming` takes it."""
        cdef size_t pairs[MOST_PAIRS + AT_ONCE]
        cdef size_t run, last, line = 0
        cdef Py_ssize_t n = 0
        self.seen = set()
        self.visit(root)
        qsort(self.runs, self.n_runs, sizeof(size_t), lower_first)
        for run in self.runs[: self.n_runs]:
            line, last = max(line, run - run % LINE), run + run % LINE * (LINE - 1)
            while line <= last and n < MOST_PAIRS:
                if n and pairs[n - 1] + LINE == line:
                    pairs[n - 1] = line - 1
                else:
                    pairs[n], n = line, n + 1
                line += LINE
        while n % AT_ONCE:
            pairs[n], n = pairs[n - 1], n + 1
        return (<char*>pairs)[: n * sizeof(size_t)]

    cdef int visit(self, part) except -1:
        cdef PyTypeObject* kind = Py_TYPE(part)
        cdef size_t i, after, start = <size_t><PyObject*>part, size = kind.tp_basicsize
        cdef bint is_ours = not strncmp(kind.tp_name, b"river_sonar.", 12)
        if not (is_ours or type(part) is list or type(part) is dict):
            return 0
        if type(part) in OFF_THE_PATH or start in self.seen:
            return 0
        self.seen.add(start)
        self.add(start, HEAD if size > LARGE else size)
        if type(part) is Reading:  # all but its envelope's past
            after = <size_t>(&(<Reading>part).envelope + 1)
            self.add(after, start + size - after)
        elif type(part) is list:
            self.add(<size_t>PySequence_Fast_ITEMS(part), len(part) * sizeof(void*))
        elif type(part) is Floats:
            self.add(<size_t>(<Floats>part).at, (<Floats>part).size * sizeof(double))
        elif type(part) is Peaks:
            self.add(<size_t>(<Peaks>part).logs, 2 * sizeof((<Peaks>part).logs[0]))
        elif type(part) is Baseline:
            self.add_baseline(part)
        elif type(part) is Pairs:  # only whether each is tied, as few are
            for i in range((<Pairs>part).cells.size * sizeof(double) // sizeof(Pair)):
                self.add(<size_t>&(<Pair*>(<Pairs>part).cells.at)[i].per_miss, 1)
            return self.add(<size_t><PyObject*>(<Pairs>part).cells, LINE)
        elif type(part) is Scale:
            self.visit((<Scale>part).mean)
            self.visit((<Scale>part).slope)
            return self.visit((<Scale>part).active_gain)
        elif type(part) is Base:
            return self.visit((<Base>part).rule)
        if type(part) is Rows or type(part) is dict or kind.tp_traverse == NULL:
            return 0
        return kind.tp_traverse(<PyObject*>part, <visitproc>visit, <void*>self)

    cdef void add_baseline(self, Baseline baseline) noexcept:
        """Each of its structs has what every row uses before its histories."""
        self.add_span(<void*>baseline, baseline.state.spreads)
        self.add_span(&baseline.rest, baseline.rest.days)
        self.add_span(&baseline.eras, baseline.eras.means)
        self.add_span(&baseline.climb, baseline.climb.kept)
        self.add_span(&baseline.older, &baseline.older + 1)

    cdef void add_span(self, const void* start, const void* stop) noexcept:
        self.add(<size_t>start, <size_t>stop - <size_t>start)

    cdef int add(self, size_t start, size_t size) noexcept:
        cdef size_t first = start - start % LINE
        if 0 < size <= WHOLE and self.n_runs < MOST_RUNS:
            self.runs[self.n_runs] = first + min((start + size - 1 - first) // LINE, LINE - 1UL)
            self.n_runs += 1
        return 0


cdef int visit(PyObject* part, void* survey) except -1:
    return (<Survey>survey).visit(<object>part)


cdef int lower_first(const void* first, const void* second) noexcept nogil:
    return -1 if (<size_t*>first)[0] < (<size_t*>second)[0] else 1


cdef inline Upcoming upcoming_of(bytes footprint) noexcept:
    cdef const char* start = footprint
    return Upcoming(<const size_t*>start, <const size_t*>(start + len(footprint)))


cdef inline void prefetch_bytes(const void* start, Py_ssize_t size) noexcept:
    cdef Py_ssize_t line
    for line in range(size // LINE + 2):
        PREFETCH(<size_t>start + line * LINE)


cdef inline void prefetch_slots(MonitorStep step) noexcept:
    """The places in histories that move with each row. The footprint must have arrived."""
    cdef Calibration calibration = step.policy.calibration
    cdef Baseline baseline
    cdef History* history
    cdef Py_ssize_t i
    for i in range(len(step.judge.readings)):
        baseline = (<Reading>step.judge.readings[i]).baseline
        history = &baseline.rhythm.history
        PREFETCH(<size_t>&baseline.state.errors[baseline.state.n_values % KEPT_ERRORS])
        PREFETCH(<size_t>baseline.climb.kept[baseline.climb.part % PARTS])
        PREFETCH(<size_t>&history.samples[0][history.n_rows % KEPT])
    for i in range(1, 8):  # where the search for a p-value begins
        PREFETCH(<size_t>(calibration.window.ordered.at + i * (calibration.window.size >> 3)))
    PREFETCH(<size_t>(calibration.waiting.at + calibration.n_waiting))


cdef inline void prefetch_search(Calibration calibration) noexcept:
    """The rest of the search for a row's p-value, if scores lie evenly within each eighth."""
    cdef const double* start = calibration.window.ordered.at
    cdef Py_ssize_t i, below = 0, eighth = calibration.window.size >> 3
    cdef double share
    if calibration.n_asked != 1 or not eighth:
        return
    for i in range(1, 8):
        below += start[i * eighth] < calibration.asked[0][0]
    start += below * eighth
    for i in range(1, 8):
        PREFETCH(<size_t>(start + i * (eighth >> 3)))
    if 0 < below < 7:
        share = (calibration.asked[0][0] - start[0]) / (start[eighth] - start[0])
        prefetch_bytes(<char*>(start + <Py_ssize_t>(eighth * share)) - 4 * LINE, 7 * LINE)


cdef inline void prefetch_health_parts(Health health) noexcept:
    prefetch_bytes(<PyObject*>health.cadence, 2 * LINE)
    PREFETCH(<size_t><PyObject*>health.sensors)
    PREFETCH(<size_t><PyObject*>health.columns)
    PREFETCH(<size_t><PyObject*>health.unseen)
    PREFETCH(<size_t><PyObject*>health.salts)
    PREFETCH(<size_t><PyObject*>health.times)


cdef inline void prefetch_sensors(Health health) noexcept:
    prefetch_bytes(health.sensors.at, min(health.sensors.size * sizeof(double), <size_t>WHOLE))
    PREFETCH(<size_t>health.columns.at)
    PREFETCH(<size_t>health.salts.at)
