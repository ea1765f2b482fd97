"""The part of a teacher's text that each epoch learns from."""

import io
import math
import random
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from structkit.core.base.collector import rare_collections
from structkit.core.tagger.model import Model
from structkit.core.tagger.training.labelling import add_stack_columns, add_tree_labels
from structkit.core.tagger.training.lessons import Lesson
from structkit.core.tagger.training.morphology import add_attribute_columns
from structkit.core.tagger.training.shards import Shard, read_stored
from structkit.core.tagger.training.soft_targets import SoftTargets
from structkit.core.tagger.training.teaching import TaughtText

_WORDS_A_LESSON = 50_000
_MOST_WORDS_AN_EPOCH = 1_000_000


class TaughtLessons:
    """The text as lessons of a few shards each, drawn from all over it.

    Only one epoch's lessons are in memory. Encoding a lesson's trees takes a good part of the time
    that learning it does, so a lesson that will come round again waits in a nameless scratch file.
    """

    def __init__(self, text: TaughtText, student: Model, n_gold: int, with_pointers: bool) -> None:
        self._text, self._student, self._with_pointers = text, student, with_pointers
        config, n_shards, n_words = student.config, len(text.shards), text.forms.total()
        # An epoch has `text_ratio` times the gold words, or enough to get through the text once.
        wanted = max(config.text_ratio * n_gold, n_words / config.epochs) if n_gold else n_words
        per_epoch = math.ceil(min(wanted, n_words, _MOST_WORDS_AN_EPOCH) * n_shards / n_words)
        shards_a_lesson = min(max(1, _WORDS_A_LESSON * n_shards // n_words), per_epoch)
        self._n_lessons = math.ceil(n_shards / shards_a_lesson)
        self._lessons_an_epoch = math.ceil(per_epoch / shards_a_lesson)
        self._scratch = tempfile.TemporaryFile()  # noqa: SIM115
        self._place_in_scratch: dict[int, tuple[int, int]] = {}  # a lesson's start and size

    @property
    def passes_an_epoch(self) -> float:
        return self._lessons_an_epoch / self._n_lessons

    def of_epoch(self, epoch: int) -> Iterator[Lesson]:
        """Yield an epoch's lessons. Each pass over the text has its own order."""
        for count in range(epoch * self._lessons_an_epoch, (epoch + 1) * self._lessons_an_epoch):
            n_passes, place = divmod(count, self._n_lessons)
            rng = np.random.default_rng([self._student.config.seed, n_passes])
            yield self._lesson(int(rng.permutation(self._n_lessons)[place]))

    def _lesson(self, number: int) -> Lesson:
        if number in self._place_in_scratch:
            start, size = self._place_in_scratch[number]
            self._scratch.seek(start)
            return unpack_lesson(self._scratch.read(size))
        with rare_collections():
            lesson = self._encode(number)
        start = self._scratch.seek(0, io.SEEK_END)
        self._place_in_scratch[number] = start, self._scratch.write(pack_lesson(lesson))
        return lesson

    def _encode(self, number: int) -> Lesson:
        schema, config = self._student.schema, self._student.config
        shards = [read_stored(path, Shard) for path in self._text.shards[number :: self._n_lessons]]
        examples = self._text.examples(shards, schema.is_from_treebanks)
        add_tree_labels(examples, schema, config)
        add_attribute_columns(examples, schema)
        add_stack_columns(examples, schema)
        rng = random.Random(f"{config.seed} {number}")
        for example in examples:
            if rng.random() < config.lowercased_text:
                example.words = [word.lower() for word in example.words]
        lesson = Lesson.of(examples, schema, self._student.lexicon, self._with_pointers)
        return replace(lesson, soft=self._soft_targets(shards)) if config.soft_weight else lesson

    def _soft_targets(self, shards: Sequence[Shard]) -> dict[int, SoftTargets]:
        """Return the targets of each task whose labels mean the same to teacher and student."""
        teacher, student = self._text.teacher.schema, self._student.schema
        teachers_tasks = {task.name: task for task in teacher.tasks}
        targets = {}
        for index, task in enumerate(student.tasks):
            layer = task.name.partition(":")[0]
            if task.name in shards[0].soft and teacher.layers.get(layer) == student.layers.get(
                layer
            ):
                joined = SoftTargets.joined([shard.soft_targets(task.name) for shard in shards])
                targets[index] = joined.renumbered(teachers_tasks[task.name], task)
        return targets


def pack_lesson(lesson: Lesson) -> bytes:
    """Return a lesson as MessagePack, with each array in NumPy's own format."""
    return msgspec.msgpack.encode(lesson, enc_hook=_array_to_bytes)


def unpack_lesson(packed: bytes) -> Lesson:
    return msgspec.msgpack.decode(packed, type=Lesson, dec_hook=_array_from_bytes)


def _array_to_bytes(array: NDArray[Any]) -> bytes:
    buffer = io.BytesIO()
    np.lib.format.write_array(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def _array_from_bytes(_kind: type, packed: bytes) -> NDArray[Any]:
    return np.lib.format.read_array(io.BytesIO(packed), allow_pickle=False)
