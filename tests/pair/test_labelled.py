"""Evaluating on pairs that are labelled as true or false."""

import numpy as np
import pandas as pd
import pytest

from seqdiv import SeqdivError, SeqdivWarning, pair
from seqdiv.results.evaluation import build_labelled_evaluation

SOURCES = ["Anton Chekhov", "Mario Garcia", "Норвекса ООО", "Tom Harcastle", "Golda Meir", "Marc"]
TARGETS = ["Чехов Антон", "Maria Garcia", "Norvexa LLC", "Thomas Harcastle", "גולדה מאיר", "Orlov"]
LABELS = [1, 0, 1, 0, 1, 1]


def test_each_pair_has_the_probability_that_match_gives_it_alone():
    result = pair.evaluate("auto", {"a": SOURCES, "same": LABELS, "b": TARGETS}, label="same")
    alone = [
        pair.match("auto", [a], [b])[0].probability for a, b in zip(SOURCES, TARGETS, strict=True)
    ]
    assert result.probabilities == pytest.approx(alone, rel=1e-4)
    assert (result.pairs, result.true_pairs, result.precision, result.recall, result.f1) == (
        6,
        4,
        0.75,
        0.75,
        pytest.approx(0.75),
    )


def test_the_interval_of_f1_covers_it():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(300):
        is_true = rng.random(60) < 0.5
        is_accepted = rng.random(60) < np.where(is_true, 0.8, 0.2)
        low, high = build_labelled_evaluation(is_accepted * 1.0, is_true, (), ()).f1_interval
        covered += low <= 0.8 <= high
    assert 285 <= covered < 300


@pytest.mark.parametrize(
    "words", [("0", "1"), ("FALSE", "True"), ("no match", "Match"), ("0.0", "1.0"), ("n", "Yes")]
)
def test_labels_as_people_write_them(command, write, tmp_path, words):
    rows = (
        f"{a};{words[label]};{b}\n" for a, label, b in zip(SOURCES, LABELS, TARGETS, strict=True)
    )
    line = (
        "pair",
        "evaluate",
        "auto",
        write("p.csv", "left;verdict;right\n" + "".join(rows)),
        "--label",
        "verdict",
    )
    assert command(*line, "--json").json["f1"] == pytest.approx(0.75)
    assert command(
        *line, "--each", tmp_path / "each.csv", "--plot", tmp_path / "e.svg"
    ).out.startswith("F1 0.750")
    each = pd.read_csv(tmp_path / "each.csv")
    assert (each["label"].tolist(), each["line"].tolist()) == (LABELS, [2, 3, 4, 5, 6, 7])
    assert "2 of 6 pairs are false" in (tmp_path / "e.svg").read_text("utf-8")


def test_the_labels_are_not_taken_for_names(write):
    with pytest.raises(SeqdivError, match="also a column of names"):
        pair.evaluate("auto", write("p.csv", "name,same\nAnna,yes\nOlga,no\n"), label="same")


def test_a_pair_without_a_verdict_is_left_out_and_a_strange_label_is_refused():
    table = {"source": SOURCES[:3], "target": TARGETS[:3], "label": [True, None, "unsure"]}
    with pytest.warns(SeqdivWarning, match="left out 2 pairs"):
        assert np.isnan(pair.evaluate("auto", table, label="label").probabilities).tolist() == [
            False,
            True,
            True,
        ]
    with pytest.raises(SeqdivError, match=r"'0\.1' is no label"):
        pair.evaluate("auto", table | {"label": [1, 0.1, 0]}, label="label")
    with pytest.raises(SeqdivError, match="judged one by one"):
        pair.evaluate("auto", table, ["Anna"], label="label")
