import pickle
import random
from collections import Counter
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, RepeatedStratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC
from srk_oracle import rule_counts

from structkit.core.base.archive import load_model, save_model
from structkit.core.base.errors import InputError
from structkit.core.base.reporting import SILENT
from structkit.core.formats.pairs import read_pairs
from structkit.core.srk import StringRewritingKernel, families, gram_matrix, selection
from structkit.core.srk.calibration import calibrate
from structkit.core.srk.config import ClassifierConfig
from structkit.core.srk.corpus import encode
from structkit.core.srk.design import Design
from structkit.core.srk.explanation import Change, Terms, weigh_changes
from structkit.core.srk.families import (
    CHANGED,
    DELETED,
    EXCHANGED,
    INSERTED,
    Edits,
    RewritingRules,
    blocks,
)
from structkit.core.srk.model_file import load_classifier, save_classifier
from structkit.core.srk.overlap import longest_common_subsequence, measure_overlap
from structkit.core.srk.solver import SVMProblem, solve
from structkit.core.srk.training import train
from structkit.core.structures.pair import Pair

STORED = Path(__file__).parent.parent / "stored"
PLAIN = ClassifierConfig(stem=False)
REWRITINGS = {
    "kept": lambda words: words,
    "reversed": lambda words: words[::-1],
    "swapped": lambda words: [words[1], words[0], words[3], words[2]],
}


def rewritten(n, labels, seed):
    """Pairs whose label is the order of their words, which unigrams cannot see."""
    rng = random.Random(seed)
    sources = [[f"w{i}" for i in rng.sample(range(30), 4)] for _ in range(n)]
    labelled = zip(sources, labels * n, strict=False)
    return [Pair(words, REWRITINGS[label](words), label) for words, label in labelled]


def noisy(n, labels, seed):
    rng = random.Random(seed)
    sentences = ([rng.choices("abcde", k=rng.randint(0, 6)) for _ in "st"] for _ in range(n))
    return [Pair(*sides, label) for sides, label in zip(sentences, labels * n, strict=False)]


def plain_features(family, source, target):
    """A pair's features from their definition, as the rows of numbers that the families use."""
    if isinstance(family, RewritingRules):
        values = {}
        for (left, right, links), count in rule_counts(source, target, family.k).items():
            left = [-dict(links)[i] if word is None else word for i, word in enumerate(left, 1)]
            right = [-1 if word is None else word for word in right]
            values[*left, *right] = count * family.lam ** len(links)
        norm = np.linalg.norm(list(values.values())) if family.normalize else 1
        return {rule: value / norm for rule, value in values.items()}
    deleted, inserted = Counter(source) - Counter(target), Counter(target) - Counter(source)
    kinds = [
        (1, [(DELETED, w, -1) for w in deleted] + [(INSERTED, w, -1) for w in inserted]),
        (0.5, [(CHANGED, w, -1) for w in deleted + inserted]),
        (2, [(EXCHANGED, *sorted(words)) for words in product(deleted, inserted)]),
    ]
    return {edit: (square / len(edits)) ** 0.5 for square, edits in kinds for edit in edits}


@pytest.mark.parametrize(
    "family", [Edits(), RewritingRules(1, 1, True), RewritingRules(3, 0.5, False)], ids=str
)
@pytest.mark.parametrize(
    ("most_values", "most_features"), [(10**6, 10**6), (90, 10**6), (10**6, 9)]
)
def test_selection_keeps_the_most_common_features(monkeypatch, family, most_values, most_features):
    monkeypatch.setattr(families, "_BLOCK_FEATURES", 40)
    monkeypatch.setattr(selection, "_MOST_FEATURES", most_features)
    corpus, _ = encode(noisy(60, "x", 0), PLAIN, {})
    plain = [plain_features(family, *map(corpus.sentence, (2 * i, 2 * i + 1))) for i in range(60)]
    counts = Counter(feature for features in plain for feature in features)

    chosen = selection.select_features(family, blocks(family, corpus), 2, most_values, threads=2)

    kept = list(map(tuple, chosen.features.tolist()))
    least = 2 if most_values == most_features else min(map(counts.get, kept), default=61)
    assert kept == sorted(feature for feature, count in counts.items() if count >= least)
    assert chosen.values.nnz <= most_values and len(kept) <= most_features
    expected = [[features.get(feature, 0) for feature in kept] for features in plain]
    assert_allclose(chosen.values.toarray(), expected, rtol=1e-6)


