import gzip
import json
import math
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from structkit.core.base import limits

RULES = """person = {Ann, Bob}
city = {Oslo}
Lives(person, city)
Smokes(person)
Cancer(person)
Mood(person)@(calm, cross)
1.5 Smokes(x) => Cancer(x)
"""


@pytest.fixture
def infer(run):
    def run_on(rules, facts, *options, queries=None, name="a.mln", **expected):
        Path(name).write_text(rules)
        Path("a.db").write_bytes(facts if isinstance(facts, bytes) else facts.encode())
        if queries is not None:
            Path("q.db").write_text(queries, "utf-8")
            options += ("--queries", "q.db")
        return run("logic-infer", "--rules", name, "--facts", "a.db", *options, **expected)

    return run_on


def table(outcome, column=1):
    return {
        row.split("\t")[0]: float(row.split("\t")[column]) for row in outcome.out.splitlines()[1:]
    }


def test_marginals_soft_evidence_and_queried_facts(infer):
    outcome = infer(RULES, "Smokes(Ann)\n0.4 Smokes(Bob)", "--query", "Cancer,Smokes")
    assert outcome.out.startswith("atom\tprobability\tlog_odds\nCancer(Ann)\t0.8175744762\t1.5\n")
    assert table(outcome)["Cancer(Bob)"] == pytest.approx(0.4 * 0.8175744762 + 0.6 * 0.5)
    assert (table(outcome)["Smokes(Ann)"], table(outcome)["Smokes(Bob)"]) == (1, 0.4)


@pytest.mark.parametrize(
    ("facts", "world", "expected"),
    [
        ("Smokes(Ann)", "closed-if-listed", 0),
        ("", "closed-if-listed", 0.75),
        ("", "closed", 0),
        ("Smokes(Ann)", "open", 0.75),
        ("Smokes(Ann)\n?Smokes(Bob)", "closed", 0.75),
    ],
)
def test_worlds(infer, facts, world, expected):
    outcome = infer(RULES, facts, "--world", world, "--steps", 1, queries="Cancer(Bob)")
    assert table(outcome, 2) == {"Cancer(Bob)": expected}


def test_unit_weights_hard_conjunctions_and_quoted_constants(infer):
    rules = "n = {1,...,2}\nA(n)\nB(n)\nC(n)\nD(n)\nSaw(n, film)\n3 A(x)\nB(x) ^ !C(x).\n"
    rules += '2 Saw(x, "Up, (again) // 2") => D(x)'
    found = table(infer(rules, 'Saw(1, "Up, (again) // 2")\nSaw(2, Up)'), 2)
    assert [found[f"{name}(1)"] for name in "ABCD"] + [found["D(2)"]] == [
        3,
        math.inf,
        -math.inf,
        2,
        0,
    ]


def test_exactly_one_at_most_one_and_weights_per_constant(infer):
    rules = "p = {A, B, C}\nOne(p!, day)\nAny(p?)\nIn(p, day)\n1 In(x, +d) => One(x, d)\n"
    rules += "2 In(x, +Tue) => One(x, +Tue)"
    found = table(infer(rules, "In(A, Mon)\nIn(A, Tue)\n!One(C, Mon)", "--query", "One,Any"))
    assert found["One(A,Mon)"] == pytest.approx(math.e / (math.e + 1))
    assert found["One(A,Tue)"] == pytest.approx(math.e**2 / (math.e**2 + 2))
    assert (found["One(C,Mon)"], found["Any(A)"]) == (0, 0.25)


def test_flipping_the_queries_signs_changes_only_the_score(run, samples):
    club = ["--rules", samples / "logic/club.mln", "--facts", samples / "logic/club.db"]
    lines = (samples / "logic/sailors.db").read_text().splitlines()[1:]
    Path("flipped").write_text("\n".join(q[1:] if q[0] == "!" else f"!{q}" for q in lines))
    for mode, score in ((["--steps=40", "--damping=0.7"], "average_precision"), (["--map"], "f1")):
        options = ["logic-infer", *club, *mode, "--json", "--queries"]
        straight = run(*options, samples / "logic/sailors.db", "-o", "one").json
        flipped = run(*options, "flipped", "-o", "two").json
        assert Path("one").read_text() == Path("two").read_text()
        assert straight[score] > flipped[score]


