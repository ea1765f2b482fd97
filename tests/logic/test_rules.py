import random
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from logic_oracle import DECLARATIONS, random_rule, rule_set

from structkit.core.base.errors import InputError
from structkit.core.formats.rules import read_rules


def texts(text, dialect=None):
    return [(rule.weight, str(rule)) for rule in rule_set(DECLARATIONS + text, dialect)[0].rules]


def test_three_dialects_give_one_tree():
    spellings = {
        "logicmp": "forall x: forall y: ~P(x) | ~R(x, y) | P(y) | x = A",
        "alchemy": "1 !P(x) v !R(x,y) v P(y) v x=A",
        "clauses": "1.0 !P(x) v !R(x, +y) v P(y) v x = A",
        None: "∀x,y ¬P(x) ∨ ¬R(x,y) ∨ P(y) ∨ x == 'A'",
    }
    rules = [rule_set(DECLARATIONS + text, name)[0].rules[0] for name, text in spellings.items()]
    assert len({(rule.weight, rule.variables, rule.body, rule.plus) for rule in rules}) == 1


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("~P(A) & P(B) | P(C) -> Q(D)", "(((~P(A)) & P(B)) | P(C)) -> Q(D)"),
        ("P(A) -> P(B) -> P(C)", "P(A) -> (P(B) -> P(C))"),
        ("P(A) <-> P(B) -> P(C)", "P(A) <-> (P(B) -> P(C))"),
        ("P(A) -> exists x: P(x) | Q(D)", "P(A) -> (exists x: (P(x) | Q(D)))"),
        ("EXIST x,y (R(x,y))", "exists x, y: R(x, y)"),
        ("forall v: P(v) v P(A)", "forall v: P(v) | P(A)"),
        ("forall x: P(x)@(false)", "forall x: (~P(x))"),
        ("P(A) & /* a\nnote */ P(B) // end", "P(A) & P(B)"),
        ("P(A)\n\n   -> P(B) # end", "P(A) -> P(B)"),
    ],
)
def test_binding_and_layout(written, meant):
    assert texts(written) == texts(meant)


@pytest.mark.parametrize(
    ("written", "weight"),
    [("2 ", 2), ("-.5\t", -0.5), ("+1e2 ", 100), ("3. ", 3), ("0.5: ", 0.5), ("7", 7), ("", 1)],
)
def test_weights(written, weight):
    assert texts(f"{written}!P(x)", "alchemy") == [(weight, "!P(x)")]


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.parametrize("dialect", ["logicmp", "alchemy"])
def test_a_written_rule_reads_back(seed, dialect):
    (first,) = texts(f"2 {random_rule(random.Random(seed), 3)}", dialect)
    assert texts(f"2 {first[1]}", dialect) == [first]


def test_declarations():
    text = 'n = {1,...,3, 7..8,\n "a, b}", Zoë}\n'
    text += 'P(n, kind!)\nM(n?)\nK(n)@(B-PER, "x y")\nRain()\n1 Rain'
    rules, domains = rule_set(text)
    assert list(domains["n"]) == ["1", "2", "3", "7", "8", "a, b}", "Zoë"]
    p, m, k, rain = rules.predicates.values()
    assert (p.exclusive, p.optional, m.exclusive, m.optional) == ((1,), False, (0,), True)
    assert (k.labels, rain.axes) == (("B-PER", "x y"), ())


def test_star_makes_both_signs_and_plus_collects_instances():
    both = texts("2 *P(x) => Q(D)", "alchemy")
    assert both == [(2, "P(x) => Q(D)"), (2, "!P(x) => Q(D)")]
    text = "1 R(+x, +y) => P(x)\n5 R(+A, +B) => P(+A)\n6 R(+A, +B) => P(+C)"
    template, unrelated = rule_set(DECLARATIONS + text, "alchemy")[0].rules
    assert (template.instances, unrelated.weight) == ({("A", "B"): 5}, 6)


