"""The traces of an XES file, streamed, with their own attributes and those of their events.

Expat fetches nothing unless it is told how, and a log that could declare an entity is refused.
"""

import codecs
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, pairwise
from typing import NamedTuple
from xml.parsers import expat

from seqdiv import limits
from seqdiv.errors import SeqdivError, excerpt, quantify, spell_option
from seqdiv.io.signatures import strip_namespace

NAME = "concept:name"
#: The depths of the log, its traces, and their events.
_LOG, _TRACE, _EVENT = 1, 2, 3
_ENCODING_ERRORS = (
    expat.errors.XML_ERROR_INCORRECT_ENCODING,
    expat.errors.XML_ERROR_UNKNOWN_ENCODING,
)
_EARLY_ENDS = (
    expat.errors.XML_ERROR_NO_ELEMENTS,
    expat.errors.XML_ERROR_PARTIAL_CHAR,
    expat.errors.XML_ERROR_UNCLOSED_CDATA_SECTION,
    expat.errors.XML_ERROR_UNCLOSED_TOKEN,
)
#: An editor that saves a log again writes its mark, and leaves the old declaration.
_MARKS = {codecs.BOM_UTF8: "UTF-8", codecs.BOM_UTF16_LE: "UTF-16", codecs.BOM_UTF16_BE: "UTF-16"}
_AS_UTF_8 = 'save it as UTF-8, with encoding="UTF-8" in its first line'


class XesEvent(NamedTuple):
    """One event, with the line of its opening tag."""

    line: int
    attributes: dict[str, str]


class Trace(NamedTuple):
    """One case, with the line of its opening tag."""

    line: int
    number: int  # from 1
    attributes: dict[str, str]
    events: list[XesEvent]


class XesFile:
    """A log that comes in parts. It has its `classifiers` once it has yielded a trace."""

    def __init__(self, parts: Iterable[bytes] | Iterable[str]) -> None:
        self._parts: Iterator[bytes | str] = iter(parts)
        self.classifiers: dict[str, list[str]] = {}  # the keys of each, by its name
        self.notes: list[str] = []

    def read_traces(self) -> Iterator[Trace]:
        """Yield the traces, and at the end add to the `notes`."""
        start = next(self._parts, b"")
        marks = _MARKS.items() if isinstance(start, bytes) else ()
        encoding = next((name for mark, name in marks if start[: len(mark)] == mark), None)
        parser = _XesParser(encoding, self.classifiers)
        for part, following in pairwise(chain([start], self._parts, [None])):
            if part:
                parser.feed(_strip_ctrl_z(part) if following is None else part)
            yield from parser.take()
        parser.finish()
        yield from parser.take()
        self.notes.extend(parser.list_notes())


def _strip_ctrl_z(end: bytes | str) -> bytes | str:
    """Remove the Ctrl-Z with which DOS ends a file, and any newline that was put after it."""
    if isinstance(end, bytes):
        return end.removesuffix(b"\x1a")
    return end.removesuffix("\x1a\n")


