"""From label scores to labels, and from labels to trees."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from structkit.core.encodings.encoding import Columns
from structkit.core.inference.tree_search import Labels, Scores
from structkit.core.tagger.prediction import Prediction
from structkit.core.tagger.schema import Example, Schema, TreeLayer

_STACK_SHARE = np.float32(0.5)  # the depths repeat what the sides say, so they count for less


class LayerDecoder:
    """Decodes one kind of tree. `tasks` are its places among the model's tasks."""

    def __init__(self, layer: TreeLayer, schema: Schema) -> None:
        self.layer, self.encoding = layer, layer.encoding()
        names = [task.name for task in schema.tasks]
        self.tasks = [names.index(name) for name in layer.task_names()]
        own = [schema.tasks[i] for i in self.tasks]
        self._stack = names.index(layer.stack_task()) if layer.stack_task() in names else None
        self.search = None
        if not any(task.crf for task in own[:2]):
            self.search = self.encoding.search([task.labels for task in own])
        # Each label is split into its parts once: per part, its task and each label's value.
        by_label = self.encoding.split_parts([task.labels for task in own])
        groups = self.encoding.layouts[self.encoding.task]
        task_of = {part: self.tasks[i] for i, group in enumerate(groups) for part in group}
        self._parts = [(task_of[i], strings(values)) for i, values in enumerate(by_label)]

    def parts(self, labels: dict[int, Labels]) -> Columns:
        return [values[labels[task]].tolist() for task, values in self._parts]

    def tree(self, prediction: Prediction, parts: Columns) -> tuple[Any, bool]:
        words, wrapper = prediction.words, self.layer.wrapper
        tags = prediction.columns.get(self.layer.tags or "") or ["_"] * len(words)
        tree, repaired = self.encoding.decode_parts(words, tags, parts)
        if wrapper is not None and not (tree.brackets and tree.brackets[0][0] == wrapper):
            tree = replace(tree, brackets=[(wrapper, 0, len(words)), *tree.brackets])
        return tree, repaired

    def depths(self, scores: Sequence[Scores], temperature: float = 1.0) -> Scores | None:
        """Give the scores that the search adds for the stack's depth, if the model has them."""
        if self._stack is None:
            return None
        return log_softmax(scores[self._stack] / np.float32(temperature)) * _STACK_SHARE

    def best(self, scores: Sequence[Scores], lengths: Sequence[int]) -> dict[int, Labels]:
        """Give the labels of the best valid trees for the tasks that are searched together."""
        if self.search is None:
            return {}
        leaves, fences = self.tasks[:2]
        found = self.search.best(scores[leaves], scores[fences], lengths, self.depths(scores))
        return {leaves: found[0], fences: found[1]}


def build_predictions(
    sentences: Sequence[Example],
    labels: dict[int, Labels],
    schema: Schema,
    decoders: dict[str, LayerDecoder],
) -> list[Prediction]:
    """Turn each task's label numbers, over all the sentences' words, into columns and trees."""
    columns = {
        schema.tasks[task].name: strings(schema.tasks[task].labels)[numbers].tolist()
        for task, numbers in labels.items()
    }
    parts = {name: decoder.parts(labels) for name, decoder in decoders.items()}
    predictions, start = [], 0
    for sentence in sentences:
        end = start + len(sentence.words)
        prediction = Prediction(sentence.words, {k: v[start:end] for k, v in columns.items()})
        for name in schema.features:
            if name in sentence.columns:
                prediction.columns[name] = sentence.columns[name]
        for name, decoder in decoders.items():
            tree, repaired = decoder.tree(prediction, [part[start:end] for part in parts[name]])
            prediction.repaired |= repaired
            if name == "dependency":
                prediction.dependencies = tree
            else:
                prediction.phrases = tree
        predictions.append(prediction)
        start = end
    return predictions


def log_softmax(scores: Scores) -> Scores:
    # Importing scipy for this would add a quarter of a second to every `decode`.
    shifted = scores - scores.max(1, keepdims=True)
    normalised: Scores = shifted - np.log(np.exp(shifted).sum(1, keepdims=True))
    return normalised


def strings(values: Sequence[str]) -> NDArray[np.object_]:
    return np.array(values, dtype=object)
