"""Random rules, and the plain meaning of rules: truth in a world, and loops over groundings."""

from itertools import combinations, product
from math import prod

import numpy as np

from structkit.core.logic.clauses import Some, atoms_of
from structkit.core.logic.formulas import Atom, Counted, Equal, Quantified
from structkit.core.logic.rule_sets import check_rules
from structkit.core.logic.rule_text import parse_text
from structkit.core.logic.vocabulary import listed_domains
from structkit.core.logic.weighing import weighted_clauses

DECLARATIONS = """
t = {A, B, C}
u = {D, E}
P(t)
Q(u)
R(t, t)
S(t, u)
K(u)@(red, green, blue)
M(t?)
"""
SIGNATURE = {"P": "t", "Q": "u", "R": "tt", "S": "tu", "K": "u", "M": "t"}
CONSTANTS = {"t": "ABC", "u": "DE"}
LABELS = {"K": ["red", "green", "blue"]}


def random_formula(rng, depth, scope, signature=SIGNATURE, constants=CONSTANTS, labels=LABELS):
    """Write a formula over `scope`, a mapping from types to the variables that are bound."""

    def term(kind):
        variable = scope.get(kind) and (rng.random() < 0.85 or not constants[kind])
        return rng.choice(scope[kind] if variable else constants[kind])

    def part(inner=scope):
        return random_formula(rng, depth - 1, inner, signature, constants, labels)

    if depth == 0 or rng.random() < 0.15:
        name = rng.choice(list(signature))
        atom = f"{name}({', '.join(map(term, signature[name]))})"
        if name in labels:
            atom += f"@({', '.join(rng.sample(labels[name], rng.randint(1, 2)))})"
        if len(signature[name]) == 2 and rng.random() < 0.25:
            kind = signature[name][0]
            left = rng.choice(scope[kind])  # the atom gives it its type
            atom = f"{name}({left}, {term(signature[name][1])})"
            return f"({atom} {rng.choice('&|')} {left} {rng.choice(['=', '!='])} {term(kind)})"
        return rng.choice(["", "~"]) + atom
    choice = rng.choice(["&", "|", "|", "->", "->", "<->", "~", "exists", "exists", "forall"])
    if choice == "~":
        return f"~({part()})"
    if choice in ("exists", "forall"):
        kind = rng.choice(list(constants))
        name = f"{kind}{rng.randint(0, 1)}"  # sometimes it shadows an outer one
        return f"({choice} {name}: {part({**scope, kind: [*scope[kind], name, name]})})"
    return f"({part()} {choice} {part()})"


def random_rule(rng, depth=2):
    return f"forall x, y, z, w: {random_formula(rng, depth, {'t': ['x', 'y', 'z'], 'u': ['w']})}"


def rule_set(text, dialect=None):
    rules = check_rules(parse_text(text, dialect=dialect))
    return rules, listed_domains(rules.predicates.values())


def bindings(variables, domains):
    for values in product(*(range(len(domains[v.type])) for v in variables)):
        yield dict(zip(variables, values, strict=True))


def position(terms, binding, domains):
    return tuple(binding[t] if t.variable else domains[t.type][t.name] for t in terms)


def chance(literal, binding, world, domains):
    """The value of a literal, where `world` has an array of truths or probabilities per name."""
    index = position(literal.terms, binding, domains)
    if isinstance(literal, Equal):
        value = float(index[0] == index[1])
    elif literal.labels is None:
        value = world[literal.predicate][index]
    else:
        labels = set(position(literal.labels, binding, domains))
        value = sum(world[literal.predicate][(*index, label)] for label in labels)
    return value if literal.positive else 1 - value


def holds(formula, binding, world, domains):
    if isinstance(formula, Atom | Equal):
        return chance(formula, binding, world, domains) == 1
    if isinstance(formula, Quantified):
        cases = bindings(formula.variables, domains)
        truths = (holds(formula.body, binding | case, world, domains) for case in cases)
        if isinstance(formula, Counted):
            count = sum(truths)
            return formula.low <= count and (formula.high is None or count <= formula.high)
        return all(truths) if formula.universal else any(truths)
    parts = [holds(part, binding, world, domains) for part in formula.parts]
    if formula.operator in ("and", "or"):
        return all(parts) if formula.operator == "and" else any(parts)
    if formula.operator == "not":
        return not parts[0]
    return parts[0] <= parts[1] if formula.operator == "implies" else parts[0] == parts[1]