class _XesParser:
    """The state of a parse. Only the open trace and those not yet taken are kept."""

    def __init__(self, encoding: str | None, classifiers: dict[str, list[str]]) -> None:
        self._classifiers = classifiers
        self._done: list[Trace] = []
        self._trace: Trace | None = None
        self._event: dict[str, str] | None = None
        self._depth = self._traces = self._waiting = 0
        self._stray_events = self._first_stray_line = 0
        self._parser = expat.ParserCreate(encoding)
        self._parser.StartDoctypeDeclHandler = self._check_doctype
        self._parser.StartElementHandler = self._open
        self._parser.EndElementHandler = self._close

    def feed(self, part: bytes | str) -> None:
        """Parse the next part of the log, and refuse a tag or a trace that grows too long."""
        before = self._parser.CurrentByteIndex
        self._parse(part, is_last=False)
        # Expat keeps an unfinished tag whole, and stays at its start.
        self._waiting = self._waiting + len(part) if self._parser.CurrentByteIndex == before else 0
        line = self._parser.CurrentLineNumber
        limits.check(self._waiting, limits.LINE_LENGTH, "bytes in one tag", "shorten it", line)
        if trace := self._trace:
            events = len(trace.events)
            limits.check(events, limits.STRING_LENGTH, "events in a trace", "split it", trace.line)

    def finish(self) -> None:
        """Refuse a log that ends too early, or that had no traces."""
        self._parse(b"", is_last=True)
        if not self._traces:
            raise SeqdivError("this XES log has no traces", "give one with its events in traces")

    def _parse(self, part: bytes | str, is_last: bool) -> None:
        """Pass a part to Expat, and put its errors in our words."""
        try:
            self._parser.Parse(part, is_last)
        except expat.ExpatError as error:
            raise SeqdivError(*_explain_xml_error(error), error.lineno) from None
        except SeqdivError:
            raise
        except (LookupError, ValueError):  # an unknown encoding, or one such as Shift JIS
            raise SeqdivError("cannot read XML in this log's encoding", _AS_UTF_8, 1) from None

    def take(self) -> list[Trace]:
        """Return the finished traces, and forget them."""
        done, self._done = self._done, []
        return done

    def list_notes(self) -> Iterator[str]:
        """Yield a note on any events outside the traces."""
        if self._stray_events:
            yield (
                f"ignored {quantify(self._stray_events, 'event')} outside any trace; the first is "
                f"on line {self._first_stray_line}"
            )

    def _make_error(self, cause: str, remedy: str) -> SeqdivError:
        return SeqdivError(cause, remedy, self._parser.CurrentLineNumber)

    def _check_doctype(
        self, name: str, system: str | None, public: str | None, inner: bool
    ) -> None:
        """Refuse a DOCTYPE that has declarations of its own, or that points to some."""
        if system is not None or inner:
            raise self._make_error(
                "this XES log has a DOCTYPE that may declare entities, which seqdiv does not "
                "expand",
                "remove it, and write out any that the log uses",
            )

    def _open(self, tag: str, attributes: dict[str, str]) -> None:
        """Take in an opening tag: of the log, a trace, an event or one of their attributes."""
        self._depth = depth = self._depth + 1
        key, value = attributes.get("key"), attributes.get("value")
        if depth == _EVENT + 1 and self._event is not None and key:  # most elements
            if value is not None and self._event.setdefault(key, value) != value and key == NAME:
                cause = f"the event {excerpt(self._event[key])} has a second {NAME}"
                raise self._make_error(cause, "keep one")
            return
        tag, line = strip_namespace(tag), self._parser.CurrentLineNumber
        if depth == _LOG and tag.lower() != "log":
            raise self._make_error(
                f"an XES log starts with <log>, not <{tag}>", f"leave out {spell_option('tokens')}"
            )
        if tag == "event" and depth == _EVENT and self._trace:
            self._event = {}
            self._trace.events.append(XesEvent(line, self._event))
        elif tag == "event":
            self._stray_events += 1
            self._first_stray_line = self._first_stray_line or line
        elif tag == "trace" and depth == _TRACE:
            self._traces += 1
            self._trace = Trace(line, self._traces, {}, [])
        elif tag == "classifier" and depth == _TRACE and attributes.get("scope") != "trace":
            with suppress(ValueError):  # a key that holds spaces stands in quotes
                keys = shlex.split(attributes.get("keys", ""))
                self._classifiers[attributes.get("name", "")] = keys
        elif depth == _EVENT and self._trace and key and value:
            self._trace.attributes[key] = value
        limits.check(depth, limits.XML_DEPTH, "levels of nesting", "close its elements", line)

    def _close(self, tag: str) -> None:
        """Take in a closing tag, which may finish an event or a trace."""
        depth, self._depth = self._depth, self._depth - 1
        if depth == _EVENT:
            self._event = None
        elif depth == _TRACE and self._trace:
            self._done.append(self._trace)
            self._trace = None


def _explain_xml_error(error: expat.ExpatError) -> tuple[str, str]:
    """Return the cause and the remedy for an error of Expat's."""
    cause = expat.ErrorString(error.code)
    if cause in _EARLY_ENDS:
        return "this XES log is truncated", "get it again"
    remedy = "correct it"
    if cause in _ENCODING_ERRORS:
        remedy = _AS_UTF_8
    elif cause == expat.errors.XML_ERROR_INVALID_TOKEN:  # as is any byte of another encoding
        remedy = "correct it, or name the log's true encoding in its first line"
    return f"this XES log is not valid XML, at column {error.offset + 1:,}: {cause}", remedy
