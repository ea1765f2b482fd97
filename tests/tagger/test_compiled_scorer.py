"""The compiled scorer against torch, which is its oracle, and against itself in other company."""

from pathlib import Path

import numpy as np
import pytest
import torch

from structkit.core.base.archive import load_model, save_model
from structkit.core.base.errors import InputError
from structkit.core.formats.conll import read_conll
from structkit.core.jobs.decoding import decode_file
from structkit.core.kernels.layers import INSTRUCTION_SETS
from structkit.core.models import ENGLISH_PARSER
from structkit.core.structures.batch import Batch
from structkit.core.tagger.config import TaggerConfig
from structkit.core.tagger.lexicon import Lexicon, Vocabulary
from structkit.core.tagger.model import Model
from structkit.core.tagger.network.network import Network
from structkit.core.tagger.schema import Schema, Task
from structkit.core.tagger.scorers import Hardware, StoredNetwork, type_vectors
from structkit.core.tagger.scorers.choice import load_scorer
from structkit.core.tagger.scorers.compiled import CompiledScorer
from structkit.core.tagger.scorers.torch_scorer import TorchScorer

STORED = Path(__file__).parent.parent / "stored/v1"
TORCH = Hardware(precision="fp32", threads=1)


@pytest.fixture(scope="module")
def sentences(samples):
    read = [sentence.words for sentence in read_conll(samples / "parsing/dev.conllu")][:40]
    return [*read, ["Hi"], ["-LRB-", "猫", "x" * 90, "2024"], read[0] * 25]


def assert_close(compiled, oracle, batch, share=0.03):
    """The error must be a small `share` of how much a label's score varies from word to word."""
    found, expected = compiled.score(batch), oracle.score(batch)
    assert type(compiled) is CompiledScorer and type(oracle) is TorchScorer
    ours = np.hstack(list(found.by_task.values()))
    theirs = np.hstack([expected[task] for task in found.by_task])
    assert (ours - theirs).std() < share * theirs.std(0).mean()
    for task, transitions in expected.transitions.items():
        for part in ("between", "first", "last"):
            assert (getattr(found.transitions[task], part) == getattr(transitions, part)).all()


@pytest.mark.parametrize("path", [ENGLISH_PARSER, STORED / "tagger.model", STORED / "pieces.model"])
def test_stored_models_score_as_in_torch(path, sentences):
    if "pieces" in path.name:
        pytest.importorskip("transformers")
    scorers = (Model.load(path, hardware).scorer for hardware in (Hardware(), TORCH))
    assert_close(*scorers, Batch.of(sentences))


def random_network(**changes):
    sizes = {"word_dim": 9, "char_dim": 5, "char_hidden_dim": 13, "hidden_dim": 22, "head_dim": 17}
    config = TaggerConfig(**sizes | changes)
    vocabulary = Vocabulary(
        ["the", "owl", "."], "Taehlotw", {}, ["#Ll", "#LuLl", "<t", ">e", ">ed"]
    )
    tasks = [Task("label1", labels=list("abcde"), crf=True), Task("label2", labels=list("xyz"))]
    schema = Schema([], tasks, ["label1", "label2"], [])
    torch.manual_seed(0)
    network = Network(config, vocabulary, schema)
    # With its usual start, a network gives all words nearly the same scores.
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    lexicon, read = Lexicon(vocabulary, config), frozenset({"label1", "label2"})
    return StoredNetwork(config, schema, lexicon, network.stored_weights(), None, read)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"residual": False, "hidden_dim": 23},
        {"use_char": False, "layers": 1},
        {"word_dim": 0, "char_window": 4, "affix_length": 2},
        {"affix_length": 3, "use_char": False},
        {"head_dim": 0, "pointer_layers": (1,)},
    ],
    ids=str,
)
def test_networks_of_odd_shapes_score_as_in_torch(changes, sentences):
    stored = random_network(**changes)
    scorers = load_scorer(stored, Hardware()), load_scorer(stored, TORCH)
    assert_close(*scorers, Batch.of(sentences), share=0.15)


