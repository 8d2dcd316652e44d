"""Headers and columns of names are found by evidence, in any language and layout."""

import logging
import random
from pathlib import Path

import pandas as pd
import pytest

from seqdiv import SeqdivError, SeqdivWarning
from seqdiv.io.source import FileOptions
from seqdiv.pair.text.files import ListRequest, read_names, read_pairs

CASES = Path(__file__).parents[1] / "cases" / "names"
DOUBTFUL = "give query_header=True if it is the header, or query_header=False if it is not"
LATIN = ["Pavel Nesterov", "Belov, Igor", "Anna Sedova", "Oleg Orlov"]
CYRILLIC = ["Павел Нестеров", "Белов, Игорь", "Анна Седова", "Олег Орлов"]
#: The names, and what their speakers might head them and a column of departments.
LANGUAGES = {
    "ru": (CYRILLIC, "Сотрудник", "Отдел", ["Склад", "Склад", "Касса", "Касса"]),
    "fr": (LATIN, "Nom", "Service", ["Vente", "Achats", "Achats", "Vente"]),
    "el": (["Νίκος Λέκκας", "Άννα Βίσση", "Ηλίας Ρήγας", "Ζωή Δήμου"], "Όνομα", "Τμήμα", ["Α"] * 4),
    "ar": (["علي حسن", "منى سعيد", "عمر خالد", "ليلى يوسف"], "الاسم", "القسم", ["مالية"] * 4),
}


def names(path, column=None, header=None, alphabet=""):
    return read_names(
        path, ListRequest(column, alphabet=alphabet), FileOptions(header=header)
    ).names


def names_or_refusal(path, *arguments, **options):
    try:
        return names(path, *arguments, **options)
    except SeqdivError as error:
        return error.remedy


def as_r(frame, separator, corner, quote='"', row_names=True):
    """As R's write.csv, whose corner is an empty cell, or its write.table, which has none."""
    header = [""] * (corner and row_names) + list(frame.columns)
    rows = [[str(i)] * row_names + row for i, row in enumerate(frame.to_numpy().tolist(), 1)]
    return "".join(
        separator.join(f"{quote}{c}{quote}" if isinstance(c, str) else str(c) for c in row) + "\n"
        for row in [header, *rows]
    )


WRITERS = {
    "to_csv.csv": lambda frame: frame.to_csv(),
    "to_csv.txt": lambda frame: frame.to_csv(),
    "tabs.tsv": lambda frame: frame.to_csv(sep="\t"),
    "default-headings.csv": lambda f: f.set_axis(range(f.shape[1]), axis=1).to_csv(),
    "no-index.csv": lambda f: f.set_axis(range(f.shape[1]), axis=1).to_csv(index=False),
    "no-header.csv": lambda frame: frame.to_csv(header=False),
    "spreadsheet.csv": lambda f: "\ufeffT;\r\n;\r\n" + f.to_csv(sep=";", lineterminator="\r\n"),
    "write.csv": lambda frame: as_r(frame, ",", True),
    "write.csv2.csv": lambda frame: as_r(frame, ";", True),
    "write.table.txt": lambda frame: as_r(frame, " ", False),
    "write.table.tsv": lambda frame: as_r(frame, "\t", False),
    "unquoted.tsv": lambda frame: as_r(frame, "\t", False, quote=""),
    "matrix.txt": lambda f: as_r(
        f.set_axis([f"V{i + 1}" for i in range(f.shape[1])], axis=1), " ", False, row_names=False
    ),
}


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("language", LANGUAGES)
def test_lists_as_programs_write_them(write, writer, language):
    people, heading, other, departments = LANGUAGES[language]
    frame = pd.DataFrame({other: ["x"] * 4, heading: people, other * 2: departments, "#": 7})
    for columns in [heading], [other, heading], [heading, other * 2, "#"]:
        if (writer, len(columns)) != ("matrix.txt", 1):  # a plain list, tested below
            assert names(write(writer, WRITERS[writer](frame[columns]))) == people


@pytest.mark.parametrize("writer", WRITERS)
def test_pairs_as_programs_write_them(write, writer):
    frame = pd.DataFrame({"Тип": "лицо", "Латиница": LATIN, "Кириллица": CYRILLIC})
    for columns in frame.columns, frame.columns[1:]:
        pairs = read_pairs(write(writer, WRITERS[writer](frame[columns])))
        assert (pairs.sources, pairs.targets) == (LATIN, CYRILLIC)


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_heading_beside_a_filtered_index_is_a_header_or_is_refused(write, language):
    people, heading, *_ = LANGUAGES[language]
    path = write("n.csv", pd.DataFrame({heading: people}, [9, 4, 17, 2]).to_csv())
    if language == "ru":  # whose heading is not among those that are known
        with pytest.raises(SeqdivError, match="may be the header"):
            names(path)
    assert names(path, header=language == "ru" or None) == people


