"""Label files: a row of word, features and label per word, and a blank line after a sentence."""

import re
from collections.abc import Iterator
from itertools import chain

from structkit.core.base import limits
from structkit.core.base.errors import InputError
from structkit.core.base.files import PathArg, read_lines
from structkit.core.formats.kinds import check_sentence_length, wrong_separator
from structkit.core.structures.sentence import LabelledSentence

BOS, EOS = "-BOS-", "-EOS-"
_WORD_HEADING = re.compile(r"(word|token|form)s?", re.IGNORECASE)
_LABEL_HEADING = re.compile(r"(label|tag|ner|ner[_ -]tag|[ux]pos)s?", re.IGNORECASE)


def read_labels(path: PathArg, *, need_labels: bool = True) -> Iterator[LabelledSentence]:
    """Yield each sentence. Columns are split at tabs or, in a row without any, at spaces.

    Without `need_labels`, rows may be bare words, which get the label `_`. Between a sentence's
    marker rows, blank rows mean nothing.
    """
    rows: list[list[str]] = []
    marker: str | None = None
    start = width = width_line = 0
    for number, text in _from_first_row(path):
        if text.startswith("\ufeff") and _opens_a_file(text, marker):
            text = text.lstrip("\ufeff")
        row = text.split("\t")
        if len(row) != width or " " in text or "" in row:
            row = _split_row(text, width)
        if not row or _is_marker(row):
            if rows and (row or marker is None):
                yield _sentence(rows, marker, start)
                rows = []
            if row:
                marker = row[-1] if row[0].endswith(BOS) else None
            continue
        if not width:
            width, width_line = len(row), number
        if width == 1 and need_labels and (mark := re.search(r"(?<=.)[,;|](?=.)", text)):
            raise wrong_separator(mark[0], path, number)
        if len(row) != width or (width == 1 and need_labels):
            cause = f"the row has {len(row)} columns, but line {width_line} has {width}."
            if len(row) == width:
                cause = "the row has one column, but needs a word and a label."
            remedy = "Give every row a word, the same features and a label, with tabs between."
            raise InputError(path, number, cause, remedy)
        if not rows:
            start = number
        rows.append(row if width > 1 else [*row, "_"])
        check_sentence_length(len(rows), path, start, "Put a blank line after each sentence.")
    if rows:
        yield _sentence(rows, marker, start)


def _opens_a_file(text: str, marker: str | None) -> bool:
    """Tell a byte-order mark that `cat` left from one that a treebank has in a word."""
    rest = text.lstrip("\ufeff")
    return rest.startswith(BOS) or (marker is None and not rest.startswith("\t"))


def _is_marker(row: list[str]) -> bool:
    return row[0] in (BOS, EOS) and row[-1][:5] in row[0]


def _is_header(row: list[str]) -> bool:
    return any(map(_WORD_HEADING.fullmatch, row)) and any(map(_LABEL_HEADING.fullmatch, row))


def _from_first_row(path: PathArg) -> Iterator[tuple[int, str]]:
    """Pass over opening comments and a header, and refuse what only looks like a first row."""
    lines = read_lines(path, limits.ROW_CHARACTERS)
    for number, text in lines:
        row, has_tabs = _split_row(text, 0), "\t" in text.strip()
        if not row or (text.startswith("# ") and not has_tabs):
            continue
        if _is_header(row):
            if _WORD_HEADING.fullmatch(row[0]) and _LABEL_HEADING.fullmatch(row[-1]):
                continue
            cause = "by this header, the word is not the first column or the label not the last."
            raise InputError(path, number, cause, "Reorder the columns, or remove the header.")
        if len(row) > 1 and all(re.fullmatch(r'".+"', cell) for cell in row):
            remedy = "Save the file without quoting: here a quotation mark is text."
            raise InputError(path, number, "every cell is in quotation marks.", remedy)
        next_number, following = next((line for line in lines if line[1].strip()), (number + 1, ""))
        if not has_tabs and "\t" in following.strip() and not _is_marker(row):
            below = _split_row(following, 0)
            set_apart = next_number > number + 1 or _is_header(below) or _is_marker(below)
            if set_apart or len(below) != len(row):
                cause = f"'{text[:30].strip()}' seems to be a title: the rows below it have tabs."
                remedy = "Start it with '# ', or put tabs between its columns."
                raise InputError(path, number, cause, remedy)
        blank = [(number + 1, "")] * (next_number > number + 1)
        return chain([(number, text), *blank, (next_number, following)], lines)
    return lines


def format_labels(sentence: LabelledSentence) -> str:
    rows = map("\t".join, zip(sentence.words, *sentence.features, sentence.labels, strict=True))
    text = "\n".join(rows)
    if sentence.marker is None:
        return f"{text}\n\n"
    first = f"{BOS}\t" * (1 + len(sentence.features)) + sentence.marker
    return f"{first}\n{text}\n{first.replace(BOS, EOS)}\n\n"


def _split_row(text: str, width: int) -> list[str]:
    if not (text := text.strip(" \t")):
        return []
    by_tabs = [cell.strip(" ") for cell in text.split("\t")]
    if len(by_tabs) > 1 and "" not in by_tabs:
        return by_tabs
    aligned = re.split(r"[ \t]{2,}|\t", text)
    return aligned if len(aligned) == width else re.split(r"[ \t]+", text)


def _sentence(rows: list[list[str]], marker: str | None, line: int) -> LabelledSentence:
    words, *features, labels = map(list, zip(*rows, strict=True))
    return LabelledSentence(words, features, labels, marker, line)
