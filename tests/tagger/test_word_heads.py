"""The heads for spans, features and lemmas, on scores that no network made."""

import re
from itertools import product

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from structkit.core.metrics.labels import find_spans
from structkit.core.structures.batch import Batch
from structkit.core.structures.columns import Column
from structkit.core.tagger._choices import best_labels
from structkit.core.tagger.heads.entities import EntityHead
from structkit.core.tagger.heads.feats import FeatsHead, attribute_values
from structkit.core.tagger.lemmatiser import Analysis, LemmaTable, Lemmatiser
from structkit.core.tagger.prediction import Annotation
from structkit.core.tagger.schema import Schema, Task
from structkit.core.tagger.scores import Scores, Transitions
from structkit.core.tagger.span_scheme import SpanScheme, as_bio

# Each scheme's positions for spans of 1, 2 and 3 words, and the pattern of a run of one type.
SCHEMES = {
    "BIO": (["B", "BI", "BII"], "(BI*)+"),
    "BIOES": (["S", "BE", "BIE"], "(S|BI*E)+"),
    "BILOU": (["U", "BL", "BIL"], "(U|BI*L)+"),
    "BMES": (["S", "BE", "BME"], "(S|BM*E)+"),
    "IOE": (["E", "IE", "IIE"], "(I*E)+"),
    "IOB1": (["I", "II", "IIIB"], "I[IB]*"),
}
SPELLINGS = ["{at}-{kind}", "{kind}-{at}", "{at}_{kind}"]


def training_labels(name, spelling):
    spans = SCHEMES[name][0]
    return [[*(spelling.format(at=at, kind=k) for at in s), "O"] for s in spans for k in "XY"]


def is_valid(labels, name):
    text = "".join(label for label in labels)
    positions, kinds = re.sub("[^BIEMSULO]", "", text), re.sub("[^XYO]", "", text)
    runs = re.finditer("X+|Y+", kinds)
    return all(re.fullmatch(SCHEMES[name][1], positions[run.start() : run.end()]) for run in runs)


@pytest.mark.parametrize("crf", [False, True])
@pytest.mark.parametrize("name", SCHEMES)
def test_spans_are_the_best_well_formed_sequence(name, crf):
    rng = np.random.default_rng(1)
    for spelling in SPELLINGS:
        training = training_labels(name, spelling)
        labels = sorted({label for own in training for label in own})
        head = EntityHead(Task("label1", crf=crf, labels=labels), SpanScheme.of(training), True)
        size, lengths = len(labels), np.array([1, 3, 2, 3, 1, 2])
        shapes = [(size, size), size, size]
        steps = Transitions(*(crf * rng.normal(size=s).astype(np.float32) for s in shapes))
        matrix = rng.normal(size=(lengths.sum(), size)).astype(np.float32)
        scores = Scores({"label1": matrix}, lengths, {"label1": steps})
        annotation = Annotation.blank(Batch.of([["w"] * n for n in lengths]))
        head.annotate(scores, annotation)
        for own, found in zip(scores.sentences(), annotation.predictions(), strict=True):
            n, totals = len(found.words), {}
            for path in map(list, product(range(size), repeat=n)):
                if is_valid(spelt := tuple(labels[i] for i in path), name):
                    total = own["label1"][range(n), path].sum() + steps.first[path[0]]
                    totals[spelt] = total + steps.between[path[:-1], path[1:]].sum()
                    totals[spelt] += steps.last[path[-1]]
            ranked = [list(path) for path in sorted(totals, key=totals.get, reverse=True)]
            assert found.columns["label1"] == ranked[0]
            assert [other.value for other in head.topk(own, found, 4)] == ranked[:4]
            assert found.columns["entity"] == as_bio(ranked[0])
            entities = head.json_fields(found)["entities"]
            assert [(e["label"], *e["words"]) for e in entities] == find_spans(ranked[0])


@pytest.mark.parametrize("labels", [["NOUN", "O"], ["S", "M", "L"], ["U", "L", "L"], ["O", "O"]])
def test_other_labels_have_no_scheme(labels):
    assert SpanScheme.of([labels]) is None


def test_a_few_stray_labels_do_not_change_the_scheme():
    noisy = [["B-X", "I-X"]] * 9 + [["O", "I-X"]]
    assert not SpanScheme.of(noisy).allows("O", "I-X")


