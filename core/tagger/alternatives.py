"""What else a sentence could be: its k best trees, and how sure the model is of the best."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import islice

import numpy as np

from structkit.core.inference.tree_search import Labels, Scores, draw
from structkit.core.structures.dependency_tree import DependencyTree
from structkit.core.structures.phrase_tree import PhraseTree
from structkit.core.tagger.decoding import LayerDecoder, log_softmax
from structkit.core.tagger.prediction import Confidence, Prediction, Ranked

SAMPLES = 100
_SPELLINGS_PER_TREE = 200  # a tree can have several; the search gives up after this many for each


def parts_of(tree: DependencyTree | PhraseTree) -> Sequence[Hashable]:
    """List a tree's labelled arcs or brackets."""
    if isinstance(tree, PhraseTree):
        return tree.brackets
    return list(enumerate(zip(tree.heads, tree.relations, strict=True)))


def best_trees(
    decoder: LayerDecoder, prediction: Prediction, scores: Sequence[Scores], k: int
) -> list[Ranked]:
    """Give up to k distinct trees, each with the score of its best spelling, best first.

    The two searched tasks vary; any other keeps its best labels. Among equals, the prediction's
    own tree goes first.
    """
    assert decoder.search is not None
    leaves, fences = (log_softmax(scores[task]) for task in decoder.tasks[:2])
    labels = {task: scores[task].argmax(1) for task in decoder.tasks}
    found: dict[Hashable, Ranked] = {}
    own = prediction.dependencies if decoder.encoding.layer == "dependency" else prediction.phrases
    spellings = decoder.search.ranked(leaves, fences, decoder.depths(scores))
    for score, sides in islice(spellings, k * _SPELLINGS_PER_TREE):
        if own and not found:
            found[tuple(parts_of(own))] = Ranked(own, score)
        labels.update(zip(decoder.tasks, sides, strict=False))
        tree, _ = decoder.tree(prediction, decoder.parts(labels))
        found.setdefault(tuple(parts_of(tree)), Ranked(tree, score))
        if len(found) >= k:
            break
    return list(found.values())[:k]


def best_sequences(
    emissions: Scores, transitions: Scores, k: int
) -> Iterator[tuple[float, Labels]]:
    """Yield the k best label sequences of a chain with their scores, by k-best Viterbi."""
    table = emissions[0][:, None].astype(np.float64)  # [label, rank]
    pointers = []
    for row in emissions[1:]:
        candidates = (table[None] + transitions.T[:, :, None]).reshape(len(row), -1)
        order = np.argsort(-candidates, 1, kind="stable")[:, :k]
        pointers.append(np.divmod(order, table.shape[1]))
        table = np.take_along_axis(candidates, order, 1) + row[:, None]
    for place in np.argsort(-table.ravel(), kind="stable")[:k]:
        label, rank = divmod(int(place), table.shape[1])
        path = [label]
        for labels, ranks in reversed(pointers):
            label, rank = labels[label, rank], ranks[label, rank]
            path.append(label)
        yield float(table.ravel()[place]), np.array(path[::-1])


def tree_confidence(
    decoder: LayerDecoder,
    prediction: Prediction,
    tree: DependencyTree | PhraseTree,
    scores: Sequence[Scores],
    temperature: float,
    n_samples: int = SAMPLES,
) -> Confidence:
    """Give the share of sampled trees that agree with `tree`, as a whole and in each part.

    The generator starts afresh, so that a sentence's confidence does not depend on its file.
    """
    rng = np.random.default_rng(0)
    n_words = len(prediction.words)
    own = [scores[task] / np.float32(temperature) for task in decoder.tasks]
    drawn = []
    if decoder.search is not None:
        depths = decoder.depths(scores, temperature)
        drawn = list(decoder.search.sample(own[0], own[1], n_samples, rng, depths).swapaxes(0, 1))
    rows = np.tile(np.arange(n_words), n_samples)
    drawn += [draw(task, rows, rng).reshape(n_samples, n_words) for task in own[len(drawn) :]]
    samples, repeats = np.unique(np.stack(drawn, 1), axis=0, return_counts=True)
    wanted = parts_of(tree)
    seen: Counter[Hashable] = Counter()
    same = 0
    for sample, count in zip(samples, repeats.tolist(), strict=True):
        labels = dict(zip(decoder.tasks, sample, strict=True))
        parts = parts_of(decoder.tree(prediction, decoder.parts(labels))[0])
        same += count * (parts == wanted)
        seen.update(list(set(parts)) * count)
    return Confidence(same / n_samples, [seen[part] / n_samples for part in wanted])
