"""The verdict of `compare`, and the steps and activities that it and `drift` report."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from seqdiv.errors import escape_controls, quantify
from seqdiv.models.ngram.joining import BEGIN
from seqdiv.results.base import NOT_IN_JSON, Displayed
from seqdiv.results.text import align_columns, format_event, format_interval

#: The p-value up to which a difference is reported.
LEVEL = 0.05
_SHOWN_ROWS = 15
#: With more groups, a row shows only the group that stands out, beside all the others together.
MOST_SHOWN_GROUPS = 4


@dataclass(frozen=True)
class CaseGroup:
    """One of the groups that are compared.

    Attributes:
        name: its file, its value in a column, or "before" or "after".
        cases: how many cases it has.
        units: how many pieces of evidence it has: its users or else its cases, without those that
            were left out at the ends of an export.
    """

    name: str
    cases: int
    units: int


@dataclass(frozen=True)
class StepChange:
    """A step, with its figures in each group.

    Attributes:
        context: the one to three activities before it. "<s>" is the start of the case.
        symbol: the next activity, or None for the stop.
        probabilities: of the symbol after the context. NaN is for a group that never has the
            context.
        intervals: the 95% interval of each probability.
        counts: how often each group takes the step.
        visits: how often each group has the context.
        p_value: which allows for the number of steps that were tested.
        outlier: the index of the group that differs most from the others.
        bits: the step's share of the size of the change, where that is measured.
    """

    context: tuple[str, ...]
    symbol: str | None
    probabilities: tuple[float, ...]
    intervals: tuple[tuple[float, float], ...]
    counts: tuple[int, ...]
    visits: tuple[int, ...]
    p_value: float
    outlier: int
    bits: float | None = None

    def describe(self) -> str:
        """Return the step as in "search, cart → pay"."""
        return format_step(self.context, self.symbol)

    def count_others(self) -> tuple[int, int]:
        """Return the count and the visits of all groups but the outlier together."""
        k = self.outlier
        return sum(self.counts) - self.counts[k], sum(self.visits) - self.visits[k]


@dataclass(frozen=True)
class ActivityChange:
    """An activity that some group lacks, or that changed with no one step to blame.

    Attributes:
        name: the activity.
        counts: how often each group has it.
        rates: those counts for each case.
        p_value: which allows for the number of activities. It is large for a rare activity.
    """

    name: str
    counts: tuple[int, ...]
    rates: tuple[float, ...]
    p_value: float


@dataclass(frozen=True)
class JourneyMap:
    """What a map of the journeys shows.

    Attributes:
        moves: the busiest steps that have a context of one activity, and all that changed.
        positions: how many steps into a case each activity typically comes.
        hidden: how many rarer moves there are.
    """

    moves: tuple[StepChange, ...] = ()
    positions: dict[str, float] = field(default_factory=dict)
    hidden: int = 0


@dataclass(frozen=True)
class Comparison(Displayed):
    """Whether groups of cases differ by more than chance, by how much, and in which steps.

    Attributes:
        changed: whether the p-value is at most 0.05.
        p_value: the share of shuffles of the cases that differ as much as the groups do.
        value: the size of the difference, in bits a case. It is NaN if nothing could be judged.
        error: the half-width of its 95% interval.
        groups: the groups that were compared, in the order of every step's figures.
        too_small: the groups that have too few cases or users to be judged.
        steps: the steps that changed, strongest first.
        activities: those that are new or gone, and any that changed with no one step to blame.
        context_length: the length of the longest contexts by which the size is measured.
        detectable: how far the probability of a step after a typical activity would have had to
            move, to be found four times in five. It is None if no step could be tested.
        shuffles: how many were made. The least p-value is 1 / (shuffles + 1).
        unit: the column whose values were the units of evidence, or None for the cases.
        left_out: how many steps were left out because an export may have cut their cases off.
        inputs: how each input was read.
        notes: what was repaired or left out in reading.
        closest: if no step changed, those that came closest.
        map: what `plot` needs for a map.
        is_in_time: whether the report speaks of a change from one group to the other.
    """

    changed: bool
    p_value: float
    value: float
    error: float
    groups: tuple[CaseGroup, ...]
    too_small: tuple[CaseGroup, ...] = ()
    steps: tuple[StepChange, ...] = ()
    activities: tuple[ActivityChange, ...] = ()
    context_length: int = 1
    detectable: float | None = None
    shuffles: int = 0
    unit: str | None = None
    left_out: int = 0
    inputs: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    closest: tuple[StepChange, ...] = field(default=(), metadata=NOT_IN_JSON, repr=False)
    map: JourneyMap = field(default_factory=JourneyMap, metadata=NOT_IN_JSON, repr=False)
    is_in_time: bool = field(default=True, metadata=NOT_IN_JSON, repr=False)

    @property
    def names(self) -> list[str]:
        """The names of the groups, as a report shows them."""
        return [escape_controls(group.name) for group in self.groups]

    def state_verdict(self) -> str:
        """Return the sentence with which the report opens."""
        if not self.shuffles:
            return "Too few cases to tell whether the journeys changed."
        p_value = format_p_value(self.p_value, self.shuffles)
        if len(self.groups) > 2:
            verb, which = "differ", f"among the {len(self.groups)} groups"
        elif self.is_in_time:
            verb, which = "changed", "from {} to {}".format(*self.names)
        else:
            verb, which = "differ", "between {} and {}".format(*self.names)
        return (
            f"{f'The journeys {verb}' if self.changed else 'No change found'} {which} ({p_value})."
        )

    def state_size(self) -> str:
        """Return the size with its interval, and the contexts by which it is measured."""
        contexts = "1 step" if self.context_length == 1 else f"up to {self.context_length} steps"
        return f"{format_interval(self.value, self.error)} bits a case, by contexts of {contexts}"

    def __str__(self) -> str:
        lines = [self.state_verdict()]
        if self.shuffles:
            lines.append(f"Size: {self.state_size()} (95% interval).")
            lines += [] if self.changed else self._state_missed()
        elif any(group.units < group.cases for group in self.too_small) and not self.unit:
            lines.append("The ends of the export cut off the others, so give a longer one.")
        if self.changed and not self.steps:
            lines.append("No single step stands out: the change is spread over several.")
        lines += format_changes(self.steps, self.activities, self.names, self.shuffles)
        groups = {
            "Compared": self.groups if self.shuffles else (),
            "Too small to judge": self.too_small,
        }
        lines.append("")
        lines += [f"{k}: {self._list_groups(each)}." for k, each in groups.items() if each]
        return "\n".join([*lines, *map(escape_controls, (*self.inputs, *self.notes))])

    def _state_missed(self) -> list[str]:
        """Return the sentences that say how large a change could have been missed."""
        if self.detectable is None:
            return ["No step is common enough to be tested, so any change could have been missed."]
        return [
            f"A change of up to {self.value + self.error:.2g} bits a case could have been missed. "
            f"After a typical activity, one step's probability could have moved by about "
            f"{100 * self.detectable:.2g} points unnoticed."
        ]

    def _list_groups(self, groups: Sequence[CaseGroup]) -> str:
        """Return the first groups with their sizes."""
        listed = []
        for group in groups[:_SHOWN_ROWS]:
            size = quantify(group.cases, "case")
            if self.unit:
                size += f" of {quantify(group.units, 'user')}"
            elif group.units < group.cases:
                size += f", {group.units:,} used"
            listed.append(f"{escape_controls(group.name)} ({size})")
        return ", ".join(listed + _count_rest(len(groups)))


def format_activity(name: str | None) -> str:
    """Return an activity as it was typed, or "(start)" or "(stop)"."""
    return "(start)" if name == BEGIN else format_event(name)


def format_step(context: Sequence[str], symbol: str | None) -> str:
    """Return a step as in "search, cart → pay"."""
    return f"{', '.join(map(format_activity, context))} → {format_event(symbol)}"


def format_p_value(p_value: float, shuffles: int) -> str:
    """Return "p = 0.03", or "p ≤ 0.001" for the least that so many shuffles can give."""
    least = 1 / (shuffles + 1)
    return f"p ≤ {least:.2g}" if p_value <= least else f"p = {p_value:.2g}"


def format_share(count: int, visits: int) -> str:
    """Return a probability as a percentage, with more digits if it is near 0% or 100%."""
    if not visits:
        return "–"
    places = 1
    while 0 < min(count, visits - count) < visits * 10.0 ** (-2 - places):
        places += 1
    return f"{100 * count / visits:.{places}f}%"


def format_changes(
    steps: Sequence[StepChange],
    activities: Sequence[ActivityChange],
    names: Sequence[str],
    shuffles: int,
) -> list[str]:
    """Return a table of the steps and lines on the activities, each part after an empty line."""
    lines = []
    if steps:
        rows = [_tabulate_step(step, names, shuffles) for step in steps[:_SHOWN_ROWS]]
        if len(names) == 2:
            headings = [f"{names[0]} → {names[1]}", "counts"]
        else:
            headings = (
                [*names] if len(names) <= MOST_SHOWN_GROUPS else ["group", "there", "elsewhere"]
            )
        lines += ["", *align_columns([["step", *headings, "adjusted"], *rows])]
        lines += [f"{more}, which the JSON lists" for more in _count_rest(len(steps))]
    kinds: dict[str, list[str]] = {}
    for activity in activities:
        kind, text = _classify_activity(activity, names)
        kinds.setdefault(kind, []).append(text)
    if kinds:
        lines.append("")
    for kind, texts in kinds.items():
        lines.append(f"{kind}: {', '.join(texts[:_SHOWN_ROWS] + _count_rest(len(texts)))}.")
    return lines


def _count_rest(count: int) -> list[str]:
    """Return the phrase for the items that a report leaves out of so many, if it leaves any."""
    return [f"and {count - _SHOWN_ROWS:,} more"] if count > _SHOWN_ROWS else []


def _tabulate_step(step: StepChange, names: Sequence[str], shuffles: int) -> list[str]:
    """Return the cells of a step's row."""
    figures = list(zip(step.counts, step.visits, strict=True))
    if len(names) == 2:
        cells = [
            " → ".join(format_share(*each) for each in figures),
            " → ".join(f"{count:,} of {visits:,}" for count, visits in figures),
        ]
    else:
        cells = []
        if len(names) > MOST_SHOWN_GROUPS:
            cells, figures = [names[step.outlier]], [figures[step.outlier], step.count_others()]
        cells += [f"{format_share(count, of)} ({count:,} of {of:,})" for count, of in figures]
    return [step.describe(), *cells, format_p_value(step.p_value, shuffles)]


def _classify_activity(activity: ActivityChange, names: Sequence[str]) -> tuple[str, str]:
    """Return the heading under which an activity is listed, and its entry there."""
    name, counts, rates = format_event(activity.name), activity.counts, activity.rates
    if all(counts):
        figures = f"{rates[0]:.3g} → {rates[1]:.3g}"
        if len(names) > 2:
            least, most = rates.index(min(rates)), rates.index(max(rates))
            figures = (
                f"from {min(rates):.3g} in {names[least]} to {max(rates):.3g} in {names[most]}"
            )
        return "Changed with no one step to blame", f"{name} ({figures} times a case)"
    if len(names) == 2:
        kind = "Activities that are gone" if counts[0] else "New activities"
        entry = f"{name} ({counts[0]:,} → {counts[1]:,} times)"
    else:
        lacking = [group for group, count in zip(names, counts, strict=True) if not count]
        listed = (
            ", ".join(lacking) if len(lacking) < MOST_SHOWN_GROUPS else f"{len(lacking)} groups"
        )
        kind = "Activities that a group lacks"
        entry = f"{name} ({quantify(sum(counts), 'time')}, never in {listed})"
    return "Missing from a group, but too rare to tell" if activity.p_value > LEVEL else kind, entry