@pytest.mark.parametrize("damping", [0, 0.7])
def test_an_explanation_adds_up_to_the_log_odds(run, samples, damping):
    club = ["--rules", samples / "logic/club.mln", "--facts", samples / "logic/club.db"]
    options = [
        "logic-infer",
        *club,
        "--query=Sails",
        "--damping",
        damping,
        "--explain",
        "Sails(Cy)",
    ]
    moves = run(*options, "--json", "-o", "out").json["explanation"]
    outcome = run(*options)
    total = sum(move["log_odds"] for move in moves)
    assert total == pytest.approx(table(outcome, 2)["Sails(Cy)"], abs=1e-5)
    assert moves == sorted(moves, key=lambda move: -abs(move["log_odds"]))
    assert "club.mln:11  Reads(x, +b) => Sails(x)" in outcome.err


def test_explaining_a_fact_or_an_unknown_atom(infer):
    assert "the facts fix it at 1" in infer(RULES, "Smokes(Ann)", "--explain", "Smokes(Ann)").err
    assert "Did you mean 'Ann'" in infer(RULES, "", "--explain", "Cancer(Anne)", code=1).err


def test_oscillation_is_reported_and_the_advice_works(infer):
    rules, facts = "n = {1,...,9}\nOn(n)\n1 On(x)\n3 !On(x) v !On(y)", ""
    assert "swing back and forth" in infer(rules, facts, "--steps", 20).err
    assert "warning" not in infer(rules, facts, "--aggregate=mean", "--damping=0.5").err


def test_one_rule_file_is_soft_and_hard(run, samples):
    import torch

    from structkit.core.mln import LogicMP

    rules, graph = samples / "logic/form.rules", samples / "logic/form.jsonl"
    record = json.loads(graph.read_text())
    scores, names = record["nodes"]["box"]["scores"], record["nodes"]["box"]["states"]
    expected = ["question", "answer", "question", "answer"]
    assert [names[row.index(max(row))] for row in scores] != expected

    hard = json.loads(run("crf-predict", graph, "--constraints", rules).out)
    assert (hard["labels"], hard["status"]) == ({"box": expected}, "optimal")
    assert hard["score"] == 2 + 0 + 0 + 3 + 1.5 * 16

    left_of = torch.zeros(1, 4, 4)
    left_of[0, [0, 2], [1, 3]] = 1
    layer = LogicMP.from_file(rules, nstep=20, damping=0.5, hard_weight=3)
    soft = layer(torch.tensor([scores]), {"left_of": left_of})[0]
    assert [names[k] for k in soft.argmax(-1)] == expected

    facts = samples / "logic/form.db"
    for mode in ([], ["--map"]):
        found = table(run("logic-infer", "--rules", rules, "--facts", facts, "--query=box", *mode))
        assert all(found[f"box({n})@({label})"] > 0.5 for n, label in enumerate(expected))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--facts", "a.db"], "--facts is given 2 times"),
        (["--rules", "a.mln"], "--rules is given 2 times"),
        (["--explain", "!Cancer(Ann)"], "Leave out the sign"),
        (["--map", "--method", "exact"], "--map gives none"),
        (["--method", "exact", "--steps", "3"], "--steps is a setting of mean field"),
        *(
            ([f"--{option}={value}"], f"'--{option}'")
            for option in ("damping", "hard-weight", "time-limit")
            for value in ("nan", "inf", "-inf", "1e999")
        ),
        (["--query", "Cancr"], "Did you mean 'Cancer'?"),
    ],
)
def test_options_that_would_mislead_are_refused(infer, options, cause):
    assert cause in infer(RULES, "Smokes(Ann)", *options, code=2).err


@pytest.mark.parametrize("option", ["--solver=auto", "--hard-weight=5"])
def test_options_that_do_nothing_are_reported(infer, option):
    warning = f"{option.partition('=')[0]} does nothing"
    assert warning in infer(RULES, "Smokes(Ann)", option).err
    assert warning not in infer(RULES + "Cancer(x).", "Smokes(Ann)", option, "--map").err


