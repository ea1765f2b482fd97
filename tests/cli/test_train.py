import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from tiny_parser import settings, treebanks

from structkit.core.base.archive import load_model, read_manifest
from structkit.core.base.config import shipped_configs
from structkit.core.formats.brackets import read_brackets
from structkit.core.formats.conll import read_conll
from structkit.core.formats.labels import read_labels
from structkit.core.structures.phrase_tree import unescape_word

ORIGINAL_MODELS = [name for name in shipped_configs() if "-S-" in name or "D-MTL" in name]


def weights(path):
    return load_model(path, "tagger").arrays


def spelt(sentences):
    return [list(map(unescape_word, sentence.words)) for sentence in sentences]


def encode(run, samples, split, phrases="multi", arcs="combined"):
    """Write c.tsv, d.tsv and their merger m.tsv."""
    run("encode-trees", samples / f"parsing/{split}.ptb", "--task", phrases, "-o", "c.tsv")
    run(
        "encode-trees",
        samples / f"parsing/{split}.conllu",
        "--task",
        arcs,
        "--tags",
        "xpos",
        "-o",
        "d.tsv",
    )
    run("merge", "c.tsv", "d.tsv", "-o", "m.tsv")


@pytest.mark.parametrize(
    "changes",
    [
        {
            "encoder": "gru",
            "char_encoder": "gru",
            "optimizer": "adam",
            "dependency_encoding": "7-bit",
        },
        {"encoder": "cnn", "layers": 2, "char_encoder": "lstm", "dependency_encoding": "rel-pos"},
        {
            "optimizer": "sgd",
            "learning_rate": 0.3,
            "momentum": 0.9,
            "weight_decay": 0,
            "bidirectional": "no",
            "dependency_encoding": "4-bit",
        },
        {"optimizer": "adagrad", "crf": True, "constituency_encoding": "relative"},
        {"optimizer": "adadelta", "learning_rate": 4, "use_char": False, "features": "upos,tag"},
        {"optimizer": "RMSProp", "learning_rate": 0.003, "dependency_task": "single"},
        {"precision": "bf16", "average_decay": 0.9, "average_checkpoints": 2, "accumulate": 2},
        {"precision": "bf16", "layers": 2, "pointer_layers": "1,2", "pointer_dim": 8},
    ],
    ids=lambda changes: "-".join(map(str, changes.values())),
)
def test_each_kind_of_network_and_optimiser_learns(run, samples, changes):
    run("train", *treebanks(samples), *settings(epochs=3, **changes), "-o", "p.model")
    history = read_manifest("p.model")["history"]
    assert history[-1]["loss"] < 0.9 * history[0]["loss"]
    assert not Path("p.model.partial").exists()


@pytest.mark.parametrize("name", ORIGINAL_MODELS)
def test_each_model_of_the_original_trains_on_treebanks(run, samples, name):
    flags = ["--config", name, *treebanks(samples), *settings(), "--json"]
    summary = run("train", *flags, "-o", "p.model").json
    assert ("las" in summary["dev"]) == (not name.startswith("constituency"))
    assert ("f1" in summary["dev"]) == (not name.startswith("dependency"))
    assert any("auxiliary" in task for task in summary["tasks"].values()) == ("AUX" in name)


def test_the_originals_config_files_need_only_their_paths_changed(run, samples, corpora):
    files = sorted((corpora / "parsing/vectors/configs").glob("*.config"))
    assert len(files) == 7
    Path("vectors.txt").write_text("the " + " 0.5" * 100 + "\n")
    for file in files:
        single = "S-S" in file.name
        encode(run, samples, "dev", *(["single"] * 2 if single else []))
        labels = "m.tsv" if "D-MTL" in file.name else f"{file.name[0]}.tsv"
        Path("data.multitask").write_text(Path(labels).read_text())
        paths = dict.fromkeys(["train_dir", "dev_dir", "test_dir"], "data.multitask")
        paths |= {"model_dir": "out/mod", "word_emb_dir": "vectors.txt"}
        paths |= {
            "gold_dev_cons": samples / "parsing/dev.ptb",
            "gold_dev_dep": samples / "parsing/dev.conllu",
        }
        text = file.read_text()
        for key, path in paths.items():
            text = re.sub(rf"(?m)^{key}=.*", f"{key}={path}", text)
        Path("my.config").write_text(text)
        run("train", "--config", "my.config", "--set", "iteration=1", "--set", "hidden_dim=16")
        config = read_manifest("out/mod.model")["config"]
        assert (config["optimizer"], config["layers"], config["batch_size"]) == ("sgd", 2, 8)
        assert config["features"][0]["dim"] == 25
        layer = "constituency" if file.name.startswith("constituency") else "dependency"
        flags = [
            "--model",
            "out/mod",
            "--status",
            "test",
            "--gpu",
            "False",
            "--multitask",
            "--ncrfpp",
            ".",
        ]
        run("decode", "--test", "data.multitask", *flags, f"--output_{layer}", "parsed")
        read = read_brackets if layer == "constituency" else read_conll
        assert spelt(read("parsed")) == spelt(read_labels("data.multitask"))


