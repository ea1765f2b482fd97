"""Sentence pairs in TSV, CSV and the MSRP layout.

The first rows of a table decide its separator, its header and its columns. After them, a row that
does not fit is an error.
"""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import TypeAlias

from structkit.core.base import limits
from structkit.core.base.errors import InputError
from structkit.core.base.reporting import Reporter
from structkit.core.formats.pair_columns import (
    NAME_COLUMNS,
    check_one_reading,
    clean_label,
    find_columns,
    names_a_label,
    names_an_identifier,
)
from structkit.core.structures.pair import Pair

Lines: TypeAlias = Iterable[tuple[int, str]]
Row: TypeAlias = tuple[int, list[str]]

_SEPARATORS = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars"}
_SAMPLE_LINES = 50
_SPREADSHEET_QUOTING = re.compile(r'"[^"]*(?:""[^"]*)+"')
_QUOTED = re.compile(r'"(?:[^"]|"")*"')
_NUMBER = re.compile(r"\s*[-+]?[0-9.]+\s*")


@dataclass(frozen=True, slots=True)
class _Layout:
    """Where the source, target and label are, and how many cells a row has."""

    columns: list[int]
    width: int
    header: Row | None = None


def read_pair_table(
    lines: Lines, path: str, is_csv: bool, columns: Sequence[str] | None, reporter: Reporter
) -> Iterator[Pair]:
    """Stream a table's pairs. Between tabs a quotation mark is text, unless the file is CSV."""
    lines = (_within_limit(line, path) for line in lines)
    sample = list(islice(lines, _SAMPLE_LINES))
    if declared := re.fullmatch(r"sep=(.)", sample[0][1]):  # Excel's own hint
        separator, sample = declared[1], sample[1:]
    else:
        separator = _choose_separator(sample, is_csv, columns)
    quoted = is_csv or separator != "\t" or _has_quoted_header(sample, columns)
    rows = _rows(chain(sample, lines), path, separator, quoted, reporter)
    if not (first_rows := list(islice(rows, _SAMPLE_LINES))):
        return
    layout = _find_layout(first_rows, path, columns, reporter)
    header_line, header = layout.header or (0, [])
    for number, cells in chain(first_rows, rows):
        if number <= header_line:
            continue
        if cells == header:
            reporter.warn(f"{path}:{number}: skipped a repeat of the header.")
            continue
        if len(cells) < layout.width or any(map(str.strip, cells[layout.width :])):
            raise _wrong_width(path, number, cells, layout.width, separator)
        source, target, *label = (cells[column] for column in layout.columns)
        yield Pair(source, target, clean_label("".join(label)), path, number)


def _within_limit(line: tuple[int, str], path: str) -> tuple[int, str]:
    if len(line[1]) > limits.ROW_CHARACTERS:
        cause = f"the row is longer than {limits.ROW_CHARACTERS:,} characters."
        raise InputError(path, line[0], cause, "Put each pair on its own line.")
    return line


def _wrong_width(path: str, line: int, cells: list[str], width: int, separator: str) -> InputError:
    found, marks = len(cells), _SEPARATORS.get(separator, f"'{separator}'")
    if found < width:
        cause = f"a column is missing: the row has {found}, but {width} are needed."
        remedy = f"Complete the row, with {marks} between columns."
        if marks == "tabs" and cells[-1].startswith('"'):
            remedy += " If a quoted cell goes on in the next line, use --from csv."
        return InputError(path, line, cause, remedy)
    cause = f"the row has {found} columns, but the table has {width}."
    remedy = "Remove the tab from the text." if marks == "tabs" else f"Quote text that has {marks}."
    return InputError(path, line, cause, remedy)


