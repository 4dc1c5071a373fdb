"""Times as servers and events write them."""

import datetime as dt


def time_text(seconds: float) -> str:
    moment = dt.datetime.fromtimestamp(seconds, dt.UTC)
    return moment.isoformat(timespec="milliseconds" if seconds % 1 else "seconds")
