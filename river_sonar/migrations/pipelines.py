"""River's pipelines inside an old pickle. River 0.28 cannot run one that 0.27 laid out."""

from __future__ import annotations

from typing import Any


def rebuild_pipelines(value: Any) -> None:
    """Make each again from its steps, in place. The steps keep what they have learned."""
    if type(value).__module__ == "river.compose.pipeline" and "steps" in vars(value):
        steps = vars(value).pop("steps")
        rebuild_pipelines(steps)
        value.__init__(*steps.items())
    elif isinstance(value, dict):
        for part in value.values():
            rebuild_pipelines(part)
