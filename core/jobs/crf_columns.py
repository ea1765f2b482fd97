"""`crf-fit` and `crf-predict` on label files. The solvers load only where Viterbi will not do."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, repeat
from typing import TYPE_CHECKING, Any, NamedTuple

from structkit.core.base import limits
from structkit.core.base.errors import InputError, UsageError
from structkit.core.base.files import PathArg, check_outputs
from structkit.core.base.parallel import batched_by_size, count_threads, parallel_map, read_shard
from structkit.core.base.reporting import as_summary
from structkit.core.constraints.kept_rules import KeptRules
from structkit.core.crf.chains.config import CRFSUITE_KEYS, ChainConfig
from structkit.core.crf.chains.model import COLUMN, ChainModel, TrainingColumns
from structkit.core.crf.chains.templates import Words
from structkit.core.crf.evaluation import gold_scores
from structkit.core.crf.request import SolveRequest
from structkit.core.formats.label_layout import MISSING
from structkit.core.formats.labels import format_labels, read_labels
from structkit.core.jobs.crf_runs import (
    Fitting,
    Labelled,
    ModelOutput,
    Predicting,
    unknown_gold_warning,
    write_labelled,
)
from structkit.core.metrics.span_totals import LabelComparison
from structkit.core.structures.sentence import LabelledSentence

if TYPE_CHECKING:
    from structkit.core.crf.chains.constrained import SentenceProblems

_BATCH_WORDS = 25_000


def fit(job: Fitting) -> dict[str, Any]:
    """Train a chain CRF, write it, and return its summary."""
    from structkit.core.base.config import build_config
    from structkit.core.constraints.rule_files import RuleFiles
    from structkit.core.crf.chains.constrained import SentenceProblems
    from structkit.core.crf.chains.rule_scores import collect_rule_scores
    from structkit.core.crf.chains.training import DevSentences, describe_columns, train_chain

    for setting in job.settings:
        if setting.key in CRFSUITE_KEYS:
            raise setting.error(f"'{setting.key}' is CRFsuite's key.", CRFSUITE_KEYS[setting.key])
    config = build_config(ChainConfig, job.settings)
    rules = RuleFiles(job.constraints, job.reporter)
    output = ModelOutput(job, rules.files)
    sentences = _read_gold(job.source)
    columns = describe_columns(sentences, config)
    if len(columns.labels) > limits.CHAIN_LABELS:
        cause = f"there are {len(columns.labels):,} labels; the limit is {limits.CHAIN_LABELS:,}."
        raise InputError(job.source, None, cause, "Check that the label is the last column.")
    dev = _read_gold(job.dev) if job.dev else []
    if job.dev and len(dev[0].features) != columns.features:
        raise _wrong_columns(job.dev, dev[0], columns)
    kept, rule_scores = KeptRules(), None
    if job.constraints:
        rules.check_ids(range(len(sentences)))
        problems = SentenceProblems(str(job.source), columns.labels, rules)
        rule_scores = collect_rule_scores(problems.unscored(sentences), len(columns.labels))
        kept = problems.kept_rules()

    # Scores are those of crf-predict, which obeys the rules that the model keeps.
    scored = _Batch(0, dev or sentences)
    kept_problems = None
    if kept != KeptRules():
        kept_files = RuleFiles(())
        kept_files.add_kept(kept)
        kept_problems = SentenceProblems(str(job.dev or job.source), columns.labels, kept_files)

    def label_dev(model: ChainModel) -> list[list[str]]:
        return _Labeller(model, kept_problems, SolveRequest()).find_labels(scored, Labelled())

    model = train_chain(
        sentences,
        columns,
        config,
        rules=kept,
        rule_scores=rule_scores,
        dev=DevSentences([each.labels for each in dev], label_dev) if dev else None,
        threads=count_threads(job.threads),
        reporter=job.reporter,
        checkpoint=output.checkpoint,
    )
    output.finish(model)
    if not job.confusion:
        return model.summary
    labelled = _Labeller(model, kept_problems, SolveRequest())(scored)
    scores = gold_scores(labelled.pairs, labelled.spans, with_confusion=True)
    return model.summary | as_summary(scores)


def _read_gold(path: PathArg) -> list[LabelledSentence]:
    """Read a whole file. Equal cells share one string, which takes a third of the memory."""
    sentences: list[LabelledSentence] = []
    shared: dict[str, str] = {}
    for sentence in read_labels(path):
        for column in (sentence.words, *sentence.features, sentence.labels):
            column[:] = map(shared.setdefault, column, column)
        sentences.append(sentence)
    if not sentences:
        raise InputError(path, 1, "there are no sentences.", "Write a word and its label a row.")
    return sentences


def predict(job: Predicting) -> dict[str, Any]:
    """Write each sentence with its best valid labels, and return the summary."""
    assert job.model is not None
    if job.line_by_line:
        remedy = "Leave it out: a sentence of a label file takes several lines."
        raise UsageError("`line_by_line=True` is for graphs.", remedy)
    model = ChainModel.load(job.model)
    kept = model.rules if job.model_constraints else KeptRules()
    rules = problems = None
    if job.constraints or kept != KeptRules() or job.request.marginals or job.request.nbest:
        from structkit.core.constraints.rule_files import RuleFiles
        from structkit.core.crf.chains.constrained import SentenceProblems

        rules = RuleFiles(job.constraints, job.reporter)
        rules.add_kept(kept)
        problems = SentenceProblems(str(job.source), model.columns.labels, rules)
    check_outputs([job.output], [job.source, job.model, *(rules.files if rules else ())])
    count = 0

    def read() -> Iterator[tuple[int, LabelledSentence]]:
        nonlocal count
        for count, sentence in enumerate(_read_input(job.source, model.columns), 1):
            yield count - 1, sentence

    def check_ids(_: set[str]) -> None:
        if rules and rules.by_graph and not job.shard:
            rules.check_ids(range(count))

    batches = _batches(read_shard(read, job.shard, job.source))
    labeller = _Labeller(model, problems, job.request)
    threads = job.threads if problems else 1  # Viterbi takes less time than reading does
    answers = parallel_map(labeller, batches, threads=threads, scheduler=job.scheduler)
    return write_labelled(job, answers, "sentences", check_ids)


def _read_input(path: PathArg, columns: TrainingColumns) -> Iterator[LabelledSentence]:
    """Yield sentences with the training file's columns, whether or not they have gold labels."""
    sentences = read_labels(path, need_labels=False, keep_all=True)
    if (first := next(sentences, None)) is None:
        return
    if len(first.features) == columns.features:
        yield from chain([first], sentences)
        return
    # One column fewer: the label is missing, unless the last column shows that a feature is.
    is_gold = not columns.last_holds_labels and set(first.labels) <= set(columns.labels)
    is_bare = not first.features and set(first.labels) == {MISSING}
    if len(first.features) != columns.features - 1 or is_gold or is_bare:
        raise _wrong_columns(path, first, columns)
    for each in chain([first], sentences):
        unknown = [MISSING] * len(each.words)
        yield replace(each, features=[*each.features, each.labels], labels=unknown)