def _split(lines: Lines, path: str, separator: str, quoted: bool) -> Iterator[Row]:
    """Yield each row with the line that it starts on."""
    unmarked = ((number, text.lstrip("\ufeff")) for number, text in lines)  # files joined by cat
    if not quoted:
        yield from ((number, text.split(separator)) for number, text in unmarked)
        return
    numbers: list[int] = []

    def texts() -> Iterator[str]:
        for number, text in unmarked:
            numbers.append(number)
            yield f"{text}\n"

    try:
        for cells in csv.reader(texts(), delimiter=separator, skipinitialspace=True, strict=True):
            yield numbers[0], cells
            numbers.clear()
    except (csv.Error, ValueError) as error:
        if isinstance(error, InputError):
            raise
        remedy = 'Put a cell that has quotation marks in quotes, and double its own: "a ""b"" c".'
        line = numbers[0] if numbers else 1
        raise InputError(path, line, f"this row is not valid CSV ({error}).", remedy) from None


def _rows(
    lines: Lines, path: str, separator: str, quoted: bool, reporter: Reporter
) -> Iterator[Row]:
    """Yield the rows that hold something."""
    rows = _split(lines, path, separator, quoted)
    sample = list(islice(rows, _SAMPLE_LINES))
    is_added = _QUOTED if _seems_quoted(sample) else _SPREADSHEET_QUOTING
    empty, first_empty, warned = 0, 0, quoted
    for number, cells in chain(sample, rows):
        if not any(map(str.strip, cells)):
            if len(cells) > 1:
                empty, first_empty = empty + 1, first_empty or number
            continue
        if not warned and any(map(is_added.fullmatch, cells)):
            warned = True
            reporter.warn(
                f"{path}:{number}: in TSV a quotation mark is text. "
                "If a spreadsheet added these, use --from csv."
            )
        yield number, cells
    if empty:
        reporter.warn(f"{path}:{first_empty}: skipped {empty} row(s) in which every cell is empty.")


def _seems_quoted(rows: list[Row]) -> bool:
    """Spreadsheets quote every cell that has a comma, or else every cell of text."""
    texts = [cell for _, cells in rows for cell in cells if " " in cell or "," in cell]
    suspects = [text for text in texts if "," in text] or texts
    return bool(suspects) and all(map(_QUOTED.fullmatch, suspects))


def _choose_separator(
    sample: list[tuple[int, str]], is_csv: bool, columns: Sequence[str] | None
) -> str:
    """Prefer a separator that reveals a header; then one that gives rows of one width."""
    text = "\n".join(line for _, line in sample)
    if not is_csv and "\t" in text:
        return "\t"
    merits = {}
    for separator in _SEPARATORS:
        rows: list[list[str]] = []
        with suppress(InputError):  # the sample may end inside a quoted cell
            rows.extend(cells for _, cells in _split(sample, "", separator, quoted=True))
        has_header = any(find_columns(cells, columns) for cells in rows)
        widths = [len(cells) for cells in rows if any(map(str.strip, cells))]
        even = max((widths.count(w) / len(widths) for w in set(widths) if w > 1), default=0)
        # A mark that a space follows is punctuation, more likely than a separator.
        tight = 1 - text.count(f"{separator} ") / max(1, text.count(separator))
        if has_header or (even and is_csv) or (even == 1 and tight > 0):
            merits[separator] = has_header, even + tight / 2
    return max(merits, key=merits.__getitem__, default="," if is_csv else "\t")


def _has_quoted_header(sample: list[tuple[int, str]], columns: Sequence[str] | None) -> bool:
    """R and some spreadsheets quote every text cell of a TSV file, the header's too."""
    return any(
        text.startswith('"') and find_columns(text.split("\t"), columns) for _, text in sample
    )


def _find_layout(
    rows: list[Row], path: str, columns: Sequence[str] | None, reporter: Reporter
) -> _Layout:
    line, first = rows[0]
    width = _width(first)
    if columns is not None and all(re.fullmatch(r"[1-9]\d{0,5}", name) for name in columns):
        numbers = [int(name) - 1 for name in columns]
        if header := next((row for row in rows if find_columns(row[1], None)), None):
            return _below_header(rows, header, numbers, path, reporter)
        return _by_position(rows, numbers, max(len(first), max(numbers) + 1), path, reporter)
    if layout := _layout_from_header(rows, path, columns, reporter):
        return layout
    if columns is not None:
        cause = f"no header has the columns {', '.join(columns)}."
        raise InputError(path, line, cause, "Check their spelling, or give their numbers from 1.")
    if width == 5 and all(cell.strip().isdecimal() for cell in first[:3]):  # MSRP with no header
        return _Layout([3, 4, 0], 5)
    if width > 3:
        cause = f"there are {width} columns, and no header names the source and the target."
        raise InputError(path, line, cause, NAME_COLUMNS)
    if width == 3 and _starts_with_labels(rows):
        cause = (
            "the first column seems to hold labels or IDs, but the order is source, target, label."
        )
        raise InputError(path, line, cause, NAME_COLUMNS)
    width = 3 if len(first) > 2 else 2
    return _by_position(rows, list(range(width)), width, path, reporter)


