"""Files that other programs make, told by their first bytes so that errors can name them.

A binary file is listed only if it holds a model, a workbook or other files, and so has a remedy of
its own. Any other is refused when it is decoded. Foreign text is listed, as it would be misread.
"""

import re
from typing import NamedTuple
from xml.parsers import expat

from seqdiv.errors import SeqdivError


class Signature(NamedTuple):
    """A kind of file, by what a message calls it and what the user can do with it."""

    name: str
    remedy: str
    is_text: bool = False  # so a corpus may be meant to hold it

    def refuse(self) -> SeqdivError:
        """Return the error for a file of this kind."""
        return SeqdivError(f"this is {self.name}", self.remedy)


_AS_ARPA = "give the ARPA file that it was built from"
_AS_OBJECT = "load it in Python, and give seqdiv the object or the strings that it holds"
_AS_NEURAL = "give the folder that holds it with its config.json and its tokenizer"
_AS_TEXT = "give a model, a table or a corpus as plain text"

WORKBOOK = Signature("a workbook", "save its cells as text, with one string or entry a line")
XES = Signature("an XES event log", "give it to score as the corpus", is_text=True)
PARQUET = Signature(
    "a Parquet file", "save it as CSV or, if it is an event log, give it as a corpus"
)
_XML = Signature("an XML file", _AS_TEXT, is_text=True)

#: The header of a member of a ZIP archive, up to its name, and what may come before it.
_MEMBER = rb"(?=PK\x03\x04).*?PK\x03\x04.{26}"
#: A workbook's sheets may lie beyond the bytes that are looked at, so its other parts count too.
_WORKBOOK_PART = rb"(xl[/\\]|mimetype|\[Content_Types]|_rels/|docProps/|customXml/|content\.xml)"
#: The first that matches counts, and only if the file holds bytes that no text does.
_BINARY = [
    (rb"\xd6\xfd\xb2\x7e", "a binary FST", "turn it into text with OpenFst's fstprint"),
    (rb"mmap lm ", "a KenLM binary model", _AS_ARPA),
    (rb"Q?blmtI? \d", "an IRSTLM binary model", _AS_ARPA),
    (rb"SRILM_BINARY_NGRAM", "an SRILM binary model", _AS_ARPA),
    (rb"Trie Language Model|.{4}Darpa Trigram LM", "a CMU Sphinx binary model", _AS_ARPA),
    (rb"PAR1", PARQUET.name, PARQUET.remedy),
    (rb"GGUF", "a GGUF model", "give its path as a model, and uncompressed"),
    (rb".{4}\0{4}\{", "a safetensors file", _AS_NEURAL),
    (_MEMBER + rb"[^\0]{0,200}/data\.pkl|\x80\x02\x8a\nl\xfc\x9c", "a PyTorch file", _AS_NEURAL),
    (rb"\x80[\x02-\x05]", "a Python pickle file", _AS_OBJECT),
    (rb"\x93NUMPY|" + _MEMBER + rb"[^\0]{0,200}\.npy", "a NumPy file", _AS_OBJECT),
    (rb"\xd0\xcf\x11\xe0|" + _MEMBER + _WORKBOOK_PART, WORKBOOK.name, WORKBOOK.remedy),
    (
        rb"PK(\x03\x04|\x05\x06)|.{257}ustar[\0 ]",
        "an archive",
        "unpack it, and give the file inside",
    ),
]
#: A form feed, an escape and the last byte of a DOS file occur in text.
_CONTROL = re.compile(r"[\0-\x08\x0e-\x19\x1c-\x1f]|\x1a.", re.DOTALL)
#: These may be all text, so their patterns go past anything that a first line has by chance.
_TEXTUAL = [
    (rb"%PDF-\d\.\d\s+(%[^\r\n]*[\r\n]\s*)*\d+ \d+ obj", "a PDF document", _AS_TEXT),
    (rb"(?i)\s*<!doctype html[^>]*>\s*<", "an HTML page", _AS_TEXT),
    (rb"\{\\rtf1\\", "an RTF document", _AS_TEXT),
    (rb"(\([dl]p[01]\n[(FISVc]|ccopy_reg\n_reconstructor\n)", "a Python pickle file", _AS_OBJECT),
    (
        rb"version https://git-lfs\S+\s+oid ",
        "a Git LFS pointer",
        "fetch the file with git lfs pull",
    ),
]
#: By the name of the root element, in lower case.
_MARKUP = {
    "log": XES,
    "pnml": Signature("a PNML Petri net, in XML", "give its distribution as an SDFA", True),
    "workflowlog": Signature("an MXML event log, in XML", "save it as XES", True),
    "workbook": Signature("a workbook in XML", "save its table as CSV", True),
    "html": Signature("an HTML page", _AS_TEXT, True),
    "svg": Signature("an SVG image", _AS_TEXT, True),
}
_XES_CHILDREN = {"trace", "event", "extension", "global", "classifier"}
_XES_CHILDREN |= {"string", "date", "int", "float", "boolean", "id", "list", "container"}
_UTF_16 = {b"\xff\xfe": "utf-16", b"\xfe\xff": "utf-16", b"<\0": "utf-16-le", b"\0<": "utf-16-be"}


