"""The columns of a table in DuckDB, which parses them in bulk and spills to disk if it must.

A file is first copied into a private folder, so DuckDB meets neither its name, its compression nor
its encoding. No extension is loaded, and no text of the user's is part of a query: columns are
numbered, and values are parameters.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from seqdiv.errors import SeqdivError, spell_option
from seqdiv.io.logs.log import BLANK, CodedColumn, check_log_size
from seqdiv.io.replacing import make_scratch_folder, report_scratch_errors
from seqdiv.io.tables.sheet import SAMPLED_ROWS, Row
from seqdiv.runtime import progress
from seqdiv.runtime.arrays import Bools, Floats, Ints
from seqdiv.runtime.parallel import count_threads

_EMPTY_LINE = re.compile(r"^$(?!\Z)", re.MULTILINE)
_ERROR_LINE = re.compile(r"CSV Error on Line: (\d+)")
#: DuckDB refuses a longer row, and reads in blocks of several such rows.
_ROW_BYTES = 2_000_000
_FEW_VALUES = 30_000


class EventTable:
    """A table with the columns c0, c1, …, which are all text. Rows are numbered from 0."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, folder: Path) -> None:
        self._connection, self._folder = connection, folder
        self._relation = connection.sql("SELECT 1")
        self._cells: list[str] = []  # the expression that gives each column as text
        self._top = 0  # the lines above the first row
        self._lines: Ints | None = None  # of each row, unless each follows the one before
        self.rows = 0

    def load_text(
        self, blocks: Iterable[str], separator: str, top: int, width: int, wanted: Iterable[int]
    ) -> None:
        """Load some columns of the rows below line `top` of a text, which have `width` cells."""
        path, lines = self._folder / "log.csv", 0
        with (
            progress.track("Reading rows") as advance,
            report_scratch_errors(),
            path.open("w", encoding="utf-8", newline="") as file,
        ):
            for block in blocks:
                # DuckDB would skip an empty line, and the rows below would lose their numbers.
                if block.startswith("\n") or "\n\n" in block:
                    block = _EMPTY_LINE.sub(" ", block)
                file.write(block.split("\n", max(top - lines, 0))[-1].replace("\x1a", " "))
                advance(height := block.count("\n"))
                lines += height
                check_log_size(lines - top)
        # Only one thread can read line breaks within quotes, and most programs do not quote TSV.
        dialects = [('"', True), ('"', False), ("", True)]
        *earlier, last = dialects if separator == "\t" else dialects[:2]
        for dialect in earlier:
            with suppress(SeqdivError):
                return self._load_csv(separator, *dialect, range(top, lines), width, wanted)
        return self._load_csv(separator, *last, range(top, lines), width, wanted)

    def _load_csv(
        self,
        separator: str,
        quote: str,
        is_parallel: bool,
        lines: range,
        width: int,
        wanted: Iterable[int],
    ) -> None:
        """Load the copied text, and refuse it unless its rows account for all its `lines`."""
        self._relation = self._connection.read_csv(
            str(self._folder / "log.csv"),
            auto_detect=False,
            header=False,
            sep=separator,
            quotechar=quote,
            escapechar=quote,
            columns={f"c{k}": "VARCHAR" for k in range(width + 1)},
            null_padding=True,
            parallel=is_parallel,
            max_line_size=_ROW_BYTES,
        )
        self._cells = [f"c{k}" for k in range(width + 1)]
        remedy = f"put quotes round any text that holds {separator!r}, and double the quotes in it"
        try:
            self.load([*wanted, width])
        except duckdb.Error as error:
            if "CSV Error" not in str(error):
                raise
            found = _ERROR_LINE.search(str(error))
            cause = f"this row does not split into the table's {width:,} cells"
            raise SeqdivError(
                cause, remedy, lines.start + int(found[1]) if found else None
            ) from None
        self._top = lines.start
        if self.rows != len(lines):
            text = f"concat({', '.join(self._cells)})"
            breaks = self._relation.select(f"strlen({text}) - strlen(replace({text}, chr(10), ''))")
            [heights] = (1 + each for each in breaks.fetchnumpy().values())
            self._lines = lines.start + 1 + np.cumsum(heights) - heights
            if heights.sum() != len(lines):
                line = int(self._lines[-1]) if self.rows else lines.start + 1
                raise SeqdivError("a quote in this row is never closed", remedy, line)
        if len(overfull := np.flatnonzero(self.find_filled(width))):
            cause = f"this row has more than the table's {width:,} cells"
            raise SeqdivError(cause, remedy, int(self.find_lines(overfull)[0]))

    def load_rows(self, rows: Sequence[Row], lines: Sequence[int], wanted: Iterable[int]) -> None:
        """Load some columns of rows that are split already, as those of a worksheet are."""
        columns = sorted(set(wanted))
        self._cells = [f"c{k}" for k in range(columns[-1] + 1)]
        frame = {
            f"c{k}": np.array([row[k] if k < len(row) else "" for row in rows], object)
            for k in columns
        }
        self._connection.register("frame", frame)
        self._relation = self._connection.sql("FROM frame")
        self.load(columns)
        self._lines = np.array(lines)

    def open_parquet(self, parts: Iterable[bytes]) -> tuple[Row, list[Row]]:
        """Open the bytes of a Parquet file, and return its headings and first rows."""
        path = self._folder / "log.parquet"
        with report_scratch_errors(), path.open("wb") as file:
            file.writelines(parts)
        return self._open_typed(self._connection.read_parquet(str(path)))

    def open_frame(self, frame: Any) -> tuple[Row, list[Row]]:
        """Open a table of pandas, Polars or Arrow, and return its headings and first rows."""
        if hasattr(frame, "write_parquet"):  # DuckDB would need PyArrow to read Polars in place
            with report_scratch_errors():
                frame.write_parquet(path := self._folder / "log.parquet", compression="lz4")
            return self._open_typed(self._connection.read_parquet(str(path)))
        self._connection.register("frame", frame)
        return self._open_typed(self._connection.sql("FROM frame"))

    def _open_typed(self, relation: duckdb.DuckDBPyRelation) -> tuple[Row, list[Row]]:
        """Open a table whose columns have types. The float 1.0 is the text 1, and NaN is blank."""
        self._relation = relation
        check_log_size(relation.shape[0])
        self._cells = [
            rf"regexp_replace(#{k}::VARCHAR, '\.0$|^-?nan$', '')"
            if str(kind) in ("FLOAT", "DOUBLE")
            else f"#{k}::VARCHAR"
            for k, kind in enumerate(relation.types, 1)
        ]
        rows = relation.limit(SAMPLED_ROWS).select(", ".join(self._cells)).fetchall()
        return tuple(relation.columns), [tuple((c or "").strip() for c in row) for row in rows]

    def load(self, wanted: Iterable[int]) -> None:
        """Load these columns of the table that is open. Its rows count as lines from 1."""
        cells = ", ".join(f"{self._cells[k]} AS c{k}" for k in sorted(set(wanted)))
        self._connection.execute("DROP TABLE IF EXISTS events")
        self._relation.select(cells).create("events")
        [(self.rows,)] = self._connection.execute("SELECT count(*) FROM events").fetchall()
        self._lines = None

    def find_lines(self, rows: Ints) -> Ints:
        """Return the line on which each of these rows begins."""
        return rows + (self._top + 1) if self._lines is None else self._lines[rows]

    def find_filled(self, column: int) -> Bools:
        """Return which rows have more than spaces in a column."""
        query = f"SELECT coalesce(trim(c{column}) != '', false) AS x FROM events"
        found: Bools = self._connection.execute(query).fetchnumpy()["x"]
        return found

    def encode(self, column: int) -> CodedColumn:
        """Return a column, without the spaces round its cells."""
        run = self._connection.execute
        distinct = f"SELECT DISTINCT c{column} FROM events WHERE c{column} NOTNULL ORDER BY 1"
        run(f"CREATE OR REPLACE TABLE names AS {distinct}")
        [values] = (each.tolist() for each in run("FROM names").fetchnumpy().values())
        if 0 < len(values) <= _FEW_VALUES:
            run("CREATE OR REPLACE TYPE coded AS ENUM (FROM names)")
            code = f"coalesce(enum_code(c{column}::coded)::SMALLINT, {BLANK})"
            codes = run(f"SELECT {code} AS code FROM events").fetchnumpy()["code"].astype(np.int32)
        else:  # a join is quicker then, but does not keep the order of the rows
            pairs = "events.rowid::INTEGER AS place, names.rowid::INTEGER AS code"
            found = run(f"SELECT {pairs} FROM events JOIN names USING (c{column})").fetchnumpy()
            codes = np.full(self.rows, BLANK, np.int32)
            codes[found["place"]] = found["code"]
        return CodedColumn(codes, values).rename([value.strip() for value in values])

    def get_texts(self, columns: Sequence[int], rows: Ints) -> list[str]:
        """Return the cells of a few ascending rows in these columns, with spaces between them."""
        query = (
            f"SELECT {_join(columns)} FROM events WHERE rowid IN (SELECT unnest(?)) ORDER BY rowid"
        )
        found = self._connection.execute(query, [rows.tolist()]).fetchall()
        return [(text or "").strip() for (text,) in found]

    def parse_numbers(self, columns: Sequence[int]) -> Floats:
        """Return the number in each row, which may have a decimal comma, or else NaN."""
        return self._fetch_floats([f"try_cast(replace({_join(columns)}, ',', '.') AS DOUBLE)"], [])

    def parse_times(self, columns: Sequence[int], formats: Sequence[tuple[str, float]]) -> Floats:
        """Return the seconds since 1970 in each row by the first format that fits, or else NaN.

        Each format comes with the seconds by which its times are ahead of UTC.
        """
        attempt = f"epoch(try_strptime({_join(columns)}, ?)) - ?"
        try:
            return self._fetch_floats([attempt] * len(formats), [x for f in formats for x in f])
        except duckdb.InvalidInputException:
            raise SeqdivError(
                f"{spell_option('time_format', formats[0][0])} is no format of strptime",
                "give one such as '%d/%m/%Y %H:%M'",
            ) from None

    def _fetch_floats(self, attempts: Sequence[str], parameters: list[Any]) -> Floats:
        """Return for each row the first of these expressions that has a value, or else NaN."""
        query = f"SELECT coalesce({', '.join(attempts)}, 'nan'::DOUBLE) AS x FROM events"
        found: Floats = self._connection.execute(query, parameters).fetchnumpy()["x"]
        return found


def _join(columns: Sequence[int]) -> str:
    """Return the expression for the cells of these columns, with spaces between them."""
    if len(columns) == 1:
        return f"c{columns[0]}"
    # A worksheet or a data frame gives a lone date the time 00:00:00.
    date, *rest = (f"c{k}" for k in columns)
    return f"concat_ws(' ', replace({date}, ' 00:00:00', ''), {', '.join(rest)})"


@contextmanager
def open_event_table() -> Iterator[EventTable]:
    """Yield an empty table. Its working files are deleted afterwards."""
    with make_scratch_folder() as folder:
        settings: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": str(folder),
            "threads": count_threads(None),
        }
        with duckdb.connect(config=settings) as connection:
            connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
            try:
                yield EventTable(connection, folder)
            except duckdb.InterruptException:
                raise KeyboardInterrupt from None
            except duckdb.Error as error:
                cause = str(error).partition("\n")[0].replace(f"{folder}/", "")
                remedy = "get it again if it is damaged, or save it as CSV"
                raise SeqdivError(f"cannot read this table ({cause})", remedy) from None