def test_settings_that_grounding_cannot_follow_are_reported(run, infer, samples):
    assert "warning" not in infer(RULES, "Smokes(Ann)", "--map", "--world=open").err
    assert "--steps is about the updates" in infer(RULES, "Smokes(Ann)", "--map", "--steps=3").err
    header = "// structkit: aggregate=mean self_groundings=false\n"
    Path("b.rules").write_text(header + (samples / "logic/form.rules").read_text())
    for command in (
        [
            "logic-infer",
            "--rules=b.rules",
            "--facts",
            samples / "logic/form.db",
            "--query=box",
            "--map",
        ],
        ["crf-predict", samples / "logic/form.jsonl", "--constraints=b.rules"],
    ):
        warnings = run(*command).err
        assert "b.rules:1: these weights are meant for averaged groundings" in warnings
        assert "b.rules:1: self-groundings count here" in warnings


def test_crf_rules_that_would_do_nothing_are_reported(run, samples):
    def predict(rules, **expected):
        Path("a.mln").write_text(rules)
        return run("crf-predict", samples / "logic/form.jsonl", "--constraints=a.mln", **expected)

    assert "a.mln holds no rules" in predict("left_of(box, box)").err
    assert predict("9 box(x, other)", code=1).err.startswith("a.mln:1: 'other' is a variable")
    assert json.loads(predict('9 box(x, "other")').out)["labels"] == {"box": ["other"] * 4}


def test_an_infeasible_world_exits_with_3_and_names_the_rules(infer):
    rules = RULES + "Cancer(x).\nMood(x)@(calm).\nCancer(x) => !Smokes(x)."
    outcome = infer(rules, "Smokes(Ann)", "--map", "--query", "Cancer", code=3)
    assert outcome.out == "atom\tvalue\nCancer(Ann)\t?\nCancer(Bob)\t?\n"
    assert [f"a.mln:{n}:" in outcome.err for n in (8, 9, 10)] == [True, False, True]
    infer(rules, "Smokes(Ann)", "--map", "--allow-unsolved")


def test_facts_that_break_a_hard_rule_and_idle_rules_are_reported(infer):
    rules = RULES + "Smokes(x) => !Lives(x, c).\n1 Smokes(x) v !Smokes(x)\n1 Mood(x, calm)"
    outcome = infer(rules, "Smokes(Bob)\nLives(Bob, Oslo)\nSmokes(Cy)", code=3)
    assert "a.mln:8: the facts break this hard rule for x = Bob, c = Oslo." in outcome.err
    assert "a.mln:9: the rule moves nothing" in outcome.err
    assert "a.mln:10: 'calm' is a variable here" in outcome.err
    assert "a.db:3: 'Cy' is not in the list for 'person'" in outcome.err
    infer(rules, "Smokes(Bob)\nLives(Bob, Oslo)", "--map", code=3)


FRIENDS = "Knows(person, person)\nCalm(person)\n1 Knows(x, y) => Calm(x)\n"


@pytest.mark.parametrize(
    ("rule", "facts", "queries", "warning"),
    [
        ("1 Calm(X)", "", "", "a.mln:4: 'X' is a person that no fact or query has. A variable"),
        ("1 Knows(x, Anne)", "", "", "a.mln:4: 'Anne' is a person that no fact"),
        ("1 Knows(x, cy)", "Knows(cy, Bob)", "", "a.mln:4: 'cy' is a variable here"),
        ("", "Knows(ANN, Bob)", "", "a.db:2: 'ANN' is not the same person as 'Ann'"),
        ("", "Knows(Zo\u00eb, Bob)", "Calm(Zoe\u0308)", "q.db:2: 'Zoe\u0308' is not the same"),
        ("", "", "!Calm(Ann)", "q.db:2: line 1 gives this atom another gold label"),
        ("1 Calm(Anne)\n2 Calm(Anne)", "", "", "a.mln:4: 'Anne' is a person that no fact"),
        ("persn = {Cy}", "", "", "no predicate has the type 'persn'"),
        ("Clam(x)", "", "", "a.mln:4: this declares 'Clam'"),
        ("In(person, city)", "In(Ann, Oslo)\nIn(Oslo, Cy)", "", "a.db:3: 'Oslo' has type person"),
        ("Age(person, years)", "Age(7, 7)", "", None),
        (
            "1 Knows(x, Cy)",
            "Knows(x, Bob)",
            "Calm(Cy)\nCalm(y)\nCalm(Ann)",
            "'x' is one person here",
        ),
    ],
)
def test_names_that_may_be_slips_are_reported(infer, rule, facts, queries, warning):
    facts = f"Knows(Ann, Bob)\n{facts}".encode()
    outcome = infer(FRIENDS + rule, facts, queries=f"Calm(Ann)\n{queries}")
    assert outcome.err.count("warning:") == (warning is not None)
    assert warning is None or warning in outcome.err


