"""Kinds of real text, with the English splitter that ships, and treebanks that do otherwise."""

import random
import textwrap

import pytest
from splitting_helpers import RULES, english_splitter, sentence_of, split, treebank, words

from structkit.core.splitting import Splitter
from structkit.core.tagger import Parser

# A text, and its words with a bar between sentences.
CERTAIN = [
    (
        "Lt. Col. Ames met Sgt. Will Fox. They left.",
        "Lt. Col. Ames met Sgt. Will Fox . | They left .",
    ),
    ("We read Amartya Sen. He is good.", "We read Amartya Sen . | He is good ."),
    ("A talk by GEN. HARLOW and I. M. Pei.", "A talk by GEN. HARLOW and I. M. Pei ."),
    ("See Figs. S2 and Ref. [12], Vol. II.", "See Figs. S2 and Ref. [ 12 ] , Vol. II ."),
    ("He said no. Then he left.", "He said no . | Then he left ."),
    ("It ends on Mon. Oct. 3. We will go.", "It ends on Mon. Oct. 3 . | We will go ."),
    ("They left in Sept. Nobody came.", "They left in Sept . | Nobody came ."),
    ("Read Roe vs. Wade, e.g. The Times.", "Read Roe vs. Wade , e.g. The Times ."),
    (
        "It shut in 2009.The men left.Why?I ask.",
        "It shut in 2009 . | The men left . | Why ? | I ask .",
    ),
    ("He said “no.”Then Mr.Smith left.", "He said “ no . ” | Then Mr. Smith left ."),
    ("Call java.util.List or Console.WriteLine.", "Call java.util.List or Console.WriteLine ."),
    (
        "They nest here.3,4 Some die.¹² Few stay.",
        "They nest here . 3,4 | Some die . ¹² | Few stay .",
    ),
    ("It fell in 2009.[3] The end came.", "It fell in 2009 . [ 3 ] | The end came ."),
    ("It costs 3.12 Euros.", "It costs 3.12 Euros ."),
    ("Go on 01/05/2024 or 05-Jan-2024.", "Go on 01/05/2024 or 05-Jan-2024 ."),
    ("H1N1 and B12 rose in Q3.", "H1N1 and B12 rose in Q3 ."),
    ("Ask @ann-lee about #top10.", "Ask @ann-lee about #top10 ."),
    ("Use input/output w/o 1/2 of it.", "Use input / output w/o 1/2 of it ."),
    ("We`re here, aren‘t we?", "We `re here , are n‘t we ?"),
    ("Try bbc.co.uk/a-b?x=1, (my-site.org).", "Try bbc.co.uk/a-b?x=1 , ( my-site.org ) ."),
    ("It is at 10.0.0.1:80/a or t.co/Ab1.", "It is at 10.0.0.1:80/a or t.co/Ab1 ."),
    ("“Why?” Ann said. Go.", "“ Why ? ” Ann said . | Go ."),
    ('"Stop!" Mr. Li shouted angrily.', '" Stop ! " Mr. Li shouted angrily .'),
    ("“Why?” Ann said nothing.", "“ Why ? ” | Ann said nothing ."),
    ("“No!” She ran off.", "“ No ! ” | She ran off ."),
    ("“Go,” said Brett. “We are late.”", "“ Go , ” said Brett . | “ We are late . ”"),
    ('"Is it?" Tom asked his wife.', '" Is it ? " Tom asked his wife .'),
    ("They were sold.20 men came.", "They were sold . | 20 men came ."),
    ("See Vol. I, and /usr/bin/env.", "See Vol. I , and /usr/bin/env ."),
    ("Use C++, C# or .NET, not C + D.", "Use C++ , C# or .NET , not C + D."),
    ("It is in C:\\Users\\ann\\a.txt. Go.", "It is in C:\\Users\\ann\\a.txt . | Go ."),
    ("Rock &amp; roll of the '80s.", "Rock &amp; roll of the '80s ."),
    ("Wait.\n\nthen go", "Wait . | then go"),
    ("I love it! :) See you.", "I love it ! :) | See you ."),
]


@pytest.mark.parametrize(("text", "expected"), CERTAIN)
def test_what_is_certain_holds_with_and_without_a_model(text, expected):
    assert " | ".join(words(text, english_splitter())) == expected
    assert " | ".join(words(text, RULES)) == expected


def texts(text, splitter=RULES):
    lines = (line for sentence in split(text, splitter) for line in sentence.lines())
    return [line.removeprefix("# text = ") for line in lines if line.startswith("# text = ")]


@pytest.mark.parametrize(
    "markers", ["a. b. c.", "A. B. C.", "i. ii. iii.", "(a) (b) (c)", "1.1. 1.2. 1.3.", "1. 2. 3."]
)
@pytest.mark.parametrize("end", [".", ""])
def test_a_marker_belongs_to_its_item(markers, end):
    steps = ["Open the valve", "Wait for the light", "Close the valve"]
    items = [f"{marker} {step}{end}" for marker, step in zip(markers.split(), steps, strict=True)]
    assert texts("\n".join(items), english_splitter()) == items