def test_colliding_hashes_let_no_rare_feature_in(monkeypatch):
    family = RewritingRules(2, 1, True)
    parts = blocks(family, encode(noisy(30, "x", 0), PLAIN, {})[0])
    expected = selection.select_features(family, parts, 2, 10**6, 1).features
    monkeypatch.setattr(selection, "_MOST_COUNTERS", 3)
    assert_array_equal(selection.select_features(family, parts, 2, 10**6, 1).features, expected)


@given(st.lists(st.integers(0, 3), max_size=70), st.lists(st.integers(0, 3), max_size=12))
def test_the_common_subsequence_equals_the_usual_table(first, second):
    table = np.zeros((len(first) + 1, len(second) + 1), int)
    for (i, a), (j, b) in product(enumerate(first), enumerate(second)):
        table[i + 1, j + 1] = max(table[i, j] + (a == b), table[i, j + 1], table[i + 1, j])
    assert longest_common_subsequence(first, second) == table[-1, -1]


def test_the_overlap_measures_of_one_pair():
    corpus, words = encode([Pair("a b cat 7", "cats a b"), Pair("", "")], PLAIN, {})
    measures, empty = measure_overlap(corpus, list(words), np.array([1.0, 1.0, 4.0]))
    major = [2 / 4, 2 / 3, 2 / 10, 2 / 6, 4 / 6, 4 / 6, 8 / 16, 4 / 12, 2 / 10]
    minor = [
        1 / 3,
        1 / 2,
        0,
        0,
        2 / 4,
        2 / 3,
        np.log(5) / 3,
        np.log(4) / 3,
        np.log(5 / 4),
        0.5,
        0,
        0,
    ]
    assert_allclose(measures, [*major, *(0.7 * np.array(minor))])
    assert not empty.any()


@pytest.mark.parametrize("one_sided", [True, False])
def test_the_solver_agrees_with_scikit_learn(one_sided):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(50, 9)) * (rng.random((50, 9)) < 0.5)).astype(np.float32)
    rows, usable = np.arange(10, 50), np.array([1] * 8 + [0], np.float32)
    y, costs = np.sign(X[rows, 0] + rng.normal(size=40)), rng.uniform(0.5, 2, 40)
    problem = SVMProblem(csr_array(X), rows, usable, y, costs, one_sided)
    for C, solution in zip([0.01, 0.3], solve(problem, [0.01, 0.3], 0, 1e-7), strict=True):
        peer = LinearSVC(C=C, dual=False, tol=1e-9) if one_sided else Ridge(alpha=1 / (2 * C))
        peer.set_params(fit_intercept=False).fit(X[rows, :8].astype(float), y, costs)
        assert solution.converged
        assert_allclose(solution.weights, [*peer.coef_.ravel(), 0], atol=1e-5)


@pytest.mark.parametrize("normalize", [True, False])
def test_the_scorer_gives_what_the_training_matrix_gives(normalize):
    pairs = [*noisy(40, "x", 0), Pair(["a", "once"], ["only", "a"])]
    config = ClassifierConfig(k="1-3", lam=0.7, normalize=normalize, edits=3, overlap=2)
    design = Design(pairs, config, 1, SILENT)
    weights = np.random.default_rng(0).normal(size=(design.matrix.shape[1], 2))
    weights *= design.usable_columns(2, None)[:, None]
    scores = design.scorer(weights, 2).score(pairs).values
    assert_allclose(scores, design.matrix @ weights, atol=1e-4)


