"""A tagger as the training loop sees it: its batches, its loss and its scores."""

import hashlib
from typing import Any, NamedTuple

import msgspec
import numpy as np
from torch import Tensor

from structkit.core.base.files import PathArg
from structkit.core.base.parallel import chunked
from structkit.core.nn.dropout import RowDropout
from structkit.core.nn.runtime import Runtime
from structkit.core.nn.training import Trained, Trainee
from structkit.core.structures.columns import Indices
from structkit.core.tagger.lexicon import Lexicon
from structkit.core.tagger.model import Model
from structkit.core.tagger.network.grid import Grid, one_to_a_row, packed_grids, sorted_grids
from structkit.core.tagger.network.network import Network
from structkit.core.tagger.scorers.torch_scorer import TorchScorer
from structkit.core.tagger.training.calibration import fit_temperatures
from structkit.core.tagger.training.corpus import Corpus
from structkit.core.tagger.training.lessons import Lesson
from structkit.core.tagger.training.loss import TaggerLoss
from structkit.core.tagger.training.scoring import score_model
from structkit.core.tagger.training.taught_lessons import TaughtLessons
from structkit.core.tagger.training.vectors import Vectors

_LEAST_WIDTH = 32
_FEWEST_WORDS_TO_PICK_WEIGHTS = 3000  # of held-out data; fewer would pick a lucky epoch


class Step(NamedTuple):
    """One batch: some sentences of a lesson, packed."""

    lesson: Lesson
    grid: Grid


