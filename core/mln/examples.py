"""Labelled examples as problems, and what a fitted file must remember of them."""

from collections.abc import Sequence

from structkit.core.base.reporting import Reporter
from structkit.core.formats.facts import Database
from structkit.core.logic.rule_sets import RuleSet
from structkit.core.logic.vocabulary import Field, Predicate
from structkit.core.mln.building import build_problem
from structkit.core.mln.problem import InferenceProblem


def labelled_problems(
    rules: RuleSet,
    pairs: Sequence[tuple[Database, Database]],
    closed: Sequence[str],
    world: str,
    reporter: Reporter,
) -> list[InferenceProblem]:
    """Return a problem for each pair of facts and labels.

    Unlisted atoms are labelled false for the `closed` predicates, and for the Boolean ones that no
    example marks false anywhere.
    """
    problems = [build_problem(rules, *pair, world, reporter, closed) for pair in pairs]
    groups = [(problem, queried) for problem in problems for queried in problem.queries]
    denied = {q.predicate for problem, q in groups if (problem.gold[q.rows] < 1).any()}
    boolean = {q.predicate for _, q in groups if not rules.predicates[q.predicate].exclusive}
    never_false = sorted(boolean - denied - set(closed))
    for name in never_false:
        reporter.note(f"no query on '{name}' is marked false, so the unlisted ones count as false.")
    # Where exactly one label is true, a group without a listed one is unknown, not all false.
    can_be_false = [name for name in closed if name in boolean or rules.predicates[name].optional]
    return [problem.closing([*never_false, *can_be_false]) for problem in problems]


def with_seen_labels(problems: Sequence[InferenceProblem]) -> list[Predicate]:
    """Return the predicates, with the examples' labels listed for the queried exclusive arguments.

    Those labels occur in no fact, so inference would otherwise not know them.
    """
    predicates = problems[0].rules.predicates
    inferred = {name for problem in problems for name, t in problem.facts.items() if not t.complete}
    type_names = {
        predicates[n].axes[axis].name for n in inferred for axis in predicates[n].exclusive
    }
    fields = {
        type_name: Field(
            type_name, dict.fromkeys(name for p in problems for name in p.domains[type_name])
        )
        for type_name in type_names
    }
    return [
        Predicate(
            predicate.name,
            [fields.get(field.name, field) for field in predicate.fields],
            predicate.labels,
            exclusive=predicate.exclusive,
            optional=predicate.optional,
            closed=predicate.closed,
        )
        for predicate in predicates.values()
    ]
