"""Constrained search, with networks that know nothing and so would keep nothing by themselves."""

import random
from collections import Counter
from pathlib import Path

import pytest
from amr_helpers import rewritten, save_tiny_t5, untrained

from structkit.core.amr2text import Generator, parse_amr
from structkit.core.amr2text.search.guide import Guide

STORED = Path(__file__).parent.parent / "stored"
FACTS = """(g / give-01 :ARG0 (p / person :name (n / name :op1 "Żółć" :op2 "McQuill"))
    :ARG1 (o / owl :quant 731 :mod "7½") :ARG2 (p2 / protein :name (n2 / name :op1 "Su(fu)"))
    :time (d / date-entity :month 12 :year 2019))"""


@pytest.fixture(scope="module", params=["words", "pieces", "written", "t5", "t5-written"])
def generator(request, tmp_path_factory):
    order = "written" if "written" in request.param else "canonical"
    if not request.param.startswith("t5"):
        return untrained("sum", role_order=order, bpe=20 if request.param == "pieces" else 0)
    pytest.importorskip("transformers")
    folder = tmp_path_factory.mktemp("t5")
    save_tiny_t5(folder)
    return untrained("bias", role_order=order, pretrained=str(folder))


@pytest.mark.parametrize("beam", [1, 3])
def test_every_name_number_and_date_is_kept(generator, beam):
    (text,) = generator.generate(FACTS, beam=beam)
    assert all(fact in text for fact in ("Żółć McQuill", "731", "Su(fu)", "December", "2019")), text
    assert "7½" in text or generator.config.role_order == "written"
    ((plain,),) = generator.nbest(FACTS, 1, beam=beam, constrained=False)
    assert plain.missing and not plain.appended


def test_the_order_of_roles_matters_only_to_a_model_that_reads_them_as_written(generator):
    (graph,) = parse_amr(FACTS)
    examples = [generator.encode(*parse_amr(rewritten(graph, random.Random(k)))) for k in range(4)]
    inputs = {repr((e.source, e.marks, e.paths.steps[e.paths.index].tolist())) for e in examples}
    assert len(inputs) == (1 if generator.config.role_order == "canonical" else 4)


def follow(generator, graph, sentence):
    """Return what a sentence earns, or None if it is forbidden."""
    example = generator.encode(*parse_amr(graph))
    guide = Guide(generator.codec, example, 4.0)
    tokens = generator.codec.spellings(sentence, example)[0]
    progress = guide.start
    for length, token in enumerate(tokens):
        if (progress := guide.advance(progress, tokens[:length], token)) is None:
            return None
    return guide.finish(progress).earned


def test_rewards_and_costs(generator):
    def earned(sentence):
        return follow(generator, "(s / sing-01 :polarity - :ARG0 (o / owl :quant 7))", sentence)

    nothing = earned("the")
    assert nothing == 0
    assert earned("the 7") == 4
    assert earned("owl not sing") > earned("owl sing") > earned("owl") > nothing
    assert earned("sings") == earned("sing") > earned("sing the sing")
    assert earned("Owl") == earned("owl")
    assert earned("not the not") < earned("not")
    assert earned("the cat in the the cat in the") is None


def test_words_are_not_said_twice_in_a_row_unless_the_graph_does(generator):
    graph = '(c / city :name (n / name :op1 "Żółć" :op2 "Żółć"))'
    assert follow(generator, graph, "the the") is None
    assert follow(generator, graph, "the cat the cat") is None
    assert follow(generator, graph, "Żółć Żółć") > 0


def test_starting_a_name_and_dropping_it_does_not_pay(generator):
    graph = '(c / city :name (n / name :op1 "Żółć" :op2 "北京"))'
    assert follow(generator, graph, "Żółć the") < 0 < follow(generator, graph, "Żółć 北京")


def test_a_number_does_not_count_inside_a_longer_one(generator):
    if generator.config.pretrained:
        assert follow(generator, "(o / owl :quant 7)", "70 17") <= 0
        assert follow(generator, "(o / owl :quant 7)", "(7)") == 4


def test_a_concept_counts_where_it_opens_a_quotation(generator):
    if generator.config.pretrained:
        assert (
            follow(generator, "(s / sing-01)", "'Sing")
            == follow(generator, "(s / sing-01)", "sing")
            > 0
        )


def most_repeats(text):
    words = text.lower().split()
    return max(Counter(tuple(words[i : i + 4]) for i in range(len(words))).values())


def test_a_network_that_loops_is_stopped():
    generator = untrained("sum")
    graph = "(w / want-01 :ARG0 (o / owl))"
    (looping,) = generator.generate(graph, constrained=False)
    (stopped,) = generator.generate(graph)
    assert most_repeats(looping) > 10
    assert most_repeats(stopped) <= 1


@pytest.mark.parametrize("model", ["v1/amr.model", "v2/amr-canonical.model"])
def test_a_name_is_not_the_common_word_that_it_looks_like(model):
    graph = """(c / chase-01 :ARG0 (p / person :name (n / name :op1 "Old"))
        :ARG1 (h / horse :mod (o / old)))"""
    (text,) = Generator.load(STORED / model).generate(graph)
    assert text.startswith("Old chases ") and "old horse" in text
