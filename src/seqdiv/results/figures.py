"""Plots: a figure against the size of a test set, corpus or model, and a matcher's evaluation."""

import math
from collections.abc import Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from seqdiv.errors import escape_controls
from seqdiv.learning.selection import AVERAGED, NGRAM
from seqdiv.results.along import CorpusDivergence
from seqdiv.results.convergence import Convergence
from seqdiv.results.corpus import CorpusScore, Point
from seqdiv.results.evaluation import Evaluation, LabelledEvaluation
from seqdiv.results.fit import Fit
from seqdiv.results.measure import describe_unit
from seqdiv.results.text import format_interval
from seqdiv.runtime.arrays import Floats


def plot_against_size(result: Convergence | CorpusScore | Fit) -> Figure:
    """Return a plot of a result's figure against the size of its test set, corpus or model."""
    figure = Figure(figsize=(7, 4.2), dpi=130, layout="constrained")
    axes = figure.add_subplot(xscale="log")
    if isinstance(result, Convergence):
        labels = _draw_convergence(axes, result)
    elif isinstance(result, Fit):
        labels = (_draw_tried if result.tried else _draw_pruning)(axes, result)
    else:
        labels = _draw_corpus(axes, result)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    # Labels are set afterwards: Matplotlib hides those that start with _, and reads $…$ as maths.
    legend = axes.legend(axes.get_legend_handles_labels()[0], ["-"] * len(labels), frameon=False)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, parse_math=False)
    return figure


def plot_losses(results: Sequence[CorpusDivergence]) -> Figure:
    """Return a plot of each Q's divergence along a corpus against its size on disk."""
    figure = Figure(figsize=(7, 4.2), dpi=130, layout="constrained")
    axes = figure.add_subplot()
    shown = [own for own in results if math.isfinite(own.value)]
    for own in shown:
        place = (own.size or 0) / 1e6, own.value
        error = own.error if math.isfinite(own.error) else None
        axes.errorbar(*place, error, fmt="o", color="C0", markersize=5, capsize=3)
        label = escape_controls(own.name)
        axes.annotate(label, place, (7, 4), textcoords="offset points", size=8, parse_math=False)
    if floor := min((own.floor or 0.0 for own in shown), default=0.0):
        axes.axhline(floor, color="grey", linestyle=":", label="floor of rounding")
        axes.legend(frameon=False, loc="lower left", fontsize="small")
    if shown and all(own.value > 0 for own in shown):
        axes.set_yscale("log")
    infinite = [escape_controls(own.name) for own in results if math.isinf(own.value)]
    axes.set_title(
        f"Infinite: {', '.join(infinite)}" if infinite else "", loc="left", parse_math=False
    )
    axes.set_title("Bars: 95% intervals", loc="right", fontsize="small")
    axes.set(xlabel="Size on disk (MB)", ylabel=f"KL divergence ({results[0].unit} per symbol)")
    axes.margins(x=0.2, y=0.1)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    return figure


def plot_evaluation(result: Evaluation | LabelledEvaluation) -> Figure:
    """Return a calibration plot, beside precision, recall and false alarms by threshold."""
    figure = Figure(figsize=(9, 4.2), dpi=130, layout="constrained")
    left, right = figure.subplots(1, 2)
    stated, found, queries = np.array([(b.probability, b.right, b.queries) for b in result.bins]).T
    left.plot([0, 1], [0, 1], color="black", linewidth=0.8)
    left.scatter(stated, found, 15 + 300 * queries / queries.sum())
    if isinstance(result, Evaluation):
        subject, items = "best candidate", "queries"
        absent = f"{result.absent:,} of {result.queries:,} have no match"
    else:
        subject, items = "pair", "pairs"
        absent = f"{result.pairs - result.true_pairs:,} of {result.pairs:,} pairs are false"
    left.set(xlabel=f"Probability of the {subject}", ylabel="Share that is right")
    left.set_title(f"Calibration error {result.calibration_error:.3f}; area shows the {items}")
    thresholds = [row.threshold for row in result.thresholds]
    for name in "precision", "recall", "false_alarms":
        shares = np.array([getattr(row, name) for row in result.thresholds], float)
        right.plot(thresholds, shares, marker=".", label=name.replace("_", " "))
    right.set(xlabel="Threshold", title=absent)
    right.legend(frameon=False)
    for axes in left, right:
        axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    return figure