@pytest.mark.parametrize(
    ("rule", "options", "message"),
    [
        ("1 R(+x, +y) => P(x)", [], "the '+' marks"),
        ("1 R(w, x) v R(w, y) v R(w, z) v R(x, y) v R(x, z) v R(y, z) v P(x)", [], "GiB"),
        ("R(x, y) => P(x).", ["--map"], "groundings"),
        ("R(x, y) => P(x).", ["--method=exact"], "groundings"),
    ],
)
def test_hopeless_rules_are_refused_before_variables_are_made(
    infer, monkeypatch, rule, options, message
):
    monkeypatch.delattr("structkit.core.mln.network.NetworkBuilder._add_variables")
    rules = f"t = {{1,...,2000}}\nP(t)\nR(t, t)\n{rule}\n"
    outcome = infer(rules, "", "--query=P", *options, code=None)
    assert outcome.code and message in outcome.err


@pytest.mark.parametrize("rule", ["P(x) => P(x+1).", "x = y ^ P(x) => Q(y).", "P(x) ^ Q(y)."])
def test_a_rule_with_many_bindings_but_few_groundings_is_solved(infer, rule):
    outcome = infer(f"t = {{1,...,1500}}\nP(t)\nQ(t)\n{rule}\n", "", "--query=P", "--map")
    assert len(outcome.out.splitlines()) > 1500


def test_limits_on_ranges_and_weights_hold_for_the_whole_file(infer, monkeypatch):
    monkeypatch.setattr(limits, "RANGE_ENTITIES", 10)
    monkeypatch.setattr(limits, "RULE_WEIGHTS", 10)
    rules, more = "n = {1,...,6}\nP(n)\nQ(n)\n1 P(+x) <=> Q(x)\n", "n = {7,...,12}\n"
    infer(rules, "")
    assert infer(rules + more, "", code=1).err.startswith("a.mln:5: this range")
    assert infer(rules, more * 2, code=1).err.startswith("a.db:2: this range")
    assert infer(rules + "1 Q(+x)", "", "--steps=1", code=1).err.startswith(
        "a.mln:5: the '+' marks"
    )


