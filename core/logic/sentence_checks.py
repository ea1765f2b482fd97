"""Which of many labelled sentences break a rule, found on arrays and without grounding.

    forall x, y: before(x, y) & label1(x)@("B-date") -> ~label1(y)@("B-date").

A counterexample to this rule meets three conditions. The search binds x to the words of all
sentences that are `B-date`, then y to those of x's sentence, and keeps the rows where x is before
y. So its work grows with the words that match, and not with all pairs of words.

The answer errs on one side only: a sentence that is not flagged cannot gain from the rule.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from structkit.core.base import limits
from structkit.core.logic.arithmetic import without_shifts
from structkit.core.logic.connectives import connective_truth
from structkit.core.logic.formulas import (
    Atom,
    Connective,
    Counted,
    Equal,
    Formula,
    Term,
    map_terms,
    show,
    variables_of,
    walk,
)
from structkit.core.logic.rules import Rule
from structkit.core.logic.sentence_rules import TEXT, composed
from structkit.core.logic.tables import Rows
from structkit.core.logic.vocabulary import Domains
from structkit.core.logic.weighing import weighted_clauses
from structkit.core.structures.columns import Column, Flags, Indices, indices, ranges, starts_of

_SENTENCE, _PARENT = Term("#sentence", True), Term("#parent", True)
_ROWS = 2 * limits.GROUNDINGS


class _CannotTell(Exception):
    """The search is too large, or the rule names or compares what only grounding can judge."""


@dataclass(frozen=True, slots=True)
class _Condition:
    """A formula with its free variables, and the truth value that it must have.

    Conditions on one variable have the same `meaning` if they differ only in that one's name.
    """

    formula: Formula
    truth: bool
    variables: frozenset[Term]
    meaning: str


@dataclass(frozen=True, slots=True)
class _Candidates:
    """The values that a variable can take: `counts[s]` of them in sentence s, from `starts[s]`."""

    values: Indices
    counts: Indices
    starts: Indices


def _conditions(formula: Formula, truth: bool) -> Iterator[_Condition]:
    """Split "the formula has this truth value" into conditions that must all be met."""
    operator = formula.operator if isinstance(formula, Connective) else None
    parts = formula.parts if isinstance(formula, Connective) else ()
    if operator == "not":
        yield from _conditions(parts[0], not truth)
    elif operator == ("and" if truth else "or"):
        for part in parts:
            yield from _conditions(part, truth)
    elif operator == "implies" and not truth:
        yield from _conditions(parts[0], True)
        yield from _conditions(parts[1], False)
    else:
        free = frozenset(variables_of(formula))
        unnamed = map_terms(formula, lambda t: replace(t, name="#") if t in free else t)
        yield _Condition(formula, truth, free, f"{truth} {show(unnamed)}")


@lru_cache(maxsize=1024)
def _inner_conditions(body: Formula, truth: bool) -> tuple[_Condition, ...]:
    """Split a quantifier's body once, and not for each batch."""
    return tuple(_conditions(body, truth))


class RuleCheck:
    """The ways in which labels can lose by a rule: for each, the conditions on its variables.

    Labels lose by a hard or a positive rule where it is false, and by a negative one where it is
    true. A weight that clauses share can be lost by each of them.
    """

    def __init__(self, rule: Rule) -> None:
        weights = [1.0] if rule.weight is None else [rule.weight, *rule.instances.values()]
        body, links = without_shifts(rule.body)
        linked = list(_conditions(Connective("and", links), True))
        self._losses: list[list[_Condition]] = []
        self._always = False
        if max(weights) > 0:
            self._losses.append([*linked, *_conditions(body, False)])
        if min(weights) >= 0:
            return
        if rule.weighing == "whole":
            self._losses.append([*linked, *_conditions(body, True)])
        elif all(isinstance(part, Atom | Equal | Connective) for part in walk(body)):
            for clause in weighted_clauses(rule, rule.known_domains()):
                self._losses.append(list(_conditions(clause.formula, clause.share > 0)))
        else:
            self._always = True

    def broken_in(self, sentences: "LabelledSentences") -> Flags:
        """Flag the sentences that break the rule; all of them, if that cannot be told."""
        broken = np.full(len(sentences.lengths), self._always)
        try:
            for conditions in self._losses:
                broken[sentences.meeting(conditions)] = True
        except _CannotTell:
            broken[:] = True
        return broken


