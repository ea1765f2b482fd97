from itertools import product

import pytest
import torch
from amr_helpers import TINY, sample_graphs, save_tiny_t5, untrained

from structkit.core.amr2text import Generator, parse_amr
from structkit.core.amr2text.codecs.examples import batch_sources, cut_batches, hide
from structkit.core.amr2text.config import GeneratorConfig
from structkit.core.amr2text.network import steps
from structkit.core.amr2text.network.steps import CpuSteps, TorchSteps
from structkit.core.amr2text.network.transformer import EOS, PAD
from structkit.core.amr2text.search.beam import UNTRAINED_COST, SearchSettings, beam_search
from structkit.core.amr2text.search.guide import Guide

CPU = torch.device("cpu")


@pytest.fixture(scope="module", params=["baseline", "feature", "sum", "sa", "bias"])
def generator(request, tmp_path_factory):
    if request.param != "bias":
        made = untrained(request.param)
    else:
        pytest.importorskip("transformers")
        folder = tmp_path_factory.mktemp("t5")
        save_tiny_t5(folder)
        made = untrained("bias", pretrained=str(folder))
        made.network.path_bias.weight.data.normal_(std=0.02)
    # A random network repeats its input. These let the layers speak, and let sentences end.
    for layer in made.network.decoder:
        layer.feed_forward.down.weight.data *= 12
    made.network.embedding.data[EOS] *= 2
    return made


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.no_grad():
        yield


def examples_of(generator, n=5):
    return [generator.encode(graph) for graph in sample_graphs()[:n]]


def guide_of(generator, example, length, reward=None):
    guide = Guide(generator.codec, example, reward)
    guide.max_length = length
    return guide


def uncached(generator, guide, tokens):
    """Return the next-token scores after each prefix, from one pass over one unpadded graph."""
    network, codec = generator.network, generator.codec
    state = network.encode(batch_sources([guide.example], CPU))
    hidden = network.decode(torch.tensor([[PAD, *tokens]]), state)
    logits = network.logits(hidden, network.output_table())[0]
    allowed = set(codec.shortlist or range(logits.shape[1]))
    allowed -= {*codec.forbidden, *codec.placeholders}
    untrained = guide.graph_tokens - allowed - {*guide.example.source, *guide.placeholders}
    logits[:, list(untrained)] -= UNTRAINED_COST
    allowed |= {*guide.graph_tokens, *guide.placeholders}
    logits[:, [token for token in range(logits.shape[1]) if token not in allowed]] = -torch.inf
    return logits.log_softmax(-1)


def test_cached_steps_in_a_padded_batch_with_uneven_beams_equal_uncached_passes(generator):
    network, examples = generator.network, examples_of(generator, 3)
    assert len({len(example.source) for example in examples}) > 1
    state = network.encode(batch_sources(examples, CPU))
    rows = [(example, [PAD]) for example in examples]
    for origins in ([[0, 0], [1], [2, 2, 2]], [[1], [], [5, 3]], [[0, 0, 0], [2]], [[], [3]]):
        hidden = network.decode(torch.tensor([tokens[-1:] for _, tokens in rows]), state)
        for (example, tokens), cached in zip(rows, hidden, strict=True):
            alone = network.encode(batch_sources([example], CPU))
            expected = network.decode(torch.tensor([tokens]), alone)[0, -1:]
            torch.testing.assert_close(cached, expected, atol=1e-4, rtol=0)
        state.select(origins)
        kept = [rows[row] for graph in origins for row in graph]
        rows = [(example, [*tokens, 10 + k]) for k, (example, tokens) in enumerate(kept)]


