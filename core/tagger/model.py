"""A trained tagger: its file, and its predictions."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
import numpy as np
import torch

from structkit.core.base.archive import load_model, reading_model, save_model
from structkit.core.base.files import PathArg
from structkit.core.inference.tree_search import Labels, Scores
from structkit.core.nn.grid import Grid, Indices, packed_grids, sorted_grids
from structkit.core.nn.pretrained import PretrainedEncoder
from structkit.core.nn.runtime import Runtime, to_arrays, to_tensors
from structkit.core.tagger.config import TaggerConfig
from structkit.core.tagger.decoding import LayerDecoder, build_predictions
from structkit.core.tagger.lexicon import Lexicon, Numbered, Vocabulary
from structkit.core.tagger.network import Network
from structkit.core.tagger.prediction import Prediction
from structkit.core.tagger.schema import Example, Schema
from structkit.core.tagger.splitter import Splitter

_SLOTS, _LEAST_WIDTH = 2048, 64
_SPLITTER = "splitter/"


class Model:
    """`temperatures` divide each tree layer's scores, to calibrate its confidences."""

    def __init__(
        self,
        config: TaggerConfig,
        schema: Schema,
        vocabulary: Vocabulary,
        splitter: Splitter,
        runtime: Runtime,
        pretrained: PretrainedEncoder | None = None,
    ) -> None:
        self.config, self.schema, self.splitter, self.runtime = config, schema, splitter, runtime
        self.lexicon = Lexicon(vocabulary, config)
        self.network = Network(config, vocabulary, schema, pretrained)
        self.decoders = {
            name: LayerDecoder(layer, schema) for name, layer in schema.main_layers.items()
        }
        self.temperatures: dict[str, float] = {}

    def predict(self, sentences: Sequence[Example]) -> list[Prediction]:
        """Label and parse some sentences, all of which are held in memory together."""
        return self._predict(sentences, None)

    def scored_predictions(
        self, sentences: Sequence[Example]
    ) -> list[tuple[Prediction, list[Scores]]]:
        """Give each sentence's prediction with its `[words, labels]` scores for every task."""
        kept: dict[int, list[Scores]] = {}
        return [(p, kept[i]) for i, p in enumerate(self._predict(sentences, kept))]

    def _predict(
        self, sentences: Sequence[Example], kept: dict[int, list[Scores]] | None
    ) -> list[Prediction]:
        if not sentences:
            return []
        text = self.lexicon.number(sentences)
        labels: dict[int, Labels] = {}
        for grid, scores in self._scores(text):
            positions, lengths = text.positions(grid.sentences), text.lengths[grid.sentences]
            for task, best in self._best_labels(scores, lengths).items():
                if task not in labels:
                    labels[task] = np.empty(len(text.types), np.int64)
                labels[task][positions] = best
            if kept is not None:
                for sentence, end, n in zip(grid.sentences, lengths.cumsum(), lengths, strict=True):
                    kept[sentence] = [own[end - n : end] for own in scores]
        return build_predictions(sentences, labels, self.schema, self.decoders)

    def _scores(self, text: Numbered) -> Iterator[tuple[Grid, list[Scores]]]:
        """Yield batches of sentences, with `[words, labels]` scores for each task."""
        network = self.network
        if not self.config.contextual:
            grids = packed_grids(text.lengths, _SLOTS, _LEAST_WIDTH)
        else:
            grids = sorted_grids(text.lengths, _SLOTS)
        with torch.inference_mode(), self.runtime.autocast():
            spellings = network.spell(text, np.arange(len(text.type_words)))
        for grid in grids:
            with torch.inference_mode(), self.runtime.autocast():
                by_task = list(network(text, grid, spellings).split(network.sizes, 1))
                for task, scores in enumerate(by_task):
                    if crf := network.crf(task):
                        by_task[task] = crf.with_ends(scores, text.lengths[grid.sentences])
            yield grid, [scores.cpu().numpy() for scores in by_task]

    def _best_labels(self, scores: list[Scores], lengths: Indices) -> dict[int, Labels]:
        """Give the best label numbers of each task that is output."""
        labels: dict[int, Labels] = {}
        for decoder in self.decoders.values():
            labels |= decoder.best(scores, lengths.tolist())
        for index, task in enumerate(self.schema.tasks):
            if task.main and index not in labels:
                crf = self.network.crf(index)
                labels[index] = crf.best(scores[index], lengths) if crf else scores[index].argmax(1)
        return labels

    def save(self, path: PathArg, summary: dict[str, Any], history: list[dict[str, Any]]) -> None:
        splitter, splitter_arrays = self.splitter.stored()
        pretrained = self.network.pretrained
        manifest = {
            "config": self.config,
            "schema": self.schema,
            "vocabulary": self.lexicon.vocabulary,
            "temperatures": self.temperatures,
            "splitter": splitter,
            "pretrained": pretrained.stored() if pretrained else None,
            "summary": summary,
            "history": history,
        }
        # Half precision halves the file, and is finer than the bf16 that decoding may use.
        weights = {
            name: tensor.half()
            if tensor.is_floating_point() and tensor.abs().le(6e4).all()
            else tensor
            for name, tensor in self.network.state_dict().items()
        }
        arrays = to_arrays(weights) | {_SPLITTER + k: v for k, v in splitter_arrays.items()}
        save_model(path, "tagger", msgspec.to_builtins(manifest), arrays)

    @classmethod
    def load(cls, path: PathArg, runtime: Runtime) -> "Model":
        archive = load_model(path, "tagger")
        manifest, weights = archive.manifest, archive.arrays
        with reading_model(path):
            names = [name for name in weights if name.startswith(_SPLITTER)]
            splitter_arrays = {name.removeprefix(_SPLITTER): weights.pop(name) for name in names}
            stored = manifest["pretrained"]
            model = cls(
                msgspec.convert(manifest["config"], TaggerConfig),
                msgspec.convert(manifest["schema"], Schema),
                msgspec.convert(manifest["vocabulary"], Vocabulary),
                Splitter.from_stored(manifest["splitter"], splitter_arrays),
                runtime,
                PretrainedEncoder.from_stored(stored) if stored else None,
            )
            model.temperatures = manifest["temperatures"]
            model.network.load_state_dict(to_tensors(weights))
        model.network.to(runtime.device).eval()
        return model
