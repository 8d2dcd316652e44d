"""What a measure returns, and its report."""

import math
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from seqdiv.errors import escape_controls, quantify
from seqdiv.results.base import Displayed
from seqdiv.results.chance import Chance
from seqdiv.results.explanation import TOP_ROWS, Explanation, list_top_rows
from seqdiv.results.text import (
    align_columns,
    format_bounds,
    format_event,
    format_interval,
    format_percent,
    format_sure_digits,
    format_symbols,
)
from seqdiv.results.units import Unit

Kind = Literal["entropy", "cross-entropy", "kl", "js", "corpus-kl"]
Method = Literal["exact", "estimate"]
#: The most digits that a report gives for a figure other than the value.
_EXACT_DIGITS, _ESTIMATED_DIGITS = 10, 4


@dataclass(frozen=True)
class Loss:
    """What `vocabulary="shared"` took from one model.

    Attributes:
        words: the number of words that were dropped.
        mass: the probability of the strings that hold one of them.
    """

    words: int
    mass: float


@dataclass(frozen=True, kw_only=True)
class Measure(Displayed):
    """An entropy, cross entropy or divergence. `float()` gives its value, and `str()` its report.

    Attributes:
        measure: "entropy", "cross-entropy", "kl", "js" or "corpus-kl".
        value: the figure, in `unit` for each `describe_unit`. It may be infinite.
        error: an absolute error. The truth lies within it of an exact value, and for an estimate it
            is the half-width of a 95% interval.
        lower: a guaranteed lower bound, or None if there are no bounds.
        upper: a guaranteed upper bound, likewise.
        unit: "bits", "nats" or "hartleys".
        per: "string", "alignment", or "symbol" for the rate of a process.
        method: "exact" or "estimate".
        why_not_exact: the reason that an estimate is not exact.
        per_symbol: the value in `unit` per symbol, where the stop counts as one. It is None for a
            Jensen-Shannon divergence of strings.
        mean_length: the mean number of symbols in P's strings, or None for a rate.
        mean_length_error: its absolute error, where it is exact.
        length: the symbols in the block of a process that was measured.
        samples: the strings or runs behind an estimate, or 0 for the middle of its bounds.
        seed: the seed of an estimate.
        witness: for an infinite value, a string that one model can generate and the other cannot.
        witness_of: the model that can generate the witness, "P" or "Q".
        missing_mass: that model's probability of all the strings that the other lacks.
        missing_mass_error: its absolute error, where it is exact.
        missing_words: words that Q never emits, each with the probability that first fails on it.
        largest_correction: the furthest that the total of an n-gram context was from 1.
        lost: what a shared vocabulary took from P and from Q.
        directions: the two halves of a symmetric divergence.
        chance: for two tables of counts, what two samples of their sizes from one chain give.
        inputs: a line for each model, which says what was read.
        notes: the repairs that were made to the inputs, and other remarks.
        explanation: the share of each pair of states, if it was asked for.
    """

    measure: Kind
    value: float
    error: float
    lower: float | None = None
    upper: float | None = None
    unit: str = "nats"
    per: Literal["string", "symbol", "alignment"]
    method: Method = "exact"
    why_not_exact: str | None = None
    per_symbol: float | None
    mean_length: float | None
    mean_length_error: float | None = None
    length: int | None = None
    samples: int | None = None
    seed: int | None = None
    witness: tuple[str, ...] | None = None
    witness_of: Literal["P", "Q"] | None = None
    missing_mass: float | None = None
    missing_mass_error: float | None = None
    missing_words: tuple[tuple[str, float], ...] = ()
    largest_correction: float | None = None
    lost: tuple[Loss, ...] = ()
    directions: tuple["Measure", ...] = ()
    chance: Chance | None = None
    inputs: tuple[str, ...] = field(default=(), compare=False)
    notes: tuple[str, ...] = ()
    explanation: Explanation | None = field(default=None, repr=False)

    def __float__(self) -> float:
        return self.value

    def __str__(self) -> str:
        return _format_report(self)