def _tabulate_points(points: Sequence[Point]) -> Floats:
    """Return rows of the points' sizes, values and errors, with NaN for what is not finite."""
    table = np.array([(point.size, point.value, point.error) for point in points]).reshape(-1, 3).T
    return np.where(np.isfinite(table), table, np.nan)


def _draw_convergence(axes: Axes, result: Convergence) -> list[str]:
    """Draw the estimates around their reference value, and return the legend's labels."""
    reference, (size, value, error) = result.reference, _tabulate_points(result.points)
    axes.axhline(reference.value, color="black", linewidth=1.2, label="reference")
    axes.errorbar(size, value, error, fmt="o", markersize=4, capsize=2.5, label="estimates")
    axes.set(
        xlabel="Size of the test set (strings)",
        ylabel=f"KL divergence ({describe_unit(reference)})",
    )
    exact = reference.method == "exact"
    figure = (
        f"{reference.value:.6g}" if exact else format_interval(reference.value, reference.error)
    )
    return [f"{reference.method}: {figure}", "test-set estimate, with its 95% interval"]


def _draw_pruning(axes: Axes, result: Fit) -> list[str]:
    """Draw the divergence after each round of pruning, and return the legend's labels."""
    size, loss = np.array(result.curve).T
    axes.plot(size, loss, marker=".", label="rounds")
    axes.plot(size[-1], loss[-1], "o", color="black", label="result")
    axes.set(xlabel="N-grams kept", ylabel=f"KL divergence ({result.unit} per string)")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set(major_formatter="{x:,.0f}", minor_formatter=NullFormatter())
    return [
        "after each round",
        f"the result: {result.size:,} n-grams, {loss[-1]:.4g} {result.unit}",
    ]


def _draw_tried(axes: Axes, result: Fit) -> list[str]:
    """Draw how far each size is behind the best on held-out strings, and return the labels."""
    chosen = next(own for own in result.tried if own.chosen)
    what = "Order" if chosen.kind == NGRAM else "States"
    axes.set(xscale="linear", xlabel=what, ylabel=f"Behind the best (bits per {result.per})")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    size, behind, error = np.array(
        [(t.size, t.difference, t.standard_error) for t in result.tried]
    ).T
    finest = min(error[error > 0], default=1.0)
    if behind.max() > 100 * finest:  # the close calls would all lie on the axis
        axes.set_yscale("symlog", linthresh=10 ** np.ceil(np.log10(finest)))
    axes.plot(chosen.size, chosen.difference, "o", color="black", zorder=3, label="chosen")
    labels = [f"chosen: {chosen.size}, at {chosen.bits:.4g} held-out bits per {result.per}"]
    is_averaged = np.array([own.kind == AVERAGED for own in result.tried])
    for name, style, shown in ("tried", ".-", ~is_averaged), ("averaged", "D", is_averaged):
        if shown.any():
            points = size[shown], behind[shown], error[shown]
            axes.errorbar(*points, fmt=style, markersize=5, capsize=2.5, label=name)
            labels.append(f"{name}, with one standard error")
    return labels


def _draw_corpus(axes: Axes, result: CorpusScore) -> list[str]:
    """Draw each model's cross entropy as the corpus grows, and return the legend's labels."""
    item = "string" if result.unseen_characters is None else "pair"
    for model, style in zip(result.models, cycle(("-", "--", ":")), strict=False):
        size, value, error = _tabulate_points(model.curve)
        (line,) = axes.plot(size, value, style, marker="o" if len(size) < 3 else "", label="model")
        axes.fill_between(
            size, value - error, value + error, color=line.get_color(), alpha=0.15, linewidth=0
        )
        if len(size) == 1:  # a band through one point has no width
            axes.vlines(size, value - error, value + error, line.get_color(), alpha=0.15, lw=24)
    axes.set(
        xlabel=f"Size of the corpus ({item}s)",
        ylabel=f"Corpus cross entropy ({result.unit} per {item})",
    )
    sizes = {point.size for model in result.models for point in model.curve}
    if len(sizes) == 1:  # which Matplotlib may give an axis of no width
        axes.set_xlim(min(sizes) / 10, max(sizes) * 10)
    axes.set_title("Shaded: 95% intervals", loc="right", fontsize="small")
    return [
        f"{escape_controls(model.name)} (possible {item}s only)"
        if model.impossible
        else escape_controls(model.name)
        for model in result.models
    ]
