"""What depends on how much data there is: the vocabulary, dropout and weight decay."""

from collections import Counter

import pytest

from structkit.core.base.config import build_config, merge_settings
from structkit.core.tagger import lexicon
from structkit.core.tagger.config import TaggerConfig
from structkit.core.tagger.example import Example
from structkit.core.tagger.lexicon import Vocabulary, build_vocabulary
from structkit.core.tagger.training.regularising import rare_word_dropout, scaled_to_data
from structkit.core.tagger.training.vectors import Vectors


def rates(n_words, overrides=(), name="parser-fast"):
    settings = merge_settings(name, overrides)
    config = scaled_to_data(build_config(TaggerConfig, settings), settings, n_words)
    return config.dropout, config.word_dropout, config.weight_decay


def test_four_times_the_words_get_half_the_regularisation():
    assert rates(500) == rates(30_000)
    assert rates(120_000) == pytest.approx([rate / 2 for rate in rates(30_000)], abs=1e-3)


def test_a_rate_that_the_user_sets_holds_for_any_data():
    assert rates(120_000, ["dropout=0.3"]) == (0.3, *rates(120_000)[1:])
    assert rates(120_000, ["regularised_words=none"]) == rates(500)
    assert rates(120_000, name="parser-accurate") == rates(500, name="parser-accurate")


def test_words_seen_once_are_known_only_while_the_vocabulary_is_small(monkeypatch):
    examples, config = [Example(["owl", "Owl", "wren"])], TaggerConfig(min_count=None)
    assert build_vocabulary(examples, [], config).words == ["owl", "wren"]
    monkeypatch.setattr(lexicon, "_MOST_WORDS_TO_KEEP_ALL", 1)
    assert build_vocabulary(examples, [], config).words == ["owl"]


def test_a_rare_word_is_hidden_more_often_unless_it_has_a_vector():
    vocabulary = Vocabulary(["the", "owl", "wren"], "", {})
    counts, vectors = Counter(the=9, owl=1, wren=1), Vectors({"wren": None}, {}, [], {})
    chances = rare_word_dropout(vocabulary, counts, vectors, TaggerConfig(rare_word_dropout=1))
    assert chances.tolist() == pytest.approx([0, 0.1, 0.5, 0])
