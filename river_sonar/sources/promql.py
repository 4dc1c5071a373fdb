"""The little that `watch` must know of a query's text."""

import re
from typing import NamedTuple, Self

from ..lengths import seconds_in

_NAMED = re.compile(r"\s*([^\W\d][\w.-]*)\s*=(?![=~])(.+)", re.DOTALL)
_STRING_OR_COMMENT = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`|#.*""")
_SELECTOR = re.compile(r"(?!(?:inf|nan)$)([a-z_:][\w:.]*)?\s*(\{[^{}]*\})?", re.IGNORECASE)
_RANGE = re.compile(r"\[\s*(\w+)")


class Query(NamedTuple):
    name: str
    text: str

    @classmethod
    def of(cls, option: str) -> Self:
        """From `NAME=PROMQL`, or from a query that is its own name."""
        named = _NAMED.fullmatch(option)
        return cls(named[1], named[2].strip()) if named else cls(option.strip(), option.strip())

    @property
    def is_selector(self) -> bool:
        """Whether it only names series, as `up{job="a"}` does."""
        return bool(_SELECTOR.fullmatch(self._syntax))

    @property
    def range_seconds(self) -> float:
        """The longest range that it reads, such as 300 for `rate(x[5m])`, or 0."""
        return max((seconds_in(text) or 0 for text in _RANGE.findall(self._syntax)), default=0)

    @property
    def _syntax(self) -> str:
        return _STRING_OR_COMMENT.sub("", self.text).strip()
