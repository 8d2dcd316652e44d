"""What a user may say about how to read an event log."""

from typing import NamedTuple, TypedDict

from seqdiv.io.source import ReadOptions

#: The `time` that asks for the order of the file, and the `lifecycle` that keeps all events.
NO_TIME, ALL_TRANSITIONS = "none", "all"
#: What stands between the columns of `activity="A+B"`, and between their values.
JOINER = "+"


class LogKeywords(TypedDict, total=False):
    """The keywords that say how to read an event log. `seqdiv.compare` describes them."""

    case: str | None
    activity: str | None
    time: str | None
    time_format: str | None
    lifecycle: str | None


class CorpusKeywords(ReadOptions, LogKeywords, total=False):
    """The keywords that say how to read models, and a corpus that is an event log."""


class LogOptions(NamedTuple):
    """What the user said about how to read an event log."""

    case: str | None = None
    activity: str | None = None
    time: str | None = None
    time_format: str | None = None
    lifecycle: str | None = None
    labels: tuple[str, ...] = ()  # further columns, of which each case has one value

    @classmethod
    def take(cls, keywords: LogKeywords) -> "LogOptions":
        """Take these options out of a public function's keywords. Columns may come as numbers."""
        given = (
            keywords.pop("case", None),
            keywords.pop("activity", None),
            keywords.pop("time", None),
            keywords.pop("time_format", None),
            keywords.pop("lifecycle", None),
        )
        case, activity, time, time_format, lifecycle = (
            None if value is None else str(value) for value in given
        )
        return cls(case, activity, time, time_format, lifecycle)

    def list_given(self) -> dict[str, str]:
        """Return the keywords that the user gave, with their values."""
        return {name: value for name, value in self._asdict().items() if isinstance(value, str)}

    @property
    def ignores_time(self) -> bool:
        return (self.time or "").lower() == NO_TIME
