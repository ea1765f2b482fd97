"""A trained chain CRF, and its file."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, Self, TypeAlias

import msgspec
import numpy as np
from numpy.typing import NDArray

from structkit.core.base.archive import load_model, reading_model, save_model
from structkit.core.base.files import PathArg
from structkit.core.constraints.kept_rules import KeptRules
from structkit.core.crf.chains._kernels import KeyIndex, add_scores, best_paths
from structkit.core.crf.chains.config import ChainConfig
from structkit.core.crf.chains.templates import Keys, Template, Words, parse_template

KIND = "crf-chain"
COLUMN = "label1"
"""What rules and summaries call the label column, as they do for a tagger."""
Floats: TypeAlias = NDArray[np.float32]


class TrainingColumns(msgspec.Struct, frozen=True):
    """What the training file held, and the templates that were applied to it.

    `features` counts the columns between the word and the label. `last_holds_labels` tells whether
    the last of them shares a value with the labels.
    """

    features: int
    last_holds_labels: bool
    labels: list[str]
    templates: list[str]


@dataclass(frozen=True)
class ChainWeights:
    """The weights of the pairs of a feature and a label, and `transitions[label, next label]`.

    Template k has the features `cuts[k]:cuts[k + 1]`, in the order of their `keys`. Feature f has
    `values[starts[f]:starts[f + 1]]`, each for the label at the same place in `labels`.
    """

    cuts: NDArray[np.int64]
    keys: Keys
    starts: NDArray[np.int32]
    labels: NDArray[np.uint16]
    values: Floats
    transitions: Floats

    def check(self, columns: TrainingColumns) -> None:
        """Raise ValueError unless the arrays fit together; the kernels trust them."""
        count = len(columns.labels)
        shapes = self.cuts.shape, self.starts.shape, self.labels.shape, self.transitions.shape
        runs = (self.cuts, self.keys), (self.starts, self.values)
        fits = (
            count > 0
            and self.keys.ndim == self.values.ndim == 1
            and shapes[:2] == ((len(columns.templates) + 1,), (len(self.keys) + 1,))
            and shapes[2:] == (self.values.shape, (count, count))
            and all(cuts[0] == 0 and cuts[-1] == len(items) for cuts, items in runs)
            and all((cuts[1:] >= cuts[:-1]).all() for cuts, _ in runs)
            and self.labels.max(initial=0) < count
        )
        if not fits:
            raise ValueError("the weights do not fit the features")


_ARRAY_TYPES = {
    "cuts": np.int64,
    "keys": np.uint64,
    "starts": np.int32,
    "labels": np.uint16,
    "values": np.float32,
    "transitions": np.float32,
}


@dataclass(frozen=True)
class ChainModel:
    columns: TrainingColumns
    weights: ChainWeights
    config: ChainConfig
    rules: KeptRules = field(default_factory=KeptRules)
    summary: dict[str, Any] = field(default_factory=dict)
    history: list[dict[str, Any]] = field(default_factory=list)

    @cached_property
    def _lookups(self) -> list[tuple[Template, KeyIndex]]:
        cuts, keys = self.weights.cuts, self.weights.keys
        return [
            (parse_template(text, self.columns.features), KeyIndex(keys[first:last], first))
            for text, first, last in zip(self.columns.templates, cuts, cuts[1:], strict=False)
        ]

    def score(self, words: Words) -> Floats:
        """Return `scores[word, label]`. A feature that training never saw counts for nothing."""
        weights = self.weights
        scores = np.zeros((len(words), len(self.columns.labels)), np.float32)
        features = np.empty(len(words), np.int32)
        for template, index in self._lookups:
            index.find(words.keys(template), features)
            add_scores(features, weights.starts, weights.labels, weights.values, scores)
        return scores

    def best_labels(self, words: Words) -> list[list[str]]:
        """Return each sentence's labels of highest score, under no constraints."""
        numbers = best_paths(self.score(words), words.starts, self.weights.transitions)
        names = np.array(self.columns.labels, object)[numbers].tolist()
        cuts = words.starts.tolist()
        return [names[first:last] for first, last in pairwise(cuts)]

    def save(self, path: PathArg) -> None:
        parts = {"columns": self.columns, "config": self.config, "rules": self.rules}
        manifest = msgspec.to_builtins(parts) | {"summary": self.summary, "history": self.history}
        save_model(path, KIND, manifest, vars(self.weights))

    @classmethod
    def load(cls, path: PathArg) -> Self:
        archive = load_model(path, KIND)
        manifest = archive.manifest
        with reading_model(path):
            columns = msgspec.convert(manifest["columns"], TrainingColumns)
            arrays: dict[str, Any] = {
                name: archive.arrays[name].astype(dtype, casting="no", copy=False)
                for name, dtype in _ARRAY_TYPES.items()
            }
            weights = ChainWeights(**arrays)
            weights.check(columns)
            config = msgspec.convert(manifest["config"], ChainConfig)
            rules = msgspec.convert(manifest["rules"], KeptRules)
            return cls(columns, weights, config, rules, manifest["summary"], manifest["history"])
