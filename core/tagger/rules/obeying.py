"""Rule files bound to a model's columns, and what they change in the annotation of a batch."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, compress, groupby
from typing import TYPE_CHECKING

import numpy as np

from structkit.core.base import limits
from structkit.core.base.errors import UsageError, suggest
from structkit.core.constraints.problem import GraphRules, LabellingProblem
from structkit.core.constraints.rule_files import RuleFiles
from structkit.core.logic.formulas import Atom, walk
from structkit.core.logic.rule_sets import bare_atom
from structkit.core.logic.sentence_checks import LabelledSentences, RuleCheck
from structkit.core.logic.sentence_rules import OBSERVED, SentenceRules, unknown_column
from structkit.core.logic.vocabulary import Domains
from structkit.core.structures.batch import Batch
from structkit.core.structures.columns import Flags, Indices, starts_of
from structkit.core.structures.factor_graph import Constraints
from structkit.core.structures.typed_graph import NodeSet, Place, TypedGraph
from structkit.core.tagger.heads.head import Head
from structkit.core.tagger.prediction import Annotation, Prediction, Unsolved
from structkit.core.tagger.rules.columns import column_heads, further_names, rule_columns
from structkit.core.tagger.schema import Schema
from structkit.core.tagger.scores import Scores

if TYPE_CHECKING:
    from structkit.core.constraints.programs import RuleProgram
    from structkit.core.tagger.rules.solving import ColumnSearch, Solver

_REMEMBERED_LENGTHS = 256


@dataclass(frozen=True, slots=True)
class _Step:
    """The least that can be added to a sentence's problem: as a rule, one line of a rule file."""

    program: "RuleProgram"
    checks: list[RuleCheck]
    domains: Domains


