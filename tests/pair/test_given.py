"""Names and pairs in DataFrames, Series and arrays."""

import numpy as np
import pandas as pd
import pytest

from seqdiv import SeqdivError, SeqdivWarning, pair
from seqdiv.pair.inputs import as_pairs

EN, RU = ["Chekhov", "Orlov", "Ivanova"], ["Чехов", "Орлов", "Иванова"]
PAIRS = list(zip(EN, RU, strict=True))
# Headings of two letters would pass for pairs.
FRAME = pd.DataFrame({"en": EN, "ru": RU}, index=[30, 20, 10])


@pytest.mark.parametrize(
    "column",
    [FRAME.get, lambda name: FRAME[[name]], lambda name: FRAME[[name]].to_numpy()],
    ids=["series", "frame", "array"],
)
def test_one_column_holds_the_names(column):
    assert pair.match("en-ru", column("en"), column("ru")) == pair.match("en-ru", EN, RU)
    scores = pair.cdist("en-ru", column("en"), column("ru"))
    assert np.array_equal(scores, pair.cdist("en-ru", EN, RU))


@pytest.mark.parametrize(
    "table",
    [
        FRAME,
        FRAME.to_numpy(),
        pd.Series(PAIRS),
        pd.DataFrame({"Target": RU, "id": [1, 2, 3], "Source": EN}),
        pd.DataFrame({"target": RU, "en": EN}),
        pd.DataFrame({"ru": RU, "source": EN}),
    ],
)
def test_two_columns_hold_the_pairs(table):
    assert as_pairs(table) == as_pairs(PAIRS)


@pytest.mark.filterwarnings("ignore:there were too few pairs")
def test_every_function_on_pairs_takes_a_frame():
    assert pair.score("en-ru", FRAME).to_dict() == pair.score("en-ru", PAIRS).to_dict()
    assert np.array_equal(pair.true_chances("en-ru", FRAME), pair.true_chances("en-ru", PAIRS))
    assert pair.train(FRAME, kind="classic").training == pair.train(PAIRS, kind="classic").training


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pair.match("en-ru", FRAME, RU), "queries are a table of 2 columns"),
        (lambda: pair.cdist("en-ru", EN, FRAME), "candidates are a table of 2 columns"),
        (lambda: pair.match("en-ru", pd.Series(["Orlov", 1.5]), RU), "item 1 .* is 1.5"),
        (lambda: pair.match("en-ru", None, RU), "queries are None"),
        (lambda: pair.align("en-ru", FRAME["en"], "Орлов"), "strings only"),
        (lambda: pair.train(FRAME[["en"]]), "table of 1 column;"),
        (lambda: pair.train(FRAME.reset_index()), "table of 3 columns"),
        (lambda: pair.train(FRAME[:0]), "at least one pair"),
        (lambda: pair.train(FRAME.to_dict("records")), "each a source string"),
        (lambda: pair.train([{"Orlov", "Орлов"}]), "each a source string"),
        (lambda: pair.train([("Orlov", "Орлов"), None]), "each a source string"),
    ],
)
def test_anything_else_is_refused(call, message):
    with pytest.raises(SeqdivError, match=message):
        call()


def test_a_mapping_of_lists_is_a_table():
    assert pair.match("en-ru", {"name": EN}, {"ФИО": RU}) == pair.match("en-ru", EN, RU)
    assert as_pairs({"target": RU, "source": EN}) == as_pairs(PAIRS)
    assert pair.match("en-ru", {"id": [1, 2, 3], "name": EN}, RU) == pair.match("en-ru", EN, RU)
    with pytest.raises(SeqdivError, match="queries are a table of 2 columns"):
        pair.match("en-ru", {"company": EN, "contact": EN}, RU)


def test_frames_go_in_and_come_out_with_their_other_columns():
    customers = pd.DataFrame(
        {"first": ["Anton", None, "Oleg"], "last": ["Chekhov", np.nan, "Smith"], "id": [7, 8, 9]},
        index=[5, 3, 1],
    )
    listed = pd.DataFrame({"since": [1860, 1970], "name": ["Чехов Антон Павлович", "Орлов Олег"]})
    with pytest.warns(SeqdivWarning, match="item 1 of the queries is empty"):
        matches = pair.match(
            "en-ru", customers, listed, query_column=["first", "last"], candidate_column="name"
        )
    frame = matches.to_frame()
    assert list(frame) == [
        *("query", "rank", "candidate", "log_odds", "probability", "query_id", "candidate_since"),
        *("matched", "conflicts", "left_over", "copies", "model", "any_match"),
        *("status", "reason", "weights"),
        *("query_index", "candidate_index"),
    ]
    assert frame["query_id"].tolist() == [7, 8, 9]
    assert frame["candidate_index"].tolist() == [0, pd.NA, 1]
    assert frame["probability"].isna().tolist() == [False, True, False]
    assert frame.loc[0, ["matched", "left_over", "candidate_since"]].tolist() == [
        "Anton = Антон; Chekhov = Чехов",
        "Павлович",
        1860,
    ]
    assert frame.loc[2, "conflicts"] == "Smith ≠ Орлов"
    assert list(pd.DataFrame(matches)) == list(pair.Match._fields)


@pytest.mark.parametrize("ids", [[2**60 + 1, 2**60 + 3], [2**63 + 1, 1], [2**60 + 1, 0.5]])
def test_carried_numbers_keep_their_values(ids):
    listed = {"name": RU[:2], "id": ids}
    matches = pair.match(
        "en-ru", [*EN[:2], "Smith"], listed, candidate_column="name", min_probability=0.5
    )
    *found, missing = matches.to_frame()["candidate_id"].tolist()
    assert found == ids
    assert pd.isna(missing)


@pytest.mark.parametrize("missing", [np.nan, None, pd.NA])
def test_a_missing_value_is_an_empty_name_in_any_column(missing):
    frame, expected = (
        pd.DataFrame({"en": ["Orlov", missing]}),
        pair.match("en-ru", ["Orlov", ""], RU),
    )
    for queries, column in (frame, "en"), (frame, None), (frame["en"], None):
        with pytest.warns(SeqdivWarning, match="item 1 of the queries is empty"):
            assert pair.match("en-ru", queries, RU, query_column=column) == expected
