import pytest
from damage import mutated
from hypothesis import given
from hypothesis import strategies as st
from nltk import Tree

from structkit.core.base.errors import InputError
from structkit.core.formats.evalb_parameters import read_evalb_parameters
from structkit.core.metrics.brackets import bracket_scores, count_crossing
from structkit.core.metrics.tally import MismatchError
from structkit.core.structures.bracket_rules import BracketRules
from structkit.core.structures.phrase_tree import PhraseTree

PARAMETERS = """\
# punctuation
DELETE_LABEL .
delete_label ''  # closing quotes
DELETE_LABEL #
DELETE_LABEL_FOR_LENGTH -NONE-

QUOTE_LABEL ''
QUOTE_LABEL POS
EQ_LABEL\tADVP PRT
EQ_WORD colour color
CUTOFF_LEN 2
"""
RULES = BracketRules(
    deleted=frozenset({".", "''", "#"}),
    deleted_for_length=frozenset({"-NONE-"}),
    quote_tags=frozenset({"''", "POS"}),
    equal_labels=(("ADVP", "PRT"),),
    equal_words=(("colour", "color"),),
    cutoff_length=2,
)


def tree(text):
    return PhraseTree.from_nltk(Tree.fromstring(text))


def counts(gold, system, rules=None):
    scores = bracket_scores([tree(gold)], [tree(system)], rules)
    return scores["matched"], scores["gold"], scores["system"], scores["errors"]


def test_the_default_rules_ignore_what_parsers_do_not_predict():
    gold = "( (S (NP-SBJ=1 (-NONE- *)) (VP (VB go) (PRT (RP -LRB-up))) (. .)))"
    system = "(ROOT (S (VP##x=y## (VB go) (ADVP (RB -LRB-up)) (NN .))))"

    assert counts(gold, system) == (3, 3, 3, 0)
    assert counts(system.replace("NN", "."), gold) == (3, 3, 3, 0)


def test_repeated_brackets_count_separately():
    scores = bracket_scores([tree("(NP (NP (NN a)))")], [tree("(NP (NN a))")])

    assert [round(scores[key], 2) for key in ("precision", "recall", "f1")] == [100, 50, 66.67]


def test_a_failed_parse_costs_recall_unless_evalb_skips_it():
    pair = [tree("(NP (NN a))")] * 2, [tree("(NP (NN a))"), PhraseTree([], [], [])]

    assert bracket_scores(*pair)["recall"] == 50
    assert [bracket_scores(*pair, RULES)[key] for key in ("recall", "skipped")] == [100, 1]


def test_other_words_are_refused_or_an_evalb_error():
    with pytest.raises(MismatchError, match="word 1 of sentence 1 is 'b'"):
        counts("(NP (NN a))", "(NP (NN b))")
    assert counts("(NP (NN a))", "(NP (NN b))", RULES) == (0, 0, 0, 1)


def test_evalb_rules():
    assert counts("(S (NN a) (. .))", "(S (NN a) (NN .))", RULES) == (0, 0, 0, 1)
    assert counts("(NP (NN a) (POS '))", "(NP (NN a) ('' '))", RULES) == (1, 1, 1, 0)
    assert counts("(PRT (NN colour))", "(ADVP (NN color))", RULES) == (1, 1, 1, 0)
    assert counts("(A (X a))", "(B (X a))", BracketRules(labelled=False)) == (1, 1, 1, 0)


def shapes(n_words):
    @st.composite
    def brackets(draw, start, end):
        if end - start < 2:
            return [("X", start, end)] * draw(st.integers(0, 1))
        cut = draw(st.integers(start + 1, end - 1))
        below = draw(brackets(start, cut)) + draw(brackets(cut, end))
        return [("X", start, end)] * draw(st.integers(0, 2)) + below

    return brackets(0, n_words)


@given(shapes(7), shapes(7))
def test_crossing_brackets_equal_a_search_over_all_pairs(gold, system):
    crossing = [any(a < i < b < j or i < a < j < b for _, a, b in gold) for _, i, j in system]

    assert count_crossing(gold, system, 7) == sum(crossing)


def test_a_parameter_file(tmp_path):
    (path := tmp_path / "a.prm").write_text(PARAMETERS, "utf-8-sig", newline="\r\n")

    assert read_evalb_parameters(path) == RULES


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("LABELLED 1", "Did you mean 'LABELED'"),
        ("EQ_LABEL A", "two values"),
        ("# a\rLABELED 0", "CR alone"),
        ("LABELED y", "number"),
    ],
)
def test_a_wrong_parameter_names_its_line(tmp_path, line, message):
    (path := tmp_path / "a.prm").write_text(f"DEBUG 0\n{line}\n")

    with pytest.raises(InputError, match=message) as error:
        read_evalb_parameters(path)

    assert error.value.line == 2


def test_damaged_parameters_give_rules_or_our_error(tmp_path):
    @given(mutated(PARAMETERS.encode()))
    def check(data):
        (path := tmp_path / "a.prm").write_bytes(data)
        try:
            assert isinstance(read_evalb_parameters(path), BracketRules)
        except InputError as error:
            assert error.line >= 1

    check()
