"""Lemmas from a lexicon, and for other words by analogy with it.

A word of the lexicon gets the lemma that it had there with the same tags. Any other word takes
an *edit*, such as "replace -ies by -y", from the words that have its tags and end most like it.
An edit that gives a lemma of the lexicon is preferred. The network is asked for nothing but tags.
A word of more than `LONGEST_WORD` characters, such as a web address, is its own lemma.

>>> seen = [Analysis("flies", "NOUN", "_", "fly"), Analysis("owls", "NOUN", "_", "owl")]
>>> lemmatiser = Lemmatiser(LemmaTable.of(seen))
>>> [lemmatiser.lemma(word, "NOUN", "_") for word in ("flies", "spies", "fowls")]
['fly', 'spy', 'fowl']
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

from msgspec import Struct

from structkit.core.tagger._lemmatiser import (
    ANY_FEATURES,
    CASINGS,
    LONGEST_ENDING,
    LONGEST_WORD,
    Lemmatiser,
    casing_key,
)

__all__ = ["Analysis", "LemmaTable", "Lemmatiser"]

_CANDIDATES = 4  # edits that are kept for an ending
_LEAST_ODDS = 0.01  # of a candidate, against the likeliest one

Rules: TypeAlias = dict[str, list[int]]
"""The likely edits for words with each ending, best first. The longest listed ending counts."""


class Analysis(NamedTuple):
    """A word with its part of speech, its FEATS and its lemma. A tag that is unknown is `_`."""

    form: str
    tag: str
    feats: str
    lemma: str


class Edit(NamedTuple):
    """What a word in lower case loses at each end, and what it gains there."""

    old_start: str
    new_start: str
    old_end: str
    new_end: str

    @classmethod
    def between(cls, form: str, lemma: str) -> "Edit":
        """Return the edit that keeps the longest stretch which the two share.

        >>> Edit.between("gesagt", "sagen")
        Edit(old_start='ge', new_start='', old_end='t', new_end='en')
        """
        start = lemma_start = size = 0
        while size < len(form) and form[size] == lemma[size : size + 1]:
            size += 1
        if 2 * size < min(len(form), len(lemma)):
            from difflib import SequenceMatcher  # only training needs it

            start, lemma_start, size = SequenceMatcher(None, form, lemma).find_longest_match()
        ends = form[start + size :], lemma[lemma_start + size :]
        return cls(form[:start], lemma[:lemma_start], *ends)


class LemmaTable(Struct):
    """The distinct analyses of a treebank, as parallel lists that load quickly.

    They are sorted by the form in lower case, and then from the commonest to the rarest. `tags` are
    places in `tag_pairs`. `rules` go by part of speech and then by features, and name places in
    `edits`. `casings` says how a part of speech with a pattern of capitals is cased in its lemma.
    """

    forms: list[str]
    lemmas: list[str]
    tags: list[int]
    tag_pairs: list[tuple[str, str]]
    edits: list[Edit]
    rules: dict[str, dict[str, Rules]]
    casings: dict[str, int]

    @classmethod
    def of(cls, analyses: Iterable[Analysis]) -> "LemmaTable":
        """Build the table. Of analyses that differ only in the lemma, the first one is kept."""
        first: dict[tuple[str, ...], Analysis] = {}
        for analysis in analyses:
            if max(len(analysis.form), len(analysis.lemma)) <= LONGEST_WORD:
                first.setdefault(analysis[:3], analysis)
        entries = sorted(first.values(), key=lambda entry: entry.form.lower())
        pairs: dict[tuple[str, str], int] = {}
        tags = [pairs.setdefault((entry.tag, entry.feats), len(pairs)) for entry in entries]
        forms, lemmas = [entry.form for entry in entries], [entry.lemma for entry in entries]
        edits, rules = _learn_edits(entries)
        return cls(forms, lemmas, tags, list(pairs), edits, rules, _usual_casings(entries))

    def __post_init__(self) -> None:
        all_rules = [rules for by_feats in self.rules.values() for rules in by_feats.values()]
        used_edits = [edit for rules in all_rules for edits in rules.values() for edit in edits]
        if not (
            len(self.forms) == len(self.lemmas) == len(self.tags)
            and _are_places(self.tags, len(self.tag_pairs))
            and _are_places(used_edits, len(self.edits))
            and _are_places(list(self.casings.values()), len(CASINGS))
        ):
            raise ValueError("the lists of the lemma table do not fit one another")

    def analyses(self) -> list[Analysis]:
        entries = zip(self.forms, self.tags, self.lemmas, strict=True)
        return [Analysis(form, *self.tag_pairs[tag], lemma) for form, tag, lemma in entries]


def _are_places(numbers: list[int], length: int) -> bool:
    """Tell whether all the numbers are places in a list of this length."""
    return not numbers or (min(numbers) >= 0 and max(numbers) < length)


def _learn_edits(entries: list[Analysis]) -> tuple[list[Edit], dict[str, dict[str, Rules]]]:
    """Return the entries' distinct edits, and the rules for each part of speech and features."""
    numbers: dict[Edit, int] = {}
    words: defaultdict[tuple[str, str], set[tuple[str, int]]] = defaultdict(set)
    for form, tag, feats, lemma in entries:
        edit = numbers.setdefault(Edit.between(form.lower(), lemma.lower()), len(numbers))
        words[tag, feats].add((form.lower(), edit))
        words[tag, ANY_FEATURES].add((form.lower(), edit))
    rules: dict[str, dict[str, Rules]] = {}
    for (tag, feats), group in words.items():
        by_ending: Rules = {}
        _add_rules(by_ending, sorted(group), "", {}, [])
        rules.setdefault(tag, {})[feats] = by_ending
    return list(numbers), rules


