"""What aligning two names returns, and its report."""

import unicodedata
from dataclasses import dataclass, field

from seqdiv.errors import shown
from seqdiv.results.base import Displayed
from seqdiv.results.text import columns


@dataclass(frozen=True)
class Edit:
    """One step of an alignment. A span is [start, end) in the name as typed; a gap's is empty."""

    state: str  # "M", "X" (source only), "Y" (target only) or "End"
    source: str
    target: str
    cost: float
    source_span: tuple[int, int]
    target_span: tuple[int, int]
    token_pair: int


@dataclass(frozen=True)
class TokenPair:
    """Two tokens that belong together, or one without a partner."""

    source: str | None
    target: str | None
    log_odds: float | None
    status: str = ""  # "matched", "conflict", "left over" or "title"


@dataclass(frozen=True)
class Alignment(Displayed):
    source: str
    target: str
    unit: str
    cost: float  # of all the steps
    log_odds: float  # as `match` gives them if the target is the only candidate
    tokens: tuple[TokenPair, ...]
    steps: tuple[Edit, ...]
    inputs: tuple[str, ...] = field(default=(), compare=False)  # what was read: the model

    def __str__(self) -> str:
        return _report(self)


def _report(result: Alignment) -> str:
    def cell(text: str, step: Edit) -> str:
        if not text:
            return "" if step.state == "End" else "_"
        is_combining = unicodedata.category(text[0]).startswith("M")
        return f"◌{shown(text)}" if is_combining else shown(text)

    def place(span: tuple[int, int]) -> str:
        return str(span[0]) if span[0] < span[1] else ""

    def heading(source: str | None, target: str | None, log_odds: float | None) -> str:
        return shown(f"{source} ↔ {target}: log-odds {log_odds:.2f} {result.unit}")

    whole = heading(result.source, result.target, result.log_odds)
    lines = [f"{whole}, alignment {result.cost:.2f} {result.unit}"]
    for k, pair in enumerate(result.tokens):
        steps = [step for step in result.steps if step.token_pair == k]
        lines.append("")
        if not steps:
            lone = "a title" if pair.status == "title" else "no partner"
            lines.append(f"{shown(pair.source or pair.target or '')}: {lone}")
            continue
        if len(result.tokens) > 1:
            verdict = ", a conflict" if pair.status == "conflict" else ""
            lines.append(heading(pair.source, pair.target, pair.log_odds) + verdict)
        table = [["state", "source", "target", result.unit, "source offset", "target offset"]] + [
            [
                s.state,
                cell(s.source, s),
                cell(s.target, s),
                f"{s.cost:.1f}",
                place(s.source_span),
                place(s.target_span),
            ]
            for s in steps
        ]
        lines += columns(list(zip(*table, strict=True)))
    return "\n".join(lines)
