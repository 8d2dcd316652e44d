"""Matching one to one, evaluating, and the results that a person reads."""

import pickle
from dataclasses import replace
from itertools import product

import numpy as np
import openpyxl
import pytest

import seqdiv
from seqdiv import SeqdivWarning, pair
from seqdiv.pair.linkage import one_to_one
from seqdiv.results.evaluation import build_evaluation
from tests.oracles.pairs import cipher_pairs


@pytest.fixture(scope="module")
def ready():
    return seqdiv.load("en-ru")


@pytest.mark.parametrize("seed", range(25))
def test_the_matching_is_the_best_of_all(seed, monkeypatch):
    monkeypatch.setattr(one_to_one, "_NODES_PER_GROUP", 3)
    rng = np.random.default_rng(seed)
    advantage = rng.integers(1, 40, (5, 3)) * (rng.random((5, 3)) < 0.5) / 4
    copies, (query, name) = rng.integers(1, 4, 3), np.nonzero(advantage)
    taken, copy = one_to_one.assign_offers(query, name, copies[name], advantage[query, name])
    with_none = np.column_stack([advantage, np.zeros(5)])
    best = max(
        with_none[range(5), names].sum()
        for names in product(range(4), repeat=5)
        if (np.bincount(names, minlength=4)[:3] <= copies).all()
    )
    assert advantage[query[taken], name[taken]].sum() == best
    assert len(set(query[taken])) == len(set(zip(name[taken], copy, strict=True))) == len(taken)
    assert (copy < copies[name[taken]]).all()


def test_many_copies_make_few_edges():
    wanted, listed = 30_000, 10_000
    name, copies, advantage = (
        np.zeros(wanted, int),
        np.full(wanted, listed),
        np.arange(1.0, wanted + 1),
    )
    assert len(one_to_one._offer_copies(name, copies, advantage)[0]) <= 16 * wanted
    taken, copy = one_to_one.assign_offers(
        np.arange(3000), name[:3000], copies[:3000] // 10, advantage[:3000]
    )
    assert (taken.tolist(), sorted(copy)) == (list(range(2000, 3000)), list(range(1000)))


@pytest.mark.parametrize("prior", [0.5, 1])
def test_one_to_one_gives_each_row_once(ready, prior):
    queries = ["A. Chekhov", "Anton Chekhov", "", *["Ivan Orlov"] * 3]
    listed = ["Чехов Антон", "Орлов Иван", "Чехов Александр", "Иван Орлов"]
    assert [m.candidate_index for m in pair.match(ready, queries, listed)] == [0, 0, None, 1, 1, 1]
    matches = pair.match(ready, queries, listed, one_to_one=True, prior=prior)
    assert [m.query for m in matches] == queries
    assert [m.candidate_index for m in matches[:3]] == [2, 0, None]
    assert {m.candidate_index for m in matches[3:]} == {1, 3, None}
    assert [t.target for t in matches[0].tokens] == ["Александр", "Чехов"]


def test_a_free_candidate_is_not_forced_on_a_stranger(ready):
    queries, listed = ["Anton Chekhov", "Anton Rubinstein"], ["Чехов Антон", "Антон Орлов"]
    assert [m.candidate for m in pair.match(ready, queries, listed, one_to_one=True)] == [
        listed[0],
        None,
    ]


def test_results_do_not_depend_on_chunks_or_threads(ready):
    known = cipher_pairs(np.random.default_rng(0), 200)
    queries = [f"{a} {b}" for (a, _), (b, _) in zip(known, known[::-1], strict=True)]
    listed = [f"{b} {a}" for (_, a), (_, b) in zip(known[:150], known[::-1], strict=False)]
    for alone in False, True:
        together = pair.match(ready, queries, listed, one_to_one=alone, workers=1)
        assert together == pair.match(ready, queries, listed, one_to_one=alone, workers=3)
        found = [m for m in together if m.candidate and m.probability > 0.5]
        assert len(found) == (150 if alone else 200)
        for m in found[::20]:
            (alone,) = pair.match(ready, [m.query], listed)
            assert (alone.probability, alone.tokens) == (pytest.approx(m.probability), m.tokens)


def test_a_match_tells_what_it_rests_on(ready):
    matches = pair.match(ready, ["Dr. Sun Yat Sen Smith"], ["Сунь Ятсен Орлов Иванович"])
    (best,) = pickle.loads(pickle.dumps(matches))
    assert [(t.source, t.status) for t in best.tokens] == [
        ("Dr.", "title"),
        ("Sun", "matched"),
        ("Yat Sen", "matched"),
        ("Smith", "conflict"),
        (None, "left over"),
    ]
    assert best.tokens == pair.align(ready, best.query, best.candidate).tokens
    assert len(best) == 8  # so that it unpacks as it always has


