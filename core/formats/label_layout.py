"""The columns of a label file, which a few fixed tests read off its first sentences.

Corpora add things that are not words and labels:

    # sent_id = 1           a comment
    id  token  entity       a header
    1   Mara   B-PER        an index column
    2   sails  O
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import dropwhile, islice, pairwise
from typing import TypeAlias

from structkit.core.base.errors import InputError
from structkit.core.base.files import PathArg, suffix
from structkit.core.formats.kinds import SPAN_SUFFIXES
from structkit.core.structures.sentence import HEAD
from structkit.core.structures.span_labels import split_span_label

Line: TypeAlias = tuple[int, str]
Rows: TypeAlias = list[list[str]]

MISSING = "_"
"""What stands for an empty cell, such as a word that was only white space."""

_WORD_HEADING = re.compile(r"(word|token|form)s?|text", re.IGNORECASE)
_LABEL_HEADING = re.compile(
    r"((ner?|bio|iob2?|pos|chunk|entity|gold)[_ -]?)?(label|tag)s?"
    r"|ner|bio|iob2?|[ux]pos|entity|entities|chunk|class",
    re.IGNORECASE,
)
_WORD_ID = re.compile(r"[0-9]{1,9}([-.][0-9]{1,9})?")


@dataclass(frozen=True, slots=True)
class ColumnLayout:
    """`width` counts all the columns, as line `width_line` shows them."""

    width: int
    width_line: int
    has_tabs: bool
    has_index: bool = False
    index_restarts: bool = False
    """Whether each sentence is numbered afresh, or else the whole file in one run."""
    has_equals: bool = False
    """Whether features or labels hold `=`, so that it does not tell a comment from a row."""
    has_spans: bool = False
    """Whether the labels are like `B-PER`, which a comment's last word is not."""
    header: list[str] | None = None
    n_notes: int = 0
    """The columns after the label, such as an annotator's name. They are not read."""

    def is_header(self, text: str) -> bool:
        return self.header is not None and split_row(text) == self.header

    def headings(self) -> list[str]:
        """Return the header's cells as they are written out: the label's comes after the notes'."""
        cells = list(self.header or ())
        if self.has_index and _WORD_HEADING.fullmatch(cells[0]):
            cells.insert(0, "")  # the index has no heading
        if len(cells) == self.width:
            cells.append(cells.pop(-1 - self.n_notes))
        return cells

    def is_comment(self, text: str) -> bool:
        """Tell whether a line before a sentence is a comment, and not a word such as `#`."""
        if not starts_with_hash(text):
            return False
        row = split_row(text, self.width)
        if self.has_index or len(row) != self.width or ("\t" in text.strip()) != self.has_tabs:
            return True
        if self.has_spans and not split_span_label(row[-1 - self.n_notes]):
            return True
        if self.has_equals and self.has_tabs:
            return "=" in row[0] or " " in row[0]
        return "=" in text or _is_known_header(row)


def starts_with_hash(text: str) -> bool:
    """Tell whether a line starts with `#`, after any indentation."""
    return text.lstrip(" \t").startswith("#")


def without_comments(lines: list[Line]) -> list[Line]:
    """Return a sentence's lines from the first that does not start with `#`."""
    return list(dropwhile(lambda line: starts_with_hash(line[1]), lines))


def split_row(text: str, width: int = 0) -> list[str]:
    """Split at tabs or, in a row without any, at spaces. `width` is 0 if it is not known yet."""
    cells = [cell.strip(" ") for cell in text.rstrip(" \t").split("\t")]
    if len(cells) == width > 1:
        return [cell or MISSING for cell in cells]
    filled = [cell for cell in cells if cell]
    if len(filled) > 1 and (len(filled) == width or not width or "" not in cells):
        return filled
    aligned = re.split(r"[ \t]{2,}|\t", text.strip(" \t"))
    if len(aligned) == width:
        return aligned
    row = re.split(r"[ \t]+", text.strip(" \t"))
    if text.startswith(" ") and len(row) == width - 1 and split_span_label(row[-1]):
        return [MISSING, *row]  # the word is a space
    return row