def test_markers_inside_a_line_and_initials_at_its_start():
    items = ["a. Open the valve.", "b. Wait for it.", "c. Close the valve."]
    assert texts(" ".join(items), english_splitter()) == items
    wrapped = (
        "The book was written by our friend\nJ. Smith and then checked by old\nB. Jones at home."
    )
    assert texts(wrapped, english_splitter()) == [wrapped.replace("\n", " ")]


@pytest.mark.parametrize("compound", ["two-year", "twenty-seven", "e-mail", "5-year-old", "F-16"])
def test_a_hyphen_sticks_to_both_sides_or_none(compound):
    (sentence,) = split(f"It is a {compound} deal.", english_splitter())
    assert all(word == "-" or word == word.strip("-") for word in sentence.words)


@pytest.mark.parametrize("mark", "\u200b\u200c\u200d\u200e\u2060\ufeff")
@pytest.mark.parametrize("gap", ["{} ", " {}", "{}", " {} "])
def test_an_invisible_mark_hides_no_end(mark, gap):
    found = words(f"It rained.{gap.format(mark)}We left.", english_splitter())
    assert [sentence.replace(mark, "").split() for sentence in found] == [
        ["It", "rained", "."],
        ["We", "left", "."],
    ]


@pytest.mark.parametrize("width", [9, 13, 20, 35])
def test_wrapping_adds_nothing_to_a_script_without_spaces(width):
    patterns = ["我们~ 喜欢~ 猫~ 。~", "猫~ 喜欢~ 我们~ 。~", "他~ 看~ 电影~ 。~"]
    splitter = Splitter.learn(treebank(*patterns))
    text = "他喜欢电影。我们看猫。" * 150
    wrapped = "\r\n".join(textwrap.wrap(text, width))
    assert [s.lines() for s in split(wrapped, splitter)] == [
        s.lines() for s in split(text, splitter)
    ]


def test_a_han_word_at_the_end_of_an_english_line_keeps_its_space():
    text = "The name of the city is written as 北京\nand it means the northern capital."
    assert texts(text) == [text.replace("\n", " ")]


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        ("{0} am 3. Mai {1}~ .", "rex am 7. Mai lux.", "rex am 7. Mai lux ."),
        ("{0} {1}/{2} est~ .", "rex sol/luna est.", "rex sol/luna est ."),
        ("{0} {1}~ -il {2}~ .", "rex dit-il lux.", "rex dit -il lux ."),
        ("{0} Gen~ . Nox {1}~ .", "rex Gen. Nox lux.", "rex Gen . Nox lux ."),
        ("{0} Q~ 3 {1}~ .", "rex Q4 lux.", "rex Q 4 lux ."),
    ],
)
def test_a_treebank_overrules_a_convention(pattern, text, expected):
    learnt = Splitter.learn(treebank(pattern))
    for splitter in learnt, Splitter.from_stored(*learnt.stored()):
        assert words(text, splitter) == [expected]
    assert words(text) != [expected]


def test_an_english_abbreviation_may_be_a_word_elsewhere():
    splitter = Splitter.learn(treebank("{0} est {1}~ .", "{0} {1} {2}~ ."))
    assert words("rex est. lux nox.", splitter) == ["rex est .", "lux nox ."]


def test_context_decides_an_ambiguous_token():
    splitter = Splitter.learn(treebank("{0} parle des=de+les {1}~ .", "{0} voit des {1}~ ."))
    found = words("sol parle des luna. sol voit des luna.", splitter)
    assert found == ["sol parle de les luna .", "sol voit des luna ."]


def test_a_rewrite_carries_over_to_other_known_words():
    fused = [f"{{0}} {stem}oo={stem}u+a {{1}}~ ." for stem in "bkmw"]
    splitter = Splitter.learn(treebank(*fused, "{0} nangu {1}~ ."))
    assert words("rex nangoo zoo.", splitter) == ["rex nangu a zoo ."]


def test_words_alone_show_the_ends_of_unpunctuated_sentences():
    splitter = Splitter.learn(treebank("{0} {1} est", "cur {0} {1} {2} sunt"))
    assert words("sol luna est cur a b c sunt", splitter) == ["sol luna est", "cur a b c sunt"]


def test_a_doubtful_end_cuts_unpunctuated_running_text_but_not_a_short_line():
    # A third of the sentences end after the first "est", and nothing shows which.
    whole, halves = ["cur rex est cur lux sunt"], ["cur rex est", "cur lux sunt"]
    rng = random.Random(0)
    specs = [spec for _ in range(300) for spec in rng.choice([whole, whole, halves])]
    learnt = Splitter.learn(list(map(sentence_of, specs)))
    splitter, line = Splitter.from_stored(*learnt.stored()), whole[0]
    assert words(f"{line}\n{line}\n", splitter) == [line] * 2
    assert words(f"{line} {line} {line}", splitter)[2:4] == halves


def test_the_parser_reads_look_alikes_as_the_plain_words():
    text = "I don't think it's the owner's boat, and we'll see."
    plain, typed = Parser().parse(text + "\n\n" + text.replace("'", "´") + "\u200b")
    assert [(w.upos, w.head) for w in typed.words] == [(w.upos, w.head) for w in plain.words]
    assert "´s" in typed.prediction.words
