import json
import math
import pickle
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from srk_oracle import enumerated_matrix

from structkit.core.base import limits
from structkit.core.base.errors import InputError, UsageError
from structkit.core.srk import gram_matrix, kgram_kernel, string_rewriting_kernel
from structkit.core.srk.config import KernelConfig, parse_lengths
from structkit.core.srk.corpus import tokenize
from structkit.core.srk.gram import Gram
from structkit.core.srk.kernel import as_pairs

METHODS = ["auto", "features", "closed-form"]
sentences = st.lists(st.sampled_from(["a", "b", "c", "*"]), max_size=6)
corpora_of_pairs = st.lists(st.tuples(sentences, sentences), min_size=1, max_size=4)
lams = st.sampled_from([0, 0.3, 1, 1.5])


def random_pairs(n, words, size, seed=0):
    rng = random.Random(seed)
    return [[rng.choices(words, k=rng.randint(0, size)) for _ in "st"] for _ in range(n)]


def test_the_vectors_match_by_every_method(corpora):
    lines = (corpora / "srk/vectors/srk.jsonl").read_text("utf-8").splitlines()
    assert len(lines) == 84
    for case in map(json.loads, lines):
        expected = pytest.approx(case.pop("value"), rel=1e-9, abs=0)
        assert string_rewriting_kernel(**case) == expected
        rows, columns = [(case["s1"], case["t1"])], [(case["s2"], case["t2"])]
        for method in METHODS:
            value = gram_matrix(rows, columns, k=case["k"], lam=case["lam"], method=method).item()
            assert value == expected


@given(corpora_of_pairs, corpora_of_pairs, st.integers(1, 4), lams)
def test_every_method_equals_rule_enumeration(rows, columns, k, lam):
    expected = enumerated_matrix(rows, columns, k, lam)
    for method in METHODS:
        assert_allclose(gram_matrix(rows, columns, k=k, lam=lam, method=method), expected, 1e-12)
    assert_allclose(string_rewriting_kernel(*rows[0], *columns[0], k, lam), expected[0][0], 1e-12)


@given(corpora_of_pairs, lams, st.booleans(), st.sampled_from(METHODS))
def test_a_square_matrix_is_symmetric_and_positive_semi_definite(pairs, lam, normalize, method):
    settings = {"lam": lam, "normalize": normalize, "method": method}
    matrix = gram_matrix(pairs, **settings)
    assert_allclose(matrix, matrix.T, 1e-13)
    assert np.linalg.eigvalsh(matrix).min() >= -1e-12 * max(1, matrix.max())
    assert_allclose(matrix, gram_matrix(pairs, pairs, **settings), 1e-13)


@pytest.mark.parametrize("k", [1, 2, 3, 5, 7])
def test_the_methods_agree_over_many_blocks_and_threads(k):
    pairs = random_pairs(150, "abcdefgh", 12)
    listed = gram_matrix(pairs, k=k, method="features", threads=2)
    assert listed.any()
    assert_array_equal(listed, gram_matrix(pairs, k=k, method="closed-form", threads=2))
    assert_array_equal(listed[10:], gram_matrix(pairs[10:], pairs, k=k, threads=1))


def test_only_the_repetitive_pair_goes_to_the_closed_form():
    pairs = [(list("aaaaaaaaab"), list("baaaaaaaaa")), *random_pairs(20, "abcdefg", 12)]
    pairs.append((list("cdefghijkb"), list("bcdefghijk")))
    (index,) = Gram.of(as_pairs(pairs), KernelConfig(k=8)).indexes()
    assert not index.features.listed[0] and index.features.listed[-1]
    expected = gram_matrix(pairs, k=8, lam=0.5, normalize=True, method="closed-form")
    assert expected[0, -1] > 0
    assert_allclose(gram_matrix(pairs, k=8, lam=0.5, normalize=True), expected, 1e-12)
    assert_allclose(gram_matrix(pairs, pairs, k=8, lam=0.5, normalize=True), expected, 1e-12)


def test_pairs_past_the_budget_of_rules_go_to_the_closed_form(monkeypatch):
    pairs = random_pairs(200, "abc", 8)
    expected = gram_matrix(pairs, k=3)
    monkeypatch.setattr(limits, "KERNEL_RULES", 8_000)
    (index,) = Gram.of(as_pairs(pairs), KernelConfig(k=3)).indexes()
    assert 0 < index.features.listed.sum() < len(pairs)
    assert_array_equal(gram_matrix(pairs, k=3), expected)


@pytest.mark.parametrize("lam", [1, 0.5])
def test_the_polynomial_of_the_paper(lam):
    expected = 12 * lam**12 + 24 * lam**10 + 14 * lam**8 + 2 * lam**6
    assert kgram_kernel("abbccbb", "cbcbbcb", "abcccdd", "cbccdcd", lam) == expected


@pytest.mark.parametrize("other", ["cd", "de", "dc"])
def test_a_reordering_is_found_whatever_the_words(other):
    assert string_rewriting_kernel("ab", "ba", other, other[::-1], 2, 0.5) == 0.5**4


