"""Scores from our own 8-bit kernels. They follow the torch network layer by layer."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from structkit.core.base.parallel import count_threads
from structkit.core.kernels.layers import Kernels, pack
from structkit.core.kernels.quantisation import Floats, PackedMatrix
from structkit.core.kernels.weights import BiLSTM, PointerLayer
from structkit.core.structures.batch import Batch
from structkit.core.structures.columns import indices, ranges, starts_of
from structkit.core.tagger.scorers import StoredNetwork
from structkit.core.tagger.scorers.type_vectors import TypeCache, TypeEncoder, piece_table
from structkit.core.tagger.scores import Scores, Transitions

Weights: TypeAlias = Mapping[str, NDArray[Any]]

_MOST_DEFAULT_THREADS = 4  # more would only wait for the one that reads and writes


def can_compile(stored: StoredNetwork) -> bool:
    """Tell whether the kernels have all of a network's layers."""
    config = stored.config
    has_encoder = config.encoder == "lstm" and config.bidirectional and config.layers > 0
    has_characters = not config.use_char or config.char_encoder == "cnn"
    has_pieces = not stored.pretrained or (
        not config.contextual and piece_table(stored) is not None
    )
    return has_encoder and has_characters and has_pieces and not stored.schema.features


class CompiledScorer:
    """Any number of threads may call it at once."""

    batch_words = 4096

    def __init__(self, stored: StoredNetwork, threads: int | None) -> None:
        self.threads = count_threads(threads)
        if not threads:
            self.threads = min(self.threads, _MOST_DEFAULT_THREADS)
        config, weights = stored.config, stored.weights
        self.kernels = Kernels()
        self._encoder = TypeEncoder(stored, self.kernels)
        self._layers = [
            _lstm(weights, f"encoder.layers.{i}.cell", config.residual)
            for i in range(config.layers)
        ]
        self._pointers = {
            depth: _pointers(weights, f"pointers.{depth}", config.pointer_dim)
            for depth in range(1, config.layers + 1)
            if depth in config.pointer_layers and stored.schema.main_layers
        }
        self._pair = _linear(weights, "pair") if config.head_dim else None
        self._heads, self._columns = _output_layer(stored)
        self._transitions = {
            task.name: _transitions(weights, f"crfs.{number}")
            for number, task in enumerate(stored.schema.tasks)
            if task.crf
        }
        self._idle_caches: list[TypeCache] = []
        self.score(Batch.of([["."]]))  # weights of the wrong shape show now, and not in mid-file

    def score(self, batch: Batch) -> Scores:
        kernels, lengths = self.kernels, batch.lengths
        x = self._first_layer(batch)
        for depth, layer in enumerate(self._layers, 1):
            if depth > 1:
                x = kernels.lstm(layer, x, lengths)
            if pointers := self._pointers.get(depth):
                kernels.add_pointed_at(pointers, x, lengths)
        if self._pair is None:
            matrix = kernels.linear(self._heads, x)
        else:
            matrix = kernels.score_pairs(self._pair, self._heads, x, lengths)
        by_task = {name: matrix[:, columns] for name, columns in self._columns.items()}
        return Scores(by_task, lengths, self._transitions)

    def _first_layer(self, batch: Batch) -> Floats:
        """Return the first layer's output, using a cache that no other thread has."""
        first = self._layers[0]
        try:
            cache = self._idle_caches.pop()  # needs no lock, which a fork could leave held
        except IndexError:
            cache = TypeCache(self._encoder, first, self.kernels)
        rows = cache.rows(batch.words.values)[batch.words.numbers]
        output = self.kernels.lstm_from_gates(
            first, cache.vectors, cache.gates, rows, batch.lengths
        )
        self._idle_caches.append(cache)
        return output


def _linear(weights: Weights, name: str) -> PackedMatrix:
    return pack(weights[f"{name}.weight"], weights[f"{name}.bias"])


def _pointers(weights: Weights, name: str, size: int) -> PointerLayer:
    output = weights[f"{name}.tell.weight"], weights[f"{name}.tell.bias"]
    return PointerLayer.of(size, _linear(weights, f"{name}.ask"), *output)


def _lstm(weights: Weights, name: str, residual: bool) -> BiLSTM:
    inputs, recurrents = [], []
    for direction in ("l0", "l0_reverse"):
        biases = (weights[f"{name}.bias_{part}_{direction}"] for part in ("ih", "hh"))
        bias = np.add(*biases, dtype=np.float32)
        inputs.append(pack(weights[f"{name}.weight_ih_{direction}"], bias))
        recurrents.append(pack(weights[f"{name}.weight_hh_{direction}"]))
    is_residual = residual and inputs[0].n_in == 2 * recurrents[0].n_in
    return BiLSTM((inputs[0], inputs[1]), (recurrents[0], recurrents[1]), is_residual)


def _transitions(weights: Weights, name: str) -> Transitions:
    parts = ("transitions", "first", "last")
    return Transitions(*(weights[f"{name}.{part}"].astype(np.float32) for part in parts))


def _output_layer(stored: StoredNetwork) -> tuple[PackedMatrix, dict[str, slice]]:
    """Return the last layer with only the tasks that are read, and each one's columns in it."""
    tasks = stored.schema.tasks
    sizes = indices(len(task.labels) for task in tasks)
    weight, bias = stored.weights["heads.weight"], stored.weights["heads.bias"]
    if len(weight) != sizes.sum():
        raise ValueError("the last layer does not fit the labels")
    kept = [number for number, task in enumerate(tasks) if task.name in stored.read_tasks]
    rows = ranges(starts_of(sizes)[kept], sizes[kept])
    columns = {
        tasks[number].name: slice(start, start + len(tasks[number].labels))
        for number, start in zip(kept, starts_of(sizes[kept]).tolist(), strict=True)
    }
    return pack(weight[rows], bias[rows]), columns
