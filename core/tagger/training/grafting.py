"""More training sentences, made by swapping subtrees for others of the same role.

The idea is that of Shi, Livescu and Gimpel (2021), "Substructure Substitution". Two subtrees
have the same role if they agree in relation, side, tags, phrase label, preposition and case. A
graft keeps both kinds of tree. A sentence without a whole dependency tree gets none.
"""

import random
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

import numpy as np

from structkit.core.base.parallel import count_threads
from structkit.core.encodings.lifting import subtree_spans
from structkit.core.structures.columns import Indices
from structkit.core.structures.dependency_tree import dependents
from structkit.core.structures.phrase_tree import Bracket, PhraseTree, base_label
from structkit.core.structures.sentence import DEPREL, FEATS, FORM, HEAD, ID, UPOS, Sentence
from structkit.core.tagger.config import TaggerConfig
from structkit.core.tagger.example import Example
from structkit.core.tagger.schema import ENTITY

_MOST_COPIES = 40
_WORDS_A_MINUTE = 250_000  # that one thread trains on; measuring it would make runs differ
_EPOCHS_WITHOUT_GRAFTS, _EPOCHS_A_COPY = 12, 4
_LONGEST_SITE = 40
_SWAPPED = 0.6  # of a sentence's sites, before overlapping ones are left out
_GRAFTED = 2 / 3  # of an epoch's sentences
_NOMINAL = frozenset({"NOUN", "PROPN", "PRON"})
_SWAPPED_ALONE = _NOMINAL | {"ADJ", "NUM"}


@dataclass(frozen=True, slots=True)
class Grafts:
    """`versions[copy][sentence]` is a place in the originals followed by `examples`."""

    examples: list[Example] = field(default_factory=list)
    versions: list[list[int]] = field(default_factory=list)

    def draw(self, n_originals: int, rng: np.random.Generator) -> Indices:
        """Choose one version of each sentence, for an epoch."""
        chosen, copies = np.arange(n_originals), len(self.versions)
        if not self.examples:
            return chosen
        grafted = np.array(self.versions)[rng.integers(copies, size=n_originals), chosen]
        is_grafted = rng.random(n_originals) < min(_GRAFTED, copies / (copies + 1))
        return np.where(is_grafted, grafted, chosen)


@dataclass(slots=True, eq=False)
class _Site:
    """A whole subtree without gaps. Its words, and `top` among them, count from 0."""

    example: Example
    rows: list[list[str]]
    start: int
    stop: int
    top: int
    donors: list["_Site"]  # all the sites of its role


def affordable_copies(examples: Sequence[Example], config: TaggerConfig) -> int:
    """Return how many grafted copies of the examples to make.

    Grafts only help once the originals are nearly learnt by heart, and they take time to make. So
    a run gets one copy for every few epochs that it can expect beyond the first.
    """
    n_words = sum(len(example.words) for example in examples)
    fitting = config.grafted_words // n_words
    if config.graft_copies is not None:
        return min(config.graft_copies, fitting)
    epochs: float = config.epochs
    if config.max_minutes:
        minutes = config.max_minutes
        if config.clock == "wall":
            minutes *= min(count_threads(config.threads), config.accumulate)
        epochs = min(epochs, minutes * _WORDS_A_MINUTE / n_words)
    if config.max_steps:
        epochs = min(epochs, config.max_steps * config.accumulate * config.batch_words / n_words)
    affordable = int(max(0, epochs - _EPOCHS_WITHOUT_GRAFTS) / _EPOCHS_A_COPY)
    return min(_MOST_COPIES, fitting, affordable)


def make_grafts(examples: Sequence[Example], copies: int, seed: int) -> Grafts:
    """Graft so many copies of the examples. Their trees must not be encoded yet."""
    if not copies:
        return Grafts()
    roles: defaultdict[Hashable, list[_Site]] = defaultdict(list)
    sites = [_add_sites(example, roles) for example in examples]
    rng, grafts = random.Random(seed), Grafts()
    for _ in range(copies):
        version = list(range(len(examples)))
        grafts.versions.append(version)
        for number, candidates in enumerate(sites):
            pairs = [(site, rng.choice(site.donors)) for site in _choose(candidates, rng)]
            if swaps := [(site, donor) for site, donor in pairs if site is not donor]:
                version[number] = len(examples) + len(grafts.examples)
                grafts.examples.append(_graft(swaps))
    return grafts


