"""What a user may give as a corpus, and say about how to read it."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Protocol

from seqdiv.errors import SeqdivError, spell_option
from seqdiv.io.logs.options import LogOptions
from seqdiv.io.source import PathLike, ReadOptions


class DataFrame(Protocol):
    """A table of pandas, Polars or Arrow."""

    @property
    def columns(self) -> Any: ...


#: A path, an open text file, a data frame of events, lines or sequences of symbols, or a mapping of
#: those to counts.
CorpusLike = PathLike | DataFrame | Iterable[str | Sequence[str]]

_DOCUMENTS = "lines", "whole", "jsonl"


class CorpusOptions(NamedTuple):
    """The keywords that say how to read a corpus. `seqdiv.score` describes them."""

    tokens: str | None = None
    documents: str | None = None
    field: str | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
    delimiter: str | None = None
    log: LogOptions = LogOptions()

    @classmethod
    def of(
        cls,
        tokens: str | None,
        documents: str | None,
        field: str | None,
        encoding: str,
        reading: ReadOptions,
        log: LogOptions,
    ) -> "CorpusOptions":
        """Gather the keywords of a public function. A column's number may come as an integer."""
        field = None if field is None else str(field)
        return cls(
            tokens, documents, field, encoding, reading.get("sheet"), reading.get("delimiter"), log
        )

    def check(self, is_text: bool) -> None:
        """Refuse options that do not go together, or that need models which read plain text."""
        if self.documents == "whole" and not is_text:
            cause = (
                f"{spell_option('documents', 'whole')} applies to neural models, and there is none"
            )
            raise SeqdivError(cause, "leave it out")
        if self.documents not in (None, *_DOCUMENTS):
            raise SeqdivError(
                f"unknown {spell_option('documents', self.documents)}",
                f"give one of {', '.join(_DOCUMENTS)}",
            )
        if self.field is not None and self.documents not in (None, "jsonl"):
            raise SeqdivError(
                f"{spell_option('field')} names a part of a record, and "
                f"{spell_option('documents', self.documents)} reads none",
                "leave out one of the two",
            )
