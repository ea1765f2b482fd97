"""How hard training works against learning by heart, given how much data there is."""

from collections import Counter

import torch
from msgspec.structs import replace
from torch import Tensor

from structkit.core.base.config import Settings
from structkit.core.tagger.config import TaggerConfig
from structkit.core.tagger.lexicon import Vocabulary, count_keys
from structkit.core.tagger.training.corpus import Corpus
from structkit.core.tagger.training.vectors import Vectors

_SCALED = ("dropout", "word_dropout", "weight_decay")


def count_words(corpus: Corpus, config: TaggerConfig) -> Counter[str]:
    """Count the words of the gold data and of any taught text, but not those of the grafts."""
    forms = Counter(word for example in corpus.train for word in example.words)
    if corpus.text:
        forms.update(corpus.text.forms)
    return count_keys(forms, config)


def scaled_to_data(config: TaggerConfig, settings: Settings, n_words: int) -> TaggerConfig:
    """Return the config with the dropout and weight decay for so many training words.

    Past `regularised_words` they fall with the square root: four times the words get half. A value
    that a later config or `--set` gives is meant for this data, and holds as it is.
    """
    if config.regularised_words is None or n_words <= config.regularised_words:
        return config
    share = (config.regularised_words / n_words) ** 0.5
    place = max(i for i, setting in enumerate(settings) if setting.key == "regularised_words")
    later = {setting.key for setting in settings[place:] if setting.path != settings[place].path}
    scaled = {key: round(share * getattr(config, key), 3) for key in _SCALED if key not in later}
    return replace(config, regularised_words=None, **scaled)


def rare_word_dropout(
    vocabulary: Vocabulary, counts: Counter[str], vectors: Vectors, config: TaggerConfig
) -> Tensor:
    """Return for each row of the words' table the chance a / (a + count) that it is hidden.

    The rule is that of Kiperwasser and Goldberg (TACL 2016). It teaches the network what unknown
    words are like, even if it knows every training word. A word with a pretrained vector is exempt.
    """
    a = config.rare_word_dropout
    chances = [0 if word in vectors.words else a / (a + counts[word]) for word in vocabulary.words]
    return torch.tensor([0.0, *chances])
