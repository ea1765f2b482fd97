"""Reading the rules, settings, facts and queries of `logic-infer` and `logic-fit`."""

from collections.abc import Mapping, Sequence
from itertools import chain

from msgspec.structs import replace as with_settings

from structkit.core.base.arguments import (
    check_one_stdin,
)
from structkit.core.base.errors import InputError, UsageError, suggest
from structkit.core.base.files import (
    PathArg,
    check_outputs,
)
from structkit.core.base.reporting import Reporter
from structkit.core.formats.facts import Database, Fact, parse_fact, read_databases
from structkit.core.formats.rules import read_rules
from structkit.core.logic.rule_sets import RuleSet, RuleText
from structkit.core.logic.settings import (
    MEAN_FIELD_KEYS,
    Settings,
    read_settings,
)
from structkit.core.logic.statements import Statement
from structkit.core.logic.weights import default_hard_weight
from structkit.core.mln.input_warnings import (
    declaration_warnings,
    name_warnings,
    query_warnings,
    rule_warnings,
)
from structkit.core.mln.problem import InferenceProblem
from structkit.core.mln.queries import (
    default_predicates,
    named_queries,
    with_variables,
)


def read_rule_set(
    rules: PathArg,
    predicates: PathArg | None,
    dialect: str | None,
    others: Sequence[PathArg | None],
    output: PathArg | None,
    reporter: Reporter,
) -> tuple[RuleSet, RuleText]:
    """Return the rules and their text, having checked the `others` that the job reads."""
    inputs = [path for path in (rules, predicates, *others) if path is not None]
    check_one_stdin(inputs)
    check_outputs([output], inputs)
    rule_set, text = read_rules(rules, predicates, dialect)
    check_outputs([output], text.files)
    advice = "A bare atom declares a predicate; a rule has a weight, a connective or a full stop."
    if not rule_set.predicates:
        raise InputError(rules, 1, "the file has no rules.", advice)
    if not rule_set.rules:
        reporter.warn(f"{text.path}: the file has no rules, so all worlds are alike. {advice}")
    for message in declaration_warnings(rule_set, text):
        reporter.warn(message)
    return rule_set, text


def choose_settings(
    rules: RuleSet, text: RuleText, given: Mapping[str, object], reporter: Reporter
) -> Settings:
    """Return the rule file's settings, overridden by those that were `given`."""
    settings = read_settings(text, given)
    recorded = read_settings(text).aggregate
    if "aggregate" in text.settings and recorded != settings.aggregate:
        reporter.warn(f"{text.path}: these weights are meant for `aggregate='{recorded}'`.")
    if given.get("hard_weight") and all(rule.weight is not None for rule in rules.rules):
        reporter.warn("`hard_weight=` does nothing: no rule ends with a full stop.")
    world_is_stated = given.get("world") or "world" in text.settings
    if not world_is_stated and rules.closes_by_mark:
        settings = with_settings(settings, world="open")
    hard_weight = settings.hard_weight or default_hard_weight(rules.rules)
    return with_settings(settings, hard_weight=hard_weight)


def given_for_mean_field(given: Mapping[str, object]) -> list[str]:
    """Return the options of mean field that were given, as a message names them."""
    return [f"`{key}=`" for key in MEAN_FIELD_KEYS if given.get(key) is not None]


def choose_method(
    method: str, known: Sequence[str], text: RuleText, given: Mapping[str, object]
) -> str:
    """Return the method to use. Under `auto`, any setting of mean field selects mean field."""
    if method not in known:
        raise UsageError(f"'{method}' is not a method.", suggest(method, known))
    options = given_for_mean_field(given)
    if options and method not in ("auto", "mean-field"):
        cause = f"{options[0]} is a setting of mean field, and the method is {method}."
        raise UsageError(cause, "Leave one of them out.")
    recorded = any(key in text.settings for key in MEAN_FIELD_KEYS)
    return "mean-field" if method == "auto" and (options or recorded) else method


def read_one_database(path: PathArg, rules: RuleSet, queries: bool = False) -> Database:
    """Return a file's atoms, refusing a file with several databases."""
    first, *others = read_databases(path, rules.predicates, queries=queries)
    if others:
        cause = "a second database starts here, and inference works on one."
        raise InputError(path, others[0].line, cause, "Split the file, or remove the line.")
    return first


def atom_to_explain(text: str, rules: RuleSet) -> Fact:
    """Return the atom that the text spells."""
    atom = parse_fact(Statement("`explain=`", 1, text), rules.predicates)
    if atom.value != 1:
        raise UsageError(f"`explain='{text}'`: this is more than an atom.", "Leave out the sign.")
    return atom


def choose_queries(
    rules: RuleSet, known: Database, path: PathArg | None, names: Sequence[str], atom: Fact | None
) -> Database | list[str]:
    """Return the atoms in the file at `path`, or else the predicates whose atoms are queried."""
    if path is None:
        return named_queries(rules, known, names) or default_predicates(rules, known, atom)
    asked = read_one_database(path, rules, queries=True)
    if not asked.facts and not asked.patterns:
        raise InputError(path, 1, "the file has no queries.", "Write one atom a line.")
    return with_variables(rules, known, asked)


def warn_of_likely_mistakes(
    problem: InferenceProblem,
    known: Sequence[Database],
    asked: Sequence[Database],
    reporter: Reporter,
) -> None:
    """Warn of names, rules and queries that are valid, but probably not what was meant."""
    names = name_warnings(problem.rules, [*known, *asked])
    for message in chain(names, rule_warnings(problem), *map(query_warnings, asked)):
        reporter.warn(message)


def read_training_pairs(
    rules: RuleSet, facts: PathArg, queries: PathArg
) -> list[tuple[Database, Database]]:
    """Return each database of facts with its labelled queries."""
    known, asked = (read_databases(path, rules.predicates) for path in (facts, queries))
    if not all(database.facts for database in asked):
        remedy = "Write one atom a line, with ! if false."
        raise InputError(queries, 1, "there are no queries.", remedy)
    if len(known) != len(asked):
        cause = f"the file has {len(asked)} databases, and {facts} has {len(known)}."
        raise InputError(queries, asked[-1].line, cause, "Give both the same '---' lines.")
    return list(zip(known, asked, strict=True))
