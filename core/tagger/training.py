"""Training a tagger from a config."""

import hashlib
from typing import Any

import msgspec
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from structkit.core.base.collector import rare_collections
from structkit.core.base.config import Settings, build_config
from structkit.core.base.errors import UsageError
from structkit.core.base.files import PathArg, check_outputs
from structkit.core.base.parallel import chunked
from structkit.core.base.reporting import SILENT, Reporter
from structkit.core.nn.distributed import Team
from structkit.core.nn.encoders import RowDropout
from structkit.core.nn.grid import Grid, Indices, one_to_a_row, packed_grids, sorted_grids
from structkit.core.nn.pretrained import PretrainedEncoder
from structkit.core.nn.runtime import choose_runtime
from structkit.core.nn.training import Trained, Trainee, fit, read_clock
from structkit.core.tagger.calibration import fit_temperatures
from structkit.core.tagger.config import TaggerConfig
from structkit.core.tagger.corpus import Corpus, read_corpus
from structkit.core.tagger.lexicon import build_vocabulary
from structkit.core.tagger.model import Model
from structkit.core.tagger.original_keys import translate
from structkit.core.tagger.pointing import pointer_offsets
from structkit.core.tagger.scoring import score_model
from structkit.core.tagger.splitter import Splitter
from structkit.core.tagger.vectors import load_vectors

_NO_LABEL = -100
_LEAST_WIDTH = 32


def train(
    settings: Settings, output: PathArg, *, resume: bool = False, reporter: Reporter = SILENT
) -> dict[str, object]:
    """Train the tagger that the settings describe, write it, and give its summary."""
    reporter = reporter if Team.from_environment().leads else SILENT
    config = build_config(TaggerConfig, translate(settings, reporter))
    started = read_clock(config)
    if not (config.word_dim or config.use_char or config.pretrained or config.features):
        raise UsageError("the tagger has no input.", "Set word_dim, use_char or pretrained.")
    read = [*config.train, *config.dev, *config.test, config.word_vectors, config.char_vectors]
    check_outputs([output], read)
    runtime = choose_runtime(config.device, config.threads, config.precision)

    with rare_collections():
        corpus = read_corpus(config, reporter)
    schema = corpus.schema
    config, vectors = load_vectors(config, corpus.train, schema.features, reporter)
    vocabulary = build_vocabulary(corpus.train, schema.features, config, vectors.words)
    splitter = Splitter.learn([e.dependencies for e in corpus.train if e.dependencies])
    torch.manual_seed(config.seed)
    pretrained = None
    if config.pretrained:
        pretrained = PretrainedEncoder.download(config.pretrained, config.pretrained_layers)
    model = Model(config, schema, vocabulary, splitter, runtime, pretrained)
    vectors.copy_into(model.network, vocabulary)

    with rare_collections():
        trainee = _TaggerTrainee(model, corpus)
    facts = trainee.summary
    reporter.note(
        f"Training {facts['parameters']:,} parameters on {facts['sentences']:,} sentences, "
        f"on {runtime.device} in {str(runtime.dtype).removeprefix('torch.')}."
    )
    _warn_of_missing_dev(corpus, reporter)
    fit(trainee, config, runtime, output, resume=resume, reporter=reporter, started=started)
    return {"model": str(output), **trainee.summary}


def _warn_of_missing_dev(corpus: Corpus, reporter: Reporter) -> None:
    if not corpus.dev:
        reporter.note("There is no dev data, so the last epoch's weights are kept.")
        return
    for name, attribute in (("dependency", "dependencies"), ("constituency", "phrases")):
        if name in corpus.schema.main_layers and not any(getattr(e, attribute) for e in corpus.dev):
            reporter.warn(f"the dev data has no {name} trees, so they do not pick the checkpoint.")


