"""A pretrained T5's sub-words as the vocabulary."""

import re
import unicodedata
from collections.abc import Container, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec
import numpy as np

from structkit.core.amr2text.codecs.examples import NO_MARKS, UNKNOWN, Example, Marks, Spelling
from structkit.core.amr2text.codecs.word_index import WordIndex
from structkit.core.amr2text.config import GeneratorConfig
from structkit.core.amr2text.corpus.files import Graph
from structkit.core.amr2text.english.numbers import NUMBER_WORDS
from structkit.core.amr2text.english.tokens import detokenize
from structkit.core.amr2text.graphs import sequences
from structkit.core.amr2text.graphs.glosses import Gloss, glosses
from structkit.core.amr2text.graphs.meaning import Meaning, graph_meaning
from structkit.core.amr2text.graphs.names import often_named_types, with_bare_names
from structkit.core.amr2text.graphs.paths import PathMatrix, tree_paths
from structkit.core.amr2text.network.transformer import EOS, PAD
from structkit.core.base.errors import UsageError, missing_extra
from structkit.core.structures.amr_tree import AmrNode, AmrTree

_SENTINEL = re.compile(r"<extra_id_(\d+)>")
_FIRST_LETTER = re.compile(r"\w")
_SPACE = "▁"
_CACHED_SPELLINGS = 2**16
_COMMON_PIECES = 1_000  # a tokenizer numbers its pieces by falling frequency
_KIND_MARKS = {"concept": 1, "reference": 2, "constant": 3, "string": 3}
_SENSE_MARK = 3  # added to the kind's mark
_FIRST_DEPTH_MARK, _DEEPEST = 6, 6
_FIRST_ROLE_MARK = _FIRST_DEPTH_MARK + _DEEPEST + 1


class Pieces(msgspec.Struct, frozen=True):
    tokenizer: str
    """The JSON of a `tokenizers.Tokenizer`."""
    size: int
    """The rows of the embedding table. Role tokens are numbered from here."""
    roles: list[str]
    shortlist: list[int] | None = None
    named_types: list[str] | None = None
    """The concepts that stay beside their names. Any other is replaced; None replaces nothing."""
    capitalize: bool = False
    """Whether most training sentences start with a capital."""


class _Run(NamedTuple):
    """Some source tokens of one node. `literal` is whether they are a word of a name or number."""

    tokens: list[int]
    node: int
    literal: bool = False
    marks: Marks = NO_MARKS


