"""Label files: a row of word, features and label per word, and a blank line after a sentence.

A `#` line before a sentence is a comment. It is a word if it has the rows' separator and width, no
`=` where they have none, and a span label where they have one. A word that a spreadsheet quoted,
such as `"1,000"`, loses its quotes. Between `-BOS-` and `-EOS-` rows, every row stands as it is.
"""

import re
from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import replace
from functools import cache
from itertools import chain, dropwhile, islice, pairwise, tee
from typing import NamedTuple

from structkit.core.base import limits
from structkit.core.base.errors import InputError
from structkit.core.base.files import PathArg, read_lines_in_bulk
from structkit.core.formats.kinds import DOCUMENT_START, check_sentence_length, wrong_separator
from structkit.core.formats.label_layout import (
    MISSING,
    ColumnLayout,
    Line,
    find_layout,
    follows,
    split_row,
    without_comments,
)
from structkit.core.structures.sentence import LabelledSentence
from structkit.core.structures.span_labels import split_span_label

BOS, EOS = "-BOS-", "-EOS-"
_SAMPLE = 100  # sentences that may be read ahead to settle the layout
_HASH_ROW = re.compile(r"#[^\s=]*\t[^=]+")
_SPECIAL_STARTS = frozenset(" \t#-\ufeff")
_QUOTED = re.compile(r'"((?:[^"]|"")+)"')
_CRFSUITE_ATTRIBUTE = re.compile(r"\w+\[-?\d\]=")
_ADD_BLANK_LINES = "Put a blank line after each sentence."


class _Block(NamedTuple):
    """A sentence's lines, with any comments before it, and the label of its `-BOS-` row.

    A `-DOCSTART-` row is a block by itself, without `lines`.
    """

    lines: list[Line]
    marker: str | None
    document_start: str = ""


def read_labels(
    path: PathArg, *, need_labels: bool = True, keep_all: bool = False
) -> Iterator[LabelledSentence]:
    """Yield each sentence, without comments, `-DOCSTART-` rows, a header or an index column.

    Without `need_labels`, rows may be bare words, which get the label `_`. Between a sentence's
    marker rows, every line that is not blank is a word. With `keep_all`, the sentences carry all
    the rest of the file along for `format_labels`, and so come one sentence late.
    """
    blocks, ahead = tee(_read_blocks(path))
    layout = _layout_of(ahead, path, need_labels)
    del ahead  # it would keep every block in memory
    if layout is None:
        return
    parsed = (
        (block, _read_sentence(block, layout, path, need_labels, keep_all)) for block in blocks
    )
    if keep_all:
        yield from _with_lines_between(parsed, layout)
    else:
        yield from (sentence for _, sentence in parsed if sentence)


def _with_lines_between(
    parsed: Iterable[tuple[_Block, LabelledSentence | None]], layout: ColumnLayout
) -> Iterator[LabelledSentence]:
    """Attach what lies between sentences to the next one, or at the file's end to the last one."""
    latest = None
    skipped: list[str | list[str]] = []
    for block, sentence in parsed:
        n_words = len(sentence.words) if sentence else 0
        above = block.lines[: len(block.lines) - n_words]
        skipped += [layout.headings() if layout.is_header(text) else text for _, text in above]
        if block.document_start:
            skipped.append(block.document_start)
        if sentence is None:
            skipped.append("")
            continue
        if latest:
            yield latest
        latest = replace(sentence, before=tuple(skipped)) if skipped else sentence
        skipped = []
    if latest:
        yield replace(latest, after=tuple(skipped))


def _layout_of(blocks: Iterator[_Block], path: PathArg, need_labels: bool) -> ColumnLayout | None:
    """`blocks` come from `tee`, so each copy of them starts at the file's beginning."""

    def sample() -> Iterator[_Block]:
        return islice(filter(_word_lines, copy(blocks)), _SAMPLE)

    _refuse_labels_first(map(_word_lines, sample()), path)
    has_markers = any(block.marker for block in islice(sample(), 1))
    return find_layout(lambda: map(_word_lines, sample()), path, need_labels, has_markers)