def test_includes_are_read_once_and_faults_name_their_file(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "a.mln").write_text('#include "sub/b.mln"\n1 P(x)')
    (tmp_path / "sub/b.mln").write_text('#include "../a.mln"\nP(t)\n2 !P(x)')
    assert [rule.weight for rule in read_rules(tmp_path / "a.mln")[0].rules] == [2, 1]
    (tmp_path / "sub/b.mln").write_text("P(t)\n2 Q(x)")
    with pytest.raises(InputError, match=r"b\.mln:2: the predicate 'Q'"):
        read_rules(tmp_path / "a.mln")


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("1 P(x) ^ ▸=> P(x)", "unexpected '=>'"),
        ("1 P(x) ▸P(y)", "unexpected 'P'"),
        ("1 (P(x) v P(y)▸", "ends too soon"),
        ("1 P(x) ▸$ P(y)", r"unexpected '\$'"),
        ("1▸,5 P(x)", "decimal point"),
        ("1 P(x)▸.", "weight, and also the full stop"),
        ("▸1e999 P(x)", "too large"),
        ("1 P(x) v ▸Pp(x)", "not declared.*Did you mean 'P'"),
        ("1 ▸R(x)", "takes 2 arguments, not 1"),
        ("1 P(x) v Q(▸x)", "type u here, but type t"),
        ("1 P(x) v Q(w) v x = ▸w", "type t here, but type u"),
        ("1 P(A) v ▸x = y", "nothing tells the type"),
        ("1 P(x)@(▸red)", "is Boolean"),
        ("1 ▸K(w)", "has labels"),
        ("1 P(x▸!)", "only where its predicate is declared"),
        ("1 EXIST ▸y R(x, +y)", "inner quantifier"),
        ("▸P(u)", "already declared"),
        ("n = {▸9,...,1}", "backwards or too long"),
        ("n = {▸1,...,99999999999}", "backwards or too long"),
        ("n = {A, ▸B C}", "not a constant"),
    ],
)
def test_faults_show_the_line_and_a_caret(rule, cause):
    with pytest.raises(InputError, match=f"(?s){cause}") as caught:
        rule_set(DECLARATIONS + rule.replace("▸", ""), "alchemy")
    first, shown, caret, _ = str(caught.value).split("\n")
    assert first.startswith(f"<rules>:{DECLARATIONS.count(chr(10)) + 1}: ")
    assert (shown, caret) == ("  " + rule.replace("▸", ""), " " * (2 + rule.index("▸")) + "^")


def test_a_declaration_with_a_full_stop_is_explained():
    with pytest.raises(InputError, match="It has no full stop"):
        rule_set("P(t).\n1 P(x)", "alchemy")


def test_a_fault_in_a_rule_of_several_lines_names_its_own_line():
    with pytest.raises(InputError, match="<rules>:3:"):
        rule_set("P(t)\nforall x: P(x) &\n   Q(x)")


@pytest.mark.parametrize("pattern", ["!{}", "P(x) => {}", "EXIST y R(x, y) ^ {}", "P(A) <=> {}"])
def test_nesting_works_up_to_the_limit_and_is_refused_past_it(pattern):
    def nested(depth):
        return DECLARATIONS + "1 " + pattern[:-2] * depth + "P(x)"

    (rule,) = rule_set(nested(99 if "EXIST" in pattern else 199), "alchemy")[0].rules
    assert str(rule)
    with pytest.raises(InputError, match="nested more than 200"):
        rule_set(nested(2000), "alchemy")


@settings(max_examples=200)
@given(data=st.data())
def test_a_mutated_rule_file_gives_rules_or_our_error(samples, data):
    text = (samples / "logic" / data.draw(st.sampled_from(["club.mln", "form.rules"]))).read_text()
    for _ in range(data.draw(st.integers(1, 3))):
        at = data.draw(st.integers(0, len(text)))
        new = data.draw(st.text("(){}!?+*@.,:=\"'\\/#\n xv1^é", max_size=3))
        text = text[:at] + new + text[at + data.draw(st.integers(0, 4)) :]
    with suppress(InputError):
        for rule in rule_set(text, data.draw(st.sampled_from(["alchemy", "logicmp"])))[0].rules:
            assert all(str(clause) for clause in rule.clauses())