def fails(member, binding, world, domains, without=None):
    if isinstance(member, Counted):
        return 1 - holds(member, binding, world, domains)
    if not isinstance(member, Some):
        return 1 - chance(member, binding, world, domains)
    cases = [case for case in bindings(member.variables, domains) if case != without]
    return prod(
        1 - prod(chance(part, binding | case, world, domains) for part in member.parts)
        for case in cases
    )


def clause_holds(clause, binding, world, domains):
    return any(fails(member, binding, world, domains) == 0 for member in clause.members)


def earned(rule, world, domains):
    """The weight that a soft rule earns in a world, by its dialect's definition."""

    def count(parts):
        variables = list(dict.fromkeys(v for clause in parts for v in clause.variables))
        cases = bindings(variables, domains)
        return sum(all(clause_holds(c, case, world, domains) for c in parts) for case in cases)

    if rule.dialect in ("logicmp", "pracmln"):
        cases = bindings(rule.variables, domains)
        return rule.weight * sum(holds(rule.body, case, world, domains) for case in cases)
    clauses = rule.clauses(domains)
    units = [c for c in clauses if len(c.members) == 1 and isinstance(c.members[0], Atom | Equal)]
    if rule.dialect == "clauses" or not clauses:
        return rule.weight * sum(count([clause]) for clause in clauses)
    parts = [[clause] for clause in clauses if clause not in units] + ([units] if units else [])
    return rule.weight / len(parts) * sum(map(count, parts))


def random_world(rng, predicates, domains):
    sizes = {name: len(domain) for name, domain in domains.items()}
    world = {}
    for name, predicate in predicates.items():
        shape = predicate.shape(sizes)
        if predicate.exclusive:
            labels = rng.integers(shape[-1] + predicate.optional, size=shape[:-1])
            world[name] = (np.arange(shape[-1]) == labels[..., None]).astype(float)
        else:
            world[name] = (rng.random(shape) < rng.choice([0.2, 0.5, 0.8])).astype(float)
    return world


def marginals(predicate, logits):
    odds = np.exp(logits)
    if not predicate.exclusive:
        return odds / (1 + odds)
    return odds / (odds.sum(predicate.exclusive, keepdims=True) + predicate.optional)


def _repeats_an_atom(clause, binding, domains, predicates):
    def ground(atom):
        index = position(atom.terms, binding, domains)
        exclusive = predicates[atom.predicate].exclusive
        return atom.predicate, [k for axis, k in enumerate(index) if axis not in exclusive]

    atoms = [member for member in clause.members if isinstance(member, Atom)]
    return any(ground(a) == ground(b) for a, b in combinations(atoms, 2))


def loop_messages(rules, world, domains, mean=False, self_groundings=True):
    """Visit every grounding of every clause, and add up what it tells each of its atoms."""
    totals = {name: np.zeros(array.shape) for name, array in world.items()}
    for clause in (clause for rule in rules for clause in weighted_clauses(rule, domains)):
        rule = clause.rule
        for binding in bindings(clause.variables, domains):
            if not self_groundings and _repeats_an_atom(clause, binding, domains, rule.predicates):
                continue
            names = tuple(list(domains[v.type])[binding[v]] for v in rule.plus)
            weight = rule.instances.get(names, rule.weight) * clause.share
            for member in clause.members:
                others = [m for m in clause.members if m is not member]
                rest = weight * prod(fails(m, binding, world, domains) for m in others)
                inner = member.variables if isinstance(member, Some) else ()
                for case, atom in product(bindings(inner, domains), atoms_of([member])):
                    gain, full = rest, binding | case
                    if inner:
                        gain *= fails(member, binding, world, domains, without=case)
                        beside = [part for part in member.parts if part is not atom]
                        gain *= prod(chance(part, full, world, domains) for part in beside)
                    if mean:
                        summed = [v for v in clause.variables if v not in atom.terms]
                        gain /= prod(len(domains[v.type]) for v in summed)
                    index = position(atom.terms, full, domains)
                    if atom.labels is not None:
                        index = (*index, list(set(position(atom.labels, full, domains))))
                    totals[atom.predicate][index] += gain if atom.positive else -gain
    return totals


def loop_inference(rules, logits, domains, steps, damping=0.0, known=None, **options):
    """Give the probabilities after some steps. `known` has a probability or NaN for each atom."""

    def read(current):
        world = {name: marginals(rules.predicates[name], z) for name, z in current.items()}
        for name, values in (known or {}).items():
            world[name] = np.where(np.isnan(values), world[name], values)
        return world

    current = logits
    for _ in range(steps):
        messages = loop_messages(rules.rules, read(current), domains, **options)
        current = {
            name: (1 - damping) * (logits[name] + messages[name]) + damping * current[name]
            for name in logits
        }
    return read(current)
