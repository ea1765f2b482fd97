"""Plain text that a teacher has labelled, kept on disk in shards and read a few at a time."""

import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from structkit.core import __version__
from structkit.core.base.archive import read_manifest
from structkit.core.base.errors import InputError, UsageError
from structkit.core.base.files import PathArg, Source, require_file, suffix
from structkit.core.base.parallel import require_rereadable
from structkit.core.base.reporting import Reporter
from structkit.core.base.threads import map_on_threads
from structkit.core.formats.documents import read_documents, read_text_document
from structkit.core.formats.kinds import kind_by_suffix
from structkit.core.models import model_path
from structkit.core.nn.config import Precision
from structkit.core.nn.runtime import choose_runtime
from structkit.core.structures.batch import Batch
from structkit.core.tagger.config import TaggerConfig
from structkit.core.tagger.example import Example
from structkit.core.tagger.heads.feats import ATTRIBUTE_TASK
from structkit.core.tagger.inputs import RUNNING_TEXT, Input, read_batches
from structkit.core.tagger.model import Model
from structkit.core.tagger.prediction import Prediction
from structkit.core.tagger.schema import ENTITY
from structkit.core.tagger.scorers import Hardware
from structkit.core.tagger.training.shards import (
    Shard,
    ShardIndex,
    index_path,
    read_stored,
    shard_path,
    write_stored,
)
from structkit.core.tagger.training.soft_targets import SoftTargets

SHARD_WORDS = 8000
_SAMPLE_SHARDS = 12
_KINDS = (*RUNNING_TEXT, "tokens", "conll", "brackets")


@dataclass(frozen=True, slots=True)
class TaughtText:
    """`forms` counts the words of all the shards. `digest` identifies the teacher and the text."""

    teacher: Model
    shards: list[Path]
    forms: Counter[str]
    digest: str

    def examples(self, shards: Iterable[Shard], as_treebank: bool) -> list[Example]:
        """Return the examples of some shards. Beside a treebank, entities have just one name."""
        schema = self.teacher.schema
        spare = schema.entity_task if as_treebank else ENTITY
        examples = [sentence.example() for shard in shards for sentence in shard.sentences]
        if spare and (spare != ENTITY or not as_treebank):
            for example in examples:
                example.columns.pop(spare, None)
        return examples

    def sample(self, as_treebank: bool) -> list[Example]:
        """Return examples from all over the text, from which the student gets its labels."""
        paths = self.shards[:: math.ceil(len(self.shards) / _SAMPLE_SHARDS)]
        return self.examples((read_stored(path, Shard) for path in paths), as_treebank)


def text_inputs(config: TaggerConfig) -> list[Input]:
    """Return the files of `text`, which are running text unless their suffix says otherwise."""
    inputs = []
    for path in config.text:
        require_file(path)
        require_rereadable(path)
        kind = "documents" if suffix(path) == ".jsonl" else kind_by_suffix(path)
        inputs.append(Input(Source(path, config.charset), kind if kind in _KINDS else "text"))
    return inputs


def running_lines(inputs: Iterable[Input]) -> Iterator[str]:
    """Yield the lines of those files that are running text."""
    for source in inputs:
        if source.file_format == "documents":
            yield from (
                line for document in read_documents(source.path) for _, line in document.lines
            )
        elif source.file_format == "text":
            yield from (line for _, line in read_text_document(source.path).lines)


def label_text(config: TaggerConfig, folder: Path, reporter: Reporter) -> TaughtText:
    """Have a config's teacher label whatever part of its text `folder` does not hold yet."""
    teacher_path, inputs = model_path(config.teacher or ""), text_inputs(config)
    teacher = _load_teacher(teacher_path, config)
    if teacher.schema.features:
        cause = f"the teacher reads {', '.join(teacher.schema.features)}, which plain text lacks."
        raise UsageError(cause, "Name a teacher that was trained without `features`.")
    circumstances = f"{__version__} {teacher.scorer.batch_words} {_digest(teacher_path)}"
    shards, keys = [], []
    forms: Counter[str] = Counter()
    for source in inputs:
        charset = getattr(source.path, "charset", "")
        reading = f"{source.file_format} {charset} {_digest(source.path)}"
        keys.append(hashlib.sha256(f"{circumstances} {reading}".encode()).hexdigest()[:16])
        subfolder = folder / keys[-1]
        if not index_path(subfolder).exists():
            subfolder.mkdir(parents=True, exist_ok=True)
            write_stored(index_path(subfolder), _label_file(teacher, source, subfolder, reporter))
        index = read_stored(index_path(subfolder), ShardIndex)
        shards += [shard_path(subfolder, number) for number in range(index.n_shards)]
        forms.update(index.forms)
    reporter.note(f"{folder} has the teacher's labels for {forms.total():,} words.")
    return TaughtText(teacher, shards, forms, " ".join(keys))


def _load_teacher(path: Path, config: TaggerConfig) -> Model:
    """Load a teacher. A pretrained encoder is slow, so it labels in the precision of training."""
    stored = read_manifest(path).get("config", {})
    has_encoder = stored.get("pretrained") and stored.get("pretrained_layers") != 0
    runtime = choose_runtime(config.device, config.threads, config.precision)
    precision: Precision = "bf16" if has_encoder and runtime.dtype == torch.bfloat16 else "auto"
    return Model.load(path, Hardware(config.device, config.threads, precision))


def _label_file(teacher: Model, source: Input, folder: Path, reporter: Reporter) -> ShardIndex:
    def label(numbered: tuple[int, list[Batch]]) -> tuple[Path, list[Batch], Shard | None]:
        number, batches = numbered
        path = shard_path(folder, number)
        return path, batches, None if path.exists() else _label_shard(teacher, batches)

    forms: Counter[str] = Counter()
    n_shards = n_words = 0
    shards = enumerate(_in_shards(read_batches([source], teacher)))
    for path, batches, shard in map_on_threads(label, shards, teacher.scorer.threads):
        if shard is not None:
            write_stored(path, shard)
        for batch in batches:
            forms.update(batch.words.tolist())
            n_words += len(batch.words)
        n_shards += 1
        reporter.progress(f"words of {source.path} labelled", n_words)
    if not n_shards:
        raise InputError(source.path, 1, "the file holds no text.", "Check the file.")
    return ShardIndex(n_shards, forms)


def _label_shard(teacher: Model, batches: Sequence[Batch]) -> Shard:
    # The scores of a CRF's labels, or of the attributes of FEATS, mean nothing one by one.
    plain = {task.name for task in teacher.schema.tasks if not task.crf}
    plain = {name for name in plain if not name.startswith(ATTRIBUTE_TASK)}
    predictions: list[Prediction] = []
    parts: defaultdict[str, list[SoftTargets]] = defaultdict(list)
    for batch in batches:
        scores = teacher.scorer.score(batch)
        predictions += teacher.annotate(batch, scores).predictions()
        for task in sorted(plain & scores.by_task.keys()):
            parts[task].append(SoftTargets.of(scores[task]))
    return Shard.of(predictions, {task: SoftTargets.joined(some) for task, some in parts.items()})


def _in_shards(batches: Iterable[Batch]) -> Iterator[list[Batch]]:
    shard: list[Batch] = []
    for batch in batches:
        shard.append(batch)
        if sum(len(kept.words) for kept in shard) >= SHARD_WORDS:
            yield shard
            shard = []
    if shard:
        yield shard


def _digest(path: PathArg) -> str:
    with Path(path).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
