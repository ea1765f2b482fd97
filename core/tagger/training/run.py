"""Training a tagger from a config."""

import os
from pathlib import Path

import torch
from msgspec.structs import replace

from structkit.core.base.archive import read_manifest
from structkit.core.base.collector import rare_collections
from structkit.core.base.config import Settings, build_config
from structkit.core.base.errors import UsageError
from structkit.core.base.files import PathArg, check_outputs
from structkit.core.base.reporting import SILENT, Reporter
from structkit.core.models import model_path
from structkit.core.nn.distributed import ProcessGroup
from structkit.core.nn.runtime import Runtime, choose_runtime
from structkit.core.nn.training import fit, read_clock
from structkit.core.splitting import Splitter
from structkit.core.structures.sentence import Sentence
from structkit.core.tagger.config import TaggerConfig
from structkit.core.tagger.heads import tree_heads
from structkit.core.tagger.lexicon import UNKNOWN, Lexicon, build_vocabulary
from structkit.core.tagger.model import Model
from structkit.core.tagger.network.network import Network
from structkit.core.tagger.network.pretrained import PretrainedEncoder
from structkit.core.tagger.scorers import Hardware
from structkit.core.tagger.scorers.torch_scorer import TorchScorer
from structkit.core.tagger.training.adapting import Start
from structkit.core.tagger.training.corpus import Corpus, read_corpus
from structkit.core.tagger.training.original_keys import translate
from structkit.core.tagger.training.regularising import (
    count_words,
    rare_word_dropout,
    scaled_to_data,
)
from structkit.core.tagger.training.resuming import resumed_settings
from structkit.core.tagger.training.teaching import (
    label_text,
    running_lines,
    text_inputs,
)
from structkit.core.tagger.training.trainee import TaggerTrainee
from structkit.core.tagger.training.vectors import load_vectors

_ENOUGH_FOR_A_SPLITTER = 2000  # sentences


def train(
    settings: Settings, output: PathArg, *, resume: bool = False, reporter: Reporter = SILENT
) -> dict[str, object]:
    """Train the tagger that the settings describe, write it, and return its summary."""
    reporter = reporter if ProcessGroup.from_environment().is_main else SILENT
    settings = translate(settings, reporter)
    if resume:
        settings = resumed_settings(settings, output)
    config = build_config(TaggerConfig, settings)
    _check_files(config, output)
    hardware = Hardware(config.device, config.threads)
    start = Start.load(config.init, hardware) if config.init else None
    if start:
        config = start.config(settings)
    if not (config.word_dim or config.use_char or config.pretrained or config.features):
        raise UsageError("the tagger has no input.", "Set word_dim, use_char or pretrained.")
    runtime = choose_runtime(config.device, config.threads, config.precision)
    taught_folder = Path(config.taught_folder or f"{os.fspath(output)}.taught")
    text = label_text(config, taught_folder, reporter) if config.teacher else None

    started = read_clock(config)
    with rare_collections():
        corpus = read_corpus(config, reporter, start, text)
        if config.graft_copies is None:
            config = replace(config, graft_copies=len(corpus.grafts.versions))
        config = scaled_to_data(config, settings, count_words(corpus, config).total())
        trainee = _build_trainee(config, corpus, start, runtime, reporter)
    facts = trainee.summary
    reporter.note(
        f"Training {facts['parameters']:,} parameters on {facts['sentences']:,} sentences, "
        f"on {runtime.device} in {str(runtime.dtype).removeprefix('torch.')}."
    )
    _warn_of_missing_dev(corpus, reporter)
    config = trainee.config
    fit(trainee, config, runtime, output, resume=resume, reporter=reporter, started=started)
    return {"model": str(output), **trainee.summary}


def _check_files(config: TaggerConfig, output: PathArg) -> None:
    models = [model_path(name) for name in (config.init, config.teacher) if name]
    data = [*config.train, *config.dev, *config.test, *config.text]
    check_outputs([output], [*data, *models, config.word_vectors, config.char_vectors])
    if config.teacher and not config.text:
        raise UsageError("the teacher has no text to label.", "Name a file with `text=`.")
    if config.teacher and config.features:
        raise UsageError("plain text has no features.", "Leave out `features`, or `teacher=`.")


def _build_trainee(
    config: TaggerConfig, corpus: Corpus, start: Start | None, runtime: Runtime, reporter: Reporter
) -> TaggerTrainee:
    schema, forms = corpus.schema, corpus.text.forms if corpus.text else {}
    config, vectors = load_vectors(config, corpus.train, schema.features, reporter, forms)
    vocabulary = build_vocabulary(corpus.train, schema.features, config, vectors.words, forms)
    splitter = _choose_splitter(config, corpus, start)
    torch.manual_seed(config.seed)
    pretrained = None
    if start:
        vocabulary = start.extend_vocabulary(vocabulary)
        pretrained = PretrainedEncoder.from_stored(start.pretrained) if start.pretrained else None
    elif config.pretrained:
        pretrained = PretrainedEncoder.download(config.pretrained, config.pretrained_layers)
    network, lexicon = Network(config, vocabulary, schema, pretrained), Lexicon(vocabulary, config)
    vectors.copy_into(network, vocabulary)
    if start:
        start.copy_into(network, vocabulary, schema)
    else:
        counts = count_words(corpus, config)
        network.rare_word_dropout[:] = rare_word_dropout(vocabulary, counts, vectors, config)
    scorer = TorchScorer(network, lexicon, runtime, config.threads)
    model = Model(config, schema, lexicon, splitter, scorer)
    return TaggerTrainee(model, network, corpus, vectors, runtime)


def _choose_splitter(config: TaggerConfig, corpus: Corpus, start: Start | None) -> Splitter:
    """Learn a splitter, unless the treebank is small and another model has a better one."""
    sentences = corpus.running_text
    if start and _splits_better(start.model, model_path(config.init or ""), sentences):
        return start.model.splitter
    teacher = corpus.text.teacher if corpus.text else None
    if teacher and _splits_better(teacher, model_path(config.teacher or ""), sentences):
        return teacher.splitter
    return Splitter.learn(sentences, running_lines(text_inputs(config)))


def _splits_better(model: Model, path: Path, sentences: list[Sentence]) -> bool:
    """Tell whether a model has learnt from more text than these sentences, in their language."""
    if not sentences:
        return True
    n_learnt = read_manifest(path).get("summary", {}).get("sentences", 0)
    if not model.schema.tag_column or len(sentences) >= min(n_learnt, _ENOUGH_FOR_A_SPLITTER):
        return False
    words = [word for sentence in sentences for word in sentence.words if word.isalpha()]
    is_known = model.lexicon.number_types(words).rows != UNKNOWN
    return 2 * int(is_known.sum()) >= len(words)


def _warn_of_missing_dev(corpus: Corpus, reporter: Reporter) -> None:
    if not corpus.dev:
        reporter.note("There is no dev data, so the last epoch's weights are kept.")
        return
    for head in tree_heads(corpus.schema):
        is_trained_on = any(map(head.gold_tree, corpus.train + corpus.taught))
        if is_trained_on and not any(map(head.gold_tree, corpus.dev)):
            reporter.warn(f"the dev data has no {head.name} trees, so they pick no checkpoint.")
