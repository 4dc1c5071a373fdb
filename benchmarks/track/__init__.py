"""Our detectors and River's on `AnomalyTrack`."""
