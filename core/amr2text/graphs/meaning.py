"""What a graph's sentence must say, and where a given sentence differs from that.

A *fact* is a name, a number, a part of a date or another quoted string. Each has several accepted
spellings: `:quant 7` may be "7" or "seven". Polarity is compared by counting negations, and by
looking for one near each negated concept.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from structkit.core.amr2text.english.forms import is_form_of, main_word
from structkit.core.amr2text.english.negation import NEGATORS, Scope, count_negations, is_misplaced
from structkit.core.amr2text.english.numbers import NUMBER_WORDS, cardinals, ordinals, times
from structkit.core.amr2text.english.places import adjectives
from structkit.core.amr2text.graphs.names import date_name, find_names
from structkit.core.amr2text.graphs.sequences import (
    GRAMMAR_ROLES,
    is_literal,
    node_text,
    without_wiki,
)
from structkit.core.structures.amr_tree import AmrNode, AmrTree

POLARITY = "polarity"
_FactKind: TypeAlias = Literal["name", "number", "date"]
_NOTATION = re.compile(r".*-(entity|quantity|9[0-9])|(sum|product|quotient|difference)-of|amr-.*")
_NOTATION_WORDS = frozenset({"multi-sentence", "be-located-at", "date-interval", "value-interval"})
# Concepts that a sentence often expresses with another word, or with none.
_IMPLICIT = frozenset(
    {"i", "you", "he", "she", "it", "we", "they", "this", "that", "and", "thing", "person", "name"}
    | {"possible", "contrast", "cause", "obligate", "recommend", "resemble", "include", "have"}
    | {"more", "most", "equal", "exemplify", "describe", "mean", "exist", "do", "be"}
)
_NEGATIVE_CONCEPTS = frozenset({*NEGATORS, "no-one", "noone"})
_ORDINAL_ROLES = frozenset({":li", ":ord", ":day", ":century", ":quarter"})
_TOKEN = re.compile(r"\w+(?:(?<=\d)[.,]\d\w*)*|[^\w\s]")
_BEFORE_CAPITAL = frozenset(".!?:;\"'“‘(-—")


@dataclass(frozen=True, slots=True)
class Fact:
    """`label` names it in reports. The sentence needs it `count` times, in any of its spellings."""

    label: str
    spellings: tuple[str, ...]
    count: int = 1
    mentions: int = 1
    """How often a sentence may have it without repeating itself."""


@dataclass(frozen=True, slots=True)
class Concept:
    """A content word of `count` variables. Its `mentions` include the re-entrant ones."""

    word: str
    count: int
    mentions: int
    negated: bool


@dataclass(frozen=True, slots=True)
class Meaning:
    facts: list[Fact]
    concepts: list[Concept]
    negations: int
    scopes: list[Scope]
    words: frozenset[str]
    """Every word of every concept, in lower case."""
    size: int
    """The number of nodes."""
    repeats: int
    """The most nodes that share a value, and so the most times that a phrase should occur."""


@dataclass(frozen=True, slots=True)
class Differences:
    """The facts, and `polarity`, that only the graph has, and those that only the sentence has."""

    missing: tuple[str, ...] = ()
    added: tuple[str, ...] = ()


def is_notation(concept: str) -> bool:
    """Tell whether a concept belongs to AMR itself, as `date-entity` does, and is no word."""
    return concept in _NOTATION_WORDS or bool(_NOTATION.fullmatch(concept))


def graph_meaning(tree: AmrTree) -> Meaning:
    """Return the facts, concepts and negations that a graph's sentence should have."""
    tree = without_wiki(tree)
    concepts = [node_text(node).lower() for node in tree.nodes if node.kind == "concept"]
    negated = {tree.nodes[node.parent].value for node in tree.nodes if _is_negation(node)}
    negations = sum(map(_is_negation, tree.nodes)) + sum(c in _NEGATIVE_CONCEPTS for c in concepts)
    content = _concepts(tree, negated)
    return Meaning(
        facts=_facts(tree),
        concepts=content,
        negations=negations,
        scopes=list(_scopes(tree, {concept.word for concept in content})),
        words=frozenset(word for concept in concepts for word in (concept, *concept.split("-"))),
        size=len(tree.nodes),
        repeats=max(Counter(node.value for node in tree.nodes).values()),
    )


def _is_negation(node: AmrNode) -> bool:
    return node.value == "-" and not node.variable and node.role.lower() == ":polarity"


def _concepts(tree: AmrTree, negated: set[str]) -> list[Concept]:
    named = {tree.nodes[name.entity].variable for name in find_names(tree) if name.entity >= 0}
    counts: Counter[str] = Counter()
    mentions: Counter[str] = Counter()
    negated_words = set()
    for node in tree.nodes:
        word = node_text(node).lower()
        if not node.variable or is_notation(node.value) or word in _IMPLICIT | _NEGATIVE_CONCEPTS:
            continue
        if date_name(node):  # a weekday is a fact
            continue
        mentions[word] += 1
        if node.kind == "concept" and node.variable not in named:
            counts[word] += 1
        if node.value in negated:
            negated_words.add(word)
    return [Concept(w, counts[w], mentions[w], w in negated_words) for w in mentions if w.strip()]