@pytest.mark.parametrize("labels", [["kept", "reversed"], list(REWRITINGS)])
@pytest.mark.parametrize("normalize", [True, False])
def test_word_order_is_learnt_and_explained(labels, normalize):
    config = ClassifierConfig(repeats=1, normalize=normalize, choose_k=True, overlap=0, C=(1, 16))
    classifier = train(rewritten(45, labels, 0), config)
    held_out = rewritten(20, labels, 1)
    decisions = list(classifier.decide(held_out, explain=True))
    assert [d.label for d in decisions] == [p.label for p in held_out]
    assert max(classifier.summary["k"]) > 1
    assert list(map(str, decisions[1].explanation.changes)) == ["(word order)"]


def test_cross_validation_tells_what_training_on_each_fold_gives():
    pairs = noisy(150, "xy", 2)
    config = ClassifierConfig(k="1-3", C=(0.5,), folds=3, repeats=1, overlap=0)
    y = np.array([p.label for p in pairs])
    right = 0
    for seen, held in RepeatedStratifiedKFold(n_splits=3, n_repeats=1, random_state=1).split(y, y):
        decisions = train([pairs[i] for i in seen], config).decide(pairs[i] for i in held)
        right += sum(y[held] == [d.label for d in decisions])
    accuracy = train(pairs, config).summary["cross_validated_accuracy"]
    assert accuracy == pytest.approx(
        100 * right / 150, abs=1.5
    )  # the solver stops near the optimum


def test_balancing_gives_a_rare_class_more_decisions():
    seen, new = noisy(60, "xxxxxy", 0), noisy(40, "x", 1)
    rare = []
    for balanced in (False, True):
        classifier = train(seen, ClassifierConfig(C=(0.01,), repeats=1, balanced=balanced))
        rare.append(sum(d.label == "y" for d in classifier.decide(new)))
    assert rare[0] == 0 < rare[1]


@pytest.mark.parametrize(
    ("factors", "balanced"), [([1, 1], False), ([1, 1, 1], False), ([1, 4, 9], True)]
)
def test_calibration_recovers_known_probabilities(factors, balanced):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(20_000, len(factors)))
    truth = np.array(factors) / (1 + np.exp(1 - 3 * scores))
    truth /= truth.sum(axis=1, keepdims=True)
    gold = (rng.random((len(truth), 1)) > truth.cumsum(axis=1)).sum(axis=1)
    found = np.exp(calibrate(scores, gold, balanced).log_probabilities(scores))
    assert np.abs(found - truth).mean() < 0.01


def test_noise_gives_the_classes_frequencies_as_probabilities():
    classifier = train(noisy(400, "xxxxxyyyz", 0), ClassifierConfig(k="1-2", repeats=1))
    found = np.array([d.probabilities for d in classifier.decide(noisy(100, "x", 1))])
    assert_allclose(found.mean(axis=0), [5 / 9, 3 / 9, 1 / 9], atol=0.04)
    assert found.max() < 0.8


def test_regression_predicts_on_the_labels_scale_and_within_their_range():
    def graded(n, seed):
        pairs = noisy(n, "x", seed)
        shared = [(Counter(p.source) & Counter(p.target)).total() for p in pairs]
        return [replace(p, label=str(100 + 10 * n)) for p, n in zip(pairs, shared, strict=True)]

    classifier, new = train(graded(300, 0), ClassifierConfig(regress=True)), graded(50, 1)
    predicted = [d.label for d in classifier.decide(new)]
    assert_allclose(predicted, [float(p.label) for p in new], atol=5)
    assert min(predicted) == 100


def test_terms_are_shared_among_the_changed_words():
    pair = Pair("the man is here now", "the woman is not now here")
    corpus, w = encode([pair], PLAIN, {})
    edits = [[INSERTED, w["not"], -1], [EXCHANGED, w["man"], w["not"]], [CHANGED, w["woman"], -1]]
    rules = [
        [-1, w["man"], -1, w["woman"]],
        [w["the"], w["here"], w["not"], w["now"]],
        [-2, -1, -1, -1],
        [-1, -2, -1, -1],
    ]
    terms = [
        Terms(np.array(edits), np.array([8.0, 2.0, -4.0]), are_rules=False),
        Terms(np.array(rules), np.array([1.0, 16.0, 0.5, 100.0])),
    ]
    changes = [(str(c), c.weight) for c in weigh_changes(corpus, 0, terms, PLAIN)]
    assert changes == [("∅ → not", 25), ("man → woman", -2), ("(word order)", 0.5)]


