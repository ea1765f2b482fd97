"""The vocabulary of a model trained from scratch: lower-cased words or their BPE pieces."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import msgspec

from structkit.core.amr2text.config import GeneratorConfig
from structkit.core.amr2text.examples import UNKNOWN, Example
from structkit.core.amr2text.network import EOS, PAD
from structkit.core.encodings import amr_sequences as sequences
from structkit.core.encodings.amr_paths import PathMatrix, tree_paths
from structkit.core.encodings.amr_subwords import group_pieces, join_pieces, learn_codes, splitter
from structkit.core.encodings.amr_text import detokenize, tokenize
from structkit.core.formats.amr_corpus import CorpusGraph, Graph, read_codes
from structkit.core.structures.amr_tree import AmrTree

_PLACEHOLDERS = range(UNKNOWN + 1, UNKNOWN + 101)
_tokenize = lru_cache(2**17)(tokenize)  # preparing to train reads each sentence several times


class Lexicon(msgspec.Struct, frozen=True):
    tokens: list[str] = []
    codes: str | None = None
    splits: dict[str, list[str]] = {}
    """How a corpus that came already split spells its words."""
    spellings: dict[str, str] = {}
    """The usual letter case of words that are not usually lower case."""
    capitalize: bool = False


class WordCodec:
    """Names and numbers are never split, so that each is one token to copy."""

    placeholders: Sequence[int] = _PLACEHOLDERS
    unspeakable: Sequence[int] = (PAD, UNKNOWN)

    def __init__(self, lexicon: Lexicon, config: GeneratorConfig) -> None:
        self.lexicon, self.config = lexicon, config
        self.ids = {token: i for i, token in enumerate(lexicon.tokens, _PLACEHOLDERS.stop)}
        self._split = splitter(lexicon.codes)

    def __len__(self) -> int:
        return _PLACEHOLDERS.stop + len(self.ids)

    @classmethod
    def build(cls, graphs: Sequence[Graph], config: GeneratorConfig) -> "WordCodec":
        trees = [graph for graph in graphs if isinstance(graph, AmrTree)]
        codes = read_codes(config.bpe_codes) if config.bpe_codes else None
        if codes is None and config.bpe and trees:
            whole = cls(Lexicon(), config)
            words = Counter(w for tree in trees for w in whole._source(tree) + whole._target(tree))
            codes = learn_codes(words, config.bpe)
        splits = {
            word: list(pieces)
            for graph in graphs
            if isinstance(graph, CorpusGraph)
            for word, pieces in group_pieces(graph.tokens)
            if len(pieces) > 1
        }
        draft = cls(Lexicon([], codes, splits), config)
        named = Counter(word for tree in trees for word in _literals(tree))
        counts: Counter[str] = Counter()
        for graph in graphs:
            rare = {word for word in _literals(graph) if 0 < named[word] < config.copy_below}
            counts.update(t for t in draft._source(graph) + draft._target(graph) if t not in rare)
        tokens = sorted(counts, key=lambda token: (-counts[token], token))[: config.vocabulary]
        return cls(Lexicon(tokens, codes, splits, *_learn_case(trees)), config)

    def state(self) -> dict[str, Any]:
        return msgspec.structs.asdict(self.lexicon)

    def encode(self, graph: Graph, with_target: bool = False) -> Example:
        source, literals = self._source(graph), _literals(graph)
        unseen = [token for token in dict.fromkeys(source) if token not in self.ids]
        if isinstance(graph, AmrTree) or self.config.paths == "baseline":  # a role is no word
            unseen = [t for t in unseen if t in literals or t[0] not in ":()"]
        hidden = dict(zip(unseen, _PLACEHOLDERS, strict=False))

        def number(token: str) -> int:
            return self.ids.get(token) or hidden.get(token, UNKNOWN)

        return Example(
            source=[*map(number, source), EOS],
            target=[*map(number, self._target(graph)), EOS] if with_target else [],
            copies={placeholder: token for token, placeholder in hidden.items()},
            literals=frozenset(map(number, literals)) - {UNKNOWN},
            spellings=literals,
        )

    def paths(self, graph: Graph) -> PathMatrix:
        if isinstance(graph, AmrTree):
            tree = sequences.concept_tree(graph, self._splitter(graph))
            return tree_paths(tree.parents, tree.roles, self.config.path_steps)
        if graph.paths is None:
            raise ValueError("this model needs paths, and the corpus was read without them")
        return graph.paths

    def decode(self, tokens: Sequence[int], example: Example) -> str:
        lexicon = self.lexicon
        pieces = [example.copies.get(t) or lexicon.tokens[t - _PLACEHOLDERS.stop] for t in tokens]
        words = join_pieces(pieces)
        cased = [example.spellings.get(w) or lexicon.spellings.get(w, w) for w in words]
        starting = lexicon.capitalize
        for i, word in enumerate(words):
            if starting and word[:1].isalnum() and word not in example.spellings:
                cased[i] = cased[i][0].upper() + cased[i][1:]
            starting = lexicon.capitalize if word == "." else starting and not word[:1].isalnum()
        return detokenize(cased)

    def _source(self, graph: Graph) -> list[str]:
        if isinstance(graph, CorpusGraph):
            return graph.tokens
        if self.config.paths == "baseline":
            return sequences.baseline_tokens(graph, self._splitter(graph))
        return sequences.concept_tree(graph, self._splitter(graph)).tokens

    def _target(self, graph: Graph) -> list[str]:
        if isinstance(graph, CorpusGraph):
            return graph.target
        split = self._splitter(graph)
        return [piece for word in _tokenize(graph.sentence or "") for piece in split(word.lower())]

    def _splitter(self, tree: AmrTree) -> Callable[[str], Sequence[str]]:
        literals = _literals(tree)

        def split(word: str) -> Sequence[str]:
            if word in self.lexicon.splits:
                return self.lexicon.splits[word]
            pieces = (word,) if word in literals else self._split(word)
            return pieces if not self.ids or all(p in self.ids for p in pieces) else (word,)

        return split


def _literals(graph: Graph) -> dict[str, str]:
    """Map each name part and number from its token to its spelling in the graph."""
    if isinstance(graph, CorpusGraph):  # it does not mark its names, but numbers show
        return {token: token for token in graph.tokens if token[0].isdigit()}
    tree = sequences.without_wiki(graph)
    return {
        token: written
        for node in tree.nodes
        if sequences.is_literal(node, tree)
        for token, written in zip(sequences.node_words(node), node.value.split(), strict=True)
    }


def _learn_case(trees: Sequence[AmrTree]) -> tuple[dict[str, str], bool]:
    """Give each word's usual case inside a sentence, and whether sentences start in capitals."""
    forms: defaultdict[str, Counter[str]] = defaultdict(Counter)
    capitals = 0
    for tree in trees:
        words = [word for word in _tokenize(tree.sentence or "") if word[0].isalnum()]
        capitals += bool(words) and words[0][0].isupper()
        for word in words[1:]:
            forms[word.lower()][word] += 1
    usual = {word: counts.most_common(1)[0][0] for word, counts in forms.items()}
    return {word: form for word, form in usual.items() if form != word}, 2 * capitals > len(trees)