def _refuse_labels_first(sample: Iterable[list[Line]], path: PathArg) -> None:
    """Refuse CRFsuite's order of columns, in which the last feature would be taken as the label."""
    remedy = "Give plain columns, with the word first and the label last."
    first_line, n_typed, ends_with_spans = None, 0, True
    for number, text in chain.from_iterable(sample):
        row = split_row(text)
        if first_line is None and len(row) > 1 and _CRFSUITE_ATTRIBUTE.match(row[1]):
            cause = "these are CRFsuite's attributes, with the label first."
            raise InputError(path, number, cause, remedy)
        span_label = split_span_label(row[0])
        if len(row) == 1 or span_label is None:
            return
        first_line = first_line or number
        n_typed += span_label[0] == "B" and bool(span_label[1])
        ends_with_spans &= split_span_label(row[-1]) is not None
    if n_typed > 1 and not ends_with_spans:
        raise InputError(path, first_line, "the labels are in the first column.", remedy)


def format_labels(sentence: LabelledSentence, labels: list[str] | None = None) -> str:
    """Return a sentence's rows, with any marker rows and the blank line that ends it.

    `labels` take the place of the sentence's. They come last, after any notes, so that the result
    is read rightly under any suffix.
    """
    columns = [sentence.words, *sentence.features, *sentence.notes, labels or sentence.labels]
    if sentence.index is not None:
        columns.insert(0, sentence.index)
    text = "\n".join(map("\t".join, zip(*columns, strict=True)))
    if sentence.marker is not None:
        first = f"{BOS}\t" * (1 + len(sentence.features) + len(sentence.notes)) + sentence.marker
        text = f"{first}\n{text}\n{first.replace(BOS, EOS)}"
    before = "".join(_format_line(line, len(columns)) for line in sentence.before)
    after = "".join(_format_line(line, len(columns)) for line in sentence.after)
    return f"{before}{text}\n\n{after}"


def _format_line(line: str | list[str], width: int) -> str:
    """Return a line between sentences. A header gains a heading if the labels are a new column."""
    if isinstance(line, str):
        return f"{line}\n"
    headings = [*line, "label"] if len(line) == width - 1 else line
    return "\t".join(headings) + "\n"


def _read_blocks(path: PathArg) -> Iterator[_Block]:
    """Cut a file at blank lines, marker rows and `-DOCSTART-` rows."""
    lines: list[Line] = []
    marker: str | None = None
    n_comments = 0
    most_words = limits.SENTENCE_WORDS
    for line in read_lines_in_bulk(path, limits.ROW_CHARACTERS):
        number, text = line
        if text and text[0] not in _SPECIAL_STARTS and len(lines) < most_words:
            lines.append(line)
            continue
        if text.startswith("\ufeff") and _opens_a_file(text, marker):
            text = text.lstrip("\ufeff")
        start = text.lstrip(" \t")
        if start.startswith((BOS, EOS)) and _is_marker(row := split_row(text)):
            next_marker = row[-1] if row[0] == BOS else None
        elif marker is None and (not start or DOCUMENT_START.match(start)):
            next_marker = None
        else:
            if start.startswith("#") and n_comments == len(lines) < limits.COMMENT_LINES:
                n_comments += 1
            if start:
                lines.append((number, text))
            if len(lines) - n_comments > limits.SENTENCE_WORDS + 1:  # one may be a header
                check_sentence_length(len(lines), path, lines[n_comments][0], _ADD_BLANK_LINES)
            continue
        if lines:
            yield _Block(lines, marker)
        if start and DOCUMENT_START.match(start):
            yield _Block([], None, text)
        lines, marker, n_comments = [], next_marker, 0
    if lines:
        yield _Block(lines, marker)


def _opens_a_file(text: str, marker: str | None) -> bool:
    """Tell a byte-order mark that `cat` left from one that a treebank has in a word."""
    rest = text.lstrip("\ufeff")
    return rest.startswith(BOS) or (marker is None and not rest.startswith("\t"))


def _is_marker(row: list[str]) -> bool:
    return row[0] in (BOS, EOS) and row[-1][:5] in row[0]