def test_merged_labels_train_a_parser_that_needs_only_words(run, samples):
    encode(run, samples, "dev")
    keys = settings(epochs=16, evaluate_every=8, dependency_parsing=True, constituency_parsing=True)
    keys += ["--set", "pointer_layers=1"]
    summary = run(
        "train", "--train", "m.tsv", "--dev", "m.tsv", *keys, "-o", "p.model", "--json"
    ).json
    assert summary["encodings"] == ["relative", "rel-pos"] and summary["dev"]["las"] > 15
    run(
        "decode",
        "--model",
        "p.model",
        samples / "parsing/sentences.tok",
        "-o",
        "out.conllu",
        "--output-labels",
        "out.tsv",
    )
    assert all(sentence.tree().heads.count(0) == 1 for sentence in read_conll("out.conllu"))
    assert (
        run("decode-trees", "out.tsv", "-o", "again.conllu", "--json").json["encodings"]
        == summary["encodings"]
    )


def test_plain_labels_train_a_tagger_scored_by_spans(run, samples):
    train, dev = (samples / f"parsing/entities-{split}.tsv" for split in ("train", "dev"))
    flags = ["--train", train, "--dev", dev, *settings(epochs=4, crf=True), "--json"]
    best = run("train", *flags, "-o", "ner.model").json["dev"]
    assert best["score"] == best["f1"] > 50
    run("decode", "--model", "ner.model", dev, "-o", "out.tsv")
    assert run("evaluate", dev, "out.tsv", "--json").json["f1"] == pytest.approx(best["f1"], abs=1)
    record = run(
        "decode",
        "--model",
        "ner.model",
        "-",
        "--from",
        "tokens",
        "--nbest",
        3,
        "--confidence",
        stdin="We left",
    ).json
    assert record["nbest"]["label1"][0]["labels"] == record["label1"]
    assert record["confidence"]["label1"]["whole"] == pytest.approx(
        np.exp(record["nbest"]["label1"][0]["score"]), abs=1e-3
    )


def test_treebanks_over_different_sentences_train_both_layers_and_no_dev_word_is_learnt(
    run, samples
):
    Path("dev.ptb").write_text("(ROOT (S (NN Zyzzyva) (NN Zyzzyva)))\n")
    files = ["--train", samples / "parsing/dev.conllu", "--train", samples / "parsing/test.ptb"]
    summary = run("train", *files, "--dev", "dev.ptb", *settings(), "-o", "p.model", "--json").json
    counts = [len(list(read(f))) for read, f in ((read_conll, files[1]), (read_brackets, files[3]))]
    assert summary["sentences"] == sum(counts) and summary["encodings"] == ["tetra", "hexa"]
    assert "zyzzyva" not in read_manifest("p.model")["vocabulary"]["words"]


def test_pretrained_vectors_start_the_embeddings(run, samples):
    Path("vectors.txt").write_text("2 3\nThe 3 0 4\nunseen 1 1 1\n")
    keys = settings(word_vectors="vectors.txt", norm_word_emb=True, learning_rate=1e-9)
    run("train", *treebanks(samples), *keys, "-o", "p.model")
    row = read_manifest("p.model")["vocabulary"]["words"].index("the") + 1
    assert weights("p.model")["words.weight"][row] == pytest.approx([0.6, 0, 0.8], abs=1e-3)


@pytest.mark.parametrize("config", ["parser-pretrained", "parser-accurate"])
def test_a_pretrained_encoder_is_stored_whole(run, samples, config):
    transformers = pytest.importorskip("transformers")
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    pieces += [prefix + letter for prefix in ("", "##") for letter in "abcdefghijklmnopqrstuvwxyz"]
    sizes = {"hidden_size": 16, "intermediate_size": 16, "max_position_embeddings": 48}
    shape = transformers.BertConfig(
        vocab_size=len(pieces), num_hidden_layers=1, num_attention_heads=2, **sizes
    )
    transformers.BertModel(shape).save_pretrained("encoder")
    transformers.BertTokenizer(vocab={piece: i for i, piece in enumerate(pieces)}).save_pretrained(
        "encoder"
    )
    flags = ["--config", config, *treebanks(samples), *settings(pretrained="encoder")]
    best = run("train", *flags, "-o", "p.model", "--json").json["dev"]
    Path("encoder").rename("gone")
    gold = samples / "parsing/test.conllu"
    scores = run(
        "decode",
        "--model",
        "p.model",
        gold,
        "--gold-dependency",
        gold,
        "-o",
        "out.conllu",
        "--json",
        "--precision",
        "fp32",
    ).json
    assert scores["dependency"]["las"] == pytest.approx(best["las"], abs=1)