def test_tokens_may_be_any_hashable():
    assert string_rewriting_kernel([1, "1"], ["1", 1], [None, ()], [(), None], 2) == 1


def test_one_repeated_word_at_a_large_k():
    alignments = sum(math.comb(8, i) ** 2 * math.factorial(i) for i in range(9))
    words = ["x"] * 200
    assert string_rewriting_kernel(words, words, words, words, 8) == 193**4 * alignments
    assert gram_matrix([(words, words)], k=8).item() == 193**4 * alignments
    with pytest.raises(InputError, match="too many re-writing rules"):
        gram_matrix([(words, words)], k=8, method="features")


def test_a_long_sentence_is_listed_where_it_can_be_and_refused_where_not():
    words = [str(n) for n in range(3_000)]
    assert string_rewriting_kernel(words, words, words, words, 1) == 2 * 3_000**2
    with pytest.raises(InputError, match=r"pairs:2: this pair is too long for k = 12"):
        gram_matrix([("a", "b"), ("x " * 3_000, "x " * 3_000)], k=12)
    with pytest.raises(InputError, match="more than 10,000 tokens"):
        gram_matrix([("x " * 10_001, "x")])


@pytest.mark.parametrize(("k", "lam"), [(200, 1), (2, 1e200)])
def test_an_overflow_is_an_error(k, lam):
    with pytest.raises(InputError, match="too large"):
        string_rewriting_kernel(*["x" * 200] * 4, k, lam)


@pytest.mark.parametrize("method", METHODS)
def test_a_short_or_empty_sentence_gives_zero(method):
    pairs = [("", ""), ("a b c", ""), ("a", "a b c"), ("a b c", "b a c")]
    matrix = gram_matrix(pairs, k="2-3", normalize=True, method=method)
    assert_array_equal(matrix, np.diag([0, 0, 0, 1]))
    assert_array_equal(gram_matrix(pairs[:1], pairs, method=method), [[0, 0, 0, 0]])
    assert gram_matrix([], pairs).shape == (0, 4) and gram_matrix(pairs, []).shape == (4, 0)


def test_normalising_averages_the_cosines_and_counts_unshared_rules():
    rows, columns = [(list("abcx"), list("baxy"))], [(list("abd"), list("bad"))]
    cosines = []
    for k in (1, 2, 3):
        (aa, ab), (_, bb) = enumerated_matrix(rows + columns, rows + columns, k)
        cosines.append(ab / math.sqrt(aa * bb))
    assert_allclose(gram_matrix(rows, columns, k="1-4", normalize=True), [[sum(cosines) / 4]])


@pytest.mark.parametrize(
    ("sentence", "settings", "tokens"),
    [
        ("It's  $2.5!?", {}, ["it", "'", "s", "$", "2", ".", "5", "!", "?"]),
        ("Cafe\u0301 हिन्दी", {"lowercase": False}, ["Café", "हिन्दी"]),
        (["New York", "*"], {}, ["New York", "*"]),
        (" Ab \t c", {"chars": True}, ["a", "b", " ", "c"]),
        (["A", "b"], {"chars": True}, ["A", " ", "b"]),
    ],
)
def test_tokens(sentence, settings, tokens):
    assert list(tokenize(sentence, KernelConfig(**settings))) == tokens


def test_stemming_joins_the_forms_of_a_word():
    rows, columns = [("Cats", "running")], [("cat", "runs")]
    assert gram_matrix(rows, columns, k=1).item() == 0
    assert gram_matrix(rows, columns, k=1, stem=True).item() == 1


def test_lengths():
    assert (
        parse_lengths("2 - 4")
        == parse_lengths(range(2, 5))
        == parse_lengths(np.arange(2, 5))
        == (2, 3, 4)
    )
    assert parse_lengths("3,1") == (1, 3) and parse_lengths(np.int64(2)) == (2,)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"lam": -1}, "lam is negative"),
        ({"lam": math.nan}, "not a finite"),
        ({"lam": "0.5"}, "lam is not a number"),
        ({"threads": -1}, "threads cannot be -1"),
        ({"against": "train.tsv"}, "against is one string or path"),
        ({"method": "quick"}, "unknown method"),
        *(({"k": k}, "k cannot be") for k in (0, -1, 1.5, "4-1", "", [], "1-99999999")),
    ],
)
def test_bad_settings_name_their_cause(settings, cause):
    with pytest.raises(UsageError, match=cause):
        gram_matrix([("a", "b")], **settings)


@pytest.mark.parametrize(
    "item",
    [
        "ab",
        ("a", "b", "c"),
        ("a", math.nan),
        {"source": "a"},
        3,
        (b"a", b"b"),
        {"a", "b"},
        ({"a"}, "b"),
    ],
)
def test_what_is_not_a_pair_is_named(item):
    with pytest.raises(InputError, match="pairs:2: "):
        gram_matrix([("a", "b"), item])


def test_a_pickled_gram_lists_its_rules_again():
    gram = Gram.of(as_pairs(random_pairs(5, "abc", 6)), KernelConfig())
    assert_array_equal(gram.matrix(), pickle.loads(pickle.dumps(gram)).matrix())
