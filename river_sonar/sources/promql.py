"""The little that `watch` must know of a query's text."""

import re
from typing import NamedTuple, Self

from ..lengths import seconds_in

_NAMED = re.compile(r"\s*([^\W\d][\w.-]*)\s*=(?![=~])(.+)", re.DOTALL)
_STRING = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`"""
_STRING_OR_COMMENT = re.compile(rf"{_STRING}|\#.*")
_SELECTOR = re.compile(r"(?!(?:inf|nan)$)([a-z_:][\w:.]*)?\s*(\{[^{}]*\})?", re.IGNORECASE)
_RANGE = re.compile(r"\[\s*(\w+)")
# Each match is a selector of present samples, or text in which none can begin.
_TOKEN = re.compile(
    rf"""{_STRING_OR_COMMENT.pattern} | \[[^]]*\] | \.?\d[\w.]*
    | (?:by|without|on|ignoring|group_left|group_right) \s* \([^)]*\)
    | (?:and|or|unless|bool|atan2|inf|nan|group_left|group_right) (?![\w:])
    | \w+ (?= \s*\( | \s+(?:by|without)\b )
    | (?P<selector> (?=[a-z_:{{]) [\w:.]* (?: \s*\{{ (?:{_STRING}|[^}}])*+ \}} )? )
      (?P<range> \s*\[[^]]*\] )?
    """,
    re.IGNORECASE | re.VERBOSE,
)
_NOT_OF_THE_PRESENT = re.compile(r"\b(offset|absent)\b|@", re.IGNORECASE)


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

    def of_fresh_samples(self, age_ms: int) -> str | None:
        """The same query, blind to older samples. None if they do not count, or it cannot tell."""

        def fresh(token: re.Match[str]) -> str:
            if token["selector"] and not token["range"]:
                return f"last_over_time({token[0]}[{age_ms}ms])"
            return token[0]

        text = _TOKEN.sub(fresh, self.text)
        return None if text == self.text or _NOT_OF_THE_PRESENT.search(self._syntax) else text

    @property
    def range_seconds(self) -> float:
        """The longest range that it reads, such as 300 for `rate(x[5m])`, or 0."""
        return max((seconds_in(text) or 0 for text in _RANGE.findall(self._syntax)), default=0)

    @property
    def _syntax(self) -> str:
        return _STRING_OR_COMMENT.sub("", self.text).strip()