def _wrong_columns(
    path: PathArg, sentence: LabelledSentence, columns: TrainingColumns
) -> InputError:
    return InputError(
        path,
        sentence.line,
        f"the columns between word and label number {len(sentence.features)}, "
        f"but {columns.features} in training.",
        "Give the columns of the training file. To predict, the label may be left out.",
    )


class _Batch(NamedTuple):
    """Consecutive sentences. `first` is the first one's place in its file, from 0."""

    first: int
    sentences: list[LabelledSentence]


def _batches(numbered: Iterable[tuple[int, LabelledSentence]]) -> Iterator[_Batch]:
    for batch in batched_by_size(numbered, lambda pair: len(pair[1].words), _BATCH_WORDS):
        first_number, _ = batch[0]
        yield _Batch(first_number, [sentence for _, sentence in batch])


@dataclass(frozen=True, eq=False)
class _Labeller:
    """Labels a batch: by Viterbi alone, or, given `problems`, by the graph solver."""

    model: ChainModel
    problems: "SentenceProblems | None"
    request: SolveRequest

    def __call__(self, batch: _Batch) -> Labelled:
        done = Labelled()
        found = self.find_labels(batch, done)
        if not (self.request.marginals or self.request.nbest):
            done.lines = [
                format_labels(sentence, labels)
                for sentence, labels in zip(batch.sentences, found, strict=True)
            ]
        self._compare(batch.sentences, found, done)
        return done

    def find_labels(self, batch: _Batch, done: Labelled) -> list[list[str]]:
        """Return each sentence's labels, and note its status in `done`."""
        if self.problems is not None:
            return list(self._solve(self.problems, batch, done))
        done.statuses = ["optimal"] * len(batch.sentences)
        return self.model.best_labels(Words(batch.sentences))

    def _solve(
        self, problems: "SentenceProblems", batch: _Batch, done: Labelled
    ) -> Iterator[list[str]]:
        """Yield each sentence's labels, which are `_` if it has no valid ones."""
        from structkit.core.crf.prediction import predict

        for problem in problems.scored(self.model, batch.sentences, batch.first):
            prediction = predict(problem, self.request)
            done.statuses.append(prediction.status)
            if self.request.marginals or self.request.nbest:
                record = prediction.record(self.request)
                done.lines.append(json.dumps(record, ensure_ascii=False) + "\n")
            if prediction.labels is None:
                done.warnings.append(f"{problem.graph.place}: the sentence {prediction.failure()}")
                yield [MISSING] * problem.graph.nodes[COLUMN].count
            else:
                yield list(map(str, prediction.labels[COLUMN]))

    def _compare(
        self, sentences: Sequence[LabelledSentence], found: Sequence[list[str]], done: Labelled
    ) -> None:
        """Count the words that have gold labels, and the spans of sentences in which all have."""
        known = set(self.model.columns.labels)
        gold, system = [], []
        for sentence, labels in zip(sentences, found, strict=True):
            n_missing = sentence.labels.count(MISSING)
            if not n_missing or (MISSING in known and n_missing < len(labels)):
                gold.append(sentence.labels)
                system.append(labels)
            elif n_missing < len(labels):
                pairs = zip(repeat(COLUMN), sentence.labels, labels)
                done.pairs.update(pair for pair in pairs if pair[1] != MISSING)
        comparison = LabelComparison(gold, system)
        done.pairs.update({(COLUMN, *pair): n for pair, n in comparison.pairs().items()})
        done.spans = comparison.span_totals()
        unknown = {label for _, label, _ in done.pairs} - known
        done.warnings += [unknown_gold_warning(COLUMN, label) for label in sorted(unknown)]
