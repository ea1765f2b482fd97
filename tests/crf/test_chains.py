"""The sparse chain's kernels against plain twins, and its optimiser against optimality."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice, pairwise, product

import numpy as np
import pytest
from scipy.special import logsumexp

from structkit.core.constraints.rule_files import RuleFiles
from structkit.core.crf.chains._kernels import best_paths, hash_texts
from structkit.core.crf.chains.config import ChainConfig
from structkit.core.crf.chains.constrained import SentenceProblems
from structkit.core.crf.chains.lbfgs import minimise
from structkit.core.crf.chains.likelihood import Likelihood
from structkit.core.crf.chains.model import ChainModel, TrainingColumns
from structkit.core.crf.chains.rule_scores import collect_rule_scores
from structkit.core.crf.chains.templates import Words, parse_template, word_shape
from structkit.core.structures.sentence import LabelledSentence

TEMPLATES = ["bias", "word", "lower(-1)+column2(+1)", "suffix1(2)"]


def corpus(labels, count, longest=3):
    random = np.random.default_rng(labels)
    return [
        LabelledSentence(
            random.choice(["a", "A", "ba", "é", "猫"], size).tolist(),
            [random.choice(["x", "y"], size).tolist()],
            random.integers(labels, size=size).tolist(),
        )
        for size in random.integers(1, longest + 1, count)
    ]


def plain_features(sentence):
    def at(column, i):
        return column[i] if 0 <= i < len(column) else None

    words, (tags,) = sentence.words, sentence.features
    lower, last = [word.lower() for word in words], [word[-1].lower() for word in words]
    return [
        [(0,), (1, words[i]), (2, at(lower, i - 1), at(tags, i + 1)), (3, at(last, i + 2))]
        for i in range(len(words))
    ]


def likelihood_of(sentences, labels, min_count=1, rules=None):
    gold = np.array([label for each in sentences for label in each.labels], np.uint16)
    templates = [parse_template(text, 1) for text in TEMPLATES]
    return Likelihood(Words(sentences), gold, labels, templates, min_count, rules)


def path_scores(scores, transitions):
    paths = list(product(range(len(transitions)), repeat=len(scores)))
    return {
        path: scores[range(len(path)), path].sum() + sum(transitions[p] for p in pairwise(path))
        for path in paths
    }


def test_keys_are_equal_just_where_the_features_are():
    sentences = corpus(2, 60, longest=5)
    words = Words(sentences)
    plain = [row for sentence in sentences for row in plain_features(sentence)]
    for number, text in enumerate(TEMPLATES):
        keys = words.keys(parse_template(text, 1)).tolist()
        features = [row[number] for row in plain]
        assert len(set(zip(keys, features, strict=True))) == len(set(keys)) == len(set(features))
    accents = Words([LabelledSentence(["é", "e\u0301"], [], ["O", "O"])])
    assert len(set(accents.keys(parse_template("word+shape", 0)))) == 1
    assert len(set(hash_texts(["", "\0", "\0\0", "ab", "ba"]))) == 5
    assert [word_shape(w) for w in ("McCoy", "(1999),", "猫", "é")] == ["XxXx", "(dddd),", "x", "x"]


@pytest.mark.parametrize("min_count", [1, 4, 1000])
def test_only_seen_pairs_of_features_frequent_enough_get_weights(min_count):
    sentences, seen = corpus(5, 30), {}
    for sentence in sentences:
        for features, label in zip(plain_features(sentence), sentence.labels, strict=True):
            for feature in features:
                seen.setdefault(feature, []).append(label)
    pairs = sum(len(set(labels)) for labels in seen.values() if len(labels) >= min_count)
    assert len(likelihood_of(sentences, 5, min_count).counts) == pairs + 25


@pytest.mark.parametrize(("labels", "min_count"), [(1, 1), (3, 1), (3, 4), (8, 1), (9, 2)])
def test_the_loss_and_its_gradient_equal_enumeration(labels, min_count, monkeypatch):
    monkeypatch.setattr("structkit.core.crf.chains.likelihood._WORDS_WORTH_A_THREAD", 5)
    sentences = corpus(labels, 25)
    likelihood, random = likelihood_of(sentences, labels, min_count), np.random.default_rng(0)
    columns = TrainingColumns(1, False, list(map(str, range(labels))), TEMPLATES)

    def enumerated(vector):
        model = ChainModel(columns, likelihood.weights(vector), ChainConfig())
        model.weights.check(columns)
        total = 0
        for each in sentences:
            scores = model.score(Words([each])).astype(float)
            paths = path_scores(scores, model.weights.transitions.astype(float))
            total += logsumexp(list(paths.values())) - paths[tuple(each.labels)]
        return total

    vector, direction = random.normal(size=(2, len(likelihood.counts))).astype(np.float32)
    slope = (enumerated(vector + direction / 200) - enumerated(vector - direction / 200)) * 100
    with ThreadPoolExecutor(3) as pool:
        for threads in (1, 3):
            loss, gradient = likelihood.loss(vector, pool, threads)
            assert loss == pytest.approx(enumerated(vector), rel=1e-5, abs=1e-4)
            assert gradient @ direction == pytest.approx(slope, rel=1e-3, abs=1e-2)
        loss, gradient = likelihood.loss(vector * 1000, pool, 1)
        assert np.isfinite(gradient).all() and loss >= enumerated(vector * 1000) * 0.9999 - 0.01


def one_word_rule(words, path):
    return 2 * sum(word != "a" or label == 0 for word, label in zip(words, path, strict=True))


def neighbour_rule(words, path):
    return -np.inf if (0, 1) in pairwise(path) else 0


def counting_rule(words, path):
    chosen = [label for word, label in zip(words, path, strict=True) if word == "ba"]
    return -np.inf if chosen.count(2) > 1 else 0


def weighted_neighbour_rule(words, path):
    return -1.5 * sum(a == 2 and b != 2 for a, b in pairwise(path))


RULES = {
    one_word_rule: '2 forall x: word(x, "a") -> label(x)@(L0)',
    neighbour_rule: "forall x, y: next(x, y) & label(x)@(L0) -> label(y)@(L0, L2).",
    counting_rule: 'atmost 1 x: word(x, "ba") & label(x)@(L2).',
    weighted_neighbour_rule: "1.5 forall x, y: next(x, y) & label(x)@(L2) -> label(y)@(L2)",
}


@pytest.mark.parametrize(("n_rules", "any_tied"), [(1, False), (2, False), (3, True), (4, True)])
def test_the_loss_under_rules_equals_enumeration(n_rules, any_tied, tmp_path):
    twins, names = list(RULES)[:n_rules], ["L0", "L1", "L2"]
    (tmp_path / "r.rules").write_text("\n".join(RULES[twin] for twin in twins))

    def added(sentence, path):
        return sum(twin(sentence.words, path) for twin in twins)

    sentences = [each for each in corpus(3, 40, longest=4) if added(each, each.labels) > -np.inf]
    named = [replace(each, labels=[names[n] for n in each.labels]) for each in sentences]
    problems = SentenceProblems("t.tsv", names, RuleFiles([tmp_path / "r.rules"]))
    rules = collect_rule_scores(problems.unscored(named), 3)
    assert bool(rules.tied) == any_tied and len(rules.words)
    likelihood = likelihood_of([sentences[number] for number in rules.order], 3, rules=rules)

    def enumerated(vector):
        columns = TrainingColumns(1, False, names, TEMPLATES)
        model = ChainModel(columns, likelihood.weights(vector), ChainConfig())
        total = 0
        for each in sentences:
            scores = model.score(Words([each])).astype(float)
            paths = path_scores(scores, model.weights.transitions.astype(float))
            paths = {path: score + added(each, path) for path, score in paths.items()}
            total += logsumexp(list(paths.values())) - paths[tuple(each.labels)]
        return total

    random = np.random.default_rng(0)
    vector, direction = random.normal(size=(2, len(likelihood.counts))).astype(np.float32)
    slope = (enumerated(vector + direction / 200) - enumerated(vector - direction / 200)) * 100
    with ThreadPoolExecutor(1) as pool:
        loss, gradient = likelihood.loss(vector, pool, 1)
    assert loss == pytest.approx(enumerated(vector), rel=1e-5)
    assert gradient @ direction == pytest.approx(slope, rel=1e-3, abs=1e-2)


@pytest.mark.parametrize("labels", [1, 2, 5])
def test_viterbi_finds_a_best_path_of_each_sentence(labels):
    random = np.random.default_rng(labels)
    cuts = np.cumsum([0, *random.integers(1, 5, 30)])
    scores = random.integers(-3, 3, (cuts[-1], labels)).astype(np.float32)
    transitions = random.integers(-3, 3, (labels, labels)).astype(np.float32)
    found = best_paths(scores, cuts, transitions)
    for first, last in pairwise(cuts):
        paths = path_scores(scores[first:last], transitions)
        assert paths[tuple(found[first:last])] == max(paths.values())


@pytest.mark.parametrize("l1", [0, 1.5])
def test_the_optimiser_reaches_a_point_that_no_weight_can_improve(l1):
    random = np.random.default_rng(0)
    matrix, target = random.normal(size=(30, 12)), random.normal(size=30)

    def objective(point):
        errors = matrix @ point - target
        return errors @ errors / 2, (matrix.T @ errors).astype(np.float32)

    scales = random.uniform(0.5, 2, 12).astype(np.float32)
    *_, (point, _) = islice(minimise(objective, scales, l1), 200)
    gradient, used = objective(point)[1], point != 0
    assert gradient[used] == pytest.approx(-l1 * np.sign(point[used]), abs=5e-3)
    assert (abs(gradient[~used]) <= l1).all() and used.all() == (l1 == 0)