class T5Codec:
    """Reads a graph in canonical order as glosses, and one in written order with its brackets.

    T5 spells unseen names from pieces. Its sentinels stand for words with characters it lacks.
    """

    is_pretrained = True

    def __init__(self, pieces: Pieces, config: GeneratorConfig) -> None:
        try:
            from tokenizers import Tokenizer
        except ImportError:
            raise missing_extra("transformers", "A T5 model") from None
        self.pieces, self.config = pieces, config
        try:
            self.tokenizer = Tokenizer.from_str(pieces.tokenizer)
        except Exception as error:  # it raises nothing narrower
            raise ValueError(error) from None
        self.tokenizer.encode_special_tokens = True  # "</s>" in a sentence is text
        known = self.tokenizer.get_vocab()
        sentinels = {
            int(m[1]): i for token, i in known.items() if (m := _SENTINEL.fullmatch(token))
        }
        self.placeholders: Sequence[int] = [sentinels[k] for k in sorted(sentinels)]
        self.forbidden: Sequence[int] = [PAD, UNKNOWN, *range(len(known), pieces.size)]
        self.shortlist: Sequence[int] | None = pieces.shortlist
        starts = [(piece[1:], token) for piece, token in known.items() if piece[0] == _SPACE]
        self.index = WordIndex(starts)
        self.specific_tokens: Container[int] = {
            token for word, token in starts if word.lower() in NUMBER_WORDS or word[:1].isdigit()
        }
        self._continuing = {token for piece, token in known.items() if piece[0].isalnum()}
        self._open = {token for piece, token in known.items() if piece[-1].isalnum()}
        self._open.update(self.placeholders)
        self._spell_word = lru_cache(_CACHED_SPELLINGS)(self.spell)
        self.glossed = config.role_order == "canonical"
        self._roles = {role: number for number, role in enumerate(pieces.roles)}
        self._brackets = {mark: self.spell(mark)[-1:] for mark in "()"}

    @classmethod
    def build(
        cls, tokenizer: str, size: int, graphs: Sequence[Graph], config: GeneratorConfig
    ) -> "T5Codec":
        """Collect the roles of the training graphs, and the pieces that their sentences need."""
        roles = sorted({node.role.lower() for graph in graphs for node in _tree(graph).nodes[1:]})
        draft = cls(Pieces(tokenizer, size, roles), config)
        if not draft.glossed:
            return draft
        shortlist = {*range(min(_COMMON_PIECES, size)), *draft.placeholders}
        for graph in graphs:
            shortlist.update(draft.encode(graph, with_target=True).target)
        named_types = often_named_types(map(_tree, graphs))
        starts = (_FIRST_LETTER.search(graph.sentence or "") for graph in graphs)
        capitals = sum(start[0].isupper() for start in starts if start)
        capitalize = 2 * capitals > len(graphs)
        pieces = Pieces(tokenizer, size, roles, sorted(shortlist), named_types, capitalize)
        return cls(pieces, config)

    @property
    def mark_count(self) -> int:
        return _FIRST_ROLE_MARK + 2 * len(self._roles) if self.glossed else 0

    @property
    def role_tokens(self) -> list[str]:
        return [] if self.glossed else self.pieces.roles

    def state(self) -> dict[str, Any]:
        return msgspec.structs.asdict(self.pieces)

    def spell(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False).ids)

    def spell_role(self, role: str) -> list[int]:
        return self.spell(re.sub(r"[:-]", " ", role)) or [UNKNOWN]

    def encode(self, graph: Graph, with_target: bool = False) -> Example:
        hidden: dict[str, int] = {}
        source: list[int] = []
        literals: set[int] = set()
        marks: list[Marks] = []
        for run in self._runs(self._rewrite(graph), hidden):
            source += run.tokens
            marks += [run.marks] * len(run.tokens)
            if run.literal and len(run.tokens) == 1:
                literals.update(run.tokens)
        target = [*self._target(graph.sentence or "", hidden), EOS] if with_target else []
        copies = {placeholder: word for word, placeholder in hidden.items()}
        return Example(
            source=[*source, EOS],
            target=target,
            copies=copies,
            literals=frozenset(literals),
            meaning=graph_meaning(_tree(graph)),
            marks=[*marks, NO_MARKS] if self.glossed else [],
        )

    def paths(self, graph: Graph) -> PathMatrix:
        """A node's role, brackets and pieces all share its paths."""
        tree = self._rewrite(graph)
        parents = [*(node.parent for node in tree.nodes), 0]
        roles = [*(node.role for node in tree.nodes), sequences.EOS_ROLE]
        matrix = tree_paths(parents, roles, self.config.path_steps)
        owners = [run.node for run in self._runs(tree, {}) for _ in run.tokens]
        owners.append(len(tree.nodes))
        return PathMatrix(matrix.paths, matrix.index[np.ix_(owners, owners)])

    def decode(self, tokens: Sequence[int], example: Example) -> str:
        copies, piece = example.copies, self.tokenizer.id_to_token
        pieces = [_SPACE + copies[t] if t in copies else piece(t) or "" for t in tokens]
        text = " ".join("".join(pieces).replace(_SPACE, " ").split())
        return _capitalized(text, example.meaning) if self.pieces.capitalize else text

    def spellings(self, text: str, example: Example) -> list[Spelling]:
        """Return the text after a space and, where it can, as it follows a bracket or a slash."""
        copies = {word: token for token, word in example.copies.items()}
        words = text.split()
        runs = [[copies[word]] if word in copies else self._spell_word(word) for word in words]
        rest = [token for run in runs[1:] for token in run]
        spellings = [(*runs[0], *rest)]
        if words[0] not in copies:
            spellings.append(
                (*(piece.id for piece in self.tokenizer.model.tokenize(words[0])), *rest)
            )
        return [tokens for tokens in spellings if tokens and UNKNOWN not in tokens]

    def joins(self, previous: int, token: int) -> bool:
        return token in self._continuing and previous in self._open

    def is_name(self, word: str) -> bool:
        """A tokenizer spells a name in fewer pieces with its capital than without."""
        cased, lowered = (
            self.tokenizer.encode(w, add_special_tokens=False) for w in (word, word.lower())
        )
        return len(cased.tokens) < sum(piece != _SPACE for piece in lowered.tokens)

    def _rewrite(self, graph: Graph) -> AmrTree:
        """Return the graph as the model reads it: "Mary", where "Mary person" would mislead."""
        kept_types = self.pieces.named_types
        return _tree(graph) if kept_types is None else with_bare_names(_tree(graph), kept_types)

    def _runs(self, tree: AmrTree, hidden: dict[str, int]) -> Iterator[_Run]:
        """Yield the source, and add to `hidden` the words that need a placeholder."""
        return self._glossed(tree, hidden) if self.glossed else self._bracketed(tree, hidden)

    def _glossed(self, tree: AmrTree, hidden: dict[str, int]) -> Iterator[_Run]:
        for gloss in glosses(tree):
            node = tree.nodes[gloss.node]
            literal, marks = sequences.is_literal(node, tree), self._marks(node, gloss)
            for word in gloss.text.split():
                yield _Run(self._spell_or_hide(word, hidden), gloss.node, literal, marks)

    def _marks(self, node: AmrNode, gloss: Gloss) -> Marks:
        """Number a node's kind, its depth, its role, and the role of the phrase that it opens."""
        has_sense = sequences.node_text(node) != node.value
        role, opens = self._roles.get(node.role.lower()), self._roles.get(gloss.opens.lower())
        return (
            _KIND_MARKS[node.kind] + (_SENSE_MARK if has_sense else 0),
            _FIRST_DEPTH_MARK + min(gloss.depth, _DEEPEST),
            0 if role is None else _FIRST_ROLE_MARK + 2 * role,
            0 if opens is None else _FIRST_ROLE_MARK + 2 * opens + 1,
        )

    def _bracketed(self, tree: AmrTree, hidden: dict[str, int]) -> Iterator[_Run]:
        for part, index in sequences.walk(tree):
            node = tree.nodes[index]
            role = node.role.lower()
            if part == "role" and role in self._roles:
                yield _Run([self.pieces.size + self._roles[role]], index)
            elif part == "role":
                yield _Run(self.spell_role(role), index)
            elif part != "value":
                yield _Run(self._brackets[part], index)
            else:
                literal, text = sequences.is_literal(node, tree), sequences.node_text(node)
                if not literal:
                    text = "not" if text == "-" else text.replace("-", " ")
                for word in text.split():
                    yield _Run(self._spell_or_hide(word, hidden), index, literal)

    def _spell_or_hide(self, word: str, hidden: dict[str, int]) -> list[int]:
        tokens = self.spell(word)
        is_altered = self.glossed and not unicodedata.is_normalized("NFKC", word)  # "½" to "1⁄2"
        if (UNKNOWN in tokens or is_altered) and len(hidden) < len(self.placeholders):
            hidden.setdefault(word, self.placeholders[len(hidden)])
        return [hidden[word]] if word in hidden else tokens

    def _target(self, sentence: str, hidden: dict[str, int]) -> list[int]:
        """Spell a sentence as ordinary text, which is what T5 has read."""
        text = detokenize(sentence.split())
        if not hidden:
            return self.spell(text)
        words = "|".join(map(re.escape, sorted(hidden, key=len, reverse=True)))
        tokens = []
        for index, run in enumerate(re.split(f"({words})", text)):
            spelt = [hidden[run]] if index % 2 else self.spell(run)
            joined = index and not run[:1].isspace() and spelt[:1] == self.spell(".")[:-1]
            tokens += spelt[1:] if joined else spelt  # no space between a word and its comma
        return tokens


def _capitalized(text: str, meaning: Meaning) -> str:
    """Start a sentence with a capital, unless it starts with a name such as "p53"."""
    first = _FIRST_LETTER.search(text)
    if not first or any(text.startswith(fact.label, first.start()) for fact in meaning.facts):
        return text
    return text[: first.start()] + first[0].upper() + text[first.end() :]


def _tree(graph: Graph) -> AmrTree:
    if not isinstance(graph, AmrTree):
        cause = "a pretrained model has its own sub-words, so it cannot read a linearised corpus."
        raise UsageError(cause, "Name the AMR file instead.")
    return sequences.without_wiki(graph)