def _add_sites(example: Example, roles: defaultdict[Hashable, list[_Site]]) -> list[_Site]:
    """File the subtrees below the root by role. With a phrase tree, they must be phrases too."""
    sites: list[_Site] = []
    if not example.dependencies:
        return sites
    rows, phrases = example.dependencies.rows, example.phrases
    heads = [int(row[HEAD]) for row in rows]
    children = dependents(heads)
    labels = {(i, j): base_label(name) for name, i, j in phrases.brackets[::-1]} if phrases else {}
    entities, columns = example.columns.get(ENTITY, []), frozenset(example.columns)
    firsts, lasts, sizes = subtree_spans(heads)
    for top, row in enumerate(rows):
        start, stop, size = firsts[top + 1] - 1, lasts[top + 1], sizes[top + 1]
        is_phrase = not phrases or (start, stop) in labels
        swappable = row[UPOS] in _SWAPPED_ALONE if size == 1 else is_phrase
        if not (swappable and heads[top] and stop - start == size <= _LONGEST_SITE):
            continue
        at_the_edges = entities[start : start + 1] + entities[stop : stop + 1]
        if any(label.startswith("I") for label in at_the_edges):
            continue  # it would cut an entity
        governor, below = rows[heads[top] - 1], (rows[i - 1] for i in children[top + 1])
        role = (
            (columns, phrases is None, labels.get((start, stop))),
            (row[DEPREL], "NOUN" if row[UPOS] in _NOMINAL else row[UPOS], governor[UPOS]),
            (top < heads[top], start == 0, rows[stop - 1][UPOS] == "PUNCT"),
            tuple(child[FORM].lower() for child in below if child[DEPREL] in ("case", "mark")),
            _inflection(row, governor),
        )
        site = _Site(example, rows, start, stop, top, roles[role])
        sites.append(site)
        site.donors.append(site)
    return sites


def _inflection(row: list[str], governor: list[str]) -> tuple[str, ...]:
    """Return the word's case, and all that a word with a case shares with its governor."""
    if "Case=" not in row[FEATS] or row[UPOS] == "PRON":  # English has case on pronouns alone
        return ()
    shared = governor[FEATS].split("|")
    return tuple(f for f in row[FEATS].split("|") if f.startswith("Case=") or f in shared)


def _choose(sites: list[_Site], rng: random.Random) -> list[_Site]:
    """Draw sites that do not overlap, and return them from left to right."""
    chosen: list[_Site] = []
    taken: set[int] = set()
    for site in rng.sample(sites, round(_SWAPPED * len(sites))):
        if taken.isdisjoint(words := range(site.start, site.stop)):
            chosen.append(site)
            taken.update(words)
    return sorted(chosen, key=lambda site: site.start)


def _graft(swaps: list[tuple[_Site, _Site]]) -> Example:
    """Put each donor in the place of its site. The sites are of one sentence."""
    host, host_rows = swaps[0][0].example, swaps[0][0].rows
    pieces, done = [], 0
    widths = [1] * len(host.words)
    for site, donor in swaps:
        pieces += [(host, done, site.start), (donor.example, donor.start, donor.stop)]
        widths[site.start : site.stop] = [0] * (site.stop - site.start)
        widths[site.start] = donor.stop - donor.start
        done = site.stop
    pieces.append((host, done, len(host.words)))
    moved = [0, *accumulate(widths)]  # where each gap between the host's words goes

    rows = []
    for source, start, stop in pieces:
        assert source.dependencies is not None
        rows += [list(row) for row in source.dependencies.rows[start:stop]]
    new_heads = [moved[int(row[HEAD])] for row in host_rows]
    heads, done = [], 0
    for site, donor in swaps:
        shift = moved[site.start] - donor.start
        inner = [int(row[HEAD]) + shift for row in donor.rows[donor.start : donor.stop]]
        inner[donor.top - donor.start] = new_heads[site.top]
        heads += new_heads[done : site.start] + inner
        done = site.stop
    for number, (row, head) in enumerate(zip(rows, heads + new_heads[done:], strict=True), 1):
        row[ID], row[HEAD] = str(number), str(head)

    columns = {
        name: [cell for source, start, stop in pieces for cell in source.columns[name][start:stop]]
        for name in host.columns
    }
    graft = Example([row[FORM] for row in rows], columns, Sentence(rows))
    if host.phrases:
        tags = []
        for source, start, stop in pieces:
            assert source.phrases is not None
            tags += source.phrases.tags[start:stop]
        graft.phrases = PhraseTree(graft.words, tags, _brackets(host.phrases, swaps, moved))
    return graft


def _brackets(
    host: PhraseTree, swaps: list[tuple[_Site, _Site]], moved: list[int]
) -> list[Bracket]:
    site_end = {word: site.stop for site, _ in swaps for word in range(site.start, site.stop)}
    brackets = [
        (name, moved[i], moved[j]) for name, i, j in host.brackets if j > site_end.get(i, 0)
    ]
    for site, donor in swaps:
        shift, phrases = moved[site.start] - donor.start, donor.example.phrases
        brackets += [
            (name, i + shift, j + shift)
            for name, i, j in (phrases.brackets if phrases else ())
            if donor.start <= i and j <= donor.stop
        ]
    return sorted(brackets, key=lambda bracket: (bracket[1], -bracket[2]))