def find_layout(
    sample: Callable[[], Iterator[list[Line]]], path: PathArg, need_labels: bool, has_markers: bool
) -> ColumnLayout | None:
    """Return the layout, or None for a file without rows.

    Each call of `sample` yields the first sentences' lines afresh, without leading `#` lines.
    The tests stop reading as soon as they are settled, which is mostly in the first sentence.
    """
    opening = list(islice((line for lines in sample() for line in lines), 2))
    if not opening:
        return None
    first_number, first_text = opening[0]
    first_row = split_row(first_text)
    _refuse_quotes_and_titles(opening, path)

    def after_first_row() -> Iterator[list[Line]]:
        rest = ([line for line in lines if line[0] != first_number] for lines in sample())
        return filter(None, map(without_comments, rest))

    # `Text` with the label `CLASS` is a row, where other words have that label too.
    later_rows = (split_row(text) for lines in after_first_row() for _, text in lines)
    has_header = _is_known_header(first_row) and not any(
        row[-1] == first_row[-1] and row != first_row for row in later_rows
    )
    sentences = after_first_row if has_header else sample
    lines = next(sentences(), opening)
    # A row with an empty cell does not show the width.
    number, text = next((line for line in lines if not _has_empty_cell(line[1])), lines[0])
    width = len(split_row(text))

    def rows(of: Iterable[list[Line]]) -> Iterator[Rows]:
        return ([split_row(text, width) for _, text in lines] for lines in of)

    may_have_index = not has_markers and width > 1
    lacks_labels = need_labels and width == 2  # if the first column is an index
    has_index = may_have_index and _is_numbered(rows(sentences()), 3 if lacks_labels else 1)
    if not has_header and not has_markers and width > 1:
        above_index = may_have_index and not _WORD_ID.fullmatch(first_row[0])
        above_index = above_index and _is_numbered(rows(after_first_row()), least_rows=3)
        is_odd = first_row[-1] != MISSING and not split_span_label(first_row[-1])
        if above_index or (is_odd and _are_typed_spans(rows(after_first_row()))):
            has_header, has_index = True, above_index
    if has_index and lacks_labels:
        cause = "the first column numbers the words, which leaves no column for their labels."
        raise InputError(path, number, cause, "Add each word's label as the last column.")
    if has_header:
        _check_header(first_row, width, has_index, path, first_number)
    if has_index and _is_treebank(next(rows(sentences()))):
        remedy = "Rename it to end in .conllu, or add `kind='conll'`."
        raise InputError(path, number, "this looks like a CoNLL file, not labels.", remedy)
    first_rows = next(rows([lines]))
    word_rows = after_first_row if has_header else sample
    n_notes = 0
    if suffix(path) in SPAN_SUFFIXES:
        n_notes = _count_notes(rows(word_rows()), width - has_index)
    return ColumnLayout(
        width,
        width_line=number,
        has_tabs="\t" in text.strip(),
        has_index=has_index,
        index_restarts=has_index and _restarts(rows(sentences())),
        has_equals=any("=" in cell for row in first_rows for cell in row[1:]),
        has_spans=n_notes > 0 or _are_typed_spans([first_rows]),
        header=first_row if has_header else None,
        n_notes=n_notes,
    )


def _count_notes(sample: Iterable[Rows], width: int) -> int:
    """Count the columns after the last one with span labels. `width` leaves out any index.

    Half of a column is enough, so that a mistyped label never makes another column the labels.
    """
    rows = [row for rows in sample for row in rows if len(row) >= width]
    for n_notes in range(width - 1):
        n_spans = sum(split_span_label(row[-1 - n_notes]) is not None for row in rows)
        if 2 * n_spans >= len(rows):
            return n_notes
    return 0


def _has_empty_cell(text: str) -> bool:
    return text.startswith(" ") or not all(cell.strip(" ") for cell in text.rstrip().split("\t"))


def _is_known_header(row: list[str]) -> bool:
    names = [cell.lstrip("# ") for cell in row]
    return any(map(_WORD_HEADING.fullmatch, names)) and any(map(_LABEL_HEADING.fullmatch, names))


def _check_header(row: list[str], width: int, has_index: bool, path: PathArg, line: int) -> None:
    """Refuse a doubtful header, and one that puts the word or the label in another column."""
    if not any(map(_WORD_HEADING.fullmatch, row)):
        cause = f"'{' '.join(row)[:40]}' seems to be a header or a title: it is unlike the rows."
        raise InputError(path, line, cause, "Remove it, or name the columns as in: word, label.")
    word_column = int(has_index and len(row) >= width)  # an index may have no heading
    names_last_label = _LABEL_HEADING.fullmatch(row[-1]) or not _is_known_header(row)
    if not (_WORD_HEADING.fullmatch(row[word_column]) and names_last_label):
        cause = "by this header, the word is not the first column or the label not the last."
        raise InputError(path, line, cause, "Reorder the columns, or remove the header.")


def _refuse_quotes_and_titles(opening: list[Line], path: PathArg) -> None:
    (number, text), (next_number, following) = opening[0], opening[-1]
    row, below = split_row(text), split_row(following)
    if len(row) > 1 and all(re.fullmatch(r'".+"', cell) for cell in row):
        remedy = "Save the file without quoting: here a quotation mark is text."
        raise InputError(path, number, "every cell is in quotation marks.", remedy)
    if "\t" not in text.rstrip() and "\t" in following.strip() and not _is_known_header(row):
        set_apart = next_number > number + 1 or _is_known_header(below)
        if set_apart or len(below) != len(row):
            cause = f"'{text[:30].strip()}' seems to be a title: the rows below it have tabs."
            remedy = "Start it with '# ', or put tabs between its columns."
            raise InputError(path, number, cause, remedy)


def _is_numbered(sentences: Iterable[Rows], least_rows: int = 1) -> bool:
    """Tell whether the first column counts the words, from 0 or 1.

    Most of its steps must be by one. The reader then refuses the others, each at its line.
    """
    n_rows = steps = steps_by_one = 0
    for rows in sentences:
        numbers = [row[0] for row in rows]
        if not all(map(_WORD_ID.fullmatch, numbers)) or not (n_rows or numbers[0] in ("0", "1")):
            return False
        n_rows += len(rows)
        steps += len(rows) - 1
        steps_by_one += sum(follows(before, after) for before, after in pairwise(numbers))
    return n_rows >= least_rows and (2 * steps_by_one > steps or not steps)


def _restarts(sentences: Iterable[Rows]) -> bool:
    return any(not follows(before[-1][0], after[0][0]) for before, after in pairwise(sentences))


def follows(before: str, after: str) -> bool:
    """Tell whether an index goes up by one."""
    return before.isdecimal() and len(before) < 20 and after == str(int(before) + 1)


def _are_typed_spans(sentences: Iterable[Rows]) -> bool:
    """Tell whether all the labels mark spans, and one at least has a type, as `B-PER` has."""
    has_types = False
    for rows in sentences:
        for row in rows:
            if (parts := split_span_label(row[-1])) is None:
                return False
            has_types = has_types or bool(parts[1])
    return has_types


def _is_treebank(rows: Rows) -> bool:
    return all(len(row) in (8, 10) and row[HEAD].isdecimal() for row in rows[-1:])
