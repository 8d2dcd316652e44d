"""Pictures for a slide: the steps that `compare` found, and the timeline of `drift`.

Every text that holds a user's words is drawn with `parse_math=False`, so that $…$ stays text.
"""

from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from seqdiv.results.comparison import (
    MOST_SHOWN_GROUPS,
    Comparison,
    StepChange,
    format_activity,
    format_p_value,
    format_share,
    format_step,
)
from seqdiv.results.drift import Drift, StepCourse
from seqdiv.runtime.arrays import Floats

#: These differ to people who are colour-blind, too.
BLUE, ORANGE, GREEN, PURPLE, GREY = "#0072b2", "#d55e00", "#009e73", "#a8559a", "#9a9a9a"
INK = "#222222"
_SHOWN_STEPS = 12
_WIDEST_STEP, _WIDEST_TITLE = 48, 95


def start_slide(title: str, subtitle: str) -> Figure:
    """Return an empty figure of 1920 × 1080 pixels, with room for its axes below two titles."""
    figure = Figure(figsize=(12.8, 7.2), dpi=150)
    figure.set_layout_engine("constrained", rect=(0.02, 0.02, 0.96, 0.85))
    style: dict[str, Any] = {"parse_math": False, "va": "top"}
    title = shorten(title, _WIDEST_TITLE)
    figure.text(
        0.025, 0.97, title, size=min(20, 1350 / len(title)), weight="bold", color=INK, **style
    )
    figure.text(
        0.025, 0.915, subtitle, size=min(13, 1650 / len(subtitle)), color="#555555", **style
    )
    return figure


def shorten(text: str, width: int, head: int | None = None) -> str:
    """Return a text within `width`, cut after `head` characters or else in its middle."""
    head = (width - 1) // 2 if head is None else head
    return text if len(text) <= width else f"{text[:head]}…{text[len(text) + head + 1 - width :]}"


def abbreviate(names: Iterable[str], width: int) -> dict[str, str]:
    """Return a form of each name within `width`, cut wherever that keeps the most of them apart."""
    names = list(dict.fromkeys(names))
    heads = width - 1, width // 2, 0
    choices = ({name: shorten(name, width, head) for name in names} for head in heads)
    return max(choices, key=lambda forms: len(set(forms.values())))


