import shutil
from pathlib import Path

import pytest
import torch
from amr_helpers import SAMPLES, sample_graphs, save_tiny_t5, untrained

from structkit.core.amr2text import Generator, parse_amr
from structkit.core.amr2text.codecs import pieces
from structkit.core.amr2text.network.packing import PackedLinear
from structkit.core.amr2text.network.transformer import PAD, Sources
from structkit.core.amr2text.search.guide import Guide

pytest.importorskip("transformers")


@pytest.fixture(scope="module")
def pretrained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("t5")
    save_tiny_t5(folder)
    return folder


@pytest.mark.parametrize("activation", ["relu", "gated-gelu"])
def test_the_network_computes_what_transformers_does(tmp_path, activation):
    theirs = save_tiny_t5(tmp_path, activation)
    ours = untrained("none", pretrained=str(tmp_path)).network
    source, target = torch.randint(3, 80, (2, 2, 30), generator=torch.Generator().manual_seed(0))
    source[1, 11:] = PAD
    expected = theirs(source, attention_mask=source != PAD, decoder_input_ids=target).logits
    found = ours.logits(ours.decode(target, ours.encode(Sources(source))), ours.output_table())
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("activation", ["relu", "gated-gelu"])
def test_a_loaded_model_scores_and_saves_as_it_did_before_packing(tmp_path, activation):
    save_tiny_t5(tmp_path, activation)
    plain = untrained("bias", pretrained=str(tmp_path))
    plain.save(tmp_path / "plain", {})
    packed = Generator.load(tmp_path / "plain", device="cpu")
    if torch.backends.mkldnn.is_available():
        assert isinstance(packed.network.decoder[0].feed_forward.up, PackedLinear)
    graphs = sample_graphs()[:3]
    for (expected,), (found,) in zip(plain.nbest(graphs, 1), packed.nbest(graphs, 1), strict=True):
        assert (found.text, found.score) == (expected.text, pytest.approx(expected.score, abs=1e-3))
    packed.save(tmp_path / "packed", {})
    assert (tmp_path / "packed").read_bytes() == (tmp_path / "plain").read_bytes()


def test_a_target_decodes_to_its_sentence_whatever_its_characters(pretrained):
    generator = untrained("bias", pretrained=str(pretrained))
    (graph,) = parse_amr('# ::snt The owl is Żółć , too .\n(o / owl :new-role "Żółć")')
    example = generator.encode(graph, with_target=True)
    assert generator.codec.decode(example.target[:-1], example) == "The owl is Żółć, too."
    assert example.paths.index.shape == (len(example.source),) * 2


@pytest.mark.parametrize("grammar", [":polarity -", ":polite +", ":mode interrogative"])
def test_quotes_around_a_polarity_or_a_mode_change_nothing(pretrained, grammar):
    generator = untrained("bias", pretrained=str(pretrained))
    role, value = grammar.split()
    bare, quoted = parse_amr(f'(s / sing-01 {grammar})\n\n(s / sing-01 {role} "{value}")')
    assert generator.encode(quoted).source == generator.encode(bare).source


@pytest.mark.parametrize(
    ("name", "expected"), [("t2", {"t2"}), ("tT", {"tT"}), ("the", {"the", "The"})]
)
def test_only_an_ordinary_word_of_a_name_may_gain_a_capital(pretrained, name, expected):
    generator = untrained("bias", pretrained=str(pretrained))
    (graph,) = parse_amr(f'(p / protein :name (n / name :op1 "{name}"))')
    example = generator.encode(graph)
    goal = Guide(generator.codec, example, 4.0).goals[0]
    assert {generator.codec.decode(run, example) for run in goal.spellings} == expected


def test_a_name_replaces_a_type_that_training_seldom_saw(pretrained):
    generator = untrained("bias", pretrained=str(pretrained))
    (graph,) = parse_amr('(s / sing-01 :ARG0 (b / bard :name (n / name :op1 "Ada")) :ARG1 b)')
    example = generator.encode(graph)
    assert generator.codec.decode(example.source[:-1], example) == "Ada sing Ada"
    assert example.paths.index.shape == (len(example.source),) * 2


@pytest.mark.parametrize(
    ("written", "expected"), [("'sing p53", "'Sing p53"), ("p53 sings", "p53 sings"), ("?", "?")]
)
def test_a_sentence_starts_with_a_capital_unless_its_name_has_none(pretrained, written, expected):
    generator = untrained("bias", pretrained=str(pretrained))
    example = generator.encode(*parse_amr('(s / sing-01 :ARG0 "p53")'))
    assert generator.codec.decode(generator.codec.spell(written), example) == expected


def test_a_graph_s_own_words_can_be_written_though_training_had_none(pretrained, monkeypatch):
    monkeypatch.setattr(pieces, "_COMMON_PIECES", 3)
    generator = untrained("bias", pretrained=str(pretrained))
    (graph,) = parse_amr("(a / arg)")
    (token,) = generator.codec.spell("arg")
    assert token not in generator.codec.shortlist
    assert token in Guide(generator.codec, generator.encode(graph), None).graph_tokens


def test_fine_tuning_learns_the_bias_and_the_file_stands_alone(run, pretrained):
    shutil.copytree(pretrained, "t5")
    data = [
        "--train",
        SAMPLES / "dev.amr",
        "--set",
        f"pretrained={Path.cwd()}/t5",
        "--set",
        "epochs=2",
    ]
    run("train", "--config", "amr-t5", *data, "-o", "m")
    shutil.rmtree("t5")
    generator = Generator.load("m")
    assert (generator.config.train, generator.config.pretrained) == (("dev.amr",), "t5")
    network = generator.network
    assert network.path_bias.weight.any() and network.marks.any()
    assert (
        len(run("amr-generate", "--model", "m", SAMPLES / "test.amr", "--beam", 1).out.splitlines())
        == 8
    )


def test_a_graph_of_too_many_pieces_is_invalid(run, pretrained):
    good = "# ::snt The owl.\n(o / owl)\n"
    Path("in.amr").write_text(f'{good}# ::snt Long.\n(o / owl :mod "{"x" * 100_000}")\n{good}')
    train = ["train", "--config=amr-t5", f"--set=pretrained={pretrained}", "--train=in.amr", "-om"]
    assert run(*train, code=1).err.startswith("in.amr:4: ")
    assert run(*train, "--set=skip_invalid=true", "--json").json["graphs"] == 2
    generate = ["amr-generate", "--model", "m", "in.amr", "--beam", 1]
    assert run(*generate, code=1).err.startswith("in.amr:4: ")
    outcome = run(*generate, "--skip-invalid", "--nbest", 1)
    assert outcome.out.splitlines()[1] == "2\t\t\t"
    assert "in.amr:4: skipped" in outcome.err


def test_a_folder_without_a_t5_is_refused(run, tmp_path):
    data = ["--train", SAMPLES / "dev.amr", "--set", f"pretrained={tmp_path}"]
    assert "cannot load" in run("train", "--config", "amr-t5", *data, "-o", "m", code=2).err
