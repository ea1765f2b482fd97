"""Sentences as their files hold them: CoNLL rows, or words with features and labels."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from structkit.core.structures.dependency_tree import DependencyTree

if TYPE_CHECKING:
    import conllu

ID, FORM, LEMMA, UPOS, XPOS, FEATS, HEAD, DEPREL, DEPS, MISC = range(10)


@dataclass(slots=True)
class Sentence:
    """A CoNLL sentence: ten text columns per word, and every other line in its place.

    `other_lines` holds comments, multiword ranges and empty nodes, each with the number of words
    that come before it. `line` is where the sentence starts in its file.
    """

    rows: list[list[str]]
    other_lines: list[tuple[int, str]] = field(default_factory=list)
    line: int = 0

    @classmethod
    def from_words(cls, words: list[str], line: int = 0) -> "Sentence":
        return cls([[str(i), word, *"________"] for i, word in enumerate(words, 1)], [], line)

    @property
    def words(self) -> list[str]:
        return [row[FORM] for row in self.rows]

    def column(self, index: int) -> list[str]:
        return [row[index] for row in self.rows]

    def set_column(self, index: int, values: list[str]) -> None:
        for row, value in zip(self.rows, values, strict=True):
            row[index] = value

    def line_of(self, word: int) -> int:
        """Give the file line of a word counted from 1."""
        return self.line + word - 1 + sum(before < word for before, _ in self.other_lines)

    def tree(self, tag_column: int = UPOS) -> DependencyTree:
        heads = [int(row[HEAD]) for row in self.rows]
        return DependencyTree(self.words, self.column(tag_column), heads, self.column(DEPREL))

    def set_arcs(self, heads: list[int], relations: list[str]) -> None:
        for row, head, relation in zip(self.rows, heads, relations, strict=True):
            row[HEAD], row[DEPREL] = str(head), relation

    def lines(self) -> list[str]:
        lines = ["\t".join(row) for row in self.rows]
        for before, text in reversed(self.other_lines):
            lines.insert(before, text)
        return lines

    def to_conllu(self) -> "conllu.TokenList":
        import conllu

        return conllu.parse("\n".join(self.lines()))[0]


@dataclass(slots=True)
class LabelledSentence:
    """A sentence of a label file, without its marker rows.

    `features[c][i]` is feature column `c` of word `i`. A label holds all its tasks, joined by
    `{}`. `marker` is the label of the `-BOS-` row, if there was one; `line` is the first word's.
    """

    words: list[str]
    features: list[list[str]]
    labels: list[str]
    marker: str | None = None
    line: int = 0
