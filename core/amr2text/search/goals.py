"""A graph's meaning as goals for the search, each with the runs of tokens that meet it.

Rewards and costs are in nats, as log-probabilities are. They were chosen on the dev sets of SICK
and Little Prince.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from structkit.core.amr2text.codecs.examples import Codec, Example, Spelling
from structkit.core.amr2text.english.forms import inflections, main_word, stem
from structkit.core.amr2text.english.negation import CONTRACTIONS, NEGATORS, PREFIXES
from structkit.core.amr2text.graphs.meaning import Concept, Fact

CONCEPT_REWARD = 2.0
PRETRAINED_CONCEPT_REWARD = 1.0
"""A T5 seldom leaves a concept out. More would make it drop the articles before them."""
NEGATION_REWARD = 3.0
REPETITION_COST = 2.0


@dataclass(frozen=True, slots=True)
class Goal:
    """The first `wanted` occurrences each earn `reward`, and those past `allowed` pay `cost`."""

    spellings: frozenset[Spelling]
    wanted: int
    allowed: int
    reward: float
    cost: float
    kind: Literal["fact", "concept", "negation"]

    def gain(self, count: int) -> float:
        """Return what one more occurrence is worth, after `count` of them."""
        if count < self.wanted:
            return self.reward
        return -self.cost if count >= self.allowed else 0.0


def build_goals(codec: Codec, example: Example, fact_reward: float) -> list[Goal]:
    """Return a goal for each fact and each concept of a graph, and one for its negations."""
    meaning = example.meaning
    goals = [
        Goal(
            frozenset(_fact_spellings(codec, example, fact)),
            wanted=fact.count,
            allowed=fact.mentions,
            reward=fact_reward * len(fact.label.split()),
            cost=fact_reward,
            kind="fact",
        )
        for fact in meaning.facts
    ]
    concept_reward = PRETRAINED_CONCEPT_REWARD if codec.is_pretrained else CONCEPT_REWARD
    negations = set(_negator_spellings(codec, example))
    for concept in meaning.concepts:
        spellings = set(_concept_spellings(codec, example, concept))
        if concept.negated:  # "unhappy" meets two goals at once
            affixed = set(_affixed_spellings(codec, example, concept))
            spellings |= affixed
            negations |= affixed
        goal = Goal(
            frozenset(spellings),
            wanted=concept.count,
            allowed=concept.mentions,
            reward=concept_reward,
            cost=REPETITION_COST,
            kind="concept",
        )
        goals.append(goal)
    negation = Goal(
        frozenset(negations),
        wanted=meaning.negations,
        allowed=meaning.negations,
        reward=NEGATION_REWARD,
        cost=NEGATION_REWARD,
        kind="negation",
    )
    return [*goals, negation]


def _fact_spellings(codec: Codec, example: Example, fact: Fact) -> Iterator[Spelling]:
    for text in fact.spellings:
        yield from codec.spellings(text, example)
        opening = text.split()[0]
        has_fixed_case = not opening.islower() or any(map(str.isdigit, opening))  # iPhone, p53
        if not has_fixed_case:
            yield from codec.spellings(text[0].upper() + text[1:], example)


def _negator_spellings(codec: Codec, example: Example) -> Iterator[Spelling]:
    for word in (*NEGATORS, *CONTRACTIONS, "n't"):
        for cased in (word, word.capitalize()):
            yield from codec.spellings(cased, example)[:1]


def _affixed_spellings(codec: Codec, example: Example, concept: Concept) -> Iterator[Spelling]:
    """Yield the spellings of a concept with a negating affix, such as "unhappy" and "aimless"."""
    word = concept.word
    start = stem(word) or word
    for prefix in (*(affix + start for affix in (*PREFIXES, "non-")), f"{word}less"):
        for _, token in codec.index.starting_with(prefix):
            yield (token,)
    for affixed in (f"un{word}", f"non-{word}", f"{word}less"):
        yield from codec.spellings(affixed, example)[:1]


def _concept_spellings(codec: Codec, example: Example, concept: Concept) -> Iterator[Spelling]:
    yield from codec.spellings(concept.word, example)[:1]
    word = main_word(concept.word)
    for opening in (word, f"{word}s") if word else ():  # of a sentence, or of a quotation
        yield from codec.spellings(opening.capitalize(), example)
    for form in inflections(word) if word else ():
        yield from codec.spellings(form, example)[:1]
        for token in codec.index.tokens(form):
            yield (token,)
    if start := stem(word):
        for _, token in codec.index.starting_with(start):
            yield (token,)
