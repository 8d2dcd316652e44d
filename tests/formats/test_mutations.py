"""A file that is rewritten keeps its meaning. One that is damaged means what it now says, or
loads with a warning, or is refused in a line that helps."""

import csv
import gzip
import io
import json
import math
import random
import re
import warnings
import zipfile
from itertools import product

import openpyxl
import pytest

import seqdiv
from seqdiv import SeqdivError, SeqdivWarning
from seqdiv.pair.text.files import ListRequest, read_names, read_pairs
from tests.oracles import readings
from tests.oracles.samples import MODELS

PIECES = [
    *"\n\t ,;:\"'[]{}()|\\-0.9e/%#_",
    "",
    "nan",
    "inf",
    "1e308",
    "1e-320",
    "9" * 30,
    "null",
    "é",
    "\0",
    "<s>",
    "->",
]
NAMES = 'id,source,target\n1,ivan,иван\n2,"anna, jr",анна\n3,oleg,олег\n'
NUMBER = re.compile(rb"\d+(?:\.\d+)?")
INTERNALS = re.compile(
    r"Traceback|[a-z](Error|Exception)\b|\b0x[0-9a-f]{6}|<class|\bnp\.|numpy|NoneType|__\w+__"
    r"|\b(Suppress|Forward|Group|Re):|\w+\([A-Z]\w+\("
)


