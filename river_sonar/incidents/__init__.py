"""Turn alarms and sensor faults into incidents that someone can be paged on.

An incident is `opened`, and later `recovered`, `accepted` as the new normal, or `superseded` by a
worse one. Its kind is:

- `anomaly`: the readings are wrong;
- `stuck`: a feature that used to vary keeps one value;
- `missing`: a feature that used to be there is not;
- `silent`: no row came for far longer than usual;
- `peer`: a key of a fleet has left the keys that are like it;
- `limit`: a reading is past a hard limit;
- `forecast`: it is steadily approaching one.
"""

from .events import Event, Feature
from .fleet import FleetTracker
from .mutes import Mute
from .planned import PlannedWork
from .tracker import IncidentTracker

__all__ = ["Event", "Feature", "FleetTracker", "IncidentTracker", "Mute", "PlannedWork"]
