"""`decode`: run a trained parser or tagger over a file, streaming.

`decode_file` checks its arguments, loads the model, and then chains generators: read a batch,
annotate it, write it, count it. Consuming the last generator drives them all.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from structkit.core.base.arguments import as_paths, check_one_stdin
from structkit.core.base.errors import UsageError, choices
from structkit.core.base.files import PathArg, check_outputs, open_output, require_file
from structkit.core.base.parallel import Shard, require_rereadable
from structkit.core.base.reporting import SILENT, Reporter, as_summary
from structkit.core.base.staging import outputs_together
from structkit.core.jobs.decoding_inputs import find_inputs
from structkit.core.jobs.decoding_outputs import (
    Output,
    choose_outputs,
    warn_of_left_out_columns,
    with_same_columns,
)
from structkit.core.jobs.decoding_rules import (
    RuleCounts,
    bind_rules,
    count_under_rules,
    read_rule_files,
)
from structkit.core.models import ENGLISH_PARSER, model_path
from structkit.core.nn.config import Precision
from structkit.core.structures.batch import Batch
from structkit.core.tagger.heads.constituency import ConstituencyHead
from structkit.core.tagger.heads.dependency import DependencyHead
from structkit.core.tagger.inputs import RUNNING_TEXT, read_batches
from structkit.core.tagger.model import Model, Request
from structkit.core.tagger.outputs import WRITERS
from structkit.core.tagger.outputs.context import WriterContext
from structkit.core.tagger.prediction import Annotation
from structkit.core.tagger.scorers import Hardware

_LINE_FORMATS = ("text", "documents", "tokens", "brackets")
"""The formats in which each line can stand alone."""


@dataclass(slots=True)
class _Decoded:
    """What was read. `repaired` counts the sentences whose labels spelt no tree."""

    sentences: int = 0
    words: int = 0
    repaired: int = 0


@dataclass(frozen=True, slots=True)
class _Speed:
    loading_seconds: float
    seconds: float
    words_per_second: int


@outputs_together()
def decode_file(
    model: PathArg | None,
    source: PathArg | Sequence[PathArg],
    output: PathArg | None = None,
    *,
    kind: str | None = None,
    output_dependency: PathArg | None = None,
    output_constituency: PathArg | None = None,
    output_labels: PathArg | None = None,
    output_json: PathArg | None = None,
    gold_dependency: PathArg | None = None,
    gold_constituency: PathArg | None = None,
    evalb_param: PathArg | None = None,
    nbest: int = 1,
    confidence: bool = False,
    shard: Shard | None = None,
    device: str | None = None,
    threads: int | None = None,
    precision: Precision = "auto",
    feature_columns: Sequence[str] = (),
    line_by_line: bool = False,
    offsets: bool = False,
    overwrite: bool = False,
    abbreviations: PathArg | None = None,
    constraints: PathArg | Sequence[PathArg] = (),
    time_limit: float | None = 10.0,
    reporter: Reporter = SILENT,
) -> dict[str, object]:
    """Parse or tag `source`, and return counts, timings and any scores against the gold files.

    `source` is a file, a folder or a list of them. With no `model`, the English parser that ships
    is used. Under `constraints`, the summary counts the sentences that have no valid labels as
    `infeasible`, and those that ran out of time as `unknown`.
    """
    started = time.perf_counter()
    model = _find_model(model)
    paths_by_format = {
        "conll": output_dependency,
        "brackets": output_constituency,
        "labels": output_labels,
        "json": output_json,
    }
    gold_by_tree = {
        DependencyHead.layer_name: gold_dependency,
        ConstituencyHead.layer_name: gold_constituency,
    }
    gold = {name: path for name, path in gold_by_tree.items() if path}
    sources = as_paths(source)
    check_one_stdin([*sources, evalb_param, abbreviations, *gold.values()])
    inputs = find_inputs(sources, kind, reporter)
    paths = [each.path for each in inputs]
    input_formats = {each.file_format for each in inputs}
    read_files = [model, *paths, evalb_param, abbreviations, *gold.values()]
    rule_files = read_rule_files(constraints, time_limit, reporter)
    read_files += rule_files.files if rule_files else []
    check_outputs([output, *paths_by_format.values()], read_files)
    for path in gold.values():
        require_file(path)
    if gold and len(inputs) > 1:
        raise UsageError("gold trees score the parse of one file.", "Name a single input.")
    if gold and (shard or nbest > 1):
        raise UsageError("gold trees score one whole parse.", "Leave out `shard=` and `nbest=`.")
    if evalb_param and not gold_constituency:
        raise UsageError(
            "`evalb_param=` has no gold brackets to score.", "Add `gold_constituency=`."
        )
    if line_by_line and (shard or gold or not input_formats.issubset(_LINE_FORMATS)):
        cause = (
            "`line_by_line=True` needs input whose lines stand alone, and no `shard=` or gold file."
        )
        raise UsageError(cause, f"Use {choices('kind', _LINE_FORMATS)}.")
    _check_text_options(input_formats, offsets, abbreviations)

    tagger = Model.load(model, Hardware(device, threads, precision))
    if abbreviations:
        tagger.splitter = tagger.splitter.with_abbreviations(abbreviations)
    rules = bind_rules(rule_files, tagger, time_limit) if rule_files else None
    ready = time.perf_counter()
    request = Request(nbest, confidence, rules)
    outputs = choose_outputs(tagger.schema, output, paths_by_format, list(gold), request, reporter)

    def read() -> Iterator[Batch]:
        return read_batches(inputs, tagger, feature_columns, line_by_line)

    batches = _shard_of(read, shard, paths) if shard else read()
    writes_conll = any(each.file_format == "conll" for each in outputs)
    if writes_conll and len(inputs) > 1:
        batches = with_same_columns(batches)
    predicted = tagger.predict_each(batches, request, 1 if line_by_line else tagger.scorer.threads)
    annotations: Iterator[Annotation] = predicted
    counts = _Decoded()
    rule_counts = RuleCounts() if rules else None
    if rule_counts:
        annotations = count_under_rules(annotations, rule_counts, paths[0], reporter)
    context = WriterContext(tagger, offsets, overwrite, joins_files=len(inputs) > 1)
    if writes_conll:
        annotations = warn_of_left_out_columns(annotations, context, reporter)
    with closing(predicted), ExitStack() as stack:
        written = _write(annotations, outputs, context, stack)
        counted = _count(written, counts, reporter)
        scores = {}
        if gold:  # the outputs appear only afterwards, so gold that does not match leaves none
            from structkit.core.jobs.decoding_gold import score_stream

            scores = score_stream(counted, gold, context, paths[0], evalb_param)
        for _ in counted:  # this drives all the steps above, unless scoring has done so
            pass
    seconds = time.perf_counter() - ready
    speed = _Speed(ready - started, seconds, round(counts.words / seconds))
    return as_summary(counts, rule_counts, speed) | scores


def _check_text_options(formats: set[str], offsets: bool, abbreviations: PathArg | None) -> None:
    """Refuse the options that need running text, if the inputs' formats are others."""
    if offsets and not formats.issubset(RUNNING_TEXT):
        raise UsageError(
            "only running text has offsets.", "Leave out `offsets=True`, or give text."
        )
    if abbreviations and formats.isdisjoint(RUNNING_TEXT):
        raise UsageError("only running text is split.", "Leave out `abbreviations=`, or give text.")