@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize("people", [LATIN, CYRILLIC, ["Anna"]])
def test_the_counts_of_an_unnamed_series(write, people, normalize):
    counts = pd.Series(people).value_counts(normalize=normalize)
    assert names(write("n.csv", counts.to_csv())) == list(counts.index)


@pytest.mark.parametrize("first", ["0", "1", "10"])
def test_pairs_of_digits_that_start_with_an_empty_string(write, first):
    with pytest.warns(SeqdivWarning, match="line 1: an empty cell"):
        pairs = read_pairs(write("p.tsv", f"\t{first}\n0\t1\n1\t0\n10\t01\n"))
    assert pairs[1:3] == (["", "0", "1", "10"], [first, "1", "0", "01"])


def test_a_workbook_from_pandas(tmp_path):
    pd.DataFrame({"Имя": ["Анна", "Олег"]}).to_excel(tmp_path / "n.xlsx")
    assert names(tmp_path / "n.xlsx") == ["Анна", "Олег"]


def test_a_short_header_heads_the_columns_after_the_row_names(write):
    path = write("n.tsv", "en\tru\n1\tivan\tиван\n2\tanna\tанна\n")
    assert read_pairs(path, "en", "ru")[1:3] == (["ivan", "anna"], ["иван", "анна"])
    path = write("n.txt", '"city" "who"\n"a" "Omsk" "Ivan"\n"b" "Tver" "Anna"\n')
    assert names(path, "who") == ["Ivan", "Anna"]


def test_a_header_may_lack_its_last_cell(write):
    assert names(write("n.csv", "nr,name\n1,Ivan,\n2,Anna,\n")) == ["Ivan", "Anna"]
    path = write("n.csv", "id,name\n1,Ivan,old\n2,Anna,new\n")
    with pytest.raises(SeqdivError, match=r"one cell fewer.*by number"):
        names(path)
    assert names(path, "2") == ["Ivan", "Anna"]


def test_an_index_is_no_side_of_a_pair(write):
    with pytest.raises(SeqdivError, match="one column of names"):
        read_pairs(write("p.csv", pd.DataFrame({"en": LATIN}).to_csv()))


def test_numbers_choose_columns_under_pandas_default_headings(write):
    path = write("p.csv", pd.DataFrame(zip(LATIN, CYRILLIC, strict=True)).to_csv(index=False))
    assert (
        read_pairs(path, "1", "2").sources
        == read_pairs(path, "0", "1", FileOptions(header=True)).sources
        == LATIN
    )


def test_a_repeated_word_is_not_the_names(caplog):
    with caplog.at_level(logging.INFO, "seqdiv"):
        found = names(CASES / "column-and-header.csv")
    assert found == ["NESTEROV, Pavel", "BELOV, Igor", "SEDOVA, Anna"]
    assert caplog.messages[0].endswith(".csv: 3 names from column 4; no header")


def test_a_header_in_the_script_of_its_names(caplog):
    with caplog.at_level(logging.INFO, "seqdiv"):
        found = names(CASES / "column-and-header-ru.csv")
    assert found == ["Нестеров Павел", "Белов Игорь", "Седова Анна"]
    assert caplog.messages[0].endswith("3 names from column 1 (ФИО); line 1 is the header")


@pytest.mark.parametrize(
    "text",
    [
        "Отчёт,2024,,\n№,Кто,Год,Часы\n1,Иван Петров,1990,3\n2,Анна Седова,1985,4\n",
        ",Имя,\n0,Иван Петров,\n1,Анна Седова,\n",
        ",Имя\n0,Иван Петров\n0,Анна Седова\n",
        "Автор,Олег\n\nКто,Год\n1,Иван Петров,1990\n2,Анна Седова,1985\n",
        "aka,Иван Петров\naka,Анна Седова\n",
        "name_type,alias\naka,Иван Петров\naka,Анна Седова\n",
    ],
)
def test_other_evidence(write, text):
    assert names(write("n.csv", text)) == ["Иван Петров", "Анна Седова"]