def _scopes(tree: AmrTree, content_words: set[str]) -> Iterator[Scope]:
    """Yield each negated content word. Its phrase has its dependents, and what it modifies."""
    children = tree.children()
    for negation in filter(_is_negation, tree.nodes):
        node = tree.nodes[negation.parent]
        word = node_text(node).lower()
        if word not in content_words:
            continue
        phrase = [node.parent if node.role.lower().endswith("-of") else negation.parent]
        for index in phrase:
            phrase += children[index]
        inside = {node_text(tree.nodes[index]).lower() for index in phrase}
        yield Scope(
            main_word(word),
            phrase=frozenset(map(main_word, content_words & inside)),
            barriers=frozenset(map(main_word, content_words - inside)),
        )


def _facts(tree: AmrTree) -> list[Fact]:
    """Return the facts, with the equal ones of one kind merged: a person May is not the month.

    A name or a date is needed once, and a number as often as the graph has it.
    """
    facts: dict[tuple[_FactKind, tuple[str, ...]], Fact] = {}
    for fact, kind in _written_facts(tree):
        words = _words(fact.spellings[0])
        if earlier := facts.get((kind, words)):
            count = earlier.count + 1 if kind == "number" else 1
            fact = replace(earlier, count=count, mentions=earlier.mentions + fact.mentions)
        if words:
            facts[kind, words] = fact
    return list(facts.values())


def _written_facts(tree: AmrTree) -> Iterator[tuple[Fact, _FactKind]]:
    """Yield a fact for each place that has one, with its kind."""
    mentions = Counter(node.variable for node in tree.nodes)
    in_names: set[int] = set()
    for name in find_names(tree):
        in_names.update(name.parts)
        entity = tree.nodes[max(name.entity, 0)]
        others = adjectives(name.text, entity.value)
        spellings = (name.text, *others, *(f"{adjective}s" for adjective in others))
        yield Fact(name.text, spellings, mentions=mentions[entity.variable]), "name"
    for index, node in enumerate(tree.nodes):
        role, value = node.role.lower(), " ".join(node.value.split())
        if day_or_month := date_name(node):
            plurals = [f"{day_or_month}s"] if role == ":weekday" else []
            yield Fact(day_or_month, (day_or_month, *plurals)), "date"
        elif index in in_names or role in GRAMMAR_ROLES or not is_literal(node, tree):
            continue
        elif role in _ORDINAL_ROLES or tree.nodes[node.parent].value == "ordinal-entity":
            yield Fact(value, tuple(ordinals(value))), "number"
        elif role == ":year":  # never "2,019"
            yield Fact(value, (value,)), "date"
        elif role == ":decade":
            yield Fact(value, (f"{value}s", value)), "number"
        elif ":" in value:
            yield Fact(value, tuple(times(value))), "date"
        else:
            yield (
                Fact(value, tuple(cardinals(value))),
                "number" if node.kind == "constant" else "name",
            )


def _words(text: str) -> tuple[str, ...]:
    return tuple(word.casefold() for word in _TOKEN.findall(_normalized(text)))


def _normalized(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("’", "'")


def compare(
    meaning: Meaning, sentence: str, is_name: Callable[[str], bool] = lambda _: False
) -> Differences:
    """Return what a sentence lacks and adds, ignoring case and spaces beside punctuation.

    `is_name` tells a name from a common word where a sentence starts, and all have a capital.
    """
    tokens = _TOKEN.findall(_normalized(sentence))
    lacking, in_facts = _find_facts(meaning.facts, [token.casefold() for token in tokens])
    missing = [
        f.label for f, count in zip(meaning.facts, lacking, strict=True) for _ in range(count)
    ]
    added = []
    rest = []
    for index, token in enumerate(tokens):
        if index in in_facts:
            continue
        word = token.lower()
        rest.append(word)
        is_number = word in NUMBER_WORDS or any(map(str.isdigit, word))
        is_capital = token[0].isupper() and len(token) > 1
        if is_capital and (index == 0 or tokens[index - 1] in _BEFORE_CAPITAL):
            is_capital = is_name(token)
        if (is_number or is_capital) and not any(is_form_of(word, w) for w in meaning.words):
            added.append(token)
    text = " ".join(rest).replace("n ' t", "n't")
    negations = count_negations(text, meaning.words)
    if negations > meaning.negations:
        added.append(POLARITY)
    if negations < meaning.negations or any(is_misplaced(text, s) for s in meaning.scopes):
        missing.append(POLARITY)
    return Differences(tuple(missing), tuple(added))


def _find_facts(facts: list[Fact], words: list[str]) -> tuple[list[int], set[int]]:
    """Return how many times each fact is still needed, and the positions that spell facts.

    A position serves one fact, and longer spellings choose first: "K-Ras" is not also "Ras".
    A fact takes no more places than the graph has mentions of it.
    """
    starts: dict[str, list[int]] = {}
    for position, word in enumerate(words):
        starts.setdefault(word, []).append(position)
    matches = []
    for number, fact in enumerate(facts):
        for rank, spelling in enumerate(map(_words, fact.spellings)):
            for start in starts.get(spelling[0], ()):
                if tuple(words[start : start + len(spelling)]) == spelling:
                    matches.append((-len(spelling), rank, start, number))
    matches.sort()
    lacking = [fact.count for fact in facts]
    spare = [fact.mentions - fact.count for fact in facts]
    taken: set[int] = set()
    for left in (lacking, spare):
        for negative_length, _, start, number in matches:
            span = range(start, start - negative_length)
            if left[number] and taken.isdisjoint(span):
                left[number] -= 1
                taken.update(span)
    return lacking, taken