def test_a_match_with_other_fields_keeps_its_grounds(ready):
    (best,) = pair.match(ready, ["Anton Chekhov"], ["Чехов Антон"] * 2)
    changed = best._replace(query="customer 7", rank=3)
    assert changed[:3] == ("customer 7", 3, "Чехов Антон")
    assert (changed.tokens, changed.any_match) == (best.tokens, best.any_match)
    assert (changed.model, changed.copies, len(changed.tokens)) == ("en-ru", 2, 2)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1860", "-3", "0"], (1860, -3, 0)),
        (["12.50", "", "0.000000123456789"], (12.5, None, 1.23456789e-7)),
        (["1.500", "0.125", "2"], (1.5, 0.125, 2)),
        (["1.500", "250", "12.000"], None),  # which may be thousands
        (["12", "007", "8"], None),
        (["12", "4111111111111111", "8"], None),
        (["12", "0.1234567890123456", "8"], None),
        (["12", "+4930123", "8"], None),
        (["12", "1e5", "8"], None),
        (["12", "٨", "8"], None),
    ],
)
def test_a_carried_column_of_numbers_is_numbers_in_a_workbook(
    command, write, tmp_path, cells, numbers
):
    def table(file, names):
        rows = (f"{name},{cell}\n" for name, cell in zip(names, cells, strict=True))
        return write(file, "name,figure\n" + "".join(rows))

    queries = table("q.csv", ["Anton Chekhov", "Oleg Orlov", "Anna Belova"])
    line = "pair", "match", "en-ru", queries, table("c.csv", ["Чехов", "Орлов", "Белова"])
    assert command(*line, "-o", tmp_path / "out.xlsx").status == 0
    columns = list(zip(*openpyxl.load_workbook(tmp_path / "out.xlsx").active.values, strict=True))
    assert columns[5][1:] == columns[6][1:] == (numbers or tuple(cells))
    assert [row.split("\t")[5] for row in command(*line).out.splitlines()[1:]] == cells


def test_a_workbook_is_ready_for_review(command, write, tmp_path):
    queries = write("q.csv", "name,id\nAnton Chekhov,007\n=Oleg Smith,8\n")
    listed = write("c.txt", "Чехов Антон Павлович\nОрлов Олег\n")
    line = "pair", "match", "en-ru", queries, listed, "-o", tmp_path / "out.xlsx"
    assert command(*line, "--one-to-one").status == 0
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    headings, found, unmatched = sheet.values
    assert headings[4:] == (
        *("probability", "query_id", "matched", "conflicts", "left_over", "copies", "model"),
        *("any_match", "status", "reason", "weights"),
    )
    assert 0.9 < found[4] <= 1
    assert found[5:11] == ("007", "Anton = Антон; Chekhov = Чехов", None, "Павлович", 1, "en-ru")
    assert (unmatched[:3], sheet["A3"].data_type) == (("=Oleg Smith", 1, None), "s")
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("A2", "A1:O3")
    assert sheet.column_dimensions["G"].width > len(found[6]) > sheet.column_dimensions["B"].width


def test_the_figures_of_an_evaluation_by_hand():
    chances = np.array([0.95, 0.95, 0.55, 0.05, 1.0, 0.15])
    is_right, has_match = np.array([[1, 0, 1, 1, 0, 0], [1, 1, 1, 1, 0, 0]], bool)
    result = build_evaluation(np.ones(6, bool), is_right, chances, has_match, 9, ())
    assert result.calibration_error == pytest.approx((1.9 + 0.45 + 0.95 + 0.15) / 6)
    (half,) = (row for row in result.thresholds if row.threshold == 0.5)
    assert (half.accepted, half.precision, half.recall, half.false_alarms) == (4, 0.5, 0.5, 0.5)
    assert result.first_interval == pytest.approx((0.025 ** (1 / 6), 1))


def test_evaluate_removes_half_of_the_targets(ready, command, write, tmp_path):
    known = cipher_pairs(np.random.default_rng(0), 80)
    names = [(f"{a} {b}", f"{y} {x}") for (a, x), (b, y) in zip(known, known[40:], strict=False)]
    names[0] = names[0][0], "Чехов Антон"  # a wrong label
    text = "".join(f"{source}\t{target}\n" for source, target in names + names[:5])
    others = write("c.txt", "Орлов Олег\nОлег Орлов\n" + names[1][1])
    line = "pair", "evaluate", "en-ru", write("p.tsv", text), "--candidates", others
    result = command(*line, "--json", "--plot", tmp_path / "e.svg").json
    assert [result[key] for key in ("queries", "candidates", "absent", "first")] == [
        40,
        41,
        20,
        39 / 40,
    ]
    (half,) = (row for row in result["thresholds"] if row["threshold"] == 0.5)
    assert (half["precision"], half["false_alarms"]) == (1, 0)
    assert half["recall"] in (0.95, 1)
    assert result["calibration_error"] < 0.05
    assert len(result["inputs"]) == 3
    assert "Share that is right" in (tmp_path / "e.svg").read_text("utf-8")
    assert "Right name first: 97.5% of 40" in command(*line).out
    with pytest.warns(SeqdivWarning, match="left out 1 pair with an empty name"):
        with_empty = pair.evaluate("auto", [*names, ("", "Орлов")])
    assert with_empty.notes == ("left out 1 pair with an empty name",)
    assert replace(with_empty, notes=()) == pair.evaluate(ready, names)


@pytest.mark.parametrize("seed", range(4))
def test_sources_that_share_a_target_lose_it_together(ready, seed):
    ivans = [("Ivan", "Иван"), ("Ivan", "Айван"), ("Iwan", "Иван")]
    with pytest.raises(seqdiv.SeqdivError, match="which no shared name connects"):
        pair.evaluate(ready, ivans, seed=seed)
    annas = [("Anna", "Анна"), ("Anna", "Ана"), ("Ana", "Ана")]
    assert pair.evaluate(ready, ivans + annas, seed=seed).absent == 2
