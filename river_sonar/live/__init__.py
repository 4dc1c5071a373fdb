"""What `watch --listen` serves. It needs the extra `live`, and none of it is public.

`web` has the addresses and `access` guards them. `page` makes each view from a `census` of the run,
the `cards` of the incidents that it shows, and the rows that `traces` keeps for the charts.
"""