def _add_rules(
    rules: Rules,
    words: list[tuple[str, int]],
    ending: str,
    shorter: dict[int, float],
    inherited: list[int],
) -> None:
    """Add the rule for the words with this ending, and those for all their longer endings.

    The counts of their edits are smoothed with the chances after the next `shorter` ending, as by
    Witten and Bell. A rule that only repeats the `inherited` one is left out.
    """
    counts = Counter(edit for _, edit in words)
    total = len(words) + len(counts)
    chances = {edit: chance * len(counts) / total for edit, chance in shorter.items()}
    for edit, count in counts.items():
        chances[edit] = chances.get(edit, 0.0) + count / total
    ranked = sorted(chances, key=chances.__getitem__, reverse=True)[:_CANDIDATES]
    ranked = [edit for edit in ranked if chances[edit] >= _LEAST_ODDS * chances[ranked[0]]]
    if ranked != inherited:
        rules[ending] = ranked
    if len(counts) == 1 or len(ending) == LONGEST_ENDING:
        return
    by_ending: defaultdict[str, list[tuple[str, int]]] = defaultdict(list)
    for word, edit in words:
        if len(word) > len(ending):
            by_ending[word[-len(ending) - 1 :]].append((word, edit))
    for longer, group in by_ending.items():
        _add_rules(rules, group, longer, {edit: chances[edit] for edit in ranked}, ranked)


def _usual_casings(entries: list[Analysis]) -> dict[str, int]:
    """Return for each part of speech and pattern of capitals the casing that most lemmas have."""
    votes: dict[str, Counter[int]] = {}
    for form, tag, _, lemma in entries:
        if form != form.lower():
            counts = votes.setdefault(casing_key(form, tag), Counter())
            for number, casing in enumerate(CASINGS):
                counts[number] += _capitals(casing(form)) == _capitals(lemma)
    return {key: counts.most_common(1)[0][0] for key, counts in votes.items()}


def _capitals(word: str) -> tuple[bool, bool]:
    return word[:1].isupper(), word[1:] != word[1:].lower()