def test_names_with_numbers_beside_an_index(write):
    assert names(write("n.csv", ",a\n0,Prague 8\n1,Prague 9\n")) == ["Prague 8", "Prague 9"]


def test_the_model_tells_which_script_holds_the_names(write):
    path = write("n.csv", pd.DataFrame({"a": LATIN, "b": CYRILLIC}).to_csv())
    assert (names(path, alphabet="abc"), names(path, alphabet="абв")) == (LATIN, CYRILLIC)


FIRMS = "{}\nGeneral Electric\nFord Motor\n"
NUMBERED = ",{}\n2,Marie Curie\n3,Niels Bohr\n"


@pytest.mark.parametrize("name", ["n.csv", "n.tsv", "n.txt"])
@pytest.mark.parametrize(
    "first", ["IBM", "madonna", "Чехов", "X1", "V1", "Plato", "Target", "Open Source"]
)
def test_an_odd_first_name_of_a_list_is_kept(write, name, first):
    assert names(write(name, FIRMS.format(first))) == FIRMS.format(first).splitlines()


@pytest.mark.parametrize("name", ["n.csv", "n.txt"])
@pytest.mark.parametrize(
    "top",
    ["name", "Full Name", "customer_name", "Имя", "ФИО", "Staff list\n\nName", "# 2024\nname"],
)
def test_a_list_loses_a_known_heading_and_the_titles_above_it(write, name, top):
    people = ["Mann, Thomas", "Curie, Marie"]
    assert names(write(name, "\n".join([top, *people]))) == people


def test_a_list_loses_no_name_that_ends_like_a_heading(write):
    assert len(names(CASES / "like-a-heading.txt")) == 4
    assert names(write("n.txt", "Anna Lee\nYour Name\nOleg\n")) == ["Anna Lee", "Your Name", "Oleg"]


def test_a_second_heading_takes_no_names_away(write):
    lines = ["Anna Lee", "Oleg Orlov", "Company Name", "Acme Ltd"]
    assert names(write("n.txt", "Name\n{}\n{}\n\n{}\n{}\n".format(*lines))) == lines
    assert names_or_refusal(write("n.txt", "{}\n{}\n\n{}\n{}\n".format(*lines))) == DOUBTFUL


@pytest.mark.parametrize(
    "text",
    [
        "Anna Lee\nOleg Orlov,1980-01-03\nEva Novak,1981-01-03\n",
        "Anna Lee,FR\nOleg Orlov,GB\nEva Novak,US\n",
        'Anna Lee\n"Oleg" Orlov\nEva Novak\n',
    ],
)
def test_three_names_without_a_header_stay_three(write, text):
    assert names(write("n.csv", text))[::2] == ["Anna Lee", "Eva Novak"]


@pytest.mark.parametrize(
    "text",
    ["Anna Lee,ID\nOleg Orlov,US\n", "Madonna,tbc\nOleg Orlov,1980\n"],
)
def test_a_first_row_that_has_the_word_of_a_heading_is_not_dropped(write, text):
    assert names_or_refusal(write("n.csv", text)) == DOUBTFUL


def test_a_second_table_takes_no_names_away(write):
    path = write("n.csv", "Name,Country\nAnna Lee,FR\n\nCompany Name,Country\nAcme Ltd,US\n")
    assert names(path)[::2] == ["Anna Lee", "Acme Ltd"]


def test_json_is_not_taken_for_a_list(write):
    assert "save them as CSV" in names_or_refusal(write("n.json", '["Anna Lee", "Oleg Orlov"]'))


def test_two_lists_side_by_side_are_refused(write):
    path = write("n.csv", "Name,Country,Name,Country\nAnna Lee,US,Oleg Orlov,FR\n")
    assert names_or_refusal(path).startswith("choose with query_column=")


def test_a_header_that_was_sorted_among_the_names_is_refused(write):
    path = write("n.txt", "Anna Lee\nname\nOleg\n")
    with pytest.raises(SeqdivError, match="line 2: 'name' may be the header"):
        names(path)
    assert (names(path, header=True), len(names(path, header=False))) == (["Oleg"], 3)


