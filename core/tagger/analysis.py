"""Predictions with their k best alternatives and their confidences."""

from collections.abc import Sequence

import numpy as np

from structkit.core.base.errors import UsageError
from structkit.core.inference.chain import forward_backward
from structkit.core.inference.tree_search import Scores
from structkit.core.tagger.alternatives import (
    best_sequences,
    best_trees,
    tree_confidence,
)
from structkit.core.tagger.decoding import log_softmax
from structkit.core.tagger.model import Model
from structkit.core.tagger.prediction import Confidence, Prediction, Ranked
from structkit.core.tagger.schema import Example


def analyse(
    model: Model, sentences: Sequence[Example], nbest: int = 1, confidence: bool = False
) -> list[Prediction]:
    """Analyse each tree layer of a parser, or each main task of a plain tagger."""
    if nbest == 1 and not confidence:
        return model.predict(sentences)
    if nbest > 1 and (inexact := [d for d in model.decoders.values() if d.search is None]):
        cause = f"this model's {inexact[0].encoding.name} labels cannot be searched for k trees."
        raise UsageError(cause, "Train with the hexa and tetra encodings, as parser-fast does.")
    predictions = []
    for prediction, scores in model.scored_predictions(sentences):
        predictions.append(prediction)
        for name, decoder in model.decoders.items():
            if nbest > 1:
                prediction.ranked[name] = best_trees(decoder, prediction, scores, nbest)
            if confidence:
                tree, temperature = prediction.tree(name), model.temperatures.get(name, 1.0)
                sure = tree_confidence(decoder, prediction, tree, scores, temperature)
                prediction.confidence[name] = sure
        for index, task in enumerate(model.schema.tasks):
            if not model.decoders and task.name in model.schema.main_label_tasks:
                _analyse_chain(model, index, scores[index], prediction, nbest, confidence)
    return predictions


def _analyse_chain(
    model: Model,
    index: int,
    emissions: Scores,
    prediction: Prediction,
    nbest: int,
    confidence: bool,
) -> None:
    """A softmax head is a chain whose transitions are all zero."""
    task, crf = model.schema.tasks[index], model.network.crf(index)
    if crf:
        transitions = crf.transitions.detach().cpu().numpy()
    else:
        emissions = log_softmax(emissions)
        transitions = np.zeros((len(task.labels),) * 2, np.float32)
    log_z, marginals, _ = forward_backward(emissions, transitions)
    paths = [(score - log_z, path) for score, path in best_sequences(emissions, transitions, nbest)]
    if nbest > 1:
        prediction.ranked[task.name] = [Ranked([task.labels[i] for i in p], s) for s, p in paths]
    if confidence:
        score, path = paths[0]
        by_word = marginals[np.arange(len(path)), path].round(4).tolist()
        prediction.confidence[task.name] = Confidence(round(float(np.exp(score)), 4), by_word)
