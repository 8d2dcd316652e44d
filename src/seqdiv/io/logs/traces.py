"""An event log in XES: a trace is a case, and its events' attributes are the columns."""

import math
from array import array
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timezone
from itertools import chain

import numpy as np

from seqdiv.errors import SeqdivError, excerpt, quantify, spell_option
from seqdiv.io.logs.log import (
    BLANK,
    COMPLETE,
    Clock,
    CodedColumn,
    EventLog,
    EventRows,
    check_log_size,
    gather_cases,
    join_columns,
)
from seqdiv.io.logs.options import JOINER, NO_TIME, LogOptions
from seqdiv.io.logs.xes import NAME, Trace, XesEvent, XesFile
from seqdiv.runtime.arrays import compute_offsets, expand_row_indices

_TRANSITION, _TIMESTAMP = "lifecycle:transition", "time:timestamp"
#: What a table puts before the key of a trace's attribute.
_OF_TRACE = "case:"
_SHOWN_KEYS = 12


def read_xes_log(
    parts: Iterable[bytes] | Iterable[str], options: LogOptions, known: Sequence[str]
) -> EventLog:
    """Read a log that comes in parts, for models of the `known` words, if there are any yet."""
    file = XesFile(parts)
    traces = file.read_traces()
    first = next(traces)
    keys = [NAME]
    if options.activity is not None:
        keys = file.classifiers.get(options.activity) or options.activity.split(JOINER)
    columns = _XesColumns(keys, options)
    for trace in chain([first], traces):
        columns.add(trace)
    transitions = {value.lower() for value in columns.encode(_TRANSITION).values}
    # Some logs keep a status as the transition, and their classifier makes it part of the activity.
    is_status = len(transitions) > 1 and COMPLETE not in transitions
    is_status = is_status and [NAME, _TRANSITION] in list(file.classifiers.values())[:1]
    if is_status and not options.activity and (not known or JOINER in "".join(known)):
        keys = [NAME, _TRANSITION]
    rows = columns.list_events(keys)
    rows.notes += file.notes
    return gather_cases(rows, options.lifecycle)


class _XesColumns:
    """The attributes that the options ask for, collected from one trace after another."""

    def __init__(self, activity: Sequence[str], options: LogOptions) -> None:
        self._activity, self._options = activity, options
        self._labels = {name: name.split(JOINER) for name in options.labels}
        keys = {*activity, _TRANSITION, *chain.from_iterable(self._labels.values())}
        self._codes = {key: array("i") for key in keys}
        self._values: dict[str, dict[str, int]] = {key: {} for key in keys}
        self._ids: list[str] = []
        self._lines, self._lengths, self._times = array("q"), array("q"), array("d")
        self._id_key = (options.case or NAME).removeprefix(_OF_TRACE)
        self._time_key = None if options.ignores_time else options.time or _TIMESTAMP
        self._zone: timezone | None = None
        self._keys: dict[str, None] = {}  # of all attributes, in the order in which they came

    def add(self, trace: Trace) -> None:
        """Add the events of a trace, each of which has the trace's attributes too."""
        name = trace.attributes.get(self._id_key, str(trace.number))
        self._ids.append(name)
        self._lines.append(trace.line)
        self._lengths.append(len(trace.events))
        shared = {f"{_OF_TRACE}{key}": value for key, value in trace.attributes.items()}
        shared |= {key: value for key, value in trace.attributes.items() if key != NAME}
        for number, event in enumerate(trace.events, 1):
            attributes = shared | event.attributes
            if not any(map(attributes.get, self._activity)):
                raise SeqdivError(
                    f"event {number} of trace {excerpt(name)} has no {self._activity[0]}",
                    f"give it one, or remove it, or name another attribute with "
                    f"{spell_option('activity')} ({_list_keys(attributes)})",
                    event.line,
                )
            for key, values in self._values.items():
                value = attributes.get(key)
                self._codes[key].append(values.setdefault(value, len(values)) if value else BLANK)
            self._times.append(self._parse_time(event))
            self._keys.update(dict.fromkeys(attributes))
        check_log_size(len(self._times))

    def _parse_time(self, event: XesEvent) -> float:
        """Return the seconds since 1970 at an event, or NaN if it has no time."""
        text, format = event.attributes.get(self._time_key or ""), self._options.time_format
        if not text:
            return math.nan
        try:
            time = datetime.strptime(text, format) if format else datetime.fromisoformat(text)
        except ValueError:
            raise SeqdivError(
                f"cannot read the time {excerpt(text)}",
                f"give its spelling with {spell_option('time_format')}, or give "
                f"{spell_option('time', NO_TIME)} to keep the file's order",
                event.line,
            ) from None
        if self._zone is None and (offset := time.utcoffset()) is not None:
            self._zone = timezone(offset)
        return time.replace(tzinfo=time.tzinfo or UTC).timestamp()

    def encode(self, key: str) -> CodedColumn:
        """Return the column of an attribute that was collected."""
        return CodedColumn(np.frombuffer(self._codes[key], np.int32), list(self._values[key]))

    def list_events(self, activity: Sequence[str]) -> EventRows:
        """Return the events, whose activities join these keys. Refuse a key that none has."""
        options, notes = self._options, []
        asked = [*activity, *chain.from_iterable(self._labels.values())]
        asked += [f"{_OF_TRACE}{self._id_key}"] if options.case else []
        asked += [self._time_key] if options.time and self._time_key else []
        if missing := [key for key in asked if key not in self._keys and self._keys]:
            cause = f"this log has no attribute {excerpt(missing[0])}"
            raise SeqdivError(cause, f"give one of its own ({_list_keys(self._keys)})")
        times = np.frombuffer(self._times, np.float64)
        untimed = int(np.isnan(times).sum())
        if 0 < untimed < len(times):
            notes.append(
                f"found no time for {quantify(untimed, 'event')}, so all events were taken in the "
                "order of the file"
            )
        has_stages = _TRANSITION not in activity or options.lifecycle is not None
        case = expand_row_indices(compute_offsets(self._lengths))
        return EventRows(
            case=CodedColumn(case, self._ids),
            lines=np.array(self._lines),
            activity=join_columns([self.encode(key) for key in activity]),
            lifecycle=self.encode(_TRANSITION) if has_stages else None,
            clock=Clock([times], True, self._zone) if len(times) and not untimed else None,
            labels={
                name: join_columns([self.encode(key) for key in keys])
                for name, keys in self._labels.items()
            },
            part="" if activity == [NAME] else f"{excerpt(JOINER.join(activity))} of each event",
            notes=notes,
        )


def _list_keys(keys: Iterable[str]) -> str:
    """Return the first keys of some attributes, for a message."""
    return ", ".join([excerpt(key, 30) for key in keys][:_SHOWN_KEYS]) or "it has none"
