"""The course of a few steps along a log, for the picture of its changes."""

from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from seqdiv.results.drift import StepCourse, Timeline
from seqdiv.runtime.arrays import Ints
from seqdiv.twosample.locating import Probe
from seqdiv.twosample.naming import name_step
from seqdiv.twosample.steps import UNSEEN, CaseSteps

_MOST_STRETCHES, _LEAST_STRETCH = 60, 25
_SHOWN_STEPS = 4


class CaseCalendar(NamedTuple):
    """What a report calls the cases that are searched, which may be only some of a log's."""

    numbers: Ints  # of each among all, in the order of their starts
    spell_time: Callable[[int], str | None]  # gives a case's start, if the log has dates


def trace_timeline(
    steps: CaseSteps,
    marks: Sequence[int],
    named: Sequence[Sequence[int]],
    calendar: CaseCalendar,
) -> Timeline:
    """Return the strongest steps that each change has `named`, in stretches that end at the marks.

    Without a change, the steps are those about which the cases are most divided.
    """
    table, count = steps.table, min(_MOST_STRETCHES, steps.cases // _LEAST_STRETCH + 1)
    fixed = np.unique([0, *marks, steps.cases])
    parts = np.maximum(np.round(np.diff(fixed) * count / steps.cases), 1).astype(np.int64)
    evenly = (np.linspace(fixed[k], fixed[k + 1], n + 1) for k, n in enumerate(parts))
    edges = np.unique(np.concatenate(list(evenly)).astype(np.int64))
    ranked = [step for rank in zip_longest(*named) for step in rank if step is not None]
    if not ranked:
        counts = steps.count_steps(np.zeros(steps.cases, np.uint8), 1)[0]
        spread = counts * (1 - counts / np.maximum(table.sum_by_context(counts), 1))
        is_shown = (table.length == 1) & (table.oldest != UNSEEN)
        ranked = [k for k in np.argsort(-spread, kind="stable")[:1000].tolist() if is_shown[k]]
    of_context: dict[int, int] = {}  # other steps from one context mostly mirror the first
    for step in ranked:
        of_context.setdefault(int(table.context[step]), step)
    courses = []
    for step in list(of_context.values())[:_SHOWN_STEPS]:
        probe = Probe.of_step(steps, step, np.ones(steps.cases))
        counts, visits = (tuple(np.diff(each[edges]).tolist()) for each in probe)
        courses.append(StepCourse(*name_step(table, step), counts, visits))
    times = tuple(filter(None, map(calendar.spell_time, edges.clip(max=steps.cases - 1).tolist())))
    numbers = np.append(calendar.numbers, calendar.numbers[-1] + 1)[edges]
    return Timeline(tuple(numbers.tolist()), times or None, tuple(courses))
