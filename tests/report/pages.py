import numpy as np

from river_sonar.incidents import FleetTracker, IncidentTracker
from river_sonar.report import ReportCollector
from tests.incidents.streams import Stream


def eventful(names=("flow", "heat"), size=12_000):
    """An accepted anomaly in the middle, a short freeze before it, and a dead sensor at the end."""
    stream = Stream.quiet(size, names, times=1.7e9 + np.arange(size))
    middle = size // 2
    stream.readings[4_060:4_150, 0] = 0.5
    stream.alarms[middle : middle + 500] = True
    stream.extreme[middle] = stream.restarts[middle + 499] = True
    stream.readings[middle : middle + 500, 1] += 9
    stream.readings[-200:, 0] = np.nan
    return stream


def report_of(stream, sizes=None, title="pump.csv"):
    report = ReportCollector(title=title)
    stream.feed(IncidentTracker() if stream.keys is None else FleetTracker(), sizes, report=report)
    return report