@pytest.mark.parametrize(
    ("changes", "hardware"),
    [
        ({"encoder": "gru"}, Hardware()),
        ({"char_encoder": "lstm"}, Hardware()),
        ({"bidirectional": False}, Hardware()),
        ({}, Hardware(device="cpu")),
    ],
)
def test_other_networks_and_a_named_device_get_torch_in_full_precision(changes, hardware):
    stored, batch = random_network(**changes), Batch.of([["the", "owl"]])
    chosen, oracle = load_scorer(stored, hardware), load_scorer(stored, TORCH)
    assert (chosen.score(batch)["label1"] == oracle.score(batch)["label1"]).all()


def test_scores_depend_on_no_neighbour_cache_or_instruction_set(sentences, monkeypatch):
    def scores(scorer, some):
        return np.hstack(list(scorer.score(Batch.of(some)).by_task.values()))

    together = scores(Model.load(ENGLISH_PARSER, Hardware()).scorer, sentences)
    monkeypatch.setattr(type_vectors, "_CACHED_TYPES", 8)
    for name in INSTRUCTION_SETS:
        monkeypatch.setenv("STRUCTKIT_INSTRUCTIONS", name)
        scorer = Model.load(ENGLISH_PARSER, Hardware()).scorer
        alone = [scores(scorer, [sentence]) for sentence in reversed(sentences)]
        assert np.vstack(alone[::-1]).tobytes() == together.tobytes()


def test_the_output_depends_on_no_thread_count_or_shard(run, samples, monkeypatch):
    monkeypatch.setattr(CompiledScorer, "batch_words", 20)
    job = ["decode", samples / "parsing/story.txt", "--offsets"]
    whole = run(*job, "--threads", 1).out
    assert run(*job, "--threads", 3).out == whole
    shards = [run(*job, "--shard", f"{i}/4").out for i in (1, 2, 3, 4)]
    assert all(shards) and "".join(shards) == whole


@pytest.mark.parametrize(
    "name",
    ["words.weight", "speller.encoder.bias", "encoder.layers.0.cell.weight_hh_l0", "pair.weight"],
)
def test_weights_of_the_wrong_shape_are_damage(name, tmp_path):
    archive = load_model(STORED / "tagger.model", "tagger")
    archive.arrays[name] = archive.arrays[name][1:]
    save_model(tmp_path / "m", "tagger", archive.manifest, archive.arrays)
    with pytest.raises(InputError, match="damaged"):
        Model.load(tmp_path / "m", Hardware())


@pytest.mark.parametrize("cause", ["same name", "no labels"])
def test_tasks_that_cannot_be_searched_are_damage(cause, tmp_path):
    archive = load_model(STORED / "tagger.model", "tagger")
    first, second, *_ = archive.manifest["schema"]["tasks"]
    if cause == "same name":
        second["name"] = first["name"]
    else:
        first["labels"], second["labels"] = [], first["labels"] + second["labels"]
    save_model(tmp_path / "m", "tagger", archive.manifest, archive.arrays)
    with pytest.raises(InputError, match=f"damaged.*{cause}"):
        Model.load(tmp_path / "m", Hardware())


def test_the_english_model_loses_no_accuracy_on_gum(corpora, tmp_path):
    arcs, phrases = (corpora / f"parsing/data/gum/gum-dev.{suffix}" for suffix in ("conllu", "ptb"))
    gold = {"gold_dependency": arcs, "gold_constituency": phrases}
    compiled, exact = (
        decode_file(None, arcs, tmp_path / "out", **gold, precision=precision, threads=1)
        for precision in ("auto", "fp32")
    )
    for layer, score in (("dependency", "las"), ("constituency", "f1")):
        assert compiled[layer][score] == pytest.approx(exact[layer][score], abs=0.15)
