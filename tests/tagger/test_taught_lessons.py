from dataclasses import asdict

import numpy as np

from structkit.core.structures.batch import Batch
from structkit.core.tagger.config import TaggerConfig
from structkit.core.tagger.lexicon import Lexicon, Vocabulary
from structkit.core.tagger.training.lessons import Lesson
from structkit.core.tagger.training.soft_targets import SoftTargets
from structkit.core.tagger.training.taught_lessons import pack_lesson, unpack_lesson


def test_a_lesson_comes_back_whole_from_the_scratch_file():
    lexicon = Lexicon(Vocabulary(["owl"], "low", {}), TaggerConfig())
    text = lexicon.number(Batch.of([["owl", "猫"], ["owl"]]))
    soft = SoftTargets.of(np.arange(12, dtype=np.float32).reshape(3, 4))
    choices = {2: np.array([[True, False]])}
    lesson = Lesson(text, {2: np.arange(3)}, choices, None, np.ones((3, 2), np.int64), {2: soft})

    read = unpack_lesson(pack_lesson(lesson))

    np.testing.assert_equal(asdict(read), asdict(lesson))
    assert read.soft[2].probabilities.dtype == np.float16
    assert read.labels[2].flags.writeable  # torch warns of any other