class LabelledSentences:
    """Sentences one after another, with the number of each word's label under each predicate.

    `domains` lists each predicate's labels, and under `TEXT` the words that rules name. A variable
    of any other type stands for a word, and is bound to its place among all the words.
    """

    def __init__(
        self, words: Column, lengths: Indices, labels: Mapping[str, Indices], domains: Domains
    ) -> None:
        self.lengths, self._words, self._labels, self.domains = lengths, words, labels, domains
        self._starts = starts_of(lengths)
        self._sentence_of = np.arange(len(lengths)).repeat(lengths)
        self._known_candidates: dict[tuple[str, ...], _Candidates] = {}

    def meeting(self, conditions: Sequence[_Condition]) -> Indices:
        """Return the sentences, with repeats, in which some binding meets all the conditions."""
        variables = {variable for condition in conditions for variable in condition.variables}
        rows = Rows(len(self.lengths), {_SENTENCE: np.arange(len(self.lengths))})
        in_order = sorted(variables, key=lambda variable: variable.name)
        return self._bindings(rows, in_order, conditions).columns[_SENTENCE]

    @cached_property
    def _texts(self) -> Indices:
        """A number for each word's text. The words that rules name keep their own numbers."""
        numbers = dict(self.domains[TEXT])
        distinct = map(composed, self._words.values.tolist())
        by_type = indices(numbers.setdefault(text, len(numbers)) for text in distinct)
        return by_type[self._words.numbers]

    # The search for bindings.

    def _bindings(
        self, rows: Rows, variables: Sequence[Term], conditions: Sequence[_Condition]
    ) -> Rows:
        """Extend each row with every binding of the variables that meets the conditions."""
        while True:
            waiting = []
            for condition in conditions:
                if rows.columns.keys() >= condition.variables:
                    rows = self._filtered(rows, condition)
                else:
                    waiting.append(condition)
            unbound = [variable for variable in variables if variable not in rows.columns]
            if not unbound or not rows.count:
                return rows
            decided = (self._decided(rows, condition) for condition in waiting)
            if (extended := next(filter(None, decided), None)) is not None:
                rows, conditions = extended, waiting
            else:
                rows, variable = self._branched(rows, unbound, waiting)
                conditions = [each for each in waiting if each.variables != {variable}]

    def _filtered(self, rows: Rows, condition: _Condition) -> Rows:
        if not rows.count:
            return rows
        return rows.take((self._holds(condition.formula, rows) == condition.truth).nonzero()[0])

    def _decided(self, rows: Rows, condition: _Condition) -> Rows | None:
        """Bind a variable for which a condition leaves one candidate, which may still fail it."""
        formula = condition.formula
        if not isinstance(formula, Atom | Equal) or formula.positive != condition.truth:
            return None
        is_open = [term.variable and term.unshifted not in rows.columns for term in formula.terms]
        if is_open not in ([False, True], [True, False]):
            return None
        known, wanted = formula.terms if is_open[1] else formula.terms[::-1]
        if isinstance(formula, Equal):
            if formula.ordered or not known.variable or wanted.type in self.domains:
                return None
            values = self._moved(rows, known, known.shift - wanted.shift)
        elif formula.predicate == "next":
            values = self._moved(rows, known, 1 if is_open[1] else -1)
        elif formula.predicate != "before" and is_open[1]:
            values = self._column(formula.predicate)[self._values(known, rows)]
        else:
            return None
        return Rows(rows.count, {**rows.columns, wanted.unshifted: values})

    def _moved(self, rows: Rows, word: Term, steps: int) -> Indices:
        """Return the word that many steps further on, or else the sentence's nearest one."""
        sentences = rows.columns[_SENTENCE]
        first = self._starts[sentences]
        moved = np.maximum(self._values(word, rows) + steps, first)
        return np.minimum(moved, first + self.lengths[sentences] - 1)

    def _branched(
        self, rows: Rows, unbound: list[Term], conditions: Sequence[_Condition]
    ) -> tuple[Rows, Term]:
        """Bind the variable with the fewest candidates to each of them, taking words first."""
        words = [variable for variable in unbound if variable.type not in self.domains]
        options = [(self._candidates(each, conditions), each) for each in words or unbound[:1]]
        candidates, variable = min(options, key=lambda option: len(option[0].values))
        sentences = rows.columns[_SENTENCE]
        counts = candidates.counts[sentences]
        if counts.sum() > _ROWS:
            raise _CannotTell
        values = candidates.values[ranges(candidates.starts[sentences], counts)]
        return rows.take(np.arange(rows.count).repeat(counts), {variable: values}), variable

    def _candidates(self, variable: Term, conditions: Sequence[_Condition]) -> _Candidates:
        """Return the values that meet the conditions on a variable alone."""
        alone = {variable}
        on_it_alone = [condition for condition in conditions if condition.variables == alone]
        key = variable.type, *(condition.meaning for condition in on_it_alone)
        if key not in self._known_candidates:
            sentences, values = self._all_values(variable.type)
            rows = Rows(len(values), {_SENTENCE: sentences, variable: values})
            for condition in on_it_alone:
                rows = self._filtered(rows, condition)
            counts = np.bincount(rows.columns[_SENTENCE], minlength=len(self.lengths))
            found = _Candidates(rows.columns[variable], counts, starts_of(counts))
            self._known_candidates[key] = found
        return self._known_candidates[key]

    def _all_values(self, type_name: str) -> tuple[Indices, Indices]:
        """Return the pairs of a sentence and a value that a type has in it, in that order."""
        if type_name not in self.domains:
            return self._sentence_of, np.arange(len(self._sentence_of))
        size, count = len(self.domains[type_name]), len(self.lengths)
        sentences, values = np.arange(count).repeat(size), np.tile(np.arange(size), count)
        if type_name == TEXT:
            written = np.stack([self._sentence_of, self._texts])
            sentences, values = np.unique(np.hstack([written, [sentences, values]]), axis=1)
        return sentences, values

    # The truth of a formula in each row.

    def _holds(self, formula: Formula, rows: Rows) -> Flags:
        if isinstance(formula, Atom):
            return self._atom_holds(formula, rows) ^ (not formula.positive)
        if isinstance(formula, Equal):
            return self._comparison_holds(formula, rows) ^ (not formula.positive)
        if isinstance(formula, Connective):
            parts = [self._holds(part, rows) for part in formula.parts]
            return connective_truth(formula.operator, parts, (rows.count,))
        found = self._count(rows, formula.variables, formula.body, not formula.universal)
        if isinstance(formula, Counted):
            high = np.inf if formula.high is None else formula.high
            return (formula.low <= found) & (found <= high)
        return (found > 0) ^ formula.universal

    def _count(self, rows: Rows, variables: Sequence[Term], body: Formula, truth: bool) -> Indices:
        """Return for each row how many bindings of the variables give the body a truth value."""
        numbered = Rows(rows.count, {**rows.columns, _PARENT: np.arange(rows.count)})
        found = self._bindings(numbered, variables, _inner_conditions(body, truth))
        return np.bincount(found.columns[_PARENT], minlength=rows.count)

    def _atom_holds(self, atom: Atom, rows: Rows) -> Flags:
        word, *others = (self._values(term, rows) for term in atom.terms)
        holds: Flags
        if atom.labels is not None:
            labels = self.domains[atom.labels[0].type]
            is_named = np.zeros(len(labels), bool)
            is_named[[labels[label.name] for label in atom.labels]] = True
            holds = is_named[self._column(atom.predicate)[word]]
        elif atom.predicate == "next":
            holds = word + 1 == others[0]
        elif atom.predicate == "before":
            holds = word < others[0]
        else:
            holds = self._column(atom.predicate)[word] == others[0]
        return holds

    def _comparison_holds(self, comparison: Equal, rows: Rows) -> Flags:
        if not comparison.numeric:
            left, right = (self._values(term, rows) for term in comparison.terms)
            return np.equal(left, right)
        if comparison.terms[0].type in self.domains:
            raise _CannotTell
        first = self._starts[rows.columns[_SENTENCE]]
        one, other = (
            (self._values(term, rows) - first if term.variable else float(term.name)) + term.shift
            for term in comparison.terms
        )
        return np.asarray(one < other if comparison.ordered else one == other)

    def _column(self, predicate: str) -> Indices:
        return self._texts if predicate == "word" else self._labels[predicate]

    def _values(self, term: Term, rows: Rows) -> Indices:
        if term.variable:
            return rows.columns[term.unshifted]
        if term.type in self.domains:
            return np.full(rows.count, self.domains[term.type][term.name])
        if int(term.name) >= self.lengths.min():
            raise _CannotTell
        return self._starts[rows.columns[_SENTENCE]] + int(term.name)
