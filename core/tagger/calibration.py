"""Temperatures that make a parser's confidences match how often it is right on dev."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from structkit.core.structures.phrase_tree import base_label
from structkit.core.tagger.alternatives import parts_of, tree_confidence
from structkit.core.tagger.model import Model
from structkit.core.tagger.schema import Example

_TEMPERATURES = (0.7, 1.0, 1.4, 2.0, 2.8)
_WORDS, _SAMPLES = 1500, 10  # the mean over many arcs needs few samples of each


def fit_temperatures(model: Model, dev: Sequence[Example]) -> dict[str, float]:
    """Give each layer the temperature at which its mean confidence is its precision."""
    step = max(1, sum(len(example.words) for example in dev) // _WORDS)
    spread = dev[::step]
    totals = accumulate(len(example.words) for example in spread)
    examples = [e for e, total in zip(spread, totals, strict=True) if total <= 2 * _WORDS]
    scored = list(zip(examples, model.scored_predictions(examples), strict=True))
    temperatures = {}
    for name, decoder in model.decoders.items():
        right, confidence = 0, np.zeros(len(_TEMPERATURES))
        for example, (prediction, scores) in scored:
            if name == "dependency" and example.dependencies:
                gold = set(parts_of(example.dependencies.tree()))
            elif name == "constituency" and example.phrases:
                brackets = example.phrases.brackets
                gold = {*brackets, *((base_label(label), i, j) for label, i, j in brackets)}
            else:
                continue
            tree = prediction.tree(name)
            right += sum(part in gold for part in parts_of(tree))
            confidence += [
                sum(tree_confidence(decoder, prediction, tree, scores, t, _SAMPLES).parts)
                for t in _TEMPERATURES
            ]
        if right:  # confidence falls as the temperature rises
            temperatures[name] = round(float(np.interp(-right, -confidence, _TEMPERATURES)), 3)
    return temperatures