def convert_unit(result: Measure, unit: Unit) -> Measure:
    """Return a result that is in nats, with all its figures converted to `unit`."""
    explanation = result.explanation
    if explanation is not None and math.isfinite(result.value):
        explanation = replace(explanation, _scale=unit.per_nat)
    lower, upper, per_symbol = (
        None if x is None else x * unit.per_nat
        for x in (result.lower, result.upper, result.per_symbol)
    )
    return replace(
        result,
        value=result.value * unit.per_nat,
        error=result.error * unit.per_nat,
        lower=lower,
        upper=upper,
        per_symbol=per_symbol,
        unit=unit.name,
        explanation=explanation,
        directions=tuple(convert_unit(part, unit) for part in result.directions),
        chance=result.chance and result.chance.convert_unit(unit),
    )


TITLES = {
    "entropy": "Entropy",
    "cross-entropy": "Cross entropy",
    "kl": "KL divergence",
    "corpus-kl": "KL along the corpus",
    "js": "Jensen-Shannon divergence",
}
ALWAYS_FINITE = "The Jensen-Shannon divergence is always finite: seqdiv js."
NOT_A_TEST = "The ± is only the error of the computation. It does not test whether the data differ."


def _format_report(result: Measure) -> str:
    """Return the report: the headline, its details, the inputs, the notes and any explanation."""
    if result.directions:
        forth, back = result.directions
        parts = f"From P to Q\n{forth}", f"From Q to P, with the two exchanged\n{back}"
        notes = [note for note in result.notes if note not in (*forth.notes, *back.notes)]
        top = [f"Symmetric {_format_headline(result)}"]
        top += (f"  {line}" for line in align_columns(_describe_chance(result)))
        top += [*map(escape_controls, result.inputs), *notes, *_explain_chance(result)]
        return "\n\n".join(["\n".join(top), *parts])
    details = _describe_infinite(result) if math.isinf(result.value) else _describe_finite(result)
    facts = [*details, *describe_adjustments(result), *_describe_chance(result)]
    lines = [_format_headline(result), *(f"  {line}" for line in align_columns(facts))]
    lines += [*map(escape_controls, result.inputs), *result.notes]
    if math.isinf(result.value):
        lines.append(ALWAYS_FINITE)
    if may_look_like_a_test(result):
        lines.append(NOT_A_TEST)
    lines += _explain_chance(result)
    if result.explanation is not None:
        lines += ["", *_format_explanation(result, result.explanation)]
    return "\n".join(lines)


def may_look_like_a_test(result: Measure) -> bool:
    """Tell whether the result is a Jensen-Shannon divergence that is printed with an interval."""
    return result.measure == "js" and result.method == "estimate"


def _describe_chance(result: Measure) -> list[list[str]]:
    """Return the row of what chance alone would give, if the models are tables of counts."""
    return [["by chance", result.chance.format_figures(result.unit)]] if result.chance else []


def _explain_chance(result: Measure) -> list[str]:
    """Return the lines that say what the row of chance is, and what tests two event logs."""
    if result.chance is None:
        return []
    return [f"By chance: between {result.chance.describe_samples()}.", *result.chance.list_advice()]


def _format_headline(result: Measure) -> str:
    """Return the first line of a report: the measure, its value and how it was found."""
    where = "" if math.isinf(result.value) else f" {describe_unit(result)}"
    return f"{TITLES[result.measure]}: {format_value(result)}{where} ({describe_method(result)})"


def format_value(result: Measure) -> str:
    """Return the value as text: its sure digits if it is exact, and else with its interval."""
    if math.isinf(result.value):
        return "infinite"
    if result.method == "exact":
        return format_sure_digits(result.value, result.error)
    return format_interval(result.value, result.error)


def describe_method(result: Measure) -> str:
    """Say how the value was found, as in "exact, error 1.4e-15"."""
    if result.method == "exact":
        return "exact" if math.isinf(result.value) else f"exact, error {result.error:.1e}"
    if not result.samples:
        return "estimate, the middle of its bounds"
    sampled = f"estimate from {quantify(result.samples, 'sample')}"
    return sampled if math.isinf(result.value) else f"{sampled}, 95% interval"


