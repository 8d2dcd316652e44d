import csv
import shutil
import xml.etree.ElementTree as ET

import openpyxl
import pytest

import seqdiv

ODD = "S -> '$x$' S [0.25] | '[bold]' S [0.25] | '\"' S [0.125] | '<b>&amp;\\n' S [0.125] | [0.25]"
ODD_SYMBOLS = ["$x$", "[bold]", '"', "<b>&amp;\\n"]


@pytest.fixture(autouse=True)
def folder(tmp_path, examples, monkeypatch):
    shutil.copytree(examples, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def rows(path, delimiter="\t"):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def test_json_of_a_measure(command):
    infinite = command("kl", "target.pcfg", "learned.pcfg", "--json").json
    assert (infinite["value"], infinite["witness"]) == ("inf", ["login", "add", "remove", "logout"])
    assert infinite["missing_mass"] == pytest.approx(0.015 / 0.395)
    result = command(
        "cross-entropy",
        "target.pcfg",
        "learned.pcfg",
        "--smooth",
        "0.01",
        "--base",
        "e",
        "--explain",
        "--json",
    ).json
    assert (
        result["value"]
        == seqdiv.cross_entropy("target.pcfg", "learned.pcfg", smooth=0.01, base="e").value
    )
    assert (result["unit"], result["per"], result["method"]) == ("nats", "string", "exact")
    assert (result["version"], result["settings"]["smooth"]) == (seqdiv.__version__, 0.01)
    table = result["explanation"]
    assert sum(row["share"] for row in table["top"]) + table["rest"] == pytest.approx(
        result["value"]
    )


def test_exit_statuses(command):
    missing = command("entropy", "absent.pcfg")
    assert (missing.status, missing.out, missing.err.count("\n")) == (1, "", 1)
    assert "absent.pcfg: cannot read it" in missing.err
    assert command("entropy", "target.pcfg", "--base", "3").status == 2
    assert command("convert", "target.pcfg", "no/such/folder.json").status == 1
    assert command("kl", "target.pcfg", "en-ru").status == 1


def test_random_convert_info_sample_and_score(command, folder):
    assert command("random", "--seed", 5, "-o", "r.pcfg").status == 0
    assert command("convert", "r.pcfg", "r.att").status == 0
    assert command("kl", "r.pcfg", "r.att", "--json").json["value"] < 1e-25
    facts = command("info", "r.att", "--json").json
    assert (facts["states"], facts["arcs"], facts["deterministic"]) == (10, 20, True)
    assert command("sample", "r.pcfg", "-n", 500, "-o", "s.txt").status == 0
    (model,) = command("score", "r.att", "--corpus", "s.txt", "--each", "e.tsv", "--json").json[
        "models"
    ]
    assert model["strings"] == 500
    assert model["per_string"] == pytest.approx(
        -sum(float(row["r.att"]) for row in rows(folder / "e.tsv")) / 500
    )


def test_odd_symbols_show_as_typed(command, write):
    write("_$odd$.pcfg", ODD)
    report = command("kl", "_$odd$.pcfg", "target.pcfg").out
    assert all(symbol in report for symbol in ODD_SYMBOLS)
    figure = seqdiv.plot(seqdiv.score("_$odd$.pcfg", ["$x$", ""]), "plot.png")
    (label,) = figure.axes[0].get_legend().get_texts()
    assert (label.get_text(), label.get_parse_math()) == ("_$odd$.pcfg", False)
    assert "(bits per string)" in figure.axes[0].get_ylabel()


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_odd_symbols_are_drawn_as_typed(command, write, folder):
    assert command("draw", write("odd.pcfg", ODD), "-o", "odd.svg").status == 0
    texts = [
        text.text for text in ET.parse(folder / "odd.svg").iter("{http://www.w3.org/2000/svg}text")
    ]
    assert set(ODD_SYMBOLS) <= {text.rpartition(" : ")[0] for text in texts}
    assert "<svg" in seqdiv.parse(ODD)._repr_svg_()


def test_a_second_model_shades_the_diagram(command):
    dot = command("draw", "target.pcfg", "learned.pcfg").out
    assert r'"Cart\n100.0%"' in dot
    assert "share of the missing mass" in dot


def test_convergence(command, folder):
    result = command(
        "convergence",
        "target.pcfg",
        "learned.pcfg",
        "--smooth",
        0.01,
        "--samples",
        5000,
        "-o",
        "c.png",
        "--json",
    ).json
    last = result["points"][-1]
    assert abs(last["value"] - result["reference"]["value"]) < 2 * last["error"]
    assert (folder / "c.png").read_bytes().startswith(b"\x89PNG")
    assert "--smooth" in command("convergence", "target.pcfg", "learned.pcfg", "-o", "d.png").err


def test_the_pair_commands(command, folder):
    assert command("sample", "en-ru", "-n", 600, "-o", "pairs.tsv").status == 0
    with pytest.warns(seqdiv.SeqdivWarning, match="empty cell"):
        trained = command("pair", "train", "pairs.tsv", "-o", "m.json", "--noisy", "--json").json
    assert (trained["kind"], trained["converged"]) == ("pair HMM (context)", True)
    assert len(rows(folder / "m.pairs.tsv")) == 600
    (folder / "test.csv").write_text("anna,анна\nboris,борис\n", "utf-8")
    scored = command(
        "pair", "score", "m.json", "test.csv", "--json", "--each", "e.tsv", "--plot", "p.svg"
    ).json
    forward, viterbi = scored["models"]
    assert (forward["name"], viterbi["name"]) == ("forward", "viterbi")
    assert viterbi["difference"] == pytest.approx(viterbi["per_string"] - forward["per_string"])
    assert [row["target"] for row in rows(folder / "e.tsv")] == ["анна", "борис"]
    assert command("kl", "en-ru", "m.json", "--json").json["per"] == "alignment"


def test_match_carries_columns_and_keeps_text_as_text(command, write, folder):
    write("q.csv", "id;name\n=1+1;=Thomas Jefferson\n7;Nobody Special\n")
    for output in "out.csv", "out.xlsx":
        assert (
            command(
                "pair",
                "match",
                "en-ru",
                "q.csv",
                "candidates.txt",
                "-o",
                output,
                "--min-probability",
                0.5,
            ).status
            == 0
        )
    found, unmatched = rows(folder / "out.csv", ",")
    assert list(found)[:6] == ["query", "rank", "candidate", "log_odds", "probability", "query_id"]
    assert (found["query"], found["candidate"], found["query_id"]) == (
        "'=Thomas Jefferson",
        "Джефферсон, Томас",
        "'=1+1",
    )
    assert (unmatched["query"], unmatched["candidate"], unmatched["query_id"]) == (
        "Nobody Special",
        "",
        "7",
    )
    cell = openpyxl.load_workbook(folder / "out.xlsx").active["A2"]
    assert (cell.value, cell.data_type) == ("=Thomas Jefferson", "s")