def test_training_stops_when_dev_stops_improving_and_keeps_the_best(run, samples):
    keys = settings(epochs=50, patience=2, learning_rate=1e-12)
    summary = run("train", *treebanks(samples), *keys, "-o", "p.model", "--json").json
    assert summary["epochs"] == 3


@pytest.mark.parametrize("optimizer", ["adamw", "muon"])
def test_a_killed_run_resumes_to_the_weights_of_an_unbroken_one(run, samples, optimizer):
    keys = settings(epochs=12, average_decay=0.9, optimizer=optimizer)
    flags = ["train", *treebanks(samples), *keys]
    run(*flags, "-o", "whole.model")
    command = [sys.executable, "-m", "structkit.cli", *map(str, flags), "-o", "killed.model"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while not Path("killed.model.partial").exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    assert not Path("killed.model").exists()
    refused = run(*flags, "--set", "dropout=0.4", "-o", "killed.model", "--resume", code=1)
    assert "differs in: dropout" in refused.err
    assert "Resuming" in run(*flags, "-o", "killed.model", "--resume").err
    np.testing.assert_equal(weights("killed.model"), weights("whole.model"))


@pytest.mark.parametrize("changes", [{"pointer_layers": 1}, {"crf": True, "char_encoder": "lstm"}])
def test_batches_on_threads_of_their_own_match_batches_in_turn(run, samples, changes):
    keys = {"accumulate": 3, "optimizer": "sgd", "learning_rate": 0.3, "dropout_warmup": 0}
    for name, threads in (("one", 1), ("two", 2), ("again", 2)):
        run("train", *treebanks(samples), *settings(**keys, **changes, threads=threads), "-o", name)
    one, two = weights("one"), weights("two")
    np.testing.assert_equal(weights("again"), two)
    for name in one:
        np.testing.assert_allclose(two[name], one[name], rtol=2e-3, atol=1e-5)


def test_two_ddp_processes_match_one_on_the_same_global_batch(run, samples):
    flags = [
        "train",
        *treebanks(samples),
        *settings(accumulate=2, optimizer="sgd", learning_rate=0.3),
    ]
    run(*flags, "-o", "one.model")
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    torchrun += ["--standalone", "--local-addr", "127.0.0.1", "-m", "structkit.cli"]
    subprocess.run([*torchrun, *map(str, flags), "-o", "two.model"], check=True, timeout=600)
    one, two = weights("one.model"), weights("two.model")
    for name in one:
        np.testing.assert_allclose(two[name], one[name], rtol=2e-3, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (
            "a.yaml",
            "epochs: 1\nlearning_rat: 1\n",
            "a.yaml:2: unknown key 'learning_rat'.\n  Did you mean 'learning_rate'?",
        ),
        (
            "a.config",
            "# old\nword_emb_dims=5\n",
            "a.config:2: unknown key 'word_emb_dims'.\n  Did you mean 'word_emb_dim'?",
        ),
        (
            "a.ini",
            "[net]\nencoder = lsmt\n",
            "a.ini:2: encoder cannot be 'lsmt'.\n  Did you mean 'lstm'?",
        ),
        ("a.ini", "dropout = 2\n", "a.ini:1: dropout cannot be '2'."),
    ],
)
def test_a_bad_config_is_named_with_its_line(run, samples, name, text, message):
    Path(name).write_text(text)
    outcome = run("train", "--config", name, *treebanks(samples), "-o", "p.model", code=1)
    assert outcome.err.startswith(message)
    assert [path.name for path in Path().iterdir()] == [name]


def test_where_feats_are_not_predicted_each_common_attribute_is_an_auxiliary_task(run):
    cells = ["Case=Nom|Number=Sing", "Case=Acc", "_"] * 10 + ["Case=Nom|Typo=Yes"]
    Path("a.conllu").write_text("".join(f"1\tw\t_\tX\t_\t{c}\t0\troot\t_\t_\n\n" for c in cells))
    keys = settings(predict="lemma")
    tasks = run("train", "--train", "a.conllu", *keys, "-o", "p.model", "--json").json["tasks"]
    assert {name: task for name, task in tasks.items() if "feats" in name} == {
        "feats:Case": "3 labels, auxiliary",
        "feats:Number": "2 labels, auxiliary",
    }
