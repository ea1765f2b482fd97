"""The compiled network's input: a vector for each word type, and a bounded cache of them."""

import re
from collections.abc import Sequence
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from structkit.core.kernels.layers import Kernels, pack
from structkit.core.kernels.quantisation import Floats, aligned_empty
from structkit.core.kernels.weights import BiLSTM, CharacterCNN
from structkit.core.structures.columns import Indices, Strings, indices, starts_of
from structkit.core.tagger.scorers import StoredNetwork
from structkit.core.tagger.word_pieces import WordPieces

_PIECE_TABLE = re.compile(r"pretrained\..*\b(word_embeddings?|tok_embeddings|embed_tokens|wte)\.")
_CACHED_TYPES = 4096
_FADING = 0.5 ** (1 / 16_384)  # the demand for a type halves while so many types are looked up


def piece_table(stored: StoredNetwork) -> NDArray[Any] | None:
    """Return a pretrained encoder's table of pieces, if its architecture's name for it is known."""
    tables = [array for name, array in stored.weights.items() if _PIECE_TABLE.match(name)]
    return tables[0] if len(tables) == 1 else None


class TypeEncoder:
    """A type's vector joins its embedding, its characters' features and its pieces' features."""

    def __init__(self, stored: StoredNetwork, kernels: Kernels) -> None:
        weights, self._lexicon, self._kernels = stored.weights, stored.lexicon, kernels
        self._words = weights["words.weight"]
        if len(self._words) != len(stored.lexicon.vocabulary.words) + 1:
            raise ValueError("the embeddings do not fit the vocabulary")
        self._affixes = None
        if stored.config.has_affixes:
            self._affixes = weights["affixes.weight"].astype(np.float32)
            if len(self._affixes) != len(stored.lexicon.vocabulary.affixes) + 1:
                raise ValueError("the embeddings do not fit the affixes")
        self._characters = None
        if stored.config.use_char:
            names = ("embedding.weight", "encoder.weight", "encoder.bias")
            self._characters = CharacterCNN.of(*(weights[f"speller.{name}"] for name in names))
        self._pieces = None
        if stored.pretrained and (table := piece_table(stored)) is not None:
            self._pieces = WordPieces(stored.pretrained["tokenizer"])
            self._piece_table = table
            self._piece_layer = pack(weights["pieces.weight"], weights["pieces.bias"])

    def encode(self, words: Sequence[str]) -> Floats:
        types, kernels = self._lexicon.number_types(words), self._kernels
        parts = [self._words[types.rows]]
        if self._affixes is not None:
            parts[0] = parts[0] + self._affixes[types.affixes.T].sum(0)
        if self._characters is not None:
            parts.append(kernels.characters(self._characters, types.characters, types.lengths))
        if self._pieces is not None:
            means = self._mean_pieces([self._pieces[form] for form in types.forms])
            parts.append(kernels.tanh(kernels.linear(self._piece_layer, means)))
        return np.concatenate(parts, 1, dtype=np.float32)

    def _mean_pieces(self, by_word: list[list[int]]) -> Floats:
        """Return the mean of each word's pieces, normalised as by torch's `layer_norm`."""
        counts = indices(map(len, by_word))
        rows = self._piece_table[[piece for of_word in by_word for piece in of_word]].astype(
            np.float32
        )
        starts = starts_of(counts)
        sums = rows[starts]
        for place in range(1, counts.max()):
            sums[counts > place] += rows[starts[counts > place] + place]
        means = sums / counts[:, None].astype(np.float32)
        means -= means.mean(1, keepdims=True)
        normalised: Floats = means / np.sqrt((means * means).mean(1, keepdims=True) + 1e-5)
        return normalised


class TypeCache:
    """The `vectors` of recent word types, and the first LSTM layer's `gates` for them.

    When it is full, the types that recent batches have needed least make room. Only one thread may
    use it at a time.
    """

    def __init__(self, encoder: TypeEncoder, first_layer: BiLSTM, kernels: Kernels) -> None:
        self._encoder, self._layer, self._kernels = encoder, first_layer, kernels
        self._allocate(_CACHED_TYPES)

    def rows(self, words: Strings) -> Indices:
        """Return the row of each of some distinct words, computing those that are not there."""
        if len(words) > len(self.gates):  # few words of this text come twice
            self._allocate(len(words) * 5 // 4)
        rows = indices(map(self._row_of.get, words.tolist(), repeat(-1)))
        is_missing = rows < 0
        if is_missing.any():
            rows[is_missing] = self._free_rows(int(is_missing.sum()), rows[~is_missing])
            self._store(words[is_missing], rows[is_missing])
        self._demand *= _FADING ** len(words)
        self._demand[rows] += 1
        return rows

    def _free_rows(self, count: int, needed: Indices) -> Indices:
        """Return rows that were never used, or else empty those in least demand."""
        first = len(self._row_of)
        if first + count <= len(self.gates):
            return np.arange(first, first + count)
        demand = self._demand.copy()
        demand[first:] = -1  # these go first, so that no unused row is left
        demand[needed] = np.inf
        rows = demand.argpartition(count - 1)[:count]
        for word in self._words[rows[rows < first]].tolist():
            del self._row_of[word]
        return rows

    def _store(self, words: Strings, rows: Indices) -> None:
        vectors = self._encoder.encode(words.tolist())
        forward, backward = self._kernels.input_gates(self._layer, vectors)
        self.vectors[rows] = vectors
        self.gates[rows, : forward.shape[1]] = forward
        self.gates[rows, forward.shape[1] :] = backward
        self._words[rows], self._demand[rows] = words, 0
        self._row_of.update(zip(words.tolist(), rows.tolist(), strict=True))

    def _allocate(self, n_rows: int) -> None:
        self._row_of: dict[str, int] = {}
        self._words = np.empty(n_rows, object)
        self._demand = np.zeros(n_rows)
        self.vectors: Floats = aligned_empty((n_rows, self._layer.n_in))
        self.gates: Floats = aligned_empty((n_rows, 4 * self._layer.n_out))
