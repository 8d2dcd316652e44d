"""The strings of a corpus that surprise a model most, and their table in a report."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from seqdiv.errors import escape_controls
from seqdiv.results.text import align_columns, format_event, format_symbols

#: The most symbols that a `SurprisingStep` holds of those before it.
CONTEXT_SYMBOLS = 3


@dataclass(frozen=True, kw_only=True)
class SurprisingStep:
    """The step of a string that costs most, or the first one that is impossible.

    Attributes:
        position: its place in the string, from 1.
        context: the symbols just before it, `CONTEXT_SYMBOLS` at most.
        symbol: its symbol as the corpus has it, or None for the stop.
        cost: minus the logarithm of its probability, given all the symbols before it.
    """

    position: int
    context: tuple[str, ...]
    symbol: str | None
    cost: float


@dataclass(frozen=True, kw_only=True)
class SurprisingCase:
    """One string of a corpus, with its cost in the `unit` of the `CorpusScore`.

    Attributes:
        id: its name in an event log, or None in any other corpus.
        line: its line number.
        steps: its symbols and its stop, or its tokens.
        per_step: its cost divided by its steps. It is infinite for an impossible string.
        step: the step that costs most.
    """

    id: str | None
    line: int
    steps: int
    per_step: float
    step: SurprisingStep


def format_cases(name: str, cases: Sequence[SurprisingCase], unit: str) -> list[str]:
    """Return the lines of the table of one model's cases, after a blank line and a title."""
    if not cases:
        return []
    label = "line" if cases[0].id is None else "case"
    rows = [[label, f"{unit} a step", "steps", "worst step", unit, "context", "symbol"]]
    for case in cases:
        step = case.step
        context = format_symbols(step.context) if step.context else "(start)"
        if step.position > len(step.context) + 1:
            context = f"… {context}"
        rows.append(
            [
                str(case.line) if case.id is None else escape_controls(case.id),
                "impossible" if math.isinf(case.per_step) else f"{case.per_step:.3g}",
                f"{case.steps:,}",
                f"{step.position:,}",
                f"{step.cost:.3g}",
                context,
                format_event(step.symbol),
            ]
        )
    return ["", f"Most surprising to {escape_controls(name)}:", *align_columns(rows)]
