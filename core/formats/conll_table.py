"""The CoNLL-U of a whole batch, column by column, for annotations to be written into."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import chain

import numpy as np

from structkit.core.formats._rows import join_sentences
from structkit.core.formats.conll import format_conll
from structkit.core.formats.token_rows import (
    OtherLines,
    comments_for_words,
    lines_for_tokens,
    token_misc,
)
from structkit.core.structures.batch import Arcs, Batch
from structkit.core.structures.columns import (
    Column,
    Flags,
    Indices,
    Strings,
    objects,
    ranges,
    runs,
    starts_of,
)
from structkit.core.structures.sentence import (
    DEPREL,
    DEPS,
    FORM,
    HEAD,
    ID,
    MISC,
    STANDARD_COLUMNS,
    Sentence,
)

_N_COLUMNS = 10
_EMPTY_NODE = re.compile(r"\d+\.\d+\t")
_RANK = re.compile(r"# *rank *= *\d+\s*$")
_SCORE = re.compile(r"# *score *= *-?[\d.]+\s*$")
_CONFIDENCE = re.compile(r"# *confidence *= *[01]\.\d+\s*$")
# These would end a value of MISC, or split it.
_MISC_ESCAPES = str.maketrans({"\\": r"\\", "|": r"\p", " ": r"\s"})


class ConllTable:
    """The ten columns and the other lines of a batch's sentences, for the heads to write into.

    It starts with all that the batch's input said. The batch itself is never changed.
    `overwrite` tells the heads that the user wants the input's lemmas and features replaced.
    `written` holds the columns that are written to, which a CoNLL-U Plus file gains unless they
    are `left_out`. It must depend on the model alone, so that all batches of a file agree.
    """

    def __init__(self, batch: Batch, offsets: bool = False, overwrite: bool = False) -> None:
        self._batch, self.overwrite = batch, overwrite
        self.written: set[int] = set()
        self._other_lines: list[OtherLines]
        if batch.rows is not None:
            rows = list(chain.from_iterable(sentence.rows for sentence in batch.rows))
            self._columns = [objects(cells) for cells in zip(*rows, strict=True)]
            self._other_lines = [sentence.other_lines for sentence in batch.rows]
            return
        blank = np.full(len(batch.words), "_", object)
        self._columns = [blank] * _N_COLUMNS
        self._columns[ID] = _numerals(ranges(np.ones_like(batch.lengths), batch.lengths))
        if batch.tokens is None:
            self._columns[FORM] = batch.words.map(_with_round_brackets).strings()
            words = runs(self._columns[FORM].tolist(), batch.lengths)
            self._other_lines = comments_for_words(batch, words)
        else:
            self._columns[FORM] = batch.words.strings()
            misc, sizes = token_misc(batch.tokens, offsets), batch.tokens.sizes
            self._columns[MISC] = np.where(sizes == 1, misc, "_").repeat(sizes)
            self._other_lines = lines_for_tokens(batch, batch.tokens, misc)

    def fill(self, index: int, column: Column, overwrite: bool | Flags = True) -> None:
        """Write a column: where it is empty in a whole sentence, and wherever `overwrite` holds."""
        self.written.add(index)
        if overwrite is True:
            self._columns[index] = column.strings()
            return
        old, lengths = self._columns[index], self._batch.lengths
        is_empty = np.logical_and.reduceat(old == "_", starts_of(lengths))
        chosen = (is_empty | overwrite).repeat(lengths)
        self._columns[index] = np.where(chosen, column.strings(), old)

    def set_misc(self, key: str, values: Column, leave_out: str | None = None) -> None:
        """Add `key=value` to each word's MISC, in place of any earlier item with that key.

        A word whose value is `leave_out` gets no item.
        """
        self.written.add(MISC)
        self._drop_misc(key)
        items = values.map(lambda value: f"{key}={value.translate(_MISC_ESCAPES)}").strings()
        old = self._columns[MISC]
        is_written = values.holds(lambda value: value != leave_out)
        has_others = is_written & (old != "_")
        items[has_others] += "|" + old[has_others]
        self._columns[MISC] = np.where(is_written, items, old)

    def set_arcs(self, arcs: Arcs) -> None:
        """Write new trees, and remove whatever described the old ones."""
        self.written |= {HEAD, DEPREL}
        self._columns[HEAD] = _numerals(arcs.heads)
        self._columns[DEPREL] = arcs.relations.strings()
        if self._batch.rows is not None:
            # CoNLL-X has a projective head and relation where CoNLL-U has DEPS and MISC.
            is_projective_arc = Column.of(self._columns[DEPS].tolist()).holds(str.isdecimal)
            self._columns[MISC] = np.where(is_projective_arc, "_", self._columns[MISC])
            self._columns[DEPS] = np.full(len(arcs.heads), "_", object)
            self._drop_misc("Confidence")
            self._other_lines = list(map(_without_old_tree, self._other_lines))

    def replace_comments(self, stale: re.Pattern[str], comments: Mapping[int, str]) -> None:
        """Remove the input's comments that match `stale`, and add one to some sentences."""
        if self._batch.rows is not None:
            self._other_lines = [
                [line for line in lines if not stale.match(line[1])] for lines in self._other_lines
            ]
        for number, comment in comments.items():
            lines = self._other_lines[number]
            place = sum(before == 0 and text.startswith("#") for before, text in lines)
            self._other_lines[number] = [*lines[:place], (0, comment), *lines[place:]]

    def sentences(self) -> list[Sentence]:
        """Return the table as a `Sentence` for each of the batch's sentences."""
        batch = self._batch
        rows = runs(np.stack(self._columns, 1).tolist(), batch.lengths)
        if batch.rows is None:
            return list(map(Sentence, rows, self._other_lines, batch.lines.tolist()))
        triples = zip(batch.rows, rows, self._other_lines, strict=True)
        sentences = [
            replace(read, rows=sentence_rows, other_lines=others)
            for read, sentence_rows, others in triples
        ]
        kept = self.written - self.left_out()
        for sentence in sentences:
            sentence.declare_columns(kept)
        return sentences

    def left_out(self) -> set[int]:
        """Return the written columns that a CoNLL-U Plus file lacks, and does not gain.

        A file with a place for trees has chosen its tags and lemmas, so a parser adds no others.
        """
        columns = self._batch.rows[0].columns if self._batch.rows else STANDARD_COLUMNS
        if HEAD not in self.written or "HEAD" not in columns:
            return set()
        optional = self.written - {DEPREL, MISC}
        return {index for index in optional if STANDARD_COLUMNS[index] not in columns}

    def text(self) -> str:
        """Return the table as the text of a CoNLL file."""
        if self._batch.rows is not None:
            return "".join(map(format_conll, self.sentences()))
        columns = [column.tolist() for column in self._columns]
        return join_sentences(columns, self._batch.lengths, self._other_lines)

    def _drop_misc(self, key: str) -> None:
        def without_key(cell: str) -> str:
            kept = [item for item in cell.split("|") if not item.startswith(f"{key}=")]
            return "|".join(kept) or "_"

        if self._batch.rows is not None:
            cells = Column.of(self._columns[MISC].tolist())
            self._columns[MISC] = cells.map(without_key).strings()


def _without_old_tree(lines: OtherLines) -> OtherLines:
    """Empty nodes belong to the old enhanced graph. A score is ours only beside a rank."""
    stale = [_EMPTY_NODE, _RANK, _CONFIDENCE]
    if any(_RANK.match(text) for _, text in lines):
        stale.append(_SCORE)
    return [line for line in lines if not any(pattern.match(line[1]) for pattern in stale)]


def _with_round_brackets(word: str) -> str:
    return word.replace("-LRB-", "(").replace("-RRB-", ")")


def _numerals(numbers: Indices) -> Strings:
    return _numerals_below(1 << int(numbers.max()).bit_length())[numbers]


@lru_cache
def _numerals_below(limit: int) -> Strings:
    return objects(map(str, range(limit)))