class _TaggerTrainee(Trainee[Grid]):
    def __init__(self, model: Model, corpus: Corpus) -> None:
        self.model, self.corpus, self.config = model, corpus, model.config
        self.network = model.network
        self.in_lanes = not self.config.contextual  # whose dropout draws from torch's one generator
        examples = corpus.with_grafts
        self.text = model.lexicon.number(examples)
        self.labels = np.full((len(model.schema.tasks), len(self.text.types)), _NO_LABEL)
        for row, task in zip(self.labels, model.schema.tasks, strict=True):
            numbers = {label: number for number, label in enumerate(task.labels)}
            for start, example in zip(self.text.starts, examples, strict=True):
                if labels := example.columns.get(task.name):
                    row[start : start + len(labels)] = [numbers[label] for label in labels]
        self.offsets = None
        if model.network.pointers:
            self.offsets = pointer_offsets(examples, model.schema)
        content = msgspec.json.encode([model.schema, [example.words for example in examples]])
        self.fingerprint = hashlib.sha256(content + self.labels.tobytes()).hexdigest()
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
        """Raise dropout as words are seen again, so that one config suits short and long runs."""
        share = min(1.0, (epoch + 1) / max(1, self.config.dropout_warmup))
        for module in self.network.modules():
            if isinstance(module, RowDropout):
                module.rate = share * self.config.dropout

    def batches(self, rng: np.random.Generator) -> list[Grid]:
        chosen = self.corpus.grafts.draw(len(self.corpus.train), rng)
        grids = self._grids(self.text.lengths[chosen], rng)
        return [Grid(grid.width, [chosen[row].tolist() for row in grid.rows]) for grid in grids]

    def _grids(self, lengths: Indices, rng: np.random.Generator) -> list[Grid]:
        config = self.config
        if config.batch_size:
            order = rng.permutation(len(lengths)).tolist()
            return one_to_a_row(lengths, chunked(order, config.batch_size))
        # A small corpus gets small batches, or an epoch would be too few steps to learn from.
        slots = min(config.batch_words, max(128, 2 ** int(np.log2(lengths.sum() / 48 + 1))))
        if config.contextual:
            return sorted_grids(lengths, slots, rng)
        return packed_grids(lengths, slots, _LEAST_WIDTH, rng)

    def size(self, batch: Grid) -> float:
        lengths = self.text.lengths[batch.sentences]
        return {"word": int(lengths.sum()), "sentence": len(lengths), "batch": 1}[
            self.config.loss_per
        ]

    def loss(self, batch: Grid) -> Tensor:
        network, sentences = self.model.network, batch.sentences
        positions = self.text.positions(sentences)
        offsets = None if self.offsets is None else self.offsets[positions]
        scores, pointing = network.run(self.text, batch, offsets=offsets)
        gold = torch.from_numpy(self.labels[:, positions]).to(scores.device)
        total = self.config.pointer_weight * pointing
        for index, own in enumerate(torch.split(scores, network.sizes, 1)):
            if crf := network.crf(index):
                labelled = self.labels[index, self.text.starts[sentences]] != _NO_LABEL
                if not labelled.any():
                    continue
                words = gold[index] != _NO_LABEL
                lengths = self.text.lengths[sentences][labelled]
                loss = crf.loss(own[words], gold[index][words], lengths)
            else:
                smoothing = self.config.label_smoothing
                loss = F.cross_entropy(own, gold[index], reduction="sum", label_smoothing=smoothing)
            total = total + self.model.schema.tasks[index].weight * loss
        return total

    def parameter_groups(self) -> list[dict[str, Any]]:
        groups: dict[bool, list[Tensor]] = {}
        for name, parameter in self.network.named_parameters():
            if parameter.requires_grad:
                groups.setdefault(name.startswith("pretrained."), []).append(parameter)
        rates = {True: self.config.pretrained_rate, False: self.config.learning_rate}
        return [
            {"params": own, "lr": rates[is_pretrained]} for is_pretrained, own in groups.items()
        ]

    def evaluate(self) -> dict[str, float]:
        return score_model(self.model, self.corpus.dev)

    def save(self, output: PathArg, trained: Trained) -> None:
        self.model.temperatures = fit_temperatures(self.model, self.corpus.dev)
        self.summary |= trained.summary
        if self.corpus.test:
            self.summary["test"] = score_model(self.model, self.corpus.test)
        self.model.save(output, self.summary, trained.history)