@pytest.mark.parametrize(
    ("text", "first"),
    [
        (NUMBERED.format("Thomas Jefferson"), "Thomas Jefferson"),
        (NUMBERED.format("madonna"), "madonna"),
        (",Thomas Jefferson\n1,Marie Curie\n7,Niels Bohr\n", "Thomas Jefferson"),
        (",Thomas Jefferson\n0,Marie Curie\n0,Niels Bohr\n", "Thomas Jefferson"),
        ('"","Ada King"\n"Dr","Marie Curie"\n"Prof","Niels Bohr"\n', "Ada King"),
        ('"","Ada King"\n"1","Marie Curie"\n"2","Niels Bohr"\n', "Ada King"),
        ("Armonk,IBM\nBoston,General Electric\nDearborn,Ford Motor\n", "IBM"),
        ("NATO,NATO\nRed Cross,Rotes Kreuz\nWorld Bank,Banque Mondiale\n", "NATO"),
    ],
)
def test_an_odd_first_row_of_a_table_is_never_lost(write, text, first):
    path = write("n.csv", text)
    assert names_or_refusal(path, "2") in ([first, *names(path, "2", False)[1:]], DOUBTFUL)


@pytest.mark.parametrize("first", [("NATO", "НАТО"), ("plato", "платон"), ("NATO", "Нато")])
def test_a_row_that_pairs_scripts_as_the_rest_do_is_kept(write, first):
    rows = [first, *zip(LATIN, CYRILLIC, strict=True)]
    pairs = read_pairs(write("p.tsv", "".join(f"{s}\t{t}\n" for s, t in rows)))
    assert list(zip(pairs.sources, pairs.targets, strict=True)) == rows


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("1,Target Corp\n2,Acme Ltd\n3,Apex Inc\n", "Target Corp"),
        ("Target Corporation,US\nAcme Ltd,US\nApex Inc,US\n", "Target Corporation"),
        ("Target Corp,n/a\nAcme Ltd,1990\nApex Inc,1985\n", "Target Corp"),
        ("Ivan Petrov,unknown\nAcme Ltd,1990\nApex Inc,1985\n", "Ivan Petrov"),
        ("IBM,n/a\nAcme Ltd,1990\nApex Inc,1985\nZeta Co,none\n", "IBM"),
        ("Who,Телефон,Отдел\nAcme Ltd,100,Склад\nApex Inc,нет,Склад\nZeta,102,Касса\n", "Acme Ltd"),
        ("Firma,Jahr\nAcme Ltd,1990\nApex Inc,1985\n", "Acme Ltd"),
    ],
)
def test_a_first_row_that_has_one_sensible_meaning(write, text, first):
    assert names(write("n.csv", text), "1" if text[0] != "1" else "2")[0] == first


@pytest.mark.parametrize(
    "first", ["Ivan Petrov,pending", "Legal Entity,Founded", "Your Name,none at all"]
)
def test_a_first_row_that_may_be_either_is_refused(write, first):
    path = write("n.csv", f"{first}\nAcme Ltd,1990\nApex Inc,1985\n")
    assert names_or_refusal(path) == DOUBTFUL
    assert names(path, header=True) == names(path, header=False)[1:] == ["Acme Ltd", "Apex Inc"]


PEOPLE, OTHERS = ["Ivan Petrov", "Anna Sedova"], ["French Open", "Davis Cup"]


def table(write, columns):
    return write("n.csv", pd.DataFrame(columns).to_csv())


@pytest.mark.parametrize(
    "columns",
    [
        {"person": PEOPLE, "filename": ["a.txt", "b.txt"]},
        {"customer": PEOPLE, "username": ["ivan", "anna"]},
        {"candidate_id": [1, 2], "person": PEOPLE},
        {"query_id": ["q1", "q2"], "text": PEOPLE},
        {"queryId": ["Ab Cd", "Ef Gh"], "text": PEOPLE},
        {"event": OTHERS, "Name": PEOPLE},
        {"event": OTHERS, "full_name": PEOPLE},
        {"city": OTHERS, "Customer Name": PEOPLE},
        {"Name": PEOPLE, "Family": ["Yes", "No"]},
        {"Given Name(s)": ["Ivan", "Anna"], "Surname": ["Petrov", "Sedova"]},
        {"first_name": ["Ivan", "Anna"], "middle": ["NA", "NULL"], "last": ["Petrov", "Sedova"]},
        {"Customer ID": [1, 2], "Account Holder": PEOPLE, "Date of birth": ["1 May 1990"] * 2},
        {"person": PEOPLE, "city": ["Lima", "Omsk"], "host_name": ["a", "b"]},
        {"candidate": ["C1", "C2"], "person": PEOPLE},
        {"name": PEOPLE, "surname": ["Petrov", "Sedova"]},
        {"name": ["Ivan", "Anna"], "surname": ["Petrov", "Sedova"]},
        {"Vorname": ["Ivan", "Anna"], "firm": OTHERS, "Nachname": ["Petrov", "Sedova"]},
        {"firstName": ["Ivan", "Anna"], "middleName": ["", ""], "lastName": ["Petrov", "Sedova"]},
        {"name_ru": CYRILLIC[:2], "name_en": PEOPLE},
    ],
)
def test_headings_that_leave_no_doubt(write, columns):
    assert names(table(write, columns), alphabet="abc") == PEOPLE


