"""`crf-fit` and `crf-predict` on graph files."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from structkit.core.base.config import build_config
from structkit.core.base.errors import InputError
from structkit.core.base.files import PathArg, check_outputs, is_standard_stream
from structkit.core.base.parallel import batched_by_size, count_threads, parallel_map, read_shard
from structkit.core.base.reporting import as_summary
from structkit.core.constraints.problem import GraphVocabulary, LabellingProblem
from structkit.core.constraints.rule_files import RuleFiles
from structkit.core.crf import evaluation, prediction
from structkit.core.crf.config import CRFConfig
from structkit.core.crf.model import GraphModel, describe_unknown
from structkit.core.crf.request import SolveRequest
from structkit.core.crf.training import Ruled, evaluate, train
from structkit.core.formats.graphs import parse_record, read_graphs, read_ids
from structkit.core.formats.json_records import Record, read_line_records, read_records
from structkit.core.jobs.crf_runs import (
    Fitting,
    Labelled,
    ModelOutput,
    Predicting,
    unknown_gold_warning,
    write_labelled,
)

_BATCH_CHARACTERS = 500_000
_BATCH_GRAPHS = 32
_NAMING_GRAPHS = 100
_NAMING_CHARACTERS = 10_000_000


def fit(job: Fitting) -> dict[str, Any]:
    """Train a graph CRF, write it, and return its summary."""
    config = build_config(CRFConfig, job.settings)
    rule_files = RuleFiles(job.constraints, job.reporter)
    output = ModelOutput(job, rule_files.files)
    training = _read_ruled(job.source, rule_files)
    dev = _read_ruled(job.dev, rule_files) if job.dev else []
    rule_files.check_ids(graph.id for graph, _ in chain(training, dev))
    model = train(
        training,
        config,
        dev=dev,
        general=rule_files.for_graph(),
        threads=job.threads,
        reporter=job.reporter,
        checkpoint=output.checkpoint,
    )
    output.finish(model)
    if not job.confusion:
        return model.summary
    pairs = evaluate(model, dev or training)
    return model.summary | as_summary(evaluation.gold_scores(pairs, Counter(), with_confusion=True))


def _read_ruled(path: PathArg, rule_files: RuleFiles) -> list[Ruled]:
    graphs = [(graph, rule_files.for_graph(graph.id)) for graph in read_graphs(path)]
    if not graphs:
        raise InputError(path, 1, "there are no graphs.", "Write one JSON graph on each line.")
    return graphs


def predict(job: Predicting) -> dict[str, Any]:
    """Write a JSON line with each graph's best valid labels, and return the summary."""
    source = job.source
    rule_files = RuleFiles(job.constraints, job.reporter)
    check_outputs([job.output], [source, job.model, *rule_files.files])
    model = GraphModel.load(job.model) if job.model else None
    if model and job.model_constraints:
        rule_files.add_kept(model.rules)
    is_file = Path(source).is_file() and not is_standard_stream(source)
    if rule_files.by_graph and is_file:
        rule_files.check_ids(read_ids(source))
    labeller = _Labeller(model, rule_files, job.request)
    answers = _answer_lines(source, labeller) if job.line_by_line else _answer_all(job, labeller)

    def check_ids(ids: set[str]) -> None:
        if not is_file:  # a stream's ids are known only at its end
            rule_files.check_ids(ids)

    return write_labelled(job, answers, "graphs", check_ids)


def _answer_all(job: Predicting, labeller: "_Labeller") -> Iterator[Labelled]:
    """Label graphs in parallel. Without a model, the first ones tell what rules may name."""
    records = read_shard(lambda: read_records(job.source), job.shard, job.source)
    if labeller.rule_files.files and labeller.model is None:
        first = _first_records(read_records(job.source) if job.shard else records)
        labeller.rule_files.names = GraphVocabulary.of_scores(map(parse_record, first))
        records = records if job.shard else chain(first, records)
    batches = _batches(records, count_threads(job.threads))
    return parallel_map(labeller, batches, threads=job.threads, scheduler=job.scheduler)


def _first_records(records: Iterator[Record]) -> list[Record]:
    """Take the graphs whose types and edge sets rules may name in every graph."""
    first = islice(records, _NAMING_GRAPHS)
    return next(batched_by_size(first, lambda record: len(record.text), _NAMING_CHARACTERS), [])


def _batches(records: Iterable[Record], workers: int) -> Iterator[list[Record]]:
    """Yield batches that start at one graph and grow, so that a few hard graphs spread out."""

    def share_of_a_batch(numbered: tuple[int, Record]) -> float:
        seen, record = numbered
        most_graphs = min(max(seen / (4 * workers), 1), _BATCH_GRAPHS)
        return max(1 / most_graphs, len(record.text) / _BATCH_CHARACTERS)

    for batch in batched_by_size(enumerate(records), share_of_a_batch, 1):
        yield [record for _, record in batch]


@dataclass(frozen=True, eq=False)
class _Labeller:
    """Turns records into output lines, in this process or on a cluster."""

    model: GraphModel | None
    rule_files: RuleFiles
    request: SolveRequest

    def __call__(self, records: Sequence[Record]) -> Labelled:
        done = Labelled()
        for graph in map(parse_record, records):
            rules = self.rule_files.for_graph(graph.id)
            if self.model:
                problem, unscored = self.model.problem(graph, rules)
            else:
                problem, unscored = LabellingProblem(graph, rules), ()
            found = prediction.predict(problem, self.request)
            done.lines.append(json.dumps(found.record(self.request), ensure_ascii=False) + "\n")
            done.statuses.append(found.status)
            done.pairs.update(evaluation.compare(graph, found.labels))
            done.named |= {str(graph.id)} & self.rule_files.by_graph.keys()
            done.warnings += map(describe_unknown, unscored)
            done.warnings += [unknown_gold_warning(*gold) for gold in problem.unknown_gold()]
            if found.labels is None:
                done.warnings.append(f"{graph.place}: graph '{graph.id}' {found.failure()}")
        return done


def _answer_lines(graphs: PathArg, labeller: _Labeller) -> Iterator[Labelled]:
    """Label each line as it comes. A line that holds no graph gets an empty answer."""
    rule_files = labeller.rule_files
    for record in read_line_records(graphs):
        if record is None:
            yield Labelled(["\n"])
            continue
        if rule_files.files and labeller.model is None:
            new = GraphVocabulary.of_scores([parse_record(record)])
            old = rule_files.names
            rule_files.names = GraphVocabulary(
                {**old.states, **new.states}, {**old.edges, **new.edges}
            )
        yield labeller([record])
