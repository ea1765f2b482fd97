"""Each compiled layer against its plain twin, in every instruction set of this processor."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from structkit.core.base.errors import UsageError
from structkit.core.kernels import layers
from structkit.core.kernels.buffers import Buffers
from structkit.core.kernels.layers import INSTRUCTION_SETS, Kernels, pack
from structkit.core.kernels.weights import BiLSTM, CharacterCNN, PointerLayer

F = np.float32
seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)
sizes = st.integers(1, 70)
scales = st.sampled_from([1.0, 1.0, 0.0, 1e-25, 1e-6, 1e6])
all_lengths = st.lists(st.integers(1, 9), min_size=1, max_size=30).map(np.array)


def everywhere(run):
    """Return the result, which must be the same bits in every instruction set."""
    first, *others = (run(Kernels(name)) for name in INSTRUCTION_SETS)
    for other in others:
        assert other.tobytes() == first.tobytes()
    return first


def normal(rng, *shape, scale=1.0):
    return (rng.normal(size=shape) * scale).astype(F)


def steps_of(matrix):
    panels, quads, panel, quad = matrix.weights.shape
    unpacked = matrix.weights.swapaxes(1, 2).reshape(panels * panel, quads * quad)
    return unpacked[: matrix.n_out, : matrix.n_in].astype(np.int64)


def plain_linear(matrix, x, base=None):
    lowest = np.minimum(x.min(1, keepdims=True), 0)
    span = np.maximum(x.max(1, keepdims=True), 0) - lowest
    usable = (span > 1e-20) & (span < 1e30)
    x, lowest, span = np.where(usable, x, 0), np.where(usable, lowest, 0), np.where(usable, span, 0)
    codes = ((x - lowest) * (F(127) / np.where(usable, span, 1)) + F(0.5)).astype(np.int64)
    steps = steps_of(matrix)
    sums = span / F(127) * (codes @ steps.T).astype(F) + lowest * steps.sum(1).astype(F)
    return (matrix.bias if base is None else base) + matrix.scales * sums


def plain_tanh(x):
    x = np.clip(x, F(-4.97), F(4.97))
    square = x * x
    above = x * (135135 + square * (17325 + square * (378 + square)))
    return above / (135135 + square * (62370 + square * (3150 + square * 28)))


def plain_sigmoid(x):
    return 0.5 + 0.5 * plain_tanh(0.5 * x)


def plain_lstm(layer, sentence):
    directions = []
    for way, inputs, recurrent in zip((1, -1), layer.inputs, layer.recurrents, strict=True):
        hidden = cell = np.zeros((1, recurrent.n_in), F)
        states = []
        for word in sentence[::way]:
            gates = plain_linear(recurrent, hidden, plain_linear(inputs, word[None]))
            opening, forgetting, candidate, output = np.split(gates, 4, 1)
            cell = plain_sigmoid(forgetting) * cell + plain_sigmoid(opening) * plain_tanh(candidate)
            hidden = plain_sigmoid(output) * plain_tanh(cell)
            states.append(hidden[0])
        directions.append(np.array(states[::way]))
    return np.concatenate(directions, 1)


def plain_pointer(queries, keys, by_distance):
    places = np.arange(len(queries))
    distances = places - places[:, None]
    buckets = distances.clip(-layers.POINTER_NEAR, layers.POINTER_NEAR) + layers.POINTER_NEAR
    scores = queries @ keys.T / math.sqrt(keys.shape[1]) + by_distance[places[:, None], buckets]
    scores[abs(distances) > layers.POINTER_REACH] = -np.inf
    shares = np.exp(scores - scores.max(1, keepdims=True))
    shares /= shares.sum(1, keepdims=True)
    spread = np.zeros(by_distance.shape)
    np.add.at(spread, (places[:, None], buckets), shares * layers.POINTER_DISTANCE_SCALE)
    return shares @ keys, shares.T @ queries, spread


@given(seeds, sizes, sizes, sizes, scales, scales, st.booleans())
def test_a_product_equals_its_twin(rng, n_rows, n_in, n_out, x_scale, scale, has_base):
    matrix = pack(normal(rng, n_out, n_in, scale=scale), normal(rng, n_out))
    x = normal(rng, n_rows, n_in, scale=x_scale)
    base = normal(rng, n_rows, n_out) if has_base else None
    found = everywhere(lambda kernels: kernels.linear(matrix, x, base))
    np.testing.assert_array_equal(found, plain_linear(matrix, x, base))


@pytest.mark.parametrize(
    "weights", [[1], [-1], [1, -1], [1, 1, 0, 0], [1, 1, 1, 0.996], [1, *[0] * 9]]
)
def test_the_largest_codes_and_weights_do_not_overflow(weights):
    matrix = pack(np.resize(np.array(weights, F), (33, 8192)))
    x = np.ones((7, 8192), F)
    found = everywhere(lambda kernels: kernels.linear(matrix, x))
    np.testing.assert_array_equal(found, plain_linear(matrix, x))


def test_a_row_that_is_not_finite_counts_as_zeros():
    matrix = pack(np.ones((2, 3)), np.array([1.0, 2.0]))
    x = np.array([[np.inf, 1, 1], [np.nan, 1, 1], [3e38, -3e38, 0]], F)
    assert everywhere(lambda kernels: kernels.linear(matrix, x)).tolist() == [[1, 2]] * 3


def test_rounding_changes_a_product_by_about_a_hundredth():
    rng = np.random.default_rng(0)
    weights, x = normal(rng, 100, 224), normal(rng, 50, 224)
    exact = x @ weights.T
    assert (Kernels().linear(pack(weights), x) - exact).std() < 0.02 * exact.std()


@settings(max_examples=20)
@given(seeds, all_lengths, sizes, st.integers(1, 37), scales)
@pytest.mark.parametrize("is_residual", [False, True])
def test_the_lstm_equals_its_twin_with_and_without_ready_gates(
    is_residual, rng, lengths, n_in, size, scale
):
    n_in = 2 * size if is_residual else n_in
    inputs = [pack(normal(rng, 4 * size, n_in), normal(rng, 4 * size)) for _ in range(2)]
    layer = BiLSTM(inputs, [pack(normal(rng, 4 * size, size)) for _ in range(2)], is_residual)
    x = normal(rng, lengths.sum(), n_in, scale=scale)
    expected = np.concatenate([plain_lstm(layer, s) for s in np.split(x, lengths.cumsum()[:-1])])
    expected += x if is_residual else 0
    np.testing.assert_array_equal(everywhere(lambda k: k.lstm(layer, x, lengths)), expected)

    types, rows = x[::-1].copy(), np.arange(len(x))[::-1].copy()
    gates = np.hstack(Kernels().input_gates(layer, types))
    found = everywhere(lambda kernels: kernels.lstm_from_gates(layer, types, gates, rows, lengths))
    np.testing.assert_array_equal(found, expected)


@settings(max_examples=25)
@given(seeds, st.lists(st.sampled_from([1, 2, 17, 18, 40, 97, 98, 210]), min_size=1, max_size=3))
def test_pointers_equal_their_twin(rng, lengths):
    count, size, lengths = rng.integers(1, 4), int(rng.integers(1, 70)), np.array(lengths)
    scale = rng.choice([0, 1, 4])
    x = normal(rng, lengths.sum(), count, 2 * size + layers.POINTER_DISTANCES, scale=scale)
    flat = x.reshape(len(x), -1)
    found = everywhere(lambda kernels: np.concatenate(kernels.pointers(flat, size, lengths), 1))
    expected = []
    for sentence in np.split(x.astype(float), lengths.cumsum()[:-1]):
        own = [plain_pointer(*np.split(sentence[:, i], [size, 2 * size], 1)) for i in range(count)]
        expected.append(np.hstack([np.hstack(part) for part in zip(*own, strict=True)]))
    np.testing.assert_allclose(found, np.concatenate(expected), atol=1e-3)


@settings(max_examples=25)
@given(seeds, st.lists(st.sampled_from([1, 2, 17, 47, 48, 96, 97]), min_size=1, max_size=8), sizes)
def test_layers_that_run_together_equal_those_layers_one_by_one(rng, lengths, n_in):
    lengths, size, plain = np.array(lengths), int(rng.integers(1, 40)), Kernels("portable")
    x, width = normal(rng, lengths.sum(), n_in), 2 * (2 * size + layers.POINTER_DISTANCES)
    output = normal(rng, n_in, width, scale=0.1), normal(rng, n_in)
    layer = PointerLayer.of(size, pack(normal(rng, width, n_in)), *output)
    found = plain.pointers(plain_linear(layer.projection, x), size, lengths)
    total = plain_linear(layer.queries, found.queries, plain_linear(layer.keys, found.keys))
    expected = x + plain_tanh(plain_linear(layer.distances, found.distances, total))

    def pointed(kernels):
        kernels.add_pointed_at(layer, copy := x.copy(), lengths)
        return copy

    np.testing.assert_array_equal(everywhere(pointed), expected)

    hidden, last = pack(normal(rng, size, 2 * n_in)), pack(normal(rng, 35, size), normal(rng, 35))
    following = np.roll(x, -1, 0)
    following[lengths.cumsum() - 1] = 0
    expected = plain_linear(last, plain.gelu(plain_linear(hidden, np.hstack([x, following]))))
    scores = everywhere(lambda kernels: kernels.score_pairs(hidden, last, x, lengths))
    np.testing.assert_array_equal(scores, expected)


@given(seeds, all_lengths, st.integers(1, 6), sizes, st.sampled_from([0.0, 0.3, 100.0]))
def test_the_character_encoder_equals_its_twin(rng, lengths, window, n_features, scale):
    embeddings, bias = normal(rng, 9, 5), normal(rng, n_features)
    weights = normal(rng, n_features, window * 5, scale=scale)
    layer, characters = (
        CharacterCNN.of(embeddings, weights, bias),
        rng.integers(9, size=sum(lengths)),
    )
    expected = []
    for word in np.split(characters, lengths.cumsum()[:-1]):
        padded = np.pad(word, window // 2)
        windows = [embeddings[padded[i : i + window]].ravel() for i in range(len(word))]
        expected.append(np.tanh((np.array(windows, float) @ weights.T + bias).max(0)))
    found = everywhere(lambda kernels: kernels.characters(layer, characters, lengths))
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_tanh_and_gelu_are_close_to_the_real_functions():
    x = np.array([[*np.linspace(-9, 9, 1001), 0, 1e-30, 1e9, -1e9]], F)
    np.testing.assert_allclose(everywhere(lambda k: k.tanh(x.copy())), np.tanh(x), atol=1e-4)
    gelu = [value / 2 * (1 + math.erf(value / math.sqrt(2))) for value in x[0, :-2].tolist()]
    found = everywhere(lambda kernels: kernels.gelu(x[:, :-2].copy()))
    np.testing.assert_allclose(found[0], gelu, atol=1e-3)


def test_shapes_that_do_not_fit_are_refused_before_the_c_code_runs():
    kernels, x = Kernels(), np.zeros((3, 2), F)
    layer = BiLSTM([pack(np.ones((4, 2)))] * 2, [pack(np.ones((4, 1)))] * 2)
    letters = CharacterCNN.of(np.ones((2, 1)), np.ones((1, 1)), np.ones(1))
    for call in (
        lambda: kernels.linear(pack(np.ones((2, 3))), x),
        lambda: kernels.lstm(layer, x, np.array([4])),
        lambda: kernels.lstm(layer, x, np.array([4, -1])),
        lambda: kernels.lstm_from_gates(
            layer, x, np.zeros((3, 8), F), np.array([3]), np.array([1])
        ),
        lambda: kernels.score_pairs(layer.inputs[0], layer.inputs[0], x, np.array([3])),
        lambda: PointerLayer.of(1, pack(np.ones((35, 2))), np.ones((3, 35)), np.ones(3)),
        lambda: BiLSTM([pack(np.ones((4, 3)))] * 2, layer.recurrents, is_residual=True),
        lambda: kernels.pointers(x, 1, np.array([3])),
        lambda: kernels.characters(letters, np.array([2]), np.array([1])),
        lambda: BiLSTM(layer.inputs, layer.inputs),
    ):
        with pytest.raises(ValueError, match="do not fit"):
            call()


def test_the_environment_chooses_an_instruction_set(monkeypatch):
    monkeypatch.setenv("STRUCTKIT_INSTRUCTIONS", "Portable")
    assert Kernels().name == "portable"
    monkeypatch.setenv("STRUCTKIT_INSTRUCTIONS", "mmx")
    with pytest.raises(UsageError, match="portable"):
        Kernels()


def test_a_buffer_is_used_again_only_when_no_slice_of_it_is_left():
    buffers = Buffers()
    corner = buffers.empty(300, 300)[:1, :1]
    address, other = corner.ctypes.data, buffers.empty(300, 300)
    assert other.ctypes.data != address
    del corner
    assert buffers.empty(300, 300).ctypes.data == address