@pytest.mark.parametrize(
    ("rule", "remedy"),
    [
        ("1.5Smokes(x)", "Put a space"),
        ("-2Smokes(x)", "Put a space"),
        ("1.5\nSmokes(x)", "Put both on one line"),
        ("1 Cancer(x) :- Smokes(x)", "premise first"),
        ("1 Cancer(x) <= Smokes(x)", "premise first"),
        ("1 Cancer(x) OR not Smokes(x)", "The connectives are"),
        ("1.0: Smokes(x) -> Cancer(x) ^2", "PSL's mark"),
        ("inf Smokes(x)", "end with a full stop"),
        ("1\u200b Smokes(x)", "invisible character U+200B"),
    ],
)
def test_mistyped_rules_are_explained(infer, rule, remedy):
    assert remedy in infer(RULES + rule, "", code=1).err


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("Smoks(Ann)", "not declared"),
        ("Lives(Ann)", "takes 2 arguments, not 1"),
        ("Lives(Oslo, Ann)", "'Oslo' has type city"),
        ("!Smokes(Ann)", "contradicts line 1"),
        ("0.3 Smokes(Ann)", "contradicts line 1"),
        ("Mood(Ann)@(cross)", "exactly one label"),
        ("0.5 Mood(Ann, cross)", "add up to 1.5"),
        ("Mood(Bob)@(happy)", "not a label of Mood"),
        ("Mood(Bob)", "needs a label"),
        ("1.5 Smokes(Bob)", "not a probability"),
        ("\x1b[31mSmokes(Bob)", "invisible character U+001B"),
        ("0,5 Smokes(Bob)", "decimal point"),
        ("0.5Smokes(Bob)", "Put a space"),
        ("Smokes(http://example.org/bob)", "// or # in double quotes"),
        ("Smokes(Bob", "expected ',' or ')'"),
        ("Lives(Bob, )", "a constant is missing"),
        ("Smokes(Bob) Cancer(Bob)", "more after the atom"),
        ("persn = {Cy}", "Did you mean 'person'"),
        ("Facts about Bob", "not an atom"),
        ("---\nSmokes(Bob)", "second database"),
        ("// old Mac\rSmokes(Bob)", "carriage return"),
        ("/* Smokes(Bob)", "never ends"),
    ],
)
def test_faulty_facts_name_file_and_line(infer, line, cause):
    outcome = infer(RULES, f"Smokes(Ann)\nMood(Ann, calm)\n{line}", "-o", "out", code=1)
    assert outcome.err.startswith("a.db:3: ")
    assert cause in outcome.err
    assert not Path("out").exists()


@pytest.mark.parametrize("mode", [[], ["--map"]])
@pytest.mark.parametrize(
    "rule",
    [
        "1 Wide(a, b, c, d) => On(a)",
        "1 Near(a, b) ^ Near(a, c) ^ Near(a, d) ^ Near(b, c) ^ Near(b, d) ^ Near(c, d) => On(a)",
    ],
)
def test_a_rule_too_large_for_memory_names_its_line(infer, rule, mode):
    rules = f"n = {{1,...,1000}}\nOn(n)\nNear(n, n)\nWide(n, n, n, n)\n1 On(a)\n{rule}"
    assert "\na.mln:6: " in "\n" + infer(rules, "", "--query", "On", *mode, code=1).err


@pytest.mark.parametrize(
    "facts",
    [
        b"\xef\xbb\xbfSmokes(Ann)\r\n\r\n!Smokes(Bob)\r\n",
        b"// a title\n  Smokes ( Ann ) .\n\t~ Smokes(Bob);  # a note\n---\n",
        b"1.0 Smokes(\"Ann\")\n0 Smokes('Bob')\nSmokes(Ann)",
        "1::Smokes(“Ann”).\n¬Smokes(Bob)".encode(),
    ],
)
def test_facts_as_people_write_them(infer, facts):
    assert infer(RULES, facts).out == infer(RULES, "Smokes(Ann)\n!Smokes(Bob)\n").out


def test_pipes_compression_and_outputs_over_inputs(run, infer):
    expected = infer(RULES, "Smokes(Ann)").out
    Path("règles.MLN.gz").write_bytes(gzip.compress(RULES.replace("\n", "\r\n").encode()))
    piped = ["logic-infer", "--rules", "règles.MLN.gz", "--facts", "-"]
    assert run(*piped, stdin="Smokes(Ann)", process=True).out == expected
    Path("part.mln").write_text(RULES)
    for output in ("a.db", "a.mln", "part.mln"):
        assert "also an input" in infer('#include "part.mln"', "", "-o", output, code=2).err


def test_the_logicmp_dialect_takes_constants_from_the_facts(infer):
    rules = "likes(person, person)\nhappy(person)\n2 forall x: likes(x, ann) -> happy(x)"
    assert table(infer(rules, "likes(bob, ann)", name="a.rules"), 2)["happy(bob)"] == 2
    outcome = infer(rules, "likes(bob, cy)", name="a.rules", code=1)
    assert outcome.err.startswith("a.rules:3: 'ann' is neither a bound variable")
    assert "forall ann:" in outcome.err