def slips(content):
    """Every loss, repetition and exchange of a line, and some changes to every number."""
    lines = content.splitlines(keepends=True)
    for i, line in enumerate(lines):
        before, after = lines[:i], lines[i + 1 :]
        for middle in [], [line, line]:
            yield b"".join(before + middle + after)
        yield b"".join([*before, *after[:1], line, *after[1:]])
        yield b"".join([*before, line[: len(line) // 2]])
    for number in list(NUMBER.finditer(content))[:40]:
        for new in b"0", b"1", b"2", b"-" + number[0], number[0] + b"1":
            yield content[: number.start()] + new + content[number.end() :]


def mutated(content, rng):
    """A few edits, each of which replaces some bytes by a piece, or by bytes from elsewhere."""
    for _ in range(rng.choice([1, 1, 2, 3])):
        at, elsewhere = (rng.randint(0, len(content)) for _ in range(2))
        new = rng.choice(PIECES).encode() if rng.random() < 0.7 else content[elsewhere:][:20]
        cut = rng.choice([0, 0, 1, 1, 2, 4, 8, 12, len(content)])
        content = content[:at] + new + content[at + cut :]
    return content


def workbook():
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in ["", "a", "b"], ["a", 0.5, 0.5], ["b", 1, 0]:
        book.active.append(row)
    book.save(saved)
    with zipfile.ZipFile(saved) as archive:  # without the time of day
        return {name: archive.read(name) for name in archive.namelist() if "core" not in name}


def zipped(members):
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return saved.getvalue()


def assert_agrees(model, reading, rel=1e-5):
    """By default, as closely as the sums that are rescaled without a warning allow."""
    symbols = sorted({*reading.symbols, *model.symbols} - {"<s>", "</s>"})
    strings = [s for n in range(4 if len(symbols) < 4 else 3) for s in product(symbols, repeat=n)]
    assert {s: model.probability(s) for s in strings} == pytest.approx(
        {s: reading.probability(s) for s in strings}, rel=rel, abs=1e-15
    )


def loaded(path):
    model = seqdiv.load(path)
    seqdiv.info(model)
    assert 0 <= seqdiv.entropy(model, samples=2).value < math.inf
    return model


def as_text(reader):
    def check(model, path):
        text = path.read_text("utf-8")
        lone_state = text.strip().isdigit()  # whatever it was cut from, it is now OpenFst text
        if reader is readings.openfst and model.read_as.startswith("distribution"):
            counts = [int(count) for count in text.split()]  # all that is left is a line of counts
            assert [prob for *_, prob in model.rules()] == [n / sum(counts) for n in counts if n]
            return
        assert_agrees(model, (readings.openfst if lone_state else reader)(text))

    return check


def as_unchanged(reading):
    """A checksum lets no change of the content through."""
    return lambda model, path: assert_agrees(model, reading)


def as_worksheet(model, path):
    """What broken markup among the cells means is up to the reader of workbooks."""
    with zipfile.ZipFile(path) as archive:
        sheet = archive.read(SHEET).decode(errors="replace").partition("</sheetData>")[0]
    if markup(MEMBERS[SHEET].decode().split("sheetData>")[1].removesuffix("</")) in markup(sheet):
        rows = re.findall(r"<row.*?</row>", sheet, re.DOTALL)
        cells = [re.findall(r"<c .*?(?: />|<[tv]>(.*?)</[tv]>)", row, re.DOTALL) for row in rows]
        assert_agrees(model, readings.cells(cells))


def markup(xml):
    return re.sub(r"(<[tv]>)[^<]*", r"\1", xml)


def as_saved_pair_model(model, path):
    seqdiv.save(model, again := path.with_suffix(".json"))
    written, kept = (json.loads(file.read_text("utf-8")) for file in (path, again))
    for part in "source", "target", "classic", "context", "backgrounds", "initials":
        assert kept[part] == written[part]
    weights = kept["spelling_weights"]
    assert [weights["scale"], weights["offset"]] == written["calibration"]


def names_and_pairs(path):
    return read_names(path, ListRequest("source")).names, read_pairs(path)


def as_csv(result, path):
    names, pairs = result
    text = io.StringIO(path.read_text("utf-8"))
    rows = [[cell.strip() for cell in row] for row in csv.reader(text, skipinitialspace=True)]
    rows = [row for row in rows if any(row)]
    top = next(i for i, row in enumerate(rows) if "source" in row)
    source = rows[top].index("source")
    target = rows[top].index("target") if "target" in rows[top] else source + 1
    assert names == [row[source] for row in rows[top + 1 :]]
    # Unless the column is asked for by name, a header below other rows may be taken for a pair.
    kept = rows[-max(len(pairs.sources), len(names)) :]
    assert (pairs.sources, pairs.targets) == tuple([r[i] for r in kept] for i in (source, target))
    assert top or pairs.sources == names


def scored(path):
    return seqdiv.score(seqdiv.parse(MODELS["grammar"]), path, base="e")


def as_corpus(result, path):
    """The lines, split in the way that the result reports."""
    lines = path.read_text("utf-8").removesuffix("\n").split("\n")
    if skipped := {"pautomac": 1, "abbadingo": 2}.get(result.tokens):
        strings = [line.split()[skipped:] for line in lines[1:] if line.strip()]
    else:
        strings = [line.split() if result.tokens == "words" else line.strip() for line in lines]
    probs = list(map(readings.grammar(MODELS["grammar"]).probability, strings))
    truth = -sum(map(math.log, probs)) / len(probs) if all(probs) else math.inf
    assert (result.strings, result.models[0].impossible) == (len(probs), probs.count(0))
    assert result.models[0].per_string == pytest.approx(truth, rel=1e-12)


SHEET, MEMBERS = "xl/worksheets/sheet1.xml", workbook()
PAIR_MODEL = re.sub(r'"notes": .*', '"notes": [],', MODELS["pair-hmm"])  # a note would warn
#: The content to damage, how to read it, and how to check what was read.
CASES = {
    name: (MODELS[name].encode(), loaded, as_text(reader))
    for name, reader in readings.READERS.items()
} | {
    "pair-hmm": (PAIR_MODEL.encode(), loaded, as_saved_pair_model),
    "gzip": (
        gzip.compress(MODELS["arpa"].encode(), mtime=0),
        loaded,
        as_unchanged(readings.arpa(MODELS["arpa"])),
    ),
    "zip": (zipped(MEMBERS), loaded, as_unchanged(readings.table(",a,b\na,.5,.5\nb,1,0"))),
    "worksheet": (MEMBERS[SHEET], loaded, as_worksheet),
    "names": (NAMES.encode(), names_and_pairs, as_csv),
    "corpus": (b"1 1 2\n\n1\n", scored, as_corpus),
    "sample": (b"4 2\n0\n2 1 2\n1 1\n1 2\n", scored, as_corpus),
    "abbadingo": (b"3 2\n1 0\n0 2 1 2\n1 1 1\n", scored, as_corpus),
}


def outcome(folder, name, content):
    """Read a file and check the result. Says whether it was read, warned about or refused."""
    _, read, check = CASES[name]
    path = folder / ("file.csv" if name == "names" else "file")
    path.write_bytes(zipped(MEMBERS | {SHEET: content}) if name == "worksheet" else content)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", SeqdivWarning)
        try:
            result = read(path)
        except SeqdivError as error:
            assert_helps(error, path)
            return "refused"
    if any(issubclass(warning.category, SeqdivWarning) for warning in caught):
        return "warned"
    check(result, path)
    return "read"


def assert_helps(error, path):
    assert str(error).startswith(str(path))
    assert "\n" not in str(error)
    assert len(error.cause) >= 10
    assert re.fullmatch(r"(?s)[a-z].{5,}", error.remedy)
    assert not INTERNALS.search(error.cause + error.remedy)


@pytest.mark.parametrize("name", CASES)
def test_a_whole_file_is_read(tmp_path, name):
    assert outcome(tmp_path, name, CASES[name][0]) == "read"


@pytest.mark.parametrize("name", CASES)
def test_damage(tmp_path, name):
    whole, rng, outcomes = CASES[name][0], random.Random(0), set()
    for content in *slips(whole), *(mutated(whole, rng) for _ in range(400)):
        try:
            outcomes.add(outcome(tmp_path, name, content))
        except Exception as error:
            error.add_note(f"The file held {content!r}")
            raise
    assert {"read", "refused"} <= outcomes


def respelled(spelling):
    return lambda text: re.sub(r"\d+\.\d+", lambda number: spelling(number[0]), text)


#: Changes that every format allows.
REWRITINGS = {
    "blank lines": lambda text: text.replace("\n", "\n\n"),
    "indentation": lambda text: re.sub(r"(?m)^(?=.)", "  ", text),
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "wide spaces": lambda text: text.replace(" ", "  "),
    "no last newline": str.rstrip,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "trailing zeros": respelled(lambda number: number + "000"),
    "zero exponents": respelled(lambda number: number + "E+00"),
    "exponents": respelled(lambda number: f"{float(number):.17e}"),
}


@pytest.mark.parametrize("rewriting", REWRITINGS)
@pytest.mark.parametrize("name", readings.READERS)
def test_a_rewritten_file_keeps_its_meaning(write, name, rewriting):
    text = REWRITINGS[rewriting](MODELS[name])
    if name == "aalpy":  # DOT takes an exponent only in quotes
        text = re.sub(r"label=(\d[^\]]*)", r'label="\1"', text)
    assert_agrees(seqdiv.load(write("file", text)), readings.READERS[name](MODELS[name]), 1e-11)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        (
            "json",
            '"stop":',
            '"stop": [0.5,1.0],\n"stop":',
            "line 9: the key 'stop' is listed twice",
        ),
        ("sdfa", '"prob": 0.5', '"prob": 0.5, "prob" : 0.1', "'prob' is listed twice"),
        ("flexfringe", '"3": "0"', '"2": "0"', "'2' is listed twice"),
        ("flexfringe", '"total_final": 1', '"total": 1', "node -1 has no total_final"),
        ("openfst", "\n1\n", "\n1 x\n1\n", "line 4: 'x' is not a usable weight"),
        ("aalpy", "__start0 -> q0", "__start0 -> q9", "'q9' has neither a label nor arcs"),
        ("aalpy", "}", "__start0 -> q1;\n}", "mark 2 starts"),
        ("table", "rain,0.5,0.5", "rain", "'rain' is never left"),
        ("table", "rain,0.5", "rian,0.5", "the row 'rian' stands where the column 'rain' does"),
        ("aalpy", 'label="2"', 'label=2"b"', "has no value"),
    ],
)
def test_damage_that_a_parser_would_pass_over_is_refused(write, name, old, new, message):
    with pytest.raises(SeqdivError, match=message):
        seqdiv.load(write("file", MODELS[name].replace(old, new)))


def test_a_workbook_that_has_lost_bytes_is_refused(write):
    whole = zipped(MEMBERS)
    sheet = whole.index(MEMBERS[SHEET])
    with pytest.raises(SeqdivError, match="cannot read this as a workbook"):
        seqdiv.load(write("file", whole[:50] + whole[sheet + 100 :]))


def test_a_string_is_not_taken_for_a_key_or_a_brace(write):
    symbols = ["stop", '"stop":', "}", "{", "\\"]
    seqdiv.save(seqdiv.distribution(dict.fromkeys(symbols, 0.2)), path := write("m.json", ""))
    assert seqdiv.load(path).symbols == tuple(symbols)
