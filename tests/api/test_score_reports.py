import math

import numpy as np
import pytest

import seqdiv
from seqdiv.results.summary import Scored, summarize
from seqdiv.results.units import unit_of

ONES = seqdiv.parse("S -> '1' S [0.5] | [0.5]")
ZEROS = seqdiv.parse("S -> '0' S [0.5] | [0.5]")
BOTH = seqdiv.parse("S -> '0' S [0.25] | '1' S [0.5] | [0.25]")


@pytest.mark.parametrize(
    ("models", "corpus"),
    [
        ([ONES, BOTH], ["1"]),
        ([ONES, BOTH], ["0"]),
        ([ONES, ZEROS], ["01", "10"]),
        ([ONES, ZEROS], ["0", "00", "1", "11"]),
        ([ONES, ZEROS], ["", "", "0", "1"]),
    ],
)
def test_no_verdict_without_a_finite_interval(models, corpus):
    result = seqdiv.score(models, corpus)
    assert [word for word in ("best", "chance", "nan") if word in str(result)] == []
    assert sorted(model["rank"] for model in result.to_dict()["models"]) == [1, 2]


@pytest.mark.parametrize(
    ("models", "corpus", "verdict"),
    [
        ([ONES, BOTH], ["0", "01"], " inf"),
        ([ONES, BOTH], ["1"] * 1000, " 1.000 ± 0.033"),
        ([ONES, ONES], ["1", "11"], " 0.0 ± 1.5 (could be chance)"),
    ],
)
def test_verdicts(models, corpus, verdict):
    report = str(seqdiv.score(models, corpus))
    first, second = report.splitlines()[2:4]
    assert first.endswith(" best")
    assert second.endswith(verdict)
    assert "nan" not in report


@pytest.mark.parametrize("corpus", [[""], ["", ""], ["", "x"]])
def test_empty_prefixes_have_no_figure_per_symbol(corpus):
    report = str(seqdiv.score(seqdiv.distribution({"a": 0.5, "b": 0.5}), corpus))
    assert "(no symbols)" in report
    assert "nan" not in report


@pytest.mark.parametrize("unknown", ["<unk>", "fish"])
def test_all_words_unknown(write, examples, unknown):
    model = write("m.arpa", (examples / "full.arpa").read_text().replace("<unk>", unknown))
    result = seqdiv.score(model, ["x y", "z"])
    assert result.models[0].perplexity_without_unknown == pytest.approx(1 / 0.3)
    assert "nan" not in str(result)


def test_an_impossible_aligned_pair():
    sizes = np.array([2, 3])
    chunk = Scored(np.array([1, 2]), sizes, np.array([[-1, -math.inf]]), [None], [], sizes)
    result = summarize(["forward"], [chunk], unit_of(2), None)
    assert "forward: inf bits per aligned character" in str(result)
