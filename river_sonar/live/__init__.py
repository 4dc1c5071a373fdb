"""The parts of `river-sonar watch`. They need the extra `live`, and none of them is public.

Rows come from `prometheus` or `mqtt`. The `service` has them judged, and writes the events to the
`journal`, from which a `sender` takes them to each of the `destinations`. `web` serves the page.
"""