def test_compiled_steps_equal_torchs_while_hypotheses_branch_and_end(generator, monkeypatch):
    monkeypatch.setattr(steps, "_ENCODER_TOKENS", 40)
    monkeypatch.setattr(steps, "_ENTRIES_PER_TOKEN", 0)  # so that the tables must grow
    examples = examples_of(generator, 3)
    fast, plain = (kind(generator.network, examples) for kind in (CpuSteps, TorchSteps))
    tokens = torch.tensor([PAD] * 3)
    branching = [[[0, 0], [1], [2, 2, 2]], [[1], [], [5, 3]], [[0, 0, 0], [2]], [[], [3, 3]]]
    for origins in [*branching, *[[[1, 0]]] * 20]:
        torch.testing.assert_close(fast.advance(tokens), plain.advance(tokens), atol=1e-4, rtol=0)
        fast.select(origins)
        plain.select(origins)
        tokens = 10 + torch.arange(sum(map(len, origins)))


def test_beam_one_is_greedy(generator):
    guides = [guide_of(generator, example, 8) for example in examples_of(generator)]
    found = beam_search(generator.network, guides, SearchSettings(1, 1, 2.0))
    for guide, (sentence,) in zip(guides, found, strict=True):
        tokens = []
        while len(tokens) < 8:
            scores = uncached(generator, guide, tokens)[-1]
            if not tokens:
                scores[EOS] = -torch.inf
            if scores.argmax() == EOS:
                break
            tokens.append(scores.argmax().item())
        assert sentence.text == generator.codec.decode(tokens, guide.example)


@pytest.mark.parametrize(("reward", "n"), [(None, 3), (4.0, 1)])
def test_a_batch_finds_what_each_graph_does_alone(generator, reward, n):
    guides = [guide_of(generator, example, 6, reward) for example in examples_of(generator)]
    settings = SearchSettings(3, n, 0.6)
    for guide, found in zip(guides, beam_search(generator.network, guides, settings), strict=True):
        (alone,) = beam_search(generator.network, [guide], settings)
        assert [s.text for s in found] == [s.text for s in alone]
        assert [s.score for s in found] == pytest.approx([s.score for s in alone], abs=1e-3)


def test_a_wide_beam_is_exhaustive(generator, monkeypatch):
    codec = generator.codec
    words = [next(codec.index.tokens(word)) for word in ("owl", "cat")]
    monkeypatch.setattr(codec, "shortlist", [EOS, *words])
    guide = guide_of(generator, examples_of(generator, 1)[0], 3)
    guide.graph_tokens, guide.placeholders = set(), []
    expected = {}
    for tokens in (tokens for n in (1, 2, 3) for tokens in product(words, repeat=n)):
        steps = uncached(generator, guide, tokens)[range(len(tokens) + 1), [*tokens, EOS]]
        expected[codec.decode(tokens, guide.example)] = steps.sum().item() / (1 + len(tokens) / 6)
    (found,) = beam_search(generator.network, [guide], SearchSettings(20, 20, 1.0))
    assert {s.text: s.score for s in found} == pytest.approx(expected, abs=1e-3)
    assert [s.score for s in found] == sorted((s.score for s in found), reverse=True)


def test_a_number_is_hidden_together_with_its_word():
    (graph,) = parse_amr("# ::snt Two owls\n(o / owl :quant 2)")
    generator = Generator.untrained([graph] * 3, GeneratorConfig(**TINY))
    example = generator.encode(graph, True)
    hidden = hide(example, {generator.codec.ids["2"]}, generator.codec.placeholders)
    assert hidden.source[1] == hidden.target[0] == generator.codec.placeholders[0]


def test_hiding_numbers_placeholders_in_source_order():
    generator = untrained("sum")
    (graph,) = parse_amr('# ::snt The owl feeds Qua\n(f / feed-01 :ARG0 (o / owl) :ARG1 "Qua")')
    example, (first, second, *_) = generator.encode(graph, True), generator.codec.placeholders
    assert example.copies == {first: "qua"}
    hidden = hide(example, {example.source[1]}, generator.codec.placeholders)
    assert hidden.source[1:3] == hidden.target[1:4:2] == [first, second]


def test_batches_count_their_padding():
    assert list(cut_batches(range(5), [2, 2, 3, 9, 1], 8)) == [[0, 1], [2], [3], [4]]
