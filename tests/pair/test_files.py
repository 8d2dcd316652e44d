import pytest

from seqdiv import SeqdivError, SeqdivWarning
from seqdiv.io.output import open_table_output
from seqdiv.pair.text.files import ListRequest, read_names, read_pairs
from tests.oracles.samples import workbook

PAIRS = [("ivan", "иван"), ("anna, jr", "анна"), ("oleg", "олег")]
TSV = "".join(f"{s}\t{t}\n" for s, t in PAIRS)


@pytest.mark.parametrize(
    "text",
    [
        TSV,
        "\ufeffEnglish\tRussian\r\n" + TSV.replace("\n", "\r\n\t\r\n"),
        "People of note\n\n" + TSV,
        "People of note\t\n\t\n" + TSV,
        "People;\n;\nLatin;Cyrillic\n" + TSV.replace("\t", ";"),
        'ivan,иван\n"anna, jr",анна\noleg, олег',
        'id,Target,Source\n1,иван,ivan\n2,анна,"anna, jr"\n3,олег,oleg\n',
        "".join(f"n{i}\t{s}\t{t}\n" for i, (s, t) in enumerate(PAIRS)),
    ],
)
def test_pairs_as_people_save_them(write, text):
    pairs = read_pairs(write("pairs.csv", text))
    assert list(zip(pairs.sources, pairs.targets, strict=True)) == PAIRS


def test_pairs_in_a_workbook_by_column(tmp_path):
    path = workbook(
        tmp_path / "p.xlsx",
        [["Staff"], ["ru", "home", "en"], *([t, f"{s}sk", s] for s, t in PAIRS)],
    )
    with pytest.raises(SeqdivError, match="source= and target= from ru, home, en"):
        read_pairs(path)
    for columns in ("EN", "ru"), (3, 1):
        assert read_pairs(path, *columns)[:3] == ([3, 4, 5], *map(list, zip(*PAIRS, strict=True)))


@pytest.mark.parametrize("row", ["lonely\n", "a\tb\tc\n"])
def test_an_unusable_row_is_named(write, row):
    with pytest.raises(SeqdivError, match="line 4: this row has"):
        read_pairs(write("p.tsv", TSV + row + TSV))


def test_an_empty_cell_is_the_empty_string(write):
    with pytest.warns(SeqdivWarning, match="line 1: an empty cell"):
        assert read_pairs(write("p.tsv", "ah\t\n" + TSV)).targets[0] == ""


def test_lists_keep_commas_and_quotes(write):
    names = ['"Buzz" Aldrin', "Jefferson, Thomas", "Mann, Thomas"]
    assert read_names(write("n.txt", "\n\n".join(names)))[:2] == (
        names,
        {},
    )
    table = write("n.csv", 'Ref,Full name,City\nA1,"Mann, Thomas",Lübeck\n')
    assert read_names(table)[:2] == (
        ["Mann, Thomas"],
        {"Ref": ["A1"], "City": ["Lübeck"]},
    )


def test_a_long_workbook_with_a_russian_header(tmp_path):
    rows = [
        ["Список"],
        [],
        ["№", "ФИО", "Город"],
        *([i, "Чехов Антон", "Омск"] for i in range(500)),
    ]
    with open_table_output(tmp_path / "n.xlsx") as write:
        write(rows)
    assert read_names(tmp_path / "n.xlsx").names == ["Чехов Антон"] * 500


def test_columns_can_be_joined(write):
    path = write("n.csv", "id;given;family\n1;Anton;Chekhov\n")
    assert read_names(path, ListRequest("given+3"))[:2] == (["Anton Chekhov"], {"id": ["1"]})