def _word_lines(block: _Block) -> list[Line]:
    """Return the lines that are no comments, as far as that is clear without the layout."""
    if block.marker is not None:
        return block.lines
    if lines := without_comments(block.lines):
        return lines
    # A sentence of nothing but hashtags, unless these are comments that stand alone.
    return [line for line in block.lines if _HASH_ROW.fullmatch(line[1])]


def _read_sentence(
    block: _Block, layout: ColumnLayout, path: PathArg, need_labels: bool, keep_notes: bool
) -> LabelledSentence | None:
    lines = block.lines
    if block.marker is None:
        lines = list(
            dropwhile(lambda line: layout.is_comment(line[1]) or layout.is_header(line[1]), lines)
        )
    if not lines:
        return None
    check_sentence_length(len(lines), path, lines[0][0], _ADD_BLANK_LINES)
    columns = _regular_columns(lines, layout.width) or _columns(lines, layout, path, need_labels)
    after_label = len(columns) - layout.n_notes
    notes = tuple(columns[after_label:]) if keep_notes else ()
    del columns[after_label:]
    index = columns.pop(0) if layout.has_index else None
    if index is not None:
        _check_index(index, layout, lines, path)
    if len(columns) == 1:
        columns.append([MISSING] * len(lines))
    words, *features, labels = columns
    if layout.has_tabs and block.marker is None and '"' in "".join(words):
        words = list(map(_unquoted, words))
    return LabelledSentence(words, features, labels, block.marker, lines[0][0], index, notes)


def _regular_columns(lines: list[Line], width: int) -> list[list[str]] | None:
    """Split a whole sentence at once, if one tab or one space lies between all its cells."""
    text = "\n".join([text for _, text in lines])
    separator = "\t" if "\t" in text else " "
    if width < 2 or not _regular_rows(separator, width).fullmatch(text):
        return None
    cells = text.replace("\n", separator).split(separator)
    return [cells[column::width] for column in range(width)]


@cache
def _regular_rows(separator: str, width: int) -> re.Pattern[str]:
    row = rf"[^ \t\n]++(?:{separator}[^ \t\n]++){{{width - 1}}}"
    return re.compile(rf"{row}(?:\n{row})*+")


def _columns(
    lines: list[Line], layout: ColumnLayout, path: PathArg, need_labels: bool
) -> list[list[str]]:
    rows = []
    for number, text in lines:
        row = text.split("\t")
        if len(row) != layout.width or " " in text or "" in row:
            row = split_row(text, layout.width)
        if len(row) != layout.width or (need_labels and len(row) == 1):
            raise _wrong_width(len(row), layout, text, path, number)
        rows.append(row)
    return [list(column) for column in zip(*rows, strict=True)]


def _unquoted(cell: str) -> str:
    '''Undo a spreadsheet's quoting, which saves the word `"` as `""""` and `1,000` as `"1,000"`.'''
    if (match := _QUOTED.fullmatch(cell)) and ('"' in match[1] or "," in match[1]):
        return match[1].replace('""', '"')
    return cell


def _wrong_width(
    found: int, layout: ColumnLayout, text: str, path: PathArg, line: int
) -> InputError:
    cause = f"the row has {found} columns, but line {layout.width_line} has {layout.width}."
    if found == layout.width:
        if mark := re.search(r"(?<=.)[,;|](?=.)", text):
            return wrong_separator(mark[0], path, line)
        cause = "the row has one column, but needs a word and a label."
    remedy = "Give every row a word, the same features and a label, with tabs between."
    return InputError(path, line, cause, remedy)


def _check_index(index: list[str], layout: ColumnLayout, lines: list[Line], path: PathArg) -> None:
    remedy = "Number the words in order, with a blank line after each sentence, or drop the column."
    if not index[0].isdecimal() or (layout.index_restarts and index[0] not in ("0", "1")):
        cause = f"the first column numbers the words, but a sentence starts at '{index[0][:30]}'."
        raise InputError(path, lines[0][0], cause, remedy)
    for (before, after), (number, _) in zip(pairwise(index), lines[1:], strict=True):
        if not follows(before, after):
            cause = f"the first column numbers the words, but '{after[:30]}' follows {before[:30]}."
            raise InputError(path, number, cause, remedy)
