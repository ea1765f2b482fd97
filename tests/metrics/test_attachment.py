import pytest
from hypothesis import given
from hypothesis import strategies as st

from structkit.core.base.errors import UsageError
from structkit.core.metrics.attachment import attachment_counts, attachment_scores
from structkit.core.metrics.tally import Breakdown, MismatchError
from structkit.core.structures.sentence import FEATS, LEMMA, UPOS, Sentence


def sentence(text):
    """Read `word/head/relation ...`. `del=2` is a token made of the next two words."""
    result = Sentence([], line=1)
    for item in text.split():
        number = len(result.rows) + 1
        if "=" in item:
            form, size = item.split("=")
            token = [f"{number}-{number + int(size) - 1}", form, *"________"]
            result.other_lines.append((number - 1, "\t".join(token)))
        else:
            word, head, relation = [*item.split("/"), "0", "root"][:3]
            result.rows.append([str(number), word, *"____", head, relation, "_", "_"])
    return result


def counts(gold, system, name, **options):
    scores = attachment_scores(*(map(sentence, t.split("|")) for t in (gold, system)), **options)
    return tuple(scores["counts"][name].values())


GOLD = "Its/2/nmod:poss tail/3/nsubj wags/0/root …/3/punct"
SYSTEM = "Its/2/nmod tail/3/obj wags/0/root …/2/punct"


@pytest.mark.parametrize(
    ("options", "uas", "las"),
    [
        ({}, (3, 4, 4), (2, 4, 4)),
        ({"punct": False}, (3, 3, 3), (2, 3, 3)),
        ({"rules": "conllx"}, (3, 4, 4), (1, 4, 4)),
    ],
)
def test_rules(options, uas, las):
    assert counts(GOLD, SYSTEM, "uas", **options) == uas
    assert counts(GOLD, SYSTEM, "las", **options) == las


@pytest.mark.parametrize(
    ("gold", "system", "words"),
    [
        ("a b c", "ab c", (1, 3, 2)),
        ("del=2 de el río", "del río", (1, 3, 2)),
        ("del=2 de el río", "de l río", (2, 3, 3)),
        ("Del=2 De el río", "Del=2 de EL rí o", (2, 3, 4)),
        ("vámonos=2 vamos nos al=2 a el mar", "vámo nosal=3 nos a el mar", (4, 5, 5)),
        ("xy z w", "x yz=2 y z w", (2, 3, 4)),
        ("del=2 de el río", "de el río", (3, 3, 3)),
        (":) ( x", ":-RRB- -LRB- x", (3, 3, 3)),
    ],
)
def test_differing_tokens_are_aligned(gold, system, words):
    assert counts(gold, system, "words") == words


def test_heads_are_compared_across_differing_sentence_breaks():
    gold, system = (
        "a/2/det b/0/root | c/0/root d/1/obj | e",
        "a/2/det b/0/root c/2/conj d/3/obj | e",
    )

    assert counts(gold, system, "las") == (4, 5, 5)
    assert counts(gold, system, "sentences") == (1, 3, 2)
    per_sentence = attachment_counts(*(map(sentence, t.split("|")) for t in (gold, system)))
    assert [c.get("las") for c in per_sentence] == [3, None, 1]


@given(st.data())
def test_words_align_exactly_when_they_cover_the_same_characters(data):
    text = data.draw(st.text("ab", min_size=1, max_size=12))
    breaks = st.lists(st.sampled_from(["", " ", " | "]), min_size=len(text), max_size=len(text))
    files, spans = [], []
    for _ in range(2):
        after = [*data.draw(breaks)[1:], " "]
        files.append("".join(map("".join, zip(text, after, strict=True))))
        ends = [i + 1 for i, gap in enumerate(after) if gap]
        spans.append(set(zip([0, *ends], ends, strict=False)))

    assert counts(*files, "words") == (len(spans[0] & spans[1]), *map(len, spans))


def test_mlas_looks_at_function_words_and_blex_at_lemmas():
    gold, system = (sentence("the/2/det cat/3/nsubj sat/0/root") for _ in range(2))
    system.set_column(UPOS, ["X", "_", "_"])
    gold.set_column(FEATS, ["_", "_", "Tense=Past|Typo=Yes|Mood=Ind"])
    system.set_column(FEATS, ["_", "_", "Mood=Ind|Tense=Past"])
    gold.set_column(LEMMA, ["the", "_", "sit"])
    system.set_column(LEMMA, ["the", "anything", "sat"])

    scores = attachment_scores([gold], [system])

    assert [scores[key] for key in ("clas", "mlas", "blex", "feats")] == [100, 50, 50, 100]


def test_a_missing_or_impossible_head_is_never_right():
    assert counts("a/_/x b/7/x", "a/_/x b/7/x", "uas") == (0, 2, 2)


def test_errors_by_label():
    breakdown = Breakdown()
    list(attachment_counts([sentence(GOLD)], [sentence(SYSTEM)], breakdown=breakdown))

    rows = breakdown.rows()

    assert [(label, row["errors"]) for label, row in rows.items()][:2] == [
        ("punct", 2),
        ("nsubj", 1),
    ]
    assert (rows["nsubj"]["confused_with"], rows["nmod"]["f1"]) == ("obj", 100)


@pytest.mark.parametrize(
    ("system", "rules", "message"),
    [
        ("a x", "conll18", "has 'x' where the gold text has 'b'"),
        ("a", "conll18", "system file ends after 1 sentence,"),
        ("a b | c", "conll18", "gold file ends after 1 sentence,"),
        ("ab", "conllx", "word 1 of sentence 1 is 'ab'"),
        ("a", "conllx", "has 1 words, but the gold one has 2"),
    ],
)
def test_other_text_is_refused(system, rules, message):
    with pytest.raises(MismatchError, match=message):
        counts("a b", system, "las", rules=rules)


def test_words_that_look_alike_are_told_apart():
    with pytest.raises(MismatchError, match=r"'e.u0301' where the gold text has '.xe9'"):
        counts("\xe9", "e\u0301", "las")


def test_unknown_rules_are_refused():
    with pytest.raises(UsageError, match="conll18"):
        attachment_scores([], [], "conll17")