def _label_steps(steps: Sequence[StepChange]) -> list[str]:
    """Return each step on one line or, if it is long, with its next activity on a second."""
    parts = [list(map(format_activity, (*step.context, step.symbol))) for step in steps]
    names = [name for each in parts for name in each]
    labels, whole = [], abbreviate(names, _WIDEST_STEP)
    for *context, symbol in parts:
        forms = abbreviate(names, _WIDEST_STEP // len(context))
        before, after = ", ".join(forms[name] for name in context), whole[symbol]
        labels.append(f"{before}{' ' if len(before + after) < _WIDEST_STEP else chr(10)}→ {after}")
    return labels


def add_legend(figure: Figure, handles: Sequence[Line2D], labels: Sequence[str]) -> None:
    """Add a legend in a row at the foot of a slide."""
    legend = figure.legend(
        handles, ["-"] * len(labels), loc="outside lower center", ncols=len(labels), frameon=False
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=shorten(label, 150 // len(labels)), parse_math=False, size=12)


def plot_steps(result: Comparison) -> Figure:
    """Return the probability of each step that changed in each group, with its interval."""
    steps = (result.steps or result.closest)[:_SHOWN_STEPS]
    subtitle = f"Size: {result.state_size()}." if result.shuffles else "Nothing was compared."
    if len(result.steps) > len(steps):
        subtitle += f" The {len(steps)} strongest of {len(result.steps):,} steps that changed."
    elif result.closest:
        subtitle += " These steps came closest, but each could be chance."
    figure = start_slide(result.state_verdict(), subtitle)
    if not steps:
        return figure
    axes, names = figure.add_subplot(), result.names
    if len(names) > MOST_SHOWN_GROUPS:
        names = ["the group that stands out", "each other group"]
    colours = [BLUE, ORANGE, GREEN, PURPLE] if result.steps else ["#555555", GREY] * 2
    styles: list[dict[str, Any]] = [
        {"color": colour, "marker": marker, "markersize": 7, "linestyle": ""}
        for colour, marker in zip(colours, "osD^", strict=True)
    ]
    for row, step in enumerate(steps):
        _draw_step(axes, row, step, styles)
    labels = _label_steps(steps)
    axes.set_yticks(range(len(steps)), labels, parse_math=False)
    margin = max(0.6, (6 - len(steps)) / 2)
    axes.set_ylim(len(steps) - 1 + margin, -margin)
    notes = axes.secondary_yaxis("right")
    figures = [_summarize_step(step, result) for step in steps]
    notes.set_yticks(range(len(steps)), figures, parse_math=False)
    notes.spines[:].set_visible(False)
    notes.tick_params(length=0, labelsize=11)
    axes.set_xlabel("Probability of the step, with its 95% interval", size=12)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.tick_params(length=0, labelsize=10 if "\n" in "".join(labels) else 12)
    axes.spines[:].set_visible(False)
    axes.grid(axis="x", alpha=0.25)
    add_legend(figure, [Line2D([], [], **style) for style in styles[: len(names)]], names)
    return figure


def _draw_step(axes: Axes, row: int, step: StepChange, styles: Sequence[dict[str, Any]]) -> None:
    """Draw a step's row. Among many groups, only the one that stands out gets an interval."""
    count = len(step.counts)
    axes.axhspan(row - 0.5, row + 0.5, color="#f4f4f4" if row % 2 else "white", zorder=0)
    for group, (p, ends) in enumerate(zip(step.probabilities, step.intervals, strict=True)):
        if count <= MOST_SHOWN_GROUPS:
            y, style = row + 0.55 * ((group + 0.5) / count - 0.5), styles[group]
        elif group == step.outlier:
            y, style = row - 0.12, styles[0]
        else:
            axes.plot(p, row + 0.12, alpha=0.5, **styles[1])
            continue
        if step.visits[group]:
            axes.plot(ends, [y, y], color=style["color"], linewidth=2)
            axes.plot(p, y, **style)


def _summarize_step(step: StepChange, result: Comparison) -> str:
    """Return the figures that stand beside a step's row."""
    if len(step.counts) == 2:
        figures = " → ".join(map(format_share, step.counts, step.visits))
    else:
        k, elsewhere = step.outlier, format_share(*step.count_others())
        there = format_share(step.counts[k], step.visits[k])
        figures = f"{there} in {shorten(result.names[k], 16)}, else {elsewhere}"
    return f"{figures}   {format_p_value(step.p_value, result.shuffles)}"


def plot_timeline(result: Drift) -> Figure:
    """Return the probability of a few steps along a log, with a mark at each change."""
    timeline = result.timeline
    subtitle = "The steps that changed most" if result.changes else "The busiest choices"
    subtitle += ". A dot is a run of cases, and a line the mean between two changes."
    figure = start_slide(result.state_verdict(), subtitle)
    panels = figure.subplots(max(len(timeline.courses), 1), sharex=True, squeeze=False)[:, 0]
    edges = np.array(timeline.edges)
    places = edges.astype(np.float64)
    if timeline.times:
        times = [datetime.fromisoformat(t).replace(tzinfo=None) for t in timeline.times]
        places = date2num(times)
        panels[-1].xaxis.set_major_locator(locator := AutoDateLocator())
        panels[-1].xaxis.set_major_formatter(ConciseDateFormatter(locator, show_offset=False))
        days = dict.fromkeys(time.date().isoformat() for time in (times[0], times[-1]))
        panels[-1].set_xlabel(" to ".join(days), size=12)
    else:
        panels[-1].set_xlabel("Case", size=12)
    spans = np.searchsorted(edges, [c.case_range or (c.case, c.case) for c in result.changes])
    steady = np.array([0, *spans.ravel(), len(edges) - 1], np.int64).reshape(-1, 2)
    for axes, course, colour in zip(panels, timeline.courses, cycle([BLUE, GREEN]), strict=False):
        _draw_course(axes, course, places, steady, colour if result.changes else "#555555")
    for axes in panels:
        for first, last in spans:
            axes.axvspan(places[first], places[last], color=ORANGE, alpha=0.15, linewidth=0)
            axes.axvline((places[first] + places[last]) / 2, color=ORANGE, linestyle="--")
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=11)
        axes.margins(x=0.005)
    if result.changes:
        marks = panels[0].secondary_xaxis("top")
        marks.spines[:].set_visible(False)
        middles = places[spans].mean(1)
        is_crowded = (np.diff(middles) < 0.09 * (places[-1] - places[0])).any()
        labels = [(change.time or f"{change.case:,}")[:10] for change in result.changes]
        slant = {"rotation": 40, "ha": "left"} if is_crowded else {}
        marks.set_xticks(middles, labels, minor=False, **slant)
        marks.tick_params(colors=ORANGE, labelsize=12)
    return figure


def _draw_course(axes: Axes, course: StepCourse, places: Floats, steady: Any, colour: str) -> None:
    """Draw a step's probability in each stretch, and its mean over each `steady` run of those."""
    counts, visits = np.array(course.counts), np.array(course.visits)
    middles, is_seen = (places[1:] + places[:-1]) / 2, visits > 0
    area = 8 + 40 * visits[is_seen] / max(visits.max(), 1)
    axes.scatter(
        middles[is_seen], counts[is_seen] / visits[is_seen], area, colour, alpha=0.45, lw=0
    )
    for lo, hi in steady:
        if total := visits[lo:hi].sum():
            axes.plot(places[[lo, hi]], [counts[lo:hi].sum() / total] * 2, color=colour, lw=2.5)
    label = shorten(format_step(course.context, course.symbol), 2 * _WIDEST_STEP)
    axes.set_title(label, loc="left", size=13, color=colour, parse_math=False)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y", alpha=0.25)
