from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from random_trees import dependency_trees
from tiny_parser import settings, treebanks

from structkit.core.structures.dependency_tree import find_cycle
from structkit.core.structures.sentence import DEPREL, FORM, HEAD, UPOS, Sentence
from structkit.core.tagger.config import TaggerConfig
from structkit.core.tagger.example import Example
from structkit.core.tagger.training.grafting import affordable_copies, make_grafts
from structkit.core.tagger.training.treebanks import read_treebanks


def example(text):
    """Read words written as `form/UPOS/head/relation`, with `/FEATS` where it matters."""
    cells = [[*word.split("/"), "_"] for word in text.split()]
    rows = [[str(i), c[0], "_", c[1], "_", c[4], *c[2:4], "_", "_"] for i, c in enumerate(cells, 1)]
    sentence = Sentence(rows)
    return Example(sentence.words, {"upos": sentence.column(UPOS)}, sentence)


def texts(examples):
    return {" ".join(graft.words) for graft in make_grafts(examples, 20, 1).examples}


def attachments(sentence):
    """Give each word with its relation, its side, and the tag of its governor."""
    tags = ["", *sentence.column(UPOS)]
    return [
        (row[FORM], row[DEPREL], i < int(row[HEAD]), tags[int(row[HEAD])])
        for i, row in enumerate(sentence.rows, 1)
    ]


def parents(tree):
    """Give each word with its tag and the label of the lowest phrase that holds it alone."""
    alone = {i: label for label, i, j in tree.brackets if j == i + 1}
    return [(tag, alone.get(i)) for i, tag in enumerate(tree.tags)]


@pytest.fixture(scope="module")
def both_trees(samples):
    return read_treebanks([samples / "parsing/train.conllu"], [samples / "parsing/train.ptb"])


def test_subtrees_of_one_role_change_places():
    owls = example("Old/ADJ/2/amod owls/NOUN/3/nsubj hoot/VERB/0/root")
    mice = example("Mice/NOUN/2/nsubj hide/VERB/0/root")
    assert texts([owls, mice]) == {"Mice hoot", "Old owls hide"}


def test_another_preposition_or_case_is_another_role():
    inside = example("Sit/VERB/0/root in/ADP/3/case it/PRON/1/obl")
    on_top = example("Lie/VERB/0/root on/ADP/3/case beds/NOUN/1/obl")
    assert texts([inside, on_top]) == set()
    ablative = example("utor/VERB/0/root libro/NOUN/1/obl/Case=Abl")
    accusative = example("eo/VERB/0/root domum/NOUN/1/obl/Case=Acc")
    other = example("fruor/VERB/0/root vita/NOUN/1/obl/Case=Abl")
    assert texts([ablative, accusative, other]) == {"utor vita", "fruor libro"}


def test_a_subtree_with_a_gap_stays():
    split = example("a/DET/3/det go/VERB/0/root b/NOUN/2/obj")
    whole = example("see/VERB/0/root c/DET/3/det d/NOUN/1/obj")
    assert texts([split, whole]) == set()


def test_grafts_hold_only_attachments_of_the_treebank(both_trees):
    before = repr(both_trees)
    grafts = make_grafts(both_trees, 3, 1)
    assert len(grafts.versions) == 3
    assert len(grafts.examples) > len(both_trees)
    assert repr(both_trees) == before
    known = {a for e in both_trees for a in attachments(e.dependencies)}
    known_parents = {p for e in both_trees for p in parents(e.phrases)}
    for graft in grafts.examples:
        assert set(attachments(graft.dependencies)) <= known
        assert set(parents(graft.phrases)) <= known_parents
        assert graft.columns["upos"] == graft.dependencies.column(UPOS)
        assert graft.columns["tag"] == graft.phrases.tags
        assert graft.phrases.from_nltk(graft.phrases.to_nltk()) == graft.phrases


def test_a_twin_donor_changes_neither_tree(both_trees):
    """Where each role has one subtree, swapping between two copies must give the sentence back."""
    same = 0
    for original in both_trees[:60]:
        for graft in make_grafts([original, original], 5, 1).examples:
            if graft.words == original.words:
                assert graft.dependencies.rows == original.dependencies.rows
                assert graft.phrases.brackets == original.phrases.brackets
                same += 1
    assert same > 100


@given(dependency_trees(), dependency_trees())
def test_any_graft_is_a_tree_with_the_roots_of_its_host(first, second):
    examples = []
    for tree in (first, second):
        sentence = Sentence.from_words(tree.words)
        sentence.set_column(UPOS, ["NOUN"] * len(tree.words))
        sentence.set_arcs(tree.heads, ["dep"] * len(tree.words))
        examples.append(Example(tree.words, {}, sentence))
    grafts = make_grafts(examples, 10, 1)
    everything = examples + grafts.examples
    for version in grafts.versions:
        for host, place in zip((first, second), version, strict=True):
            heads = everything[place].dependencies.tree().heads
            assert not find_cycle(heads)
            assert heads.count(0) == host.heads.count(0)


def test_an_epoch_has_one_version_of_each_sentence(both_trees):
    n, grafts = len(both_trees), make_grafts(both_trees, 3, 1)
    chosen = grafts.draw(n, np.random.default_rng(1)).tolist()
    for sentence, place in enumerate(chosen):
        assert place in {sentence, *(version[sentence] for version in grafts.versions)}
    kinds = Counter(place < n for place in chosen)
    assert min(kinds[True], kinds[False]) > n / 4


@pytest.mark.parametrize(
    ("keys", "copies"),
    [
        ({}, 22),
        ({"epochs": 400, "grafted_words": 2_000_000}, 40),
        ({"grafted_words": 1000}, 0),
        ({"grafted_words": 60_000}, 2),
        ({"epochs": 12}, 0),
        ({"max_steps": 1000}, 2),
        ({"max_minutes": 1}, 0),
        ({"max_minutes": 2}, 2),
        ({"max_minutes": 1, "graft_copies": 3}, 3),
    ],
)
def test_a_run_gets_the_grafts_that_its_budget_repays(keys, copies):
    config = TaggerConfig(**{"grafted_words": 800_000, "threads": 1} | keys)
    assert affordable_copies([Example(["word"] * 25_000)], config) == copies


def test_without_grafts_an_epoch_has_the_originals(both_trees):
    assert make_grafts(both_trees, 0, 1).draw(3, np.random.default_rng(1)).tolist() == [0, 1, 2]


def test_a_graft_cuts_no_entity():
    city = example("New/ADJ/2/amod York/PROPN/3/nsubj grows/VERB/0/root")
    owls = example("Old/ADJ/2/amod owls/NOUN/3/nsubj hoot/VERB/0/root")
    city.columns["entity"], owls.columns["entity"] = ["B-LOC", "I-LOC", "O"], ["O"] * 3
    assert texts([city, owls]) == {"New York hoot", "Old owls grows"}


@pytest.mark.parametrize("encoding", ["hexa", "rel-pos"])
def test_training_learns_from_grafts_and_counts_only_the_originals(run, samples, encoding):
    def train(name, words):
        keys = settings(grafted_words=words, dependency_encoding=encoding, pointer_layers=1)
        keys += ["--set", "graft_copies=2"]
        return run("train", *treebanks(samples), *keys, "-o", name, "--json").json

    plain, grafted, again = train("a.model", 0), train("b.model", 9000), train("c.model", 9000)
    assert grafted["sentences"] == plain["sentences"]
    assert plain["dev"] != grafted["dev"] == again["dev"]