class TaggerTrainee(Trainee[Step]):
    network: Network

    def __init__(
        self, model: Model, network: Network, corpus: Corpus, vectors: Vectors, runtime: Runtime
    ) -> None:
        self.model, self.corpus, self.config = model, corpus, model.config
        self.network, self._vectors, self._runtime = network, vectors, runtime
        self.thread_safe_loss = (
            not self.config.contextual
        )  # whose dropout draws from torch's one generator
        self.dev_picks_weights = (
            bool(self.config.dev or self.config.patience)
            or sum(len(example.words) for example in corpus.dev) >= _FEWEST_WORDS_TO_PICK_WEIGHTS
        )
        has_pointers = bool(network.pointers)
        self._gold: Lesson | None = None
        if corpus.train:
            self._gold = Lesson.of(corpus.with_grafts, model.schema, model.lexicon, has_pointers)
        self._text: TaughtLessons | None = None
        if corpus.text:
            n_gold = len(self._gold.text.types) if self._gold else 0
            self._text = TaughtLessons(corpus.text, model, n_gold, has_pointers)
        self._loss = TaggerLoss(network, model.schema, self.config)
        self._taught: list[Lesson] = []
        self.fingerprint = _fingerprint(corpus, self._gold)
        self.summary: dict[str, Any] = {
            "encodings": [layer.encoding_name for layer in model.schema.main_layers.values()],
            "tasks": {
                task.name: f"{len(task.labels)} labels{'' if task.main else ', auxiliary'}"
                for task in model.schema.tasks
            },
            "features": model.schema.features,
            "sentences": len(corpus.train),
            "parameters": sum(p.numel() for p in self.network.parameters()),
        }

    def start_epoch(self, epoch: int) -> None:
        """Load the epoch's part of any taught text, and set the dropout.

        Dropout rises as words are seen again, so that one config suits short and long runs.
        """
        passes = epoch + 1.0
        if self._text is not None:
            passes *= self._text.passes_an_epoch
            self._taught = []  # The last epoch's go first, so that memory holds one epoch.
            self._taught = list(self._text.of_epoch(epoch))
        share = min(1.0, passes / self.config.dropout_warmup) if self.config.dropout_warmup else 1.0
        for module in self.network.modules():
            if isinstance(module, RowDropout):
                module.rate = share * self.config.dropout

    def batches(self, rng: np.random.Generator) -> list[Step]:
        steps = []
        if self._gold is not None:
            chosen = self.corpus.grafts.draw(len(self.corpus.train), rng)
            for grid in self._grids(self._gold, chosen, rng):
                rows = [chosen[row].tolist() for row in grid.rows]
                steps.append(Step(self._gold, Grid(grid.width, rows)))
        if not self._taught:
            return steps
        for lesson in self._taught:
            everything = np.arange(len(lesson.text.lengths))
            steps += [Step(lesson, grid) for grid in self._grids(lesson, everything, rng)]
        return [steps[i] for i in rng.permutation(len(steps))]

    def _grids(self, lesson: Lesson, sentences: Indices, rng: np.random.Generator) -> list[Grid]:
        """Batch some of a lesson's sentences. The grids number them by place in `sentences`."""
        config, lengths = self.config, lesson.text.lengths[sentences]
        if config.batch_size:
            order = rng.permutation(len(lengths)).tolist()
            return one_to_a_row(lengths, chunked(order, config.batch_size))
        # A small corpus gets small batches, or an epoch would be too few steps to learn from.
        n_words = int(lengths.sum())
        if self._taught:
            n_words = sum(len(part.text.types) for part in [self._gold, *self._taught] if part)
        slots = min(config.batch_words, max(128, 2 ** int(np.log2(n_words / 48 + 1))))
        if config.contextual:
            n_pieces = self.network.count_pieces(lesson.text)[sentences]
            return sorted_grids(lengths, n_pieces, slots, rng)
        return packed_grids(lengths, slots, _LEAST_WIDTH, rng)

    def size(self, batch: Step) -> float:
        lengths = batch.lesson.text.lengths[batch.grid.sentences]
        return {"word": int(lengths.sum()), "sentence": len(lengths), "batch": 1}[
            self.config.loss_per
        ]

    def loss(self, batch: Step) -> Tensor:
        return self._loss(batch.lesson, batch.grid)

    def parameter_groups(self) -> list[dict[str, Any]]:
        config = self.config
        spares_words = config.word_vectors and not config.decay_word_vectors
        groups: dict[tuple[bool, float, float], list[Tensor]] = {}
        for name, parameter in self.network.named_parameters():
            is_pretrained = name.startswith("pretrained.")
            rate = config.pretrained_rate if is_pretrained else config.learning_rate
            decay = 0.0 if spares_words and name == "words.weight" else config.weight_decay
            if parameter.requires_grad:
                groups.setdefault((is_pretrained, rate, decay), []).append(parameter)
        return [
            {"params": parameters, "lr": rate, "weight_decay": decay}
            for (_, rate, decay), parameters in groups.items()
        ]

    def hidden_matrices(self) -> list[Tensor]:
        outputs = {*self.network.heads.parameters(), *self.network.crfs.parameters()}
        return [matrix for matrix in super().hidden_matrices() if matrix not in outputs]

    def evaluate(self) -> dict[str, float]:
        return score_model(self.model, self.corpus.dev)

    def save(self, output: PathArg, trained: Trained) -> None:
        self.summary |= trained.summary
        if self._vectors.unseen:
            self._add_unseen_words()
        self.model.temperatures = fit_temperatures(self.model, self.corpus.dev)
        if self.corpus.test:
            self.summary["test"] = score_model(self.model, self.corpus.test)
        pretrained = self.network.pretrained
        records = {
            "pretrained": pretrained.stored() if pretrained else None,
            "summary": self.summary,
            "history": trained.history,
        }
        self.model.save(output, self.network.stored_weights(), records)

    def _add_unseen_words(self) -> None:
        model = self.model
        vocabulary = self._vectors.add_unseen_words(self.network, model.lexicon.vocabulary)
        model.lexicon = Lexicon(vocabulary, self.config)
        model.scorer = TorchScorer(self.network, model.lexicon, self._runtime, self.config.threads)
        self.summary["dev"] = self.evaluate()


def _fingerprint(corpus: Corpus, gold: Lesson | None) -> str:
    """Return a digest of all that the network learns from. Checkpoints depend on its form."""
    names = ("features", "tasks", "label_tasks", "columns", "layers", "marker")
    schema = {name: getattr(corpus.schema, name) for name in names}
    words = [example.words for example in corpus.with_grafts]
    digest = hashlib.sha256(msgspec.json.encode([schema, words]))
    for row in [*gold.labels.values(), gold.cells] if gold else ():
        digest.update(b"" if row is None else row.tobytes())
    digest.update(corpus.text.digest.encode() if corpus.text else b"")
    return digest.hexdigest()
