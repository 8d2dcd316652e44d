"""What `drift` finds: the changes in a log, each with its date and its steps."""

from dataclasses import dataclass, field

from seqdiv.errors import escape_controls, quantify
from seqdiv.results.base import NOT_IN_JSON, Displayed
from seqdiv.results.comparison import ActivityChange, StepChange, format_changes, format_p_value


@dataclass(frozen=True)
class Change:
    """One change. Cases are counted from 0, in the order of their starts.

    Attributes:
        case: the first case after the change, or the middle case of a gradual one.
        time: when that case starts, in ISO 8601, or None if the log has no dates.
        p_value: against the cases since the last change and up to the next. It allows for the
            search for the date.
        steps: the steps that changed, strongest first, each with its figures before and after.
        activities: those that are new or gone, and any that changed with no one step to blame.
        cases: how many cases before and after the change those figures count.
        case_range: the cases at which a gradual change begins and ends, or None for a sudden one.
        time_range: when those two cases start, or None.
        shuffles: how many were made for the p-value.
        step_shuffles: how many were made for those of the steps, which take the date as given.
    """

    case: int
    time: str | None
    p_value: float
    steps: tuple[StepChange, ...]
    activities: tuple[ActivityChange, ...]
    cases: tuple[int, int]
    case_range: tuple[int, int] | None
    time_range: tuple[str, str] | None
    shuffles: int
    step_shuffles: int

    def describe(self) -> str:
        """Return when it happened, as in "at 2024-05-19 08:15, case 2,451"."""
        if self.case_range is None:
            case = f"case {self.case:,}"
            return f"at {_format_time(self.time)}, {case}" if self.time else f"at {case}"
        cases = "{:,} to {:,}".format(*self.case_range)
        if self.time_range is None:
            return f"gradually, over cases {cases}"
        return (
            "gradually, from {} to {}, cases ".format(*map(_format_time, self.time_range)) + cases
        )


@dataclass(frozen=True)
class StepCourse:
    """One step along a log, for its timeline.

    Attributes:
        context: the activities before it, as in a `StepChange`.
        symbol: the next activity, or None for the stop.
        counts: how often the cases of each stretch take it.
        visits: how often they have its context.
    """

    context: tuple[str, ...]
    symbol: str | None
    counts: tuple[float, ...]
    visits: tuple[float, ...]


@dataclass(frozen=True)
class Timeline:
    """What a timeline shows.

    Attributes:
        edges: the cases at which the stretches begin, and then one past the last case.
        times: when the first case of each stretch starts and then the last of all, or None.
        courses: the strongest steps of the changes or, without any, the busiest.
    """

    edges: tuple[int, ...] = ()
    times: tuple[str, ...] | None = None
    courses: tuple[StepCourse, ...] = ()


@dataclass(frozen=True)
class Drift(Displayed):
    """When a log changed, and which steps did.

    Attributes:
        changes: in the order of time.
        p_value: of the search of the whole log. A change is reported if it is at most 0.01.
        cases: how many the log has.
        searched: how many of those were searched. The others were cut off by its ends.
        shuffles: how many were made in that search.
        unit: the column whose values were the units of evidence, or None for the cases.
        left_out: how many steps were left out because an export may have cut their cases off.
        inputs: how the log was read.
        notes: what was repaired or left out in reading.
        timeline: what `plot` needs.
    """

    changes: tuple[Change, ...]
    p_value: float
    cases: int
    searched: int
    shuffles: int
    unit: str | None = None
    left_out: int = 0
    inputs: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    timeline: Timeline = field(default_factory=Timeline, metadata=NOT_IN_JSON, repr=False)

    def state_verdict(self) -> str:
        """Return the sentence with which the report opens."""
        cases, count = quantify(self.cases, "case"), len(self.changes)
        if self.searched < 0.98 * self.cases:
            cases = f"{self.searched:,} of {cases}"
            if times := self.timeline.times:
                cases += f", which start from {times[0][:10]} to {times[-1][:10]}"
        if not count:
            return f"No change found in {cases} ({format_p_value(self.p_value, self.shuffles)})."
        return f"The journeys changed {'once' if count == 1 else f'{count} times'} in {cases}."

    def __str__(self) -> str:
        lines = [self.state_verdict()]
        for number, change in enumerate(self.changes, 1):
            p_value = format_p_value(change.p_value, change.shuffles)
            lines += ["", f"Change {number}: {change.describe()} ({p_value})"]
            if not change.steps:
                lines.append("  No single step stands out: the change is spread over several.")
            parts = format_changes(
                change.steps, change.activities, ["before", "after"], change.step_shuffles
            )
            lines += [f"  {line}" for line in parts if line]
        return "\n".join([*lines, "", *map(escape_controls, (*self.inputs, *self.notes))])


def _format_time(time: str) -> str:
    """Return a time in ISO 8601 as its date, and its minute unless that is midnight."""
    return time[:16].replace("T", " ").removesuffix(" 00:00")
