"""Turn alarms and sensor faults into incidents that someone can be paged on.

An incident is `opened`, and later either `recovered` or `accepted` as the new normal. Its kind is:

- `anomaly`: several alarms close together, or one extreme alarm;
- `stuck`: a feature that used to vary keeps one value;
- `missing`: a feature that used to be there is not;
- `silent`: no row came for far longer than usual.
"""

from river_sonar.incidents._events import Event, Feature
from river_sonar.incidents._fleet import FleetTracker
from river_sonar.incidents._tracker import IncidentTracker

__all__ = ["Event", "Feature", "FleetTracker", "IncidentTracker"]
