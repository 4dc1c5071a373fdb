from collections.abc import Hashable

class Limits:
    names: list[Hashable]
    horizon: float
    def set(self, bounds: dict[Hashable, tuple[float, float]]) -> None: ...