@pytest.mark.parametrize(
    "columns",
    [
        {"player": PEOPLE, "tournament": OTHERS},
        {"company": ["Acme", "Apex"], "contact": PEOPLE},
        {"Customer": PEOPLE, "Staff Name": OTHERS},
        {"Full Name": ["Oleg Orlov", ""], "First Name": PEOPLE, "Last Name": ["Li", "Wu"]},
        {"Name": ["Li", "Wu"], "Name 2": PEOPLE},
        {"Other names": PEOPLE, "Surname": ["Li", "Wu"]},
        {"Customer": PEOPLE, "Firm": ["3M Company", "Studio 54 Ltd"]},
        {"company_name": OTHERS, "contact_name": PEOPLE},
        {"name": OTHERS, "first_name": PEOPLE, "last_name": ["Li", "Wu"]},
    ],
)
def test_headings_that_leave_a_choice(write, columns):
    path = table(write, columns)
    assert names_or_refusal(path, alphabet="abc").startswith("choose with query_column=")
    assert names(path, next(name for name in columns if columns[name] == PEOPLE)) == PEOPLE


def test_the_parts_of_names_are_joined():
    assert names(CASES / "two-columns.csv") == ["Anton Chekhov", "Thomas Mann", "Marie Curie"]


def test_semicolons_within_a_column_do_not_split_it():
    assert names(CASES / "semicolons.csv") == ["Marek Dolan", "Irena Vosk", "Tomas Bril"]


def test_a_worksheet_that_is_named_as_a_cover_holds_no_names(tmp_path):
    with pd.ExcelWriter(tmp_path / "n.xlsx") as book:
        for sheet, cells in ("Read me", ["Made in May"]), ("List", LATIN):
            pd.Series(cells).to_excel(book, sheet_name=sheet, index=False, header=False)
    with pytest.warns(SeqdivWarning, match="did not read the worksheet 'Read me'"):
        assert names(tmp_path / "n.xlsx") == LATIN


def test_a_list_with_a_separator_after_each_name(write):
    assert names(write("n.csv", "name,\nAnna Lee,\n\nOleg,\n")) == ["Anna Lee", "Oleg"]


def test_every_worksheet_is_read_on_request():
    path = CASES / "two-sheets.xlsx"
    assert "or read every one with sheet='all'" in names_or_refusal(path)
    assert len(read_names(path, options=FileOptions(sheet="all")).names) == 4
    assert names(f"{path}:Part 2") == ["Thomas Jefferson", "Thomas Mann"]


def test_free_text_is_not_taken_for_the_pairs(write):
    rows = ["ivan,иван,Seen Twice,Not Checked", "ivan,иван,Very Old,New Entry"] * 2
    path = write("p.csv", "\n".join([*rows, "anna,анна,From Omsk,By Post"]))
    with pytest.raises(SeqdivError, match="give source= and target="):
        read_pairs(path)


@pytest.mark.parametrize(
    "text", ["Прага\nПрага 8\nПрага 9\n", "X1\nX2\nX3\n", "Sun Yat Sen\nOrlov\nSmith\n"]
)
def test_a_first_name_that_is_a_little_odd_is_data(write, text):
    assert names(write("n.csv", text)) == text.splitlines()


def test_no_row_of_a_table_without_a_header_is_lost(write):
    rng, syllables = random.Random(0), ["an", "bel", "ko", "ru", "sed", "ta", "vi"]

    def name():
        sizes = [rng.randint(2, 3) for _ in range(rng.choice([1, 2, 2, 3]))]
        return " ".join("".join(rng.choices(syllables, k=k)).title() for k in sizes)

    for _ in range(300):
        people = [name() for _ in range(rng.randint(1, 30))]
        extra = rng.choice(["", ",{}", ",Omsk", ",{},aka"])
        text = "".join(f"{person}{extra.format(i)}\n" for i, person in enumerate(people))
        assert names(write("n.csv", text), "1") == people, text