@pytest.mark.parametrize("labels", ["xy", "xyz"])
def test_every_term_that_names_a_changed_word_is_in_the_explanation(labels):
    classifier = train(noisy(40, labels, 0), ClassifierConfig(k=1, C=(1,), repeats=1))
    new = noisy(20, labels, 1)
    scores = classifier.scorer.score(new)
    for i, decision in enumerate(classifier.decide(new, explain=True)):
        source, target = (Counter(scores.corpus.sentence(2 * i + side)) for side in (0, 1))
        machine = labels.index(decision.label) if len(labels) > 2 else 0
        expected = sum(
            weight
            for terms in scores.terms(i, machine)
            for feature, weight in zip(terms.features.tolist(), terms.weights, strict=True)
            if any(source[word] != target[word] for word in feature)
        )
        assert decision.explanation.rewriting == pytest.approx(expected)


def test_a_change_is_spelt_so_that_words_stay_words():
    assert str(Change(("=A1", "∅"), ("a\tb", ""), 0)) == "\\=A1 \\∅ → a␣b \\"


def test_a_pair_with_too_many_rules_is_decided_by_its_other_features():
    repeated = Pair(["a"] * 12, ["a"] * 12, "x")
    pairs = [repeated, Pair(list("abcdefgh"), list("hgfedcba"), "y")] * 2
    decisions = train(pairs, ClassifierConfig(k=8, C=(1,))).decide(pairs[:2])
    assert [(d.label, d.complete) for d in decisions] == [("x", False), ("y", True)]
    with pytest.raises(InputError, match="too many re-writing rules"):
        train(pairs, ClassifierConfig(k=8, method="features"))


@pytest.mark.parametrize("min_pairs", [2, 3])
def test_a_model_holds_nothing_that_too_few_pairs_have(tmp_path, min_pairs):
    rare = [Pair("a zorblat b zorblat", "zorblat b a", "x")] * (min_pairs - 1)
    pairs = rare + noisy(30, "xy", 0)
    classifier = train(pairs, ClassifierConfig(min_pairs=min_pairs, repeats=1))
    save_classifier(tmp_path / "m", classifier)
    archive = load_model(tmp_path / "m", "srk")
    assert "zorblat" not in str(archive.manifest)
    assert archive.manifest["words"] == list("abcde")
    corpus, _ = encode(pairs, PLAIN, {word: n for n, word in enumerate("abcde")})
    sides = [(corpus.sentence(2 * i), corpus.sentence(2 * i + 1)) for i in range(len(pairs))]
    for family in (known.family for known in classifier.scorer.families):
        counts = Counter(feature for pair in sides for feature in plain_features(family, *pair))
        stored = list(map(tuple, archive.arrays[f"{family.name}.features"].tolist()))
        assert stored == sorted(stored)
        assert all(counts[feature] >= min_pairs for feature in stored)
    assert list(load_classifier(tmp_path / "m").decide(pairs)) == list(classifier.decide(pairs))


def spelt_sides(scorer):
    """The words that each side of each rule spells."""
    rules = (
        known.features for known in scorer.families if isinstance(known.family, RewritingRules)
    )
    sides = (side for features in rules for half in np.hsplit(features, 2) for side in half)
    return {" ".join(scorer.words[word] for word in side if word >= 0) for side in sides}


@pytest.mark.parametrize("reverse", [False, True])
def test_a_pair_that_is_repeated_stays_out_of_the_model(reverse):
    sides = ["zed owes yan money", "zed owes a b"]
    again = [side.upper() for side in (reversed(sides) if reverse else sides)]
    pairs = [Pair(*sides, "x"), Pair(*again, "x"), *noisy(30, "xy", 0)]
    assert train(pairs, ClassifierConfig(C=(1,), repeats=1)).scorer.words == list("abcde")


