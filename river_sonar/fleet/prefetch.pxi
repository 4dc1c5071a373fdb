# In a large fleet no model stays in the processor's cache from one of its rows to the next, and a
# row would wait for several hundred cache lines, one after another. So each key keeps a footprint,
# a list of the memory that a row touches, and all of it is asked for just before it is needed.
# It is only a hint: one that is wrong or out of date costs time, and changes no result.

from cpython.object cimport PyObject, Py_TYPE
from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.stdint cimport uintptr_t

from ..engine.alarms.calibration cimport Calibration
from ..engine.baseline.baseline cimport KEPT_ERRORS, Baseline
from ..engine.baseline.period cimport KEPT, History
from ..engine.floats cimport Floats, Rows
from ..engine.health.health cimport Health
from ..engine.score.peaks cimport Peaks
from ..engine.score.reading cimport Reading
from ..engine.sonar.algorithm2 cimport Base

import array
import gc

from ..engine.score.network import Network
from ..engine.sonar.landmarks import Landmarks


cdef extern from *:
    """
    #if defined(__GNUC__)
    #define PREFETCH(address) __builtin_prefetch((const void*)(address), 0, 2)
    #else
    #define PREFETCH(address) ((void)(address))
    #endif
    """
    void PREFETCH(uintptr_t address) noexcept

cdef enum:
    LINE = 64
    WHOLE = 4096  # bytes; a row reads all of a shorter array, and little of a longer one
    # A large object holds histories, after the fields that each row uses.
    LARGE = 1024
    HEAD = 352
    FOOTPRINT_BYTES = 1536  # at 8 readings


cdef bytes footprint_of(root):
    """Runs of cache lines. Each is its first line's address, with its length in the low bits."""
    cdef list runs = [], parts = [root]
    cdef set seen = set()
    cdef uintptr_t start, size, after
    for part in parts:
        if id(part) in seen or not is_on_a_rows_path(part):
            continue
        seen.add(id(part))
        start, size = <uintptr_t><PyObject*>part, Py_TYPE(part).tp_basicsize
        add_run(runs, start, HEAD if size > LARGE else size)
        if type(part) is Reading:  # all but its envelope's past
            after = <uintptr_t>(&(<Reading>part).envelope + 1)
            add_run(runs, after, start + size - after)
        elif type(part) is list:
            add_run(runs, <uintptr_t>PySequence_Fast_ITEMS(part), len(part) * sizeof(void*))
        elif type(part) is Floats:
            add_run(runs, <uintptr_t>(<Floats>part).at, (<Floats>part).size * sizeof(double))
        elif type(part) is Peaks:
            add_run(runs, <uintptr_t>(<Peaks>part).logs, 2 * sizeof((<Peaks>part).logs[0]))
        elif type(part) is Baseline:
            add_run(runs, <uintptr_t>&(<Baseline>part).eras, 48)
        if type(part) is Base:
            parts.append((<Base>part).rule)
        elif type(part) not in (Rows, dict):
            parts += gc.get_referents(part)
    return array.array("Q", sorted(runs)).tobytes()


cdef bint is_on_a_rows_path(part) except -1:
    if type(part) in (list, dict):
        return True
    return (<bytes>Py_TYPE(part).tp_name).startswith(b"river_sonar.") and type(part) not in (
        Network, Landmarks, Health
    )


cdef int add_run(list runs, uintptr_t start, uintptr_t size) except -1:
    cdef uintptr_t first = start - start % LINE
    if 0 < size <= WHOLE:
        runs.append(first + min((start + size - 1 - first) // LINE, <uintptr_t>LINE - 1))
    return 0


cdef inline void prefetch(bytes footprint) noexcept:
    cdef const unsigned long long* runs = <const unsigned long long*><const char*>footprint
    cdef uintptr_t line
    cdef Py_ssize_t i
    for i in range(len(footprint) // 8):
        for line in range(runs[i] % LINE + 1):
            PREFETCH(runs[i] + line * LINE)


cdef inline void prefetch_bytes(const void* start, Py_ssize_t size) noexcept:
    cdef Py_ssize_t line
    for line in range(size // LINE + 2):
        PREFETCH(<uintptr_t>start + line * LINE)


cdef inline void prefetch_slots(MonitorStep step) noexcept:
    """The places in histories that move with each row. The footprint must have arrived."""
    cdef Calibration calibration = step.policy.calibration
    cdef Baseline baseline
    cdef History* history
    cdef Py_ssize_t i
    for i in range(len(step.judge.readings)):
        baseline = (<Reading>step.judge.readings[i]).baseline
        history = &baseline.rhythm.history
        PREFETCH(<uintptr_t>&baseline.state.errors[baseline.state.n_values % KEPT_ERRORS])
        PREFETCH(<uintptr_t>&history.samples[0][history.n_rows % KEPT])
    for i in range(1, 8):  # where the search for a p-value begins
        PREFETCH(<uintptr_t>(calibration.window.ordered.at + i * (calibration.window.size >> 3)))
    PREFETCH(<uintptr_t>(calibration.waiting.at + calibration.n_waiting))


cdef inline void prefetch_health_parts(Health health) noexcept:
    prefetch_bytes(<PyObject*>health.cadence, 2 * LINE)
    PREFETCH(<uintptr_t><PyObject*>health.sensors)
    PREFETCH(<uintptr_t><PyObject*>health.columns)
    PREFETCH(<uintptr_t><PyObject*>health.unseen)
    PREFETCH(<uintptr_t><PyObject*>health.salts)
    PREFETCH(<uintptr_t><PyObject*>health.times)


cdef inline void prefetch_sensors(Health health) noexcept:
    prefetch_bytes(health.sensors.at, min(health.sensors.size * sizeof(double), <size_t>WHOLE))
    PREFETCH(<uintptr_t>health.columns.at)
    PREFETCH(<uintptr_t>health.salts.at)
