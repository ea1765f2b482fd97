import pickle
import random
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV, RepeatedStratifiedKFold, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from srk_oracle import rule_counts

from structkit.core.base.archive import load_model, save_model
from structkit.core.base.errors import InputError
from structkit.core.formats.pairs import read_pairs
from structkit.core.srk import StringRewritingKernel, gram_matrix
from structkit.core.srk.classifier import Classifier
from structkit.core.srk.config import ClassifierConfig
from structkit.core.srk.explanation import WeightedRule
from structkit.core.srk.training import train
from structkit.core.structures.pair import Pair

STORED = Path(__file__).parent.parent / "stored/v1/srk.model"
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


def count_words(pairs):
    return np.array([[[s.count(w) for w in "abcdef"] for s in (p.source, p.target)] for p in pairs])


def full_kernel(rows, columns, k):
    def overlap(pairs):
        counts = count_words(pairs)
        seen_in = (count_words(columns) > 0).sum(axis=(0, 1))
        idf = np.log((2 * len(columns) + 1) / (seen_in + 1))
        shared = counts.min(axis=1, keepdims=True)
        return np.hstack([shared @ w / np.maximum(counts @ w, 1e-9) for w in (np.ones(6), idf)])

    cosines = k * gram_matrix(rows, columns, k=range(1, k + 1), normalize=True)
    return cosines + ClassifierConfig().overlap * overlap(rows) @ overlap(columns).T


@pytest.mark.parametrize("labels", [["kept", "reversed"], list(REWRITINGS)])
@pytest.mark.parametrize("normalize", [True, False])
def test_word_order_is_learnt_and_needs_a_k_above_one(labels, normalize):
    config = ClassifierConfig(repeats=1, normalize=normalize, C=(1, 16))
    classifier = train(rewritten(45, labels, 0), config)
    held_out = rewritten(20, labels, 1)
    assert [d.label for d in classifier.decide(held_out)] == [p.label for p in held_out]
    assert max(classifier.summary["k"]) > 1


@pytest.mark.parametrize("labels", ["xy", "xyz"])
def test_a_saved_model_scores_as_scikit_learn_does(labels, tmp_path):
    seen, new = noisy(40, labels, 0), [*noisy(15, labels, 1), Pair(list("fab"), list("cf"))]
    train(seen, ClassifierConfig(k="1-3", choose_k=False, C=(2,))).save(tmp_path / "m")
    svm = OneVsRestClassifier(SVC(C=2, kernel="precomputed"))
    svm.fit(full_kernel(seen, seen, 3), [p.label for p in seen])
    expected = svm.decision_function(full_kernel(new, seen, 3)).reshape(len(new), -1).max(axis=1)
    decisions = list(Classifier.load(tmp_path / "m").decide(new))
    assert_allclose([d.score for d in decisions], expected, atol=2e-3)
    assert [d.label for d in decisions] == list(svm.predict(full_kernel(new, seen, 3)))


def test_cross_validation_agrees_with_scikit_learn():
    pairs = noisy(60, "xy", 2)
    summary = train(pairs, ClassifierConfig(k="1-3", C=(0.5, 4), repeats=2, seed=3)).summary
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=3)
    y = [p.label for p in pairs]
    scores = {
        (k, C): cross_val_score(
            SVC(C=C, kernel="precomputed"), full_kernel(pairs, pairs, k), y, cv=folds
        ).mean()
        for k in (1, 2, 3)
        for C in (0.5, 4)
    }
    assert summary["cross_validated_accuracy"] == pytest.approx(100 * max(scores.values()))
    assert scores[summary["k"][-1], summary["C"]] == pytest.approx(max(scores.values()))


def test_balancing_gives_a_rare_class_more_decisions():
    seen, new = noisy(60, "xxxxxy", 0), noisy(40, "x", 1)
    rare = []
    for balanced in (False, True):
        classifier = train(seen, ClassifierConfig(C=(0.1, 0.2), repeats=1, balanced=balanced))
        rare.append(sum(d.label == "y" for d in classifier.decide(new)))
    assert rare[0] == 0 < rare[1]


@pytest.mark.parametrize(("labels", "normalize"), [("xy", True), ("xyz", True), ("xy", False)])
def test_the_rules_of_an_explanation_are_matched_and_sum_to_the_score(labels, normalize):
    config = ClassifierConfig(k="1-3", choose_k=False, C=(1,), lam=0.7, normalize=normalize)
    classifier, new = train(noisy(30, labels, 0), config), noisy(12, labels, 1)
    decisions = list(classifier.decide(new, n_rules=10_000))
    assert any(decision.rules for decision in decisions)
    for pair, decision, short in zip(new, decisions, classifier.decide(new, 2), strict=True):
        weights = [rule.weight for rule in decision.rules]
        assert decision.bias + decision.overlap + sum(weights) == pytest.approx(decision.score)
        assert weights == sorted(weights, key=abs, reverse=True)
        assert short.rules == decision.rules[:2]
        for rule in decision.rules:
            matched = rule_counts(pair.source, pair.target, len(rule.source))
            assert (rule.source, rule.target, rule.alignment) in matched


def test_an_explanation_says_when_it_leaves_rules_out():
    repeated = Pair(["a"] * 12, ["a"] * 12, "x")
    pairs = [repeated, Pair(list("abcdefgh"), list("abcdefgh"), "y")]
    (decision,) = train(pairs, ClassifierConfig(k=8, C=(1,))).decide([repeated], n_rules=3)
    assert decision.label == "x" and not decision.complete


def test_a_rule_is_spelt_so_that_words_stay_words():
    rule = WeightedRule((None, "wrote", None), (None, "by", None), ((1, 3), (3, 1)), 0)
    assert str(rule) == "* wrote * → * by * [1-3 3-1]"
    assert str(WeightedRule(("=A1", "*"), ("a\tb", ""), (), 0)) == "\\=A1 \\* → a␣b \\"


def test_the_stored_model_still_predicts_the_same(samples):
    decisions = list(Classifier.load(STORED).decide(read_pairs(samples / "srk/test.tsv")))
    assert [d.label for d in decisions] == ["same"] * 4 + ["different"] * 4
    assert_allclose([d.score for d in decisions[::4]], [0.317801, -0.295906], atol=1e-6)


@pytest.mark.parametrize(
    ("part", "damage"),
    [
        ("tokens", lambda a: a + 10**6),
        ("tokens", lambda a: -a),
        ("offsets", lambda a: a * 2),
        ("offsets", lambda a: a[::-1]),
        ("support", lambda a: a[1:]),
        ("bias", lambda a: a * np.nan),
        ("lengths", lambda _: [[0, 1.0]]),
        ("words", lambda words: words[:3]),
        ("classes", lambda _: [1, 2]),
        ("config", lambda config: {**config, "lam": -1}),
    ],
)
def test_a_damaged_model_is_refused(part, damage, tmp_path):
    archive = load_model(STORED, "srk")
    parts = archive.arrays if part in archive.arrays else archive.manifest
    parts[part] = damage(parts[part])
    save_model(tmp_path / "m", "srk", archive.manifest, archive.arrays)
    with pytest.raises(InputError, match="damaged"):
        Classifier.load(tmp_path / "m")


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


def test_the_manual_lists_every_config_key():
    manual = (STORED.parents[3] / "docs/srk.md").read_text("utf-8")
    table = manual.split("## Config keys")[1].split("\n## ")[0]
    keys = {line.split("`")[1] for line in table.splitlines() if line.startswith("| `")}
    assert keys == set(ClassifierConfig.__struct_fields__)
