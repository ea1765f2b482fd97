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

from structkit.core.base.errors import InputError
from structkit.core.base.reporting import Reporter
from structkit.core.structures.pair import Pair

Lines: TypeAlias = Iterable[tuple[int, str]]
Row: TypeAlias = tuple[int, list[str]]

# Names are compared in lower case, with letters and digits only: `#1 String` is `1string`.
_STEMS = ("sentence", "sent", "s", "text", "string", "question")
_SIDES = [
    ("source", "target"),
    ("src", "tgt"),
    ("1string", "2string"),
    ("premise", "hypothesis"),
    ("text", "hypothesis"),
    ("original", "paraphrase"),
    *((f"{stem}1", f"{stem}2") for stem in _STEMS),
    *((f"{stem}a", f"{stem}b") for stem in ("sentence", "text")),
]
_LABELS = ("label", "goldlabel", "quality", "class", "entailment", "isduplicate", "gold", "labels")
_SEPARATORS = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars"}
_SAMPLE_LINES = 50
_SPREADSHEET_QUOTING = re.compile(r'"[^"]*(?:""[^"]*)+"')
_NAME_COLUMNS = "Name the columns with --columns SOURCE,TARGET[,LABEL], by header or by number."


def clean_label(text: str | None) -> str | None:
    return " ".join((text or "").split()) or None


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def find_columns(names: Sequence[str], wanted: Sequence[str] | None) -> list[int] | None:
    """Find the source, the target and perhaps the label among a header's names or JSON keys."""
    plain = [_plain(name) for name in names]
    if wanted is not None:
        present = all(_plain(name) in plain for name in wanted)
        return [plain.index(_plain(name)) for name in wanted] if present else None
    for source, target in _SIDES:
        if source in plain and target in plain:
            label = [plain.index(name) for name in _LABELS if name in plain][:1]
            return [plain.index(source), plain.index(target), *label]
    return None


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
    lines = iter(lines)
    sample = list(islice(lines, _SAMPLE_LINES))
    if len(sample) == 1 and "\r" in sample[0][1]:
        cause = "the lines end with CR alone."
        raise InputError(path, sample[0][0], cause, "Save the file with LF or CRLF line ends.")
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
            raise _wrong_width(path, number, len(cells), layout.width, separator)
        source, target, *label = (cells[column] for column in layout.columns)
        yield Pair(source, target, clean_label("".join(label)), path, number)


def _wrong_width(path: str, line: int, found: int, width: int, separator: str) -> InputError:
    marks = _SEPARATORS.get(separator, f"'{separator}'")
    if found < width:
        cause = f"a column is missing: the row has {found}, but {width} are needed."
        return InputError(path, line, cause, f"Complete the row, with {marks} between columns.")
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
    empty, first_empty, warned = 0, 0, quoted
    for number, cells in _split(lines, path, separator, quoted):
        if not any(map(str.strip, cells)):
            if len(cells) > 1:
                empty, first_empty = empty + 1, first_empty or number
            continue
        if not warned and any(map(_SPREADSHEET_QUOTING.fullmatch, cells)):
            warned = True
            reporter.warn(
                f"{path}:{number}: in TSV a quotation mark is text. "
                "If a spreadsheet added these, use --from csv."
            )
        yield number, cells
    if empty:
        reporter.warn(f"{path}:{first_empty}: skipped {empty} row(s) in which every cell is empty.")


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
        header = rows[0] if find_columns(first, None) else None
        return _Layout(numbers, max(len(first), max(numbers) + 1), header)
    if layout := _layout_from_header(rows, path, columns, reporter):
        return layout
    if columns is not None:
        cause = f"no header has the columns {', '.join(columns)}."
        raise InputError(path, line, cause, "Check their spelling, or give their numbers from 1.")
    if width == 5 and all(cell.strip().isdecimal() for cell in first[:3]):  # MSRP with no header
        return _Layout([3, 4, 0], 5)
    if width > 3:
        cause = f"there are {width} columns, and no header names the source and the target."
        raise InputError(path, line, cause, _NAME_COLUMNS)
    if width == 3 and all(_starts_with_label(cells) for _, cells in rows):
        cause = "the first column seems to hold labels, but the order is source, target, label."
        raise InputError(path, line, cause, _NAME_COLUMNS)
    if width == 3 and _plain(first[2]) in _LABELS and _is_unique_label(rows):
        return _Layout([0, 1, 2], 3, rows[0])
    if _looks_like_header(rows) or (width == 1 and len(first) > 1):
        reporter.warn(
            f"{path}:{line}: read as a pair. "
            "If it is a header, use --columns; if it is a title, remove it."
        )
    width = 3 if len(first) > 2 else 2
    return _Layout(list(range(width)), width)


def _layout_from_header(
    rows: list[Row], path: str, columns: Sequence[str] | None, reporter: Reporter
) -> _Layout | None:
    for position, (line, names) in enumerate(rows):
        if (found := find_columns(names, columns)) is None:
            continue
        for number, cells in rows[:position]:
            if len(cells) > max(found) and all(cells[column].strip() for column in found):
                cause = f"this row may be a pair, but it stands above the header in line {line}."
                raise InputError(
                    path, number, cause, "Move the header to the top, or remove the row."
                )
        if position:
            reporter.warn(f"{path}:{line}: skipped {position} title row(s) above this header.")
        if columns is None and found == [0, 1] and _width(names) == 3 and _plain(names[2]) != "id":
            found.append(2)  # the label's usual place, whatever its name
        return _Layout(found, max(_width(names), max(found) + 1), (line, names))
    return None


def _width(cells: list[str]) -> int:
    """Count a row's cells, less the empty ones that pad its end."""
    return max(n for n, cell in enumerate(cells, 1) if cell.strip())


def _starts_with_label(cells: list[str]) -> bool:
    return len(cells[0].split()) == 1 and len("".join(cells[2:]).split()) > 1


def _is_unique_label(rows: list[Row]) -> bool:
    return all(cells[2:3] != rows[0][1][2:3] for _, cells in rows[1:])


def _looks_like_header(rows: list[Row]) -> bool:
    """Tell whether single words head columns of sentences."""
    first, *others = (all(" " in cell.strip() for cell in cells[:2]) for _, cells in rows)
    return not first and " " not in "".join(rows[0][1]).strip() and sum(others) > len(others) / 2
