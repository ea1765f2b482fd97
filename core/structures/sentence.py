"""Sentences as their files hold them: CoNLL rows, or words with features and labels."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING

from structkit.core.structures.dependency_tree import DependencyTree

if TYPE_CHECKING:
    import conllu

ID, FORM, LEMMA, UPOS, XPOS, FEATS, HEAD, DEPREL, DEPS, MISC = range(10)
STANDARD_COLUMNS = (
    "ID",
    "FORM",
    "LEMMA",
    "UPOS",
    "XPOS",
    "FEATS",
    "HEAD",
    "DEPREL",
    "DEPS",
    "MISC",
)
DECLARATION = re.compile(r"#\s*global\.columns\s*=(.*)", re.IGNORECASE)
"""The comment that names the columns of a CoNLL-U Plus file."""


def row_names(columns: tuple[str, ...]) -> list[str]:
    """Return the names of a row's cells: the ten of CoNLL-U, then any of CoNLL-U Plus."""
    return [*STANDARD_COLUMNS, *(name for name in columns if name not in STANDARD_COLUMNS)]


def column_places(columns: tuple[str, ...]) -> list[int]:
    """Return the place in a row of each of a file's columns."""
    places = {name: place for place, name in enumerate(row_names(columns))}
    return [places[name] for name in columns]


@dataclass(slots=True)
class Sentence:
    """A CoNLL sentence: ten text columns per word, and every other line in its place.

    `other_lines` holds comments, multiword ranges and empty nodes, each with the number of words
    that come before it. `line` is where the sentence starts in its file.

    `columns` are the ones to write, in the file's order. Whatever they are, rows, ranges and empty
    nodes hold the ten of CoNLL-U, followed by any others that a CoNLL-U Plus file has.
    """

    rows: list[list[str]]
    other_lines: list[tuple[int, str]] = field(default_factory=list)
    line: int = 0
    columns: tuple[str, ...] = STANDARD_COLUMNS

    @classmethod
    def from_words(cls, words: list[str], line: int = 0) -> "Sentence":
        """Return a sentence with these words, and `_` in every other column."""
        return cls([[str(i), word, *"________"] for i, word in enumerate(words, 1)], [], line)

    @property
    def words(self) -> list[str]:
        return [row[FORM] for row in self.rows]

    def column(self, index: int) -> list[str]:
        """Return each word's cell in one column, such as `UPOS`."""
        return [row[index] for row in self.rows]

    def set_column(self, index: int, values: list[str]) -> None:
        for row, value in zip(self.rows, values, strict=True):
            row[index] = value

    def line_of(self, word: int) -> int:
        """Return the file line of a word counted from 1."""
        return self.line + word - 1 + sum(before < word for before, _ in self.other_lines)

    def tree(self, tag_column: int = UPOS) -> DependencyTree:
        """Return the dependency tree, with its tags from this column."""
        heads = [int(row[HEAD]) for row in self.rows]
        return DependencyTree(self.words, self.column(tag_column), heads, self.column(DEPREL))

    def set_arcs(self, heads: list[int], relations: list[str]) -> None:
        for row, head, relation in zip(self.rows, heads, relations, strict=True):
            row[HEAD], row[DEPREL] = str(head), relation
        self.declare_columns([HEAD, DEPREL])

    def declare_columns(self, indices: Iterable[int]) -> None:
        """Have these standard columns written too, after those of a CoNLL-U Plus file."""
        if self.columns == STANDARD_COLUMNS:
            return
        names = [STANDARD_COLUMNS[index] for index in sorted(indices)]
        added = [name for name in names if name not in self.columns]
        self.columns = (*self.columns, *added)
        self.other_lines = [
            (before, " ".join([text.rstrip(), *added]) if DECLARATION.match(text) else text)
            for before, text in self.other_lines
        ]

    def lines(self) -> list[str]:
        """Return the sentence's lines as its file has them."""
        lines = self._standard_lines()
        if self.columns == STANDARD_COLUMNS:
            return lines
        places = column_places(self.columns)
        for number, text in enumerate(lines):
            if not text.startswith("#"):
                cells = dict(enumerate(text.split("\t")))
                lines[number] = "\t".join(cells.get(place, "_") for place in places)
        return lines

    def _standard_lines(self) -> list[str]:
        lines = ["\t".join(row) for row in self.rows]
        for before, text in reversed(self.other_lines):
            lines.insert(before, text)
        return lines

    def to_conllu(self) -> "conllu.TokenList":
        """Return the sentence as the `conllu` package holds one."""
        # conllu.parse would cut a word at two spaces, so its cell parsers are called directly.
        from conllu import Metadata, Token, TokenList
        from conllu.parser import DEFAULT_FIELD_PARSERS, parse_comment_line

        fields = [name.lower() for name in row_names(self.columns)]

        def token_of(cells: list[str]) -> Token:
            token = Token()
            for place, name in enumerate(fields[: len(cells)]):
                parse = DEFAULT_FIELD_PARSERS.get(name)
                token[name] = parse(cells, place) if parse else cells[place]
            return token

        def word_of(row: list[str]) -> Token:
            """Return the same, ten times as fast, for a row such as a parser writes."""
            if len(row) != len(STANDARD_COLUMNS) or row[DEPS] != "_" or not row[HEAD].isdecimal():
                return token_of(row)
            number, form, lemma, upos, xpos, feats, head, relation, _, misc = row
            return Token(
                id=int(number),
                form=form,
                lemma=lemma,
                upos=upos,
                xpos=None if xpos == "_" else xpos,
                feats=None if feats == "_" else dict(_attributes(feats)),
                head=int(head),
                deprel=relation,
                deps=None,
                misc=None if misc == "_" else dict(_attributes(misc)),
            )

        tokens, metadata = list(map(word_of, self.rows)), Metadata()
        for before, text in reversed(self.other_lines):
            if not text.startswith("#"):
                tokens.insert(before, token_of(text.split("\t")))
        for _, text in self.other_lines:
            if text.startswith("#"):
                metadata.update(parse_comment_line(text))
        return TokenList(tokens, metadata, default_fields=fields)


@lru_cache(4096)
def _attributes(cell: str) -> dict[str, str | None]:
    """Return the items of FEATS or MISC. The result is shared, so a caller must copy it."""
    from conllu.parser import parse_dict_value

    return parse_dict_value(cell) or {}


@dataclass(slots=True)
class LabelledSentence:
    """A sentence of a label file, without its marker rows.

    `features[c][i]` is feature column `c` of word `i`. A label holds all its tasks, joined by
    `{}`. `marker` is the label of the `-BOS-` row, if there was one; `line` is the first word's.
    `index` is the column that numbered the words, if the file has one.

    Three fields are filled only if the reader was asked to keep everything. `notes` are the columns
    after the label. `before` and `after` are the lines around the sentence: a comment, a blank line
    or a `-DOCSTART-` row as its text, and a header as its cells.
    """

    words: list[str]
    features: list[list[str]]
    labels: list[str]
    marker: str | None = None
    line: int = 0
    index: list[str] | None = None
    notes: tuple[list[str], ...] = ()
    before: tuple[str | list[str], ...] = ()
    after: tuple[str | list[str], ...] = ()