def _find_model(model: PathArg | None) -> PathArg:
    """Return the model's file. As in seq2label-crossrep, its name may lack `.model`."""
    if model is None:
        return ENGLISH_PARSER
    with_suffix = f"{model}.model"
    if not Path(model).exists() and Path(with_suffix).exists():
        return with_suffix
    return model_path(model)


def _shard_of(
    read: Callable[[], Iterable[Batch]], shard: Shard, paths: list[PathArg]
) -> Iterator[Batch]:
    """Yield one shard's sentences. `read` is called twice, first to count them."""
    for path in paths:
        require_rereadable(path)
    start, stop = shard.bounds(sum(map(len, read())))
    for batch in read():
        first, last = max(start, 0), min(stop, len(batch))
        if first < last:
            yield batch.part(first, last)
        start, stop = start - len(batch), stop - len(batch)
        if stop <= 0:
            return


def _write(
    annotations: Iterable[Annotation],
    outputs: list[Output],
    context: WriterContext,
    stack: ExitStack,
) -> Iterator[Annotation]:
    """Write each annotation as it passes, to outputs that stay open as long as the stack."""
    writers = [WRITERS[output.file_format] for output in outputs]
    streams = [stack.enter_context(open_output(output.path)) for output in outputs]
    for annotation in annotations:
        for as_text, stream in zip(writers, streams, strict=True):
            stream.write(as_text(annotation, context))
            stream.flush()
        yield annotation


def _count(
    annotations: Iterable[Annotation], counts: _Decoded, reporter: Reporter
) -> Iterator[Annotation]:
    """Add each annotation to `counts` as it passes, and report the progress."""
    for annotation in annotations:
        counts.sentences += len(annotation.batch)
        counts.words += len(annotation.batch.words)
        counts.repaired += int(annotation.repaired.sum())
        reporter.progress("words", counts.words)
        yield annotation