def _by_position(
    rows: list[Row], columns: list[int], width: int, path: str, reporter: Reporter
) -> _Layout:
    """Lay out a table in which no names are known, although its first row may be a header."""
    first, *others = (
        [cells[c].strip() if c < len(cells) else "" for c in columns] for _, cells in rows
    )
    if len(first) == 3 and names_a_label(first[2]) and all(first[2] != row[2] for row in others):
        return _Layout(columns, width, rows[0])
    is_title = _width(rows[0][1]) == 1 and len(rows[0][1]) > 1
    if is_title or _looks_like_header(first, others):
        reporter.warn(
            f"{path}:{rows[0][0]}: read as a pair. "
            "If it is a header, give its names to --columns; if it is a title, remove it."
        )
    return _Layout(columns, width)


def _layout_from_header(
    rows: list[Row], path: str, columns: Sequence[str] | None, reporter: Reporter
) -> _Layout | None:
    for line, names in rows:
        if (found := find_columns(names, columns)) is None:
            continue
        check_one_reading(names, columns, found, path, line)
        if 0 in found[:2] and _has_row_numbers([c for n, c in rows if n > line], len(names)):
            names, found = ["", *names], [column + 1 for column in found]
        # The label's usual place, whatever its name; an unnamed first column is an index.
        first = 0 if names[0].strip() else 1
        is_last_unused = found == [first, first + 1] and _width(names) == first + 3
        if columns is None and is_last_unused and not names_an_identifier(names[first + 2]):
            found.append(first + 2)
        return _below_header(rows, (line, names), found, path, reporter)
    return None


def _below_header(
    rows: list[Row], header: Row, columns: list[int], path: str, reporter: Reporter
) -> _Layout:
    line, names = header
    titles = [row for row in rows if row[0] < line]
    for number, cells in titles:
        if len(cells) > max(columns) and all(cells[column].strip() for column in columns):
            cause = f"this row may be a pair, but it stands above the header in line {line}."
            raise InputError(path, number, cause, "Move the header to the top, or remove the row.")
    if titles:
        reporter.warn(f"{path}:{line}: skipped {len(titles)} title row(s) above this header.")
    return _Layout(columns, max(_width(names), max(columns) + 1), header)


def _width(cells: list[str]) -> int:
    """Count a row's cells, less the empty ones that pad its end."""
    return max(n for n, cell in enumerate(cells, 1) if cell.strip())


def _has_row_numbers(body: list[list[str]], n_names: int) -> bool:
    """R numbers the rows in a first column, and leaves that out of the header."""
    return bool(body) and all(len(c) == n_names + 1 and c[0].isdecimal() and c[-1] for c in body)


def _starts_with_labels(rows: list[Row]) -> bool:
    """Tell whether single words stand first, and sentences last. Labels of two words repeat."""
    last = ["".join(cells[2:]) for _, cells in rows if len(cells[0].split()) <= 1]
    sentences = [text for text in last if len(text.split()) > 1]
    return len(sentences) == len(rows) or len(set(sentences)) > len(rows) / 2


def _looks_like_header(first: list[str], others: list[list[str]]) -> bool:
    """Tell whether single words head columns of sentences, or a word heads numeric labels."""
    if not others:
        return False
    if (
        len(first) == 3
        and first[2]
        and not _NUMBER.fullmatch(first[2])
        and all(_NUMBER.fullmatch(row[2]) for row in others)
    ):
        return True
    sentences = sum(all(" " in cell for cell in row[:2]) for row in others)
    return " " not in "".join(first[:2]) and sentences > len(others) / 2
