"""Format 1's detectors, filters, transformers and fleets."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

CONVERTERS: dict[str, Callable[[dict[str, Any]], dict[str, Any]]] = {}
