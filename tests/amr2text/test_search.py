from dataclasses import replace
from itertools import product

import pytest
import torch
from amr_helpers import sample_graphs, save_tiny_t5, untrained

from structkit.core.amr2text import parse_amr
from structkit.core.amr2text.examples import batch_sources, cut_batches, hide
from structkit.core.amr2text.layers import Dropout
from structkit.core.amr2text.network import EOS, PAD
from structkit.core.amr2text.search import beam_search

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
    examples = [generator.encode(graph) for graph in sample_graphs()[:n]]
    return [replace(example, literals=frozenset()) for example in examples]


def uncached(generator, example, tokens):
    """Give the next-token scores after each prefix, from one pass over one unpadded graph."""
    network = generator.network
    state = network.encode(*batch_sources([example], CPU))
    return network.logits(network.decode(torch.tensor([[PAD, *tokens]]), state))[0].log_softmax(-1)


def score(generator, example, tokens, penalty):
    total = uncached(generator, example, tokens)[range(len(tokens) + 1), [*tokens, EOS]].sum()
    return total.item() / ((6 + len(tokens)) / 6) ** penalty


def search(generator, examples, beam, penalty, length, **changes):
    lengths = torch.full((len(examples),), length)
    constraints = replace(generator.constraints(examples), max_lengths=lengths, **changes)
    state = generator.network.encode(*batch_sources(examples, CPU))
    return beam_search(generator.network, state, constraints, beam, penalty)


def test_cached_steps_in_a_padded_batch_equal_uncached_passes(generator):
    network, examples = generator.network, examples_of(generator)
    tokens = torch.randint(3, 80, (len(examples), 6), generator=torch.Generator().manual_seed(0))
    state = network.encode(*batch_sources(examples, CPU))
    inputs = [torch.full((len(examples), 1), PAD), *tokens.split(1, dim=1)]
    steps = network.logits(torch.cat([network.decode(x, state) for x in inputs], 1)).log_softmax(-1)
    assert len({len(example.source) for example in examples}) > 1
    for example, row, cached in zip(examples, tokens, steps, strict=True):
        torch.testing.assert_close(
            cached, uncached(generator, example, row.tolist()), atol=1e-4, rtol=0
        )


def test_beam_one_is_greedy(generator):
    examples = examples_of(generator)
    for example, (found,) in zip(examples, search(generator, examples, 1, 2.0, 8), strict=True):
        banned, tokens = generator.constraints([example]).banned[0], []
        while len(tokens) < 8:
            scores = uncached(generator, example, tokens)[-1].masked_fill(banned, -torch.inf)
            if not tokens:
                scores[EOS] = -torch.inf
            if scores.argmax() == EOS:
                break
            tokens.append(scores.argmax().item())
        assert found.tokens == tokens


def test_a_batch_finds_what_each_graph_does_alone_with_true_scores(generator):
    examples = examples_of(generator)
    for example, found in zip(examples, search(generator, examples, 3, 0.6, 6), strict=True):
        (alone,) = search(generator, [example], 3, 0.6, 6)
        assert [h.tokens for h in found] == [h.tokens for h in alone]
        true = [score(generator, example, h.tokens, 0.6) for h in found]
        assert [h.score for h in found] == pytest.approx(sorted(true, reverse=True), abs=1e-3)


def test_a_wide_beam_is_exhaustive(generator):
    examples, words = examples_of(generator, 1), [60, 61]
    banned = torch.ones(1, generator.network.shape.vocabulary, dtype=torch.bool)
    banned[0, [EOS, *words]] = False
    every = [list(tokens) for n in (1, 2, 3) for tokens in product(words, repeat=n)]
    every.sort(key=lambda tokens: -score(generator, examples[0], tokens, 1.0))
    (found,) = search(generator, examples, 20, 1.0, 3, banned=banned)
    assert [hypothesis.tokens for hypothesis in found] == every


@pytest.mark.parametrize("beam", [1, 3])
def test_even_an_untrained_model_copies_what_it_cannot_spell(generator, beam):
    graph = '(s / sing-01 :ARG0 (p / person :name (n / name :op1 "Żółć" :op2 "北京")) :quant 7½)'
    (text,) = generator.generate(graph, beam=beam)
    assert all(word in text for word in ("Żółć", "北京", "7½"))


def test_hiding_numbers_placeholders_in_source_order():
    generator = untrained("sum")
    (graph,) = parse_amr('# ::snt The owl feeds Qua\n(f / feed-01 :ARG0 (o / owl) :ARG1 "Qua")')
    example, (first, second, *_) = generator.encode(graph, True), generator.codec.placeholders
    assert example.copies == {first: "qua"}
    hidden = hide(example, {example.source[1]}, generator.codec.placeholders)
    assert hidden.source[1:3] == hidden.target[1:4:2] == [first, second]


def test_batches_count_their_padding():
    assert list(cut_batches(range(5), [2, 2, 3, 9, 1], 8)) == [[0, 1], [2], [3], [4]]


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = Dropout(0.3)(torch.ones(25_000, 4))
    assert (dropped == 0).float().mean(0).tolist() == pytest.approx([0.3] * 4, abs=0.015)
    assert dropped.mean().item() == pytest.approx(1, abs=0.01)