def _describe_finite(result: Measure) -> Iterator[list[str]]:
    """Yield the rows under a finite value: any bounds, the value per symbol, the mean length."""
    if result.method == "estimate" and result.lower is not None and result.upper is not None:
        yield ["bounds", f"{format_bounds(result.lower, result.upper)}   (guaranteed)"]
    if result.mean_length is None or result.per_symbol is None:
        return
    length, length_error = result.mean_length, result.mean_length_error or 0.0
    if result.method == "exact":
        steps = result.length or length + 1
        error = (result.error + result.per_symbol * length_error) / steps
        per_symbol = format_sure_digits(result.per_symbol, error, _EXACT_DIGITS)
        mean_length = format_sure_digits(length, length_error, _EXACT_DIGITS)
    else:
        per_symbol, mean_length = (
            f"{x:.{_ESTIMATED_DIGITS}g}" for x in (result.per_symbol, length)
        )
    yield ["per symbol", f"{per_symbol} {result.unit}"]
    if result.length is None:
        yield ["mean length", f"{mean_length} symbols"]


def describe_losses(names: Iterable[str], lost: Iterable[Loss]) -> Iterator[list[str]]:
    """Yield a row for each named model, with what a shared vocabulary took from it."""
    for name, loss in zip(names, lost, strict=False):
        words, share = quantify(loss.words, "word"), format_percent(loss.mass)
        yield [f"{escape_controls(name)} lost", f"{words}, found in {share} of its strings"]


def describe_adjustments(result: Measure) -> Iterator[list[str]]:
    """Yield the rows that say how the models were changed, and why the value is not exact."""
    yield from describe_losses("PQ", result.lost)
    if (correction := result.largest_correction) is not None:
        yield ["normalised", f"the largest correction to a context's total was {correction:.2g}"]
    if result.why_not_exact is not None:
        yield ["not exact", result.why_not_exact]


def describe_unit(result: Measure) -> str:
    """Return the unit of the value in words, as in "bits per string"."""
    if result.length is not None:
        return f"{result.unit} in the first {quantify(result.length, 'symbol')}"
    return f"{result.unit} per {result.per}"


def _describe_infinite(result: Measure) -> Iterator[list[str]]:
    """Yield the rows under an infinite value: its witness, missing mass and missing words."""
    yield ["witness", f"{format_symbols(result.witness or ())}   (P can generate it and Q cannot)"]
    mass, error = result.missing_mass or 0.0, result.missing_mass_error
    if error is None:
        figure = f"about {mass:.3g}"
    elif mass > error:
        figure = format_sure_digits(mass, error, _EXACT_DIGITS)
    else:
        figure = f"under {max(3 * error, sys.float_info.min):.1e}"
    yield ["missing mass", f"{figure}   (P's probability of all such strings)"]
    if result.missing_words:
        words = (
            f"{escape_controls(word)} ({format_percent(mass)})"
            for word, mass in result.missing_words
        )
        yield ["Q lacks", ", ".join(words)]


def _format_explanation(result: Measure, table: Explanation) -> Iterator[str]:
    """Yield the lines of the table of largest shares, and of any shares by context length."""
    total = float(table.shares.sum())
    heading = "missing mass" if math.isinf(result.value) else result.unit
    rows = [[heading, "share", "visits", "P state", "Q state", "prefix", "symbols (P → Q)"]]
    top = [row for row in list_top_rows(table) if row.share > 0]
    for row in top:
        symbols = (f"{format_event(s.symbol)} ({s.p:.3g} → {s.q:.3g})" for s in row.symbols)
        states = (escape_controls(state) or "(empty)" for state in (row.p_state, row.q_state))
        figures = f"{row.share:.6g}", format_percent(row.share / (total or 1)), f"{row.visits:.4g}"
        rows.append([*figures, *states, format_symbols(row.prefix, 8), ", ".join(symbols)])
    if result.measure == "entropy":
        column = rows[0].index("Q state")
        rows = [row[:column] + row[column + 1 :] for row in rows]
    yield from align_columns(rows)
    if rest := float(table.shares[TOP_ROWS:].sum()):
        yield f"{rest:.6g} more in {quantify(len(table) - TOP_ROWS, 'other state pair')}"
    if (by_length := table.by_context_length) is not None:
        yield ""
        shares = (
            [str(k), f"{s:.6g}", format_percent(s / (total or 1))] for k, s in enumerate(by_length)
        )
        yield from align_columns([["context length", heading, "share"], *shares])
