"""Finding the duplicates in one list."""

import numpy as np
import openpyxl
import pytest
from scipy.cluster.hierarchy import fcluster, linkage

from seqdiv import SeqdivError, pair
from seqdiv.pair.linkage.clusters import merge_clusters
from seqdiv.pair.linkage.entities import number_keys
from tests.oracles.pairs import cipher_pairs


@pytest.mark.parametrize("seed", range(20))
def test_the_clusters_are_those_of_scipys_average_linkage(seed):
    rng, (i, j) = np.random.default_rng(seed), np.triu_indices(15, 1)
    chances = rng.random(len(i)) ** 0.3 * (rng.random(len(i)) < 0.4)
    expected = fcluster(linkage(1 - chances, "average"), 0.5, "distance")
    found = merge_clusters(i[chances > 0], j[chances > 0], chances[chances > 0], 15)
    assert number_keys(found.tolist()).tolist() == number_keys(expected.tolist()).tolist()


def test_one_weak_link_does_not_join_two_people():
    names = [
        "Anton Vershinin",
        "Антон Вершинин",
        "A. Vershinin",
        "Alexei Vershinin",
        "Алексей Вершинин",
    ]
    result = pair.dedupe("auto", names)
    anton, also_anton, either, alexei, also_alexei = result.clusters
    assert anton == also_anton != alexei == also_alexei
    assert either in (anton, alexei)


def test_many_spellings_of_one_person_are_no_rivals():
    spellings = [
        f"{given} {surname}"
        for given in ("Anton", "Антон", "Dr Anton")
        for surname in ("Vershinin", "Verschinin", "Вершинин", "Vershinni")
    ]
    others = [
        f"{a} {b}"
        for (a, _), (b, _) in zip(
            *[iter(cipher_pairs(np.random.default_rng(0), 200))] * 2, strict=True
        )
    ]
    result = pair.dedupe("auto", others + spellings, workers=3)
    assert result.clusters == [*range(1, 101), *[101] * 12]
    assert (result.rows, result.distinct) == (112, 101)
    assert min(partner.probability for partner in result.partners[100:]) > 0.9


def test_fields_ids_and_copies():
    table = {
        "name": [
            "Ann Harcastle",
            "HARCASTLE, Ann",
            "Ann Harcastle",
            "Ann Harcastle",
            "Nan Oakley",
            "",
            "",
        ],
        "born": ["1970-05-06", "1970-05-06", "1991-12-24", "1970-05-06", "", "", ""],
        "ref": ["a", "", "", "", "a", "", ""],
    }
    with pytest.warns(match="is empty"):
        plain, with_ids = (
            pair.dedupe("auto", table, column="name", born="born", id=own) for own in (None, "ref")
        )
    assert plain.clusters == [1, 1, 2, 1, 3, 4, 5]
    assert with_ids.clusters == [1, 1, 2, 1, 1, 3, 4]
    assert [partner.index for partner in plain.partners[:2]] == [1, 0]
    assert "born same" in plain.partners[0].weights
    assert plain.partners[4:] == [None] * 3


def test_a_common_name_alone_is_not_enough_in_a_long_list():
    words = [source for source, _ in cipher_pairs(np.random.default_rng(0), 1000)]
    crowd = [f"{given} {word}" for given in ("Mohammed", "Ali") for word in words]
    clusters = pair.dedupe(
        "auto", ["Mohammed Ali"] * 2 + ["Ottoline Harcastle"] * 2 + crowd
    ).clusters
    assert clusters[:4] == [1, 2, 3, 3]


def test_the_command_writes_the_whole_table(command, write, tmp_path):
    listed = write(
        "people.csv",
        "ref;first name;last name;note;cluster\n"
        "1;Ann;Harcastle;;x\n2;Bo;Oakley;;=1\n3;Anne;Harcastle;;z\n",
    )
    done = command("pair", "dedupe", "auto", listed, "-o", tmp_path / "out.xlsx")
    assert done.out.startswith("3 rows in 2 clusters: 1 duplicate\n")
    headings, *rows = openpyxl.load_workbook(tmp_path / "out.xlsx").active.values
    assert headings[:8] == (
        "ref",
        "first name",
        "last name",
        "note",
        "cluster",
        "cluster_",
        "cluster_size",
        "partner_row",
    )
    assert [row[4:9] for row in rows] == [
        ("x", 1, 2, 3, "Anne Harcastle"),
        ("=1", 2, 1, None, None),
        ("z", 1, 2, 1, "Ann Harcastle"),
    ]
    assert command("pair", "dedupe", "auto", listed, "--json").json["clusters"] == [1, 2, 1]
    assert command("pair", "dedupe", "auto", listed).out.count("\n") == 4
    assert command("pair", "dedupe", "auto", listed, "-o", listed).status == 1
    assert pair.dedupe("auto", listed).to_frame().columns.tolist() == list(headings)


def test_what_cannot_be_deduplicated_is_refused():
    for names, options in ([], {}), (["Ann"], {"prior": 1}), (["Ann"], {"born": "born"}):
        with pytest.raises(SeqdivError):
            pair.dedupe("auto", names, **options)