@settings(max_examples=100, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_mutated_files_give_a_result_or_our_error(infer, samples, data):
    files = [
        (samples / "logic" / name).read_text() for name in ("club.mln", "club.db", "sailors.db")
    ]
    which = data.draw(st.integers(0, 2))
    at = data.draw(st.integers(40, len(files[which])))
    new = data.draw(st.text('(){}!?+*@.,="\\/-\n xA1', max_size=3))
    files[which] = files[which][:at] + new + files[which][at + data.draw(st.integers(0, 6)) :]
    mode = data.draw(st.sampled_from([[], ["--map"]]))
    outcome = infer(*files[:2], *mode, queries=files[2], code=None)
    assert outcome.code in (0, 1, 3)
    assert "nan" not in outcome.out


@pytest.mark.parametrize(
    ("split", "options", "least"),
    [("kinship/S1", [], 0.95), ("uw_cse/language", ["--world=closed", "--aggregate=mean"], 0.23)],
)
def test_public_corpora(run, corpora, split, options, least):
    folder = corpora / "logic/data" / split
    files = [f"--{name}={folder / name}" for name in ("rules", "predicates", "facts", "queries")]
    assert (
        run("logic-infer", *files, *options, "--json", "-o", "out").json["average_precision"]
        >= least
    )


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("% a comment", "starts with //"),
        ("EXIST! x Cancer(x).", "exactly 1 x"),
        ("1 -Smokes(x) v Cancer(x)", "Negate with"),
        ("1 Smokes(x) => Cancer(x);", "semicolon"),
        ("Smokes(Ann). Cancer(Bob).", "one rule a line"),
        ("Smokes(x) => Cancer(x) 1.5", "weight before"),
        ("1 Smokes(x) ^ Smokes(y) => Cancer(x+y)", "Only a number"),
        ("1 Smokes(x) => Cancer(plus(x, 1))", "Alchemy's built-in 'plus'"),
        ("Rain", "Rain()"),
    ],
)
def test_other_languages_habits_get_their_translation(infer, line, advice):
    outcome = infer(f"{RULES}{line}\n", "Smokes(Ann)", code=1)
    assert "a.mln:8:" in outcome.err and advice in outcome.err


@pytest.mark.parametrize("fact", ["Smokes(Ann) 0.95", "Smokes(Ann) = False", "Smokes(Ann),1"])
def test_a_value_after_a_fact_is_sent_to_the_front(infer, fact):
    assert "before the atom" in infer(RULES, fact, code=1).err


def test_facts_that_a_spreadsheet_quoted(infer):
    options = "--query", "Lives"
    plain = infer(RULES, 'Lives(Ann, Oslo)\n!Lives("Bob", Oslo)\n', *options)
    quoted = infer(RULES, '"Lives(Ann, Oslo)"\r\n"!Lives(""Bob"", Oslo)"\r\n', *options)
    assert table(quoted) == table(plain) == {"Lives(Ann,Oslo)": 1, "Lives(Bob,Oslo)": 0}


@pytest.mark.parametrize(
    ("facts", "warning"),
    [
        ("Age(Ann, 60)\n!Old(x)", "a.db:2: 'x' is one person here"),
        ("Age(Ann, 60)\nAge(Bob, 60.0)", "a.db:2: '60.0' is not the same years as '60'"),
        ("Age(x, 60)\nAge(y, 6)\nAge(Ann, 600)", None),
    ],
)
def test_facts_that_may_not_say_what_was_meant(infer, facts, warning):
    rules = "Age(person, years)\nOld(person)\n2 Age(x, 60) => Old(x)\n"
    outcome = infer(rules, facts, "--query", "Old")
    assert warning in outcome.err if warning else "warning" not in outcome.err


def test_query_takes_atoms_and_patterns_as_alchemy_does(infer):
    everything = table(infer(RULES, "Smokes(Ann)", "--query", "Smokes,Lives,Cancer"))
    options = "--query", "Smokes, Lives(x, Oslo),Cancer(Ann)", "--query", "Cancer(Ann)"
    outcome = infer(RULES, "Smokes(Ann)", *options)
    del everything["Cancer(Bob)"]
    assert table(outcome) == everything and outcome.out.count("Cancer") == 1
    assert "precision" not in outcome.err
    assert "more than an atom" in infer(RULES, "", "--query", "!Cancer(Ann)", code=2).err