def detect_signature(start: bytes, encoding: str) -> Signature | None:
    """Return the kind of a file that begins with these bytes, if it is another program's."""
    for pattern, name, remedy in _BINARY:
        if re.match(pattern, start, re.DOTALL) and _CONTROL.search(
            start.decode(encoding, "replace")
        ):
            return Signature(name, remedy)
    for pattern, name, remedy in _TEXTUAL:
        if re.match(pattern, start, re.DOTALL):
            return Signature(name, remedy, is_text=True)
    # Markup is ASCII in any encoding but UTF-16, and nothing else of it is looked at.
    return _detect_markup(start.decode(_UTF_16.get(start[:2], "utf-8-sig"), "replace"))


def _detect_markup(text: str) -> Signature | None:
    """Return the kind of XML that begins with this text. Lines such as `<s> a b </s>` are none."""
    text = text.lstrip()
    if not text.startswith("<"):
        return None
    outline = _XmlOutline(text)
    if not outline.names:
        return None
    root, *children = outline.names
    is_declared = text.startswith("<?xml") or outline.has_doctype or outline.has_namespace
    if outline.opens_with_text and not is_declared:  # as in <log> -> <event> [1]
        return None
    kind = _MARKUP.get(root, _XML)
    if kind is XES:
        # A log may be damaged or empty, but <log> may also be some other program's, or a word.
        has_parts = bool(children) and children[0] in _XES_CHILDREN
        if outline.has_xes_version or has_parts or (is_declared and not children):
            return XES
        kind = _XML
    if not outline.is_well_formed and root != "html":
        return None
    return kind if is_declared or (kind is not _XML and children) else None


class _XmlOutline:
    """The first elements of what may be XML. It is read no further than any entity declaration."""

    def __init__(self, text: str) -> None:
        self.names: list[str] = []  # of the root and its first child
        self.has_doctype = self.has_namespace = self.has_xes_version = False
        self.is_well_formed, self.opens_with_text, self._doctype = True, False, ""
        parser = expat.ParserCreate()
        parser.StartDoctypeDeclHandler = self._on_doctype
        parser.EntityDeclHandler = self._on_entity
        parser.StartElementHandler = self._on_element
        parser.CharacterDataHandler = self._on_text
        try:
            parser.Parse(text.encode(errors="replace").decode())
        except expat.ExpatError:
            self.is_well_formed = False
        except StopIteration:
            pass
        if self.has_doctype and not self.names:
            self.names = [self._doctype]

    def _on_doctype(self, name: str, *_: object) -> None:
        self.has_doctype, self._doctype = True, strip_namespace(name).lower()

    def _on_entity(self, *_: object) -> None:
        """End the parse, before any entity can be expanded."""
        raise StopIteration

    def _on_text(self, text: str) -> None:
        """Note any text that stands between the root and its first child."""
        if len(self.names) == 1 and not text.isspace():
            self.opens_with_text = True

    def _on_element(self, name: str, attributes: dict[str, str]) -> None:
        """Note the name of the root or its first child, and the telling attributes of the root."""
        if not self.names:
            self.has_namespace = any(key.startswith("xmlns") for key in attributes)
            self.has_xes_version = "xes.version" in attributes
        if len(self.names) < 2:
            self.names.append(strip_namespace(name).lower())


def strip_namespace(tag: str) -> str:
    """Return an element's name without the prefix of its namespace."""
    return tag.rpartition(":")[2]