@given(st.integers(0, 1000), st.integers(1, 40))
def test_the_best_label_is_the_first_with_the_highest_score(seed, n_labels):
    scores = (
        np.random.default_rng(seed).integers(9, size=(20, 50)).astype(np.float32)[:, -n_labels:]
    )
    assert best_labels(scores).tolist() == scores.argmax(1).tolist()


@given(st.integers(0, 1000))
def test_feats_are_the_best_cell_that_the_tag_had(seed):
    cells = {"NOUN": ["A=1|B=1", "A=2|B=2", "A=1"], "VERB": ["B=2|C=1", "C=1"], "ADP": ["_"]}
    tasks = [Task(f"feats:{name}", labels=["_", "1", "2"]) for name in "ABC"]
    head = FeatsHead(Schema([], [Task("upos"), *tasks], [], [], feats=cells))
    rng = np.random.default_rng(seed)
    tags = rng.choice([*cells, "X"], 9).tolist()
    by_task = {task.name: rng.normal(size=(9, 3)).astype(np.float32) for task in tasks}
    annotation = Annotation.blank(Batch.of([["w"] * 9]))
    annotation.columns["upos"] = Column.of(tags)
    head.annotate(Scores(by_task, np.array([9])), annotation)
    for word, (tag, found) in enumerate(
        zip(tags, annotation.columns["feats"].tolist(), strict=True)
    ):
        allowed = cells.get(tag) or [cell for own in cells.values() for cell in own]
        totals = {
            cell: sum(
                by_task[f"feats:{n}"][word, int(attribute_values(cell).get(n, 0))] for n in "ABC"
            )
            for cell in allowed
        }
        assert found == max(totals, key=totals.get)


def lemmatiser(text):
    table = LemmaTable.of(Analysis(*entry.split("/")) for entry in text.split())
    return Lemmatiser(msgspec.convert(msgspec.to_builtins(table), LemmaTable))


@pytest.mark.parametrize(
    ("word", "tag", "feats", "lemma"),
    [
        ("saw", "VERB", "Past", "see"),
        ("saw", "NOUN", "Sing", "saw"),
        ("Saw", "VERB", "Past", "see"),
        ("spies", "NOUN", "Plur", "spy"),
        ("Fowls", "NOUN", "Plur", "fowl"),
        ("baked", "VERB", "Past", "bake"),  # by analogy it would be "bak", but "bake" is known
        ("parked", "VERB", "Past", "park"),
        ("gemacht", "VERB", "Part", "machen"),
        ("Lima", "PROPN", "Sing", "Lima"),
        ("s", "NOUN", "Plur", "s"),
        ("ouch", "INTJ", "_", "ouch"),
    ],
)
def test_lemmas_come_from_the_lexicon_or_from_an_edit_that_applies(word, tag, feats, lemma):
    known = lemmatiser(
        "saw/VERB/Past/see saw/NOUN/Sing/saw flies/NOUN/Plur/fly Owls/NOUN/Plur/owl "
        "walked/VERB/Past/walk talked/VERB/Past/talk hoped/VERB/Past/hope bake/VERB/Inf/bake "
        "gesagt/VERB/Part/sagen Oslo/PROPN/Sing/Oslo"
    )
    assert known.lemma(word, tag, feats) == lemma


WORDS = st.text("abAİß ́", min_size=1, max_size=5).filter(lambda word: word == word.strip())


@given(st.dictionaries(WORDS, WORDS, min_size=1), WORDS)
def test_a_known_word_keeps_its_lemma_and_any_word_gets_one(lemmas, word):
    known = Lemmatiser(LemmaTable.of(Analysis(f, "X", "_", own) for f, own in lemmas.items()))
    assert {form: known.lemma(form, "X", "_") for form in lemmas} == lemmas
    assert (lemma := known.lemma(word, "X", "_")) and lemma == lemma.strip()


def test_a_damaged_table_is_refused():
    stored = msgspec.to_builtins(LemmaTable.of([Analysis("a", "X", "_", "b")])) | {"tags": [1]}
    with pytest.raises(msgspec.ValidationError):
        msgspec.convert(stored, LemmaTable)
