"""The vocabulary of a model trained from scratch: lower-cased words or their BPE pieces."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import msgspec

from structkit.core.amr2text.codecs.examples import UNKNOWN, Example, Spelling
from structkit.core.amr2text.codecs.word_index import WordIndex
from structkit.core.amr2text.config import GeneratorConfig
from structkit.core.amr2text.corpus.bpe import (
    CONTINUES,
    group_pieces,
    join_pieces,
    learn_codes,
    splitter,
)
from structkit.core.amr2text.corpus.files import CorpusGraph, Graph, read_codes
from structkit.core.amr2text.corpus.trees import corpus_tree
from structkit.core.amr2text.english.numbers import NUMBER_WORDS, cardinals
from structkit.core.amr2text.english.places import adjectives
from structkit.core.amr2text.english.tokens import detokenize, tokenize
from structkit.core.amr2text.graphs import sequences
from structkit.core.amr2text.graphs.meaning import graph_meaning, is_notation
from structkit.core.amr2text.graphs.names import (
    find_names,
    often_named_types,
    with_bare_names,
    with_date_names,
)
from structkit.core.amr2text.graphs.paths import PathMatrix, tree_paths
from structkit.core.amr2text.network.transformer import EOS, PAD
from structkit.core.structures.amr_tree import AmrTree

_PLACEHOLDERS = range(UNKNOWN + 1, UNKNOWN + 101)
_NAME_MARK = "\0"  # makes a name's token differ from the common word's; no input can hold it
_tokenize = lru_cache(2**17)(tokenize)  # preparing to train reads each sentence several times


class Lexicon(msgspec.Struct, frozen=True):
    tokens: list[str] = []
    codes: str | None = None
    splits: dict[str, list[str]] = {}
    """How a corpus that came already split spells its words."""
    spellings: dict[str, str] = {}
    """The usual letter case of words that are not usually lower case."""
    capitalize: bool = False
    named_types: list[str] | None = None
    """The concepts that often had a name in training. Any other is replaced by its name.

    None, for a model that reads graphs as they are written, replaces nothing.
    """


class WordCodec:
    """Names and numbers are never split, so that each is one token to copy."""

    placeholders: Sequence[int] = _PLACEHOLDERS
    forbidden: Sequence[int] = (PAD, UNKNOWN)
    shortlist: Sequence[int] | None = None
    is_pretrained = False

    def __init__(self, lexicon: Lexicon, config: GeneratorConfig) -> None:
        self.lexicon, self.config = lexicon, config
        self.ids = {token: i for i, token in enumerate(lexicon.tokens, _PLACEHOLDERS.stop)}
        self.index = WordIndex(self.ids.items())
        self.specific_tokens: Container[int] = {
            token
            for word, token in self.ids.items()
            if word in NUMBER_WORDS
            or any(map(str.isdigit, word))
            or self.is_name(word)
            or is_notation(word)
        }
        self._unfinished = {token for word, token in self.ids.items() if word.endswith(CONTINUES)}
        self._split = splitter(lexicon.codes)

    def __len__(self) -> int:
        return _PLACEHOLDERS.stop + len(self.ids)

    @classmethod
    def build(cls, graphs: Sequence[Graph], config: GeneratorConfig) -> "WordCodec":
        named_types = None
        if config.role_order == "canonical":
            named_types = often_named_types(g for g in graphs if isinstance(g, AmrTree))
            graphs = [cls(Lexicon(named_types=named_types), config)._rewrite(g) for g in graphs]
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
        return cls(Lexicon(tokens, codes, splits, *_learn_case(trees), named_types), config)

    def state(self) -> dict[str, Any]:
        return msgspec.structs.asdict(self.lexicon)

    def encode(self, graph: Graph, with_target: bool = False) -> Example:
        meaning = graph_meaning(graph if isinstance(graph, AmrTree) else corpus_tree(graph))
        graph = self._rewrite(graph, with_target)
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
            meaning=meaning,
            spellings=literals,
            synonyms={
                self.ids[word]: number(literal)
                for literal in (literals if self.config.role_order == "canonical" else ())
                for word in cardinals(literal)[1:]
                if word in self.ids and word not in source
            },
        )

    def paths(self, graph: Graph) -> PathMatrix:
        graph = self._rewrite(graph)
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
        cased = [word.removeprefix(_NAME_MARK) for word in cased]
        starting = lexicon.capitalize
        for i, word in enumerate(words):
            is_word = cased[i][:1].isalnum()
            if starting and is_word and word not in example.spellings:
                cased[i] = cased[i][0].upper() + cased[i][1:]
            starting = lexicon.capitalize if word == "." else starting and not is_word
        return detokenize(cased)

    def spellings(self, text: str, example: Example) -> list[Spelling]:
        copies = {word: token for token, word in example.copies.items()}
        tokens: list[int] = []
        for written, word in zip(text.split(), sequences.text_words(text), strict=True):
            if written.istitle() and _NAME_MARK + word in copies:
                word = _NAME_MARK + word
            pieces: Sequence[str] = [word]
            if word not in self.ids and word not in copies:
                pieces = self.lexicon.splits.get(word) or self._split(word)
            tokens += [self.ids.get(piece) or copies.get(piece, UNKNOWN) for piece in pieces]
        return [] if UNKNOWN in tokens else [tuple(tokens)]

    def joins(self, previous: int, token: int) -> bool:
        return previous in self._unfinished

    def is_name(self, word: str) -> bool:
        return len(word) > 1 and word.lower() in self.lexicon.spellings

    def _rewrite(self, graph: Graph, for_training: bool = True) -> Graph:
        """Return the graph with the names and dates that this model can copy."""
        if not isinstance(graph, AmrTree):
            return graph
        tree = graph if for_training else self._mark_names(graph)
        if self.lexicon.named_types is not None:
            return with_bare_names(with_date_names(tree), self.lexicon.named_types)
        return tree if for_training else with_date_names(tree, known=self.ids)

    def _mark_names(self, tree: AmrTree) -> AmrTree:
        """Mark each name that the model would take for a common word, as it would "White"."""
        nodes = list(tree.nodes)
        concepts = {word for node in nodes if node.variable for word in sequences.node_words(node)}
        for name in find_names(tree):
            has_adjective = adjectives(name.text, tree.nodes[name.entity].value)
            for part in name.parts:
                word = nodes[part].value
                is_common = self.lexicon.capitalize and word.lower() not in self.lexicon.spellings
                is_confusable = word.lower() in concepts or (is_common and not has_adjective)
                if word.istitle() and word.lower() in self.ids and is_confusable:
                    nodes[part] = nodes[part]._replace(value=_NAME_MARK + word)
        return replace(tree, nodes=nodes)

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
    """Return each word's usual case inside a sentence, and whether sentences are capitalised."""
    forms: defaultdict[str, Counter[str]] = defaultdict(Counter)
    capitals = 0
    for tree in trees:
        words = [word for word in _tokenize(tree.sentence or "") if word[0].isalnum()]
        capitals += bool(words) and words[0][0].isupper()
        for word in words[1:]:
            forms[word.lower()][word] += 1
    usual = {word: counts.most_common(1)[0][0] for word, counts in forms.items()}
    return {word: form for word, form in usual.items() if form != word}, 2 * capitals > len(trees)