class TaggerRules:
    """Rules that have been checked against a model. Threads may share them.

    `columns` are those that the rules can change. Call `enforce` once `last_head` has annotated,
    so that the heads after it read the changed labels.
    """

    def __init__(
        self, files: RuleFiles, schema: Schema, heads: list[Head], time_limit: float | None = 10.0
    ) -> None:
        available = column_heads(heads)
        if not available:
            cause = "this model predicts no column of tags or labels for rules to speak of."
            raise UsageError(cause, "Leave out the constraints; rules cannot name parts of trees.")
        aliases = further_names(schema, available)
        names = set(_named_columns(files, available, aliases))
        named = {aliases.get(name, name) for name in names} or {next(iter(available))}
        links_neighbours = any("next" in program.predicates for program in files.programs)
        self.columns = rule_columns(schema, available, named, links_neighbours)
        self.last_head = list(self.columns.values())[-1].head
        self._aliases = {alias: name for alias, name in aliases.items() if name in self.columns}
        files.speak_of_sentences(self._aliases)
        self._rules, self._time_limit = files.for_graph(), time_limit

        self._steps = [step for program in self._rules.programs for step in self._split(program)]
        self._listed = lru_cache(_REMEMBERED_LENGTHS)(self._listed_constraints)
        literals = [each for constraint in files.general for each in constraint.literals]
        if literals:  # refuse an unknown label now, and not at the first sentence
            last_word = max(max(each.nodes or (0,)) for each in literals)
            self._listed(min(last_word + 1, limits.SENTENCE_WORDS))

    @cached_property
    def _solver(self) -> "Solver":
        """The solvers are imported only once a sentence needs them."""
        from structkit.core.tagger.rules.solving import Solver

        return Solver(self.columns, self._rules, self._time_limit)

    def search_of(self, head: Head) -> "Head | ColumnSearch":
        """Return what gives a head's k best and its confidences under the rules."""
        from structkit.core.tagger.rules.solving import ColumnSearch

        return ColumnSearch(self._solver, head.name) if head.name in self.columns else head

    def enforce(self, scores: Scores, annotation: Annotation) -> None:
        """Label the sentences that break a rule again. Those without valid labels are marked.

        A sentence is solved under just the rules that it has broken so far, until it breaks no
        other. What is best under some rules, and loses nothing by the rest, is best under all.
        """
        batch, starts = annotation.batch, starts_of(scores.lengths)
        free = np.stack([column.read(annotation) for column in self.columns.values()])
        labels = free.copy()  # [column, word]
        active = np.zeros((len(batch), len(self._steps) + 1), bool)
        while (newly_broken := self._broken(batch, labels) & ~active).any():
            active |= newly_broken
            for number in np.flatnonzero(newly_broken.any(1)).tolist():
                words = slice(starts[number], starts[number] + scores.lengths[number])
                given = {name: column[words].tolist() for name, column in batch.columns.items()}
                sentence = Prediction(batch.words[words].tolist(), given)
                programs = [step.program for step in compress(self._steps, active[number])]
                rules = GraphRules(self._rules.constraints, programs)
                found = self._solver.argmax(scores.sentence(words), sentence, rules)
                if isinstance(found, Unsolved):
                    annotation.unsolved[number] = found
                    labels[:, words], active[number] = free[:, words], True
                else:
                    labels[:, words] = found
        if (is_changed := (labels != free).any(0)).any():
            annotation.n_relabelled = int(np.logical_or.reduceat(is_changed, starts).sum())
            for column, numbers in zip(self.columns.values(), labels, strict=True):
                column.write(numbers, annotation)

    def _split(self, program: "RuleProgram") -> Iterator[_Step]:
        """Check a rule file against the columns, and yield each of its rules by itself."""
        labels = {name: column.labels for name, column in self.columns.items()}
        rules, domains = SentenceRules(program.text, self._aliases).typed(labels)
        if any(rule.instances for rule in rules):  # some lines set the weights of others
            yield _Step(program, list(map(RuleCheck, rules)), domains)
            return
        for source, from_one_line in groupby(rules, key=lambda rule: rule.source):
            yield _Step(program.only([source]), list(map(RuleCheck, from_one_line)), domains)

    def _broken(self, batch: Batch, labels: Indices) -> Flags:
        """Tell which steps each sentence breaks, and last whether it breaks a listed constraint."""
        by_name = dict(zip(self.columns, labels, strict=True))
        by_name |= {alias: by_name[name] for alias, name in self._aliases.items()}
        broken = np.zeros((len(batch), len(self._steps) + 1), bool)
        sentences = None
        for number, step in enumerate(self._steps):
            if sentences is None or sentences.domains is not step.domains:
                sentences = LabelledSentences(batch.words, batch.lengths, by_name, step.domains)
            for check in step.checks:
                broken[:, number] |= check.broken_in(sentences)
        if self._rules.constraints:
            by_sentence = np.split(labels, batch.lengths.cumsum()[:-1], axis=1)
            for number, columns in enumerate(by_sentence):
                constraints = self._listed(columns.shape[1])
                broken[number, -1] = not constraints.hold(columns.ravel()).all()
        return broken

    def _listed_constraints(self, n_words: int) -> Constraints:
        """Return the listed constraints on any sentence of this length, column after column."""
        nodes = {
            name: NodeSet(n_words, None, np.zeros((n_words, len(column.labels))), column.labels)
            for name, column in self.columns.items()
        }
        place = Place(f"a sentence of {n_words:,} words")
        graph = TypedGraph(place.path, nodes, place=place)
        return LabellingProblem(graph, GraphRules(self._rules.constraints)).factors.constraints


def _named_columns(
    files: RuleFiles, columns: Collection[str], aliases: Collection[str]
) -> Iterator[str]:
    """Yield the columns that rules and constraints name, and refuse those that the model lacks."""
    known = [*columns, *aliases]
    for program in files.programs:
        for line in program.text.lines:
            for atom in walk(line.formula):
                if not isinstance(atom, Atom) or atom.predicate in OBSERVED:
                    continue
                if atom.predicate in known:
                    yield atom.predicate
                elif not bare_atom(line):
                    raise unknown_column(line, atom, known)
    for constraint in chain.from_iterable(files.by_graph.values()):
        cause = "this constraint is for one graph, but a tagger's sentences have no ids."
        raise constraint.place.error(cause, "Leave out 'graph', and it binds every sentence.")
    for constraint in files.general:
        for literals in constraint.literals:
            name = "label" if literals.type == "word" and "label" in known else literals.type
            if not isinstance(name, str):  # the only column, or one by its place among all
                yield from columns
            elif name in known:
                yield name
            else:
                cause = f"'{name}' is no column of labels that this model predicts."
                raise constraint.place.error(cause, suggest(name, known))
