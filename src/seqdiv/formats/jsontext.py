"""JSON, which msgspec parses and checks against a schema, with errors that give the place.

A scan for keys does what msgspec cannot: it tells a format by the first part of a text, and finds
a repeated key with its line. Python's own parser would have to build the whole tree for that.
"""

import re
from collections.abc import Iterator
from typing import Any, TypeVar, cast

import msgspec
import numpy as np

from seqdiv import limits
from seqdiv.errors import SeqdivError, excerpt, spell_option
from seqdiv.io.source import number_lines

_Schema = TypeVar("_Schema")
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+(?:"|\Z)', re.DOTALL)
#: In valid JSON, the next key or brace, past any values.
_KEY_OR_BRACE = re.compile(
    rb'(?:[^"{}]++|%b(?!\s*:))*+(%b|[{}]|\Z)' % (_STRING.pattern, _STRING.pattern), re.DOTALL
)
#: A brace or a bracket, but not that of a grammar which starts with `[0.5] S ->`.
_OPENING = re.compile(r"\s*(\{|\[(?![^][{\n]*\] *:?[ \t]*[^\s,\]]))")
#: A few lines of other text above an object, such as a comment or the fence of Markdown.
_PREFACE = re.compile(r'(?:\s*+[^\s{\[][^\n]*+\n){1,20}?(?=[\s\[]*+\{\s*+"[^"\n]*+"\s*+:)')


def is_json(head: str) -> bool:
    """Tell whether the text starts as a model in JSON does."""
    return bool(_OPENING.match(head))


def has_preface(head: str) -> bool:
    """Tell whether an object stands below other text. It may also be a cell of a table."""
    return bool(_PREFACE.match(head))


def has_key(head: str, *keys: str) -> bool:
    """Tell whether the text starts a JSON object that has one of these keys at its top level."""
    if preface := _PREFACE.match(head):
        head = head[preface.end() :]
    wanted = {f'"{key}"'.encode() for key in keys if f'"{key}"' in head}
    if not wanted or not head.lstrip().startswith("{"):
        return False
    return any(len(path) == 1 and key[1] in wanted for key, path in _scan_keys(head.encode()))


def decode(text: str, schema: type[_Schema], what: str, **options: Any) -> _Schema:
    """Return the text as an instance of `schema`, or refuse it as not being `what`.

    The `options` are those of msgspec's decoder.
    """
    if preface := _PREFACE.match(text):
        line, first = next(number_lines(preface[0]))
        raise SeqdivError(
            f"{excerpt(first)} stands before the JSON, which allows no comments, titles or fences",
            "remove all that is outside its braces",
            line,
        )
    data = text.encode()
    marks = np.frombuffer(re.sub(rb"[^][{}]+", b"", _STRING.sub(b"", data)), np.uint8)
    depth = np.cumsum(np.where(np.isin(marks, list(b"[{")), 1, -1)).max(initial=0)
    limits.check(depth, limits.JSON_DEPTH, "levels of nesting", "no model needs that many")
    decoded = decode_checked(data, schema, what, **options)
    _check_keys(data)
    return decoded


def decode_checked(data: bytes, schema: type[_Schema], what: str, **options: Any) -> _Schema:
    """Decode JSON whose depth is known to be safe, such as what `decode` has read once already."""
    try:
        return cast(_Schema, msgspec.json.Decoder(schema, strict=False, **options).decode(data))
    except msgspec.ValidationError as error:
        raise SeqdivError(
            f"this is not {what}: {error}", f"correct it, or name its {spell_option('format')}"
        ) from None
    except msgspec.DecodeError as error:
        at = re.search(r"byte (\d+)", str(error))
        line = data.count(b"\n", 0, int(at[1]) if at else -1) + 1
        raise SeqdivError(str(error), "correct the file or get it again", line) from None


def _check_keys(data: bytes) -> None:
    """Refuse a key that an object repeats, since the decoder would keep only its last value."""
    for key, path in _scan_keys(data):
        if key[1] in path[-1]:
            raise SeqdivError(
                f"the key {excerpt(key[1][1:-1].decode())} is listed twice",
                "keep one",
                data.count(b"\n", 0, key.start(1)) + 1,
            )


def _scan_keys(data: bytes) -> Iterator[tuple[re.Match[bytes], list[set[bytes]]]]:
    """Yield each key, and the earlier keys of each object around it, outermost first."""
    path: list[set[bytes]] = []
    for match in _KEY_OR_BRACE.finditer(data):
        if match[1] == b"{":
            path.append(set())
        elif match[1] == b"}":
            del path[-1:]
        elif match[1] and path:
            yield match, path
            path[-1].add(match[1])