def test_a_sentence_that_several_pairs_share_is_not_spelt_out():
    premises = [Pair("zed paid yan cash", f"a b c {end}", "x") for end in "cde"]
    recurring = [Pair(f"red fox {end}", f"a b {end}", "y") for end in "cd"]
    pairs = premises + recurring + noisy(30, "xy", 0)
    spelt = spelt_sides(train(pairs, ClassifierConfig(C=(1,), repeats=1)).scorer)
    assert {side for side in spelt if "yan" in side} == {"yan"}
    assert "red fox" in spelt


@pytest.mark.parametrize(
    ("name", "scores"),
    [
        ("v1/srk", [0.317801, -0.295906]),
        ("v2/srk", [1.181565, -0.704999]),
        ("v2/srk-scores", [4.421390, 1.999284]),
    ],
)
def test_a_stored_model_still_predicts_the_same(samples, name, scores):
    decisions = load_classifier(STORED / f"{name}.model").decide(
        read_pairs(samples / "srk/test.tsv")
    )
    assert_allclose([d.score for d in decisions][::4], scores, atol=1e-6)


def test_the_terms_of_a_model_of_support_pairs_sum_to_its_kernel(samples):
    scorer = load_classifier(STORED / "v1/srk.model").scorer
    scorer = replace(scorer, overlap=0 * scorer.overlap)
    scores = scorer.score(list(read_pairs(samples / "srk/test.tsv")))
    sums = [sum(terms.weights.sum() for terms in scores.terms(i, 0)) for i in range(8)]
    assert_allclose(scorer.bias + sums, scores.values[:, 0])


@pytest.mark.parametrize(
    ("version", "part", "damage"),
    [
        ("v1", "tokens", lambda a: a + 10**6),
        ("v1", "tokens", lambda a: -a),
        ("v1", "offsets", lambda a: a * 2),
        ("v1", "offsets", lambda a: a[::-1]),
        ("v1", "support", lambda a: a[1:]),
        ("v1", "lengths", lambda _: [[0, 1.0]]),
        ("v1", "words", lambda words: words[:3]),
        ("v1", "classes", lambda _: [1, 2]),
        ("v1", "config", lambda config: {**config, "lam": -1}),
        ("v2", "rules_2.features", lambda a: a[:, 1:]),
        ("v2", "rules_2.features", lambda a: 0 * a),
        ("v2", "edits.weights", lambda a: a[1:]),
        ("v2", "centre", lambda a: a[1:]),
        ("v2", "rule_lengths", lambda _: [0]),
        ("v2", "classes", lambda classes: [*classes, "third"]),
        ("v2", "score_range", lambda _: [0, 1]),
    ],
)
def test_a_damaged_model_is_refused(version, part, damage, tmp_path):
    archive = load_model(STORED / version / "srk.model", "srk")
    parts = archive.arrays if part in archive.arrays else archive.manifest
    parts[part] = damage(parts[part])
    save_model(tmp_path / "m", "srk", archive.manifest, archive.arrays)
    with pytest.raises(InputError, match="damaged"):
        load_classifier(tmp_path / "m")


@pytest.mark.parametrize("container", [list, np.array])
def test_the_transformer_works_in_a_pipeline_under_grid_search(container):
    pairs = rewritten(40, ["kept", "reversed"], 0)
    X = container([(" ".join(p.source), " ".join(p.target)) for p in pairs])
    y = [p.label for p in pairs]
    pipeline = make_pipeline(StringRewritingKernel(), SVC(kernel="precomputed"))
    grid = {"stringrewritingkernel__k": [1, "1-3"], "svc__C": [1, 10]}
    search = GridSearchCV(pipeline, grid, cv=3, error_score="raise").fit(X[:30], y[:30])
    assert search.best_params_["stringrewritingkernel__k"] == "1-3"
    assert pickle.loads(pickle.dumps(search)).score(X[30:], y[30:]) == 1
    kernel = StringRewritingKernel(k=2, lam=0.5, normalize=False).fit(X[:30])
    assert_allclose(kernel.transform(X[30:]), gram_matrix(X[30:], X[:30], k=2, lam=0.5))
