import gzip
import io
import pickle
import sqlite3
import struct
import tarfile
import zipfile
from contextlib import closing

import numpy as np
import openpyxl
import pytest
from matplotlib.figure import Figure

import seqdiv
from seqdiv import SeqdivError
from seqdiv.io.source import FileOptions
from seqdiv.pair.text.files import read_names
from tests.oracles.logs import DECLARATION, event, log

MODEL = seqdiv.parse("S -> 'a' S [0.5] | [0.5]")


def saved(save):
    save(file := io.BytesIO())
    return file.getvalue()


def zipped(*names):
    def save(file):
        with zipfile.ZipFile(file, "w") as archive:
            for name in names:
                archive.writestr(name, "a\n")

    return saved(save)


def tarred(file):
    with tarfile.open(fileobj=file, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("corpus.txt"))


def database():
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("create table names (name)")
        return connection.serialize()


def picture(kind):
    return saved(lambda file: Figure((1, 1)).savefig(file, format=kind))


FOREIGN = {
    "GGUF": lambda: b"GGUF" + struct.pack("<IQQ", 3, 0, 0),
    "safetensors": lambda: struct.pack("<Q", 200) + b'{"__metadata__":{}}'.ljust(200),
    "PyTorch file": lambda: zipped("model/data.pkl", "model/version"),
    "a PyTorch": lambda: pickle.dumps(0x1950A86A20F9469CFC6C, 2),
    "pickle": lambda: pickle.dumps({"a": 0.5}),
    "Python pickle": lambda: pickle.dumps({"a": 0.5}, 0),
    "NumPy": lambda: saved(lambda file: np.save(file, np.eye(2))),
    "NumPy file": lambda: saved(lambda file: np.savez(file, np.eye(2))),
    "PDF": lambda: picture("pdf"),
    "a PDF": lambda: b"%PDF-1.1\n1 0 obj\n<< /Type /Catalog >>\nendobj\n",
    "SVG": lambda: picture("svg"),
    "archive": lambda: zipped("corpus.txt"),
    "an archive": lambda: saved(tarred),
    "IRSTLM binary": lambda: b"blmt 2 3 4\n3\n<s> 0\n\x01\0\0\0",
    "Git LFS": lambda: b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 9\n",
    "PNML": lambda: b'<pnml>\n<net id="n"/>\n</pnml>\n',
    "an XML file": lambda: f"{DECLARATION}<log><entry/></log>".encode(),
    "XML file": lambda: '<?xml version="1.0" encoding="UTF-16"?><model/>'.encode("utf-16"),
    "HTML": lambda: b"<!doctype html>\n<html lang=en><p>Not found<br></html>\n",
}
OTHER_BINARY = {
    "HDF5": lambda: b"\x89HDF\r\n\x1a\n" + bytes(8),
    "SQLite": database,
    "PNG": lambda: picture("png"),
    "JPEG": lambda: picture("jpg"),
    "compressed twice": lambda: gzip.compress(gzip.compress(b"a\n")),
}
USES = {
    "model": seqdiv.load,
    "corpus": lambda path, **options: seqdiv.score(MODEL, path, **options),
    "names": lambda path, encoding: read_names(path, options=FileOptions(encoding=encoding)),
}


@pytest.mark.parametrize("name", FOREIGN)
def test_a_foreign_file_is_named_whatever_it_is_given_as(write, name):
    content = FOREIGN[name]()
    for use in (use for role, use in USES.items() if (name, role) != ("GGUF", "model")):
        for file, encoding in ("file.txt", "utf-8"), ("file.csv", "latin-1"):
            with pytest.raises(SeqdivError, match=f"this is [^;]*{name}") as caught:
                use(write(file, content), encoding=encoding)
            assert "--encoding" not in str(caught.value)


@pytest.mark.parametrize("name", OTHER_BINARY)
def test_any_other_binary_file_gets_one_refusal(write, name):
    for use in USES.values():
        for file, encoding in ("file.txt", "utf-8"), ("file.csv", "latin-1"):
            with pytest.raises(SeqdivError, match="this is a binary file"):
                use(write(file, OTHER_BINARY[name]()), encoding=encoding)


def test_another_office_document_is_no_workbook(write):
    with pytest.raises(SeqdivError, match="cannot read this as a workbook"):
        seqdiv.load(write("file", zipped("[Content_Types].xml", "word/document.xml")))


@pytest.mark.parametrize("name", ["GGUF", "NumPy", "PNML"])
def test_an_open_file_is_named_too(write, name):
    with write("file", FOREIGN[name]()).open() as file, pytest.raises(SeqdivError, match=name):
        seqdiv.score(MODEL, file)


@pytest.mark.parametrize("use", ["model", "names"])
def test_a_log_is_only_a_corpus(write, use):
    with pytest.raises(SeqdivError, match="this is an XES event log"):
        USES[use](write("log.xes.gz", gzip.compress(log(event("a")).encode())), encoding="utf-8")


def test_a_workbook_is_only_a_table(write):
    with pytest.raises(SeqdivError, match="workbook"):
        seqdiv.load(write("book", saved(openpyxl.Workbook().save)), format="arpa")


@pytest.mark.parametrize(
    "first",
    [
        *("GGUF is a format", "PAR1", "GIF89a", "BMW", "mmap lm files", "blmt 3", "%PDF-1.4"),
        *("SQLite format 3", "ARROW1", "PK", "MATLAB 5.0 MAT-file", "<?xml is how it starts"),
        *(
            "<s> a </s>",
            "<s> a",
            "<log> in",
            "<log>",
            "<html>",
            "<a><b/></a>",
            "<unk> a",
            "<log> in <trace>",
            "(dp0",
            "<3",
        ),
    ],
)
def test_text_that_begins_like_one_is_read(write, first):
    assert (
        seqdiv.score(
            MODEL, write("c", f"{first}\n{'a ' * 9 if ' ' in first else 'a' * 20}\n\x1a")
        ).strings
        == 3
    )
    with pytest.raises(SeqdivError, match="encoding="):
        seqdiv.score(MODEL, write("c", f"{first}\né\n".encode("cp1252")))


def test_a_table_whose_outcomes_are_tags_is_read(write):
    assert seqdiv.entropy(write("t.csv", "<log>,0.5\n<event>,0.5\n")).value == pytest.approx(1)


def test_utf_16_text_whose_bytes_begin_like_a_pickle_is_read(write):
    path = write("c", "考試aa\n".encode("utf-16-be"))
    assert seqdiv.score(MODEL, path, encoding="utf-16-be").strings


def test_markup_that_is_all_symbols_of_the_model_is_text(write):
    tags = seqdiv.distribution({"<log>": 0.25, "<trace>": 0.25, "</trace>": 0.5})
    assert seqdiv.score(tags, write("c", "<log> <trace> </trace>\n")).models[0].per_string == (
        pytest.approx(5)
    )
    text = "<svg><g/></svg>"
    letters = seqdiv.distribution(dict.fromkeys(text, 1 / len(set(text))))
    assert seqdiv.score(letters, write("c", text)).events == len(text)
