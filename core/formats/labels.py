"""Label files: a row of word, features and label per word, and a blank line after a sentence."""

import re
from collections.abc import Iterator

from structkit.core.base.errors import InputError
from structkit.core.base.files import PathArg, read_lines
from structkit.core.formats.kinds import check_sentence_length
from structkit.core.structures.sentence import LabelledSentence

BOS, EOS = "-BOS-", "-EOS-"
_WORD_HEADINGS, _LABEL_HEADINGS = {"word", "token", "form"}, {"label", "labels", "tag", "ner"}


def read_labels(path: PathArg, *, need_labels: bool = True) -> Iterator[LabelledSentence]:
    """Yield each sentence. Columns are split at tabs or, in a row without any, at spaces.

    Without `need_labels`, rows may be bare words, which get the label `_`.
    """
    rows: list[list[str]] = []
    marker: str | None = None
    start = width = width_line = 0
    for number, text in read_lines(path):
        row = text.split("\t")
        if len(row) != width or " " in text or "" in row:
            row = _split_row(text, width)
        if row and not width:
            if row[0].lower() in _WORD_HEADINGS and row[-1].lower() in _LABEL_HEADINGS:
                continue
            if text.startswith("# ") and "\t" not in text:
                continue
        is_marker = bool(row) and row[0].lstrip("\ufeff") in (BOS, EOS) and row[-1][:5] in row[0]
        if not row or is_marker:
            if rows:
                yield _sentence(rows, marker, start)
                rows, marker = [], None
            if is_marker and row[0].endswith(BOS):
                marker = row[-1]
            continue
        if not width:
            width, width_line = len(row), number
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
