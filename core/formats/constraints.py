"""Hard constraints, inline or in a JSON Lines or YAML file. These four say the same:

{"op": "ATMOSTONE", "literals": [["pixel", 0, 3, false], ["pixel", 1, 3, false]]}
{"op": "ATMOSTONE", "type": "pixel", "label": 3, "nodes": [0, 1]}
["ATMOSTONE", [0, 1], 3, false]                       pystruct's tuple for one type
["ATMOSTONE", [[0, 1], []], [3, []], [false, []]]     and for several

The operators that count also take `"k"`, which in a tuple is a last item.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import msgspec
import yaml

from structkit.core.base import limits
from structkit.core.base.errors import suggest
from structkit.core.base.files import PathArg, read_text, suffix
from structkit.core.base.yaml_files import parse_yaml
from structkit.core.formats import fields
from structkit.core.formats.json_records import read_records
from structkit.core.structures.factor_graph import COUNTING, OPERATORS
from structkit.core.structures.typed_graph import FIX, Constraint, Literals, Place


class _Literal(msgspec.Struct, array_like=True, forbid_unknown_fields=True):
    type: fields.Name
    node: fields.Index
    label: fields.Name
    negated: bool = False


class _Constraint(msgspec.Struct):
    """`nodes`, `labels` and `negated` hold one value, a list, or one of those for each type."""

    op: fields.Text
    k: fields.Index | None = None
    literals: list[_Literal] | None = None
    type: fields.Name | None = None
    nodes: Any = None
    node: Any = None
    label: Any = None
    labels: Any = None
    negated: Any = None
    output: _Literal | None = None


_KEYS = _Constraint.__struct_fields__
_WRAPPERS = ("constraints", "constraint", "tuple")
_WHOLE = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.0)?")


def read_constraints(path: PathArg) -> dict[str | None, list[Constraint]]:
    """Return a file's constraints by graph id, as text; those under None bind every graph."""
    found: defaultdict[str | None, list[Constraint]] = defaultdict(list)
    entries = _yaml_entries if suffix(path) in (".yaml", ".yml") else _json_entries
    for entry, place in entries(path):
        for graph, constraint in _bound(entry, place, None):
            found[graph].append(constraint)
    return dict(found)


def _bound(entry: Any, place: Place, graph: str | None) -> Iterator[tuple[str | None, Constraint]]:
    """Unwrap an entry, which may name a graph and may hold a list of further entries."""
    if isinstance(entry, Mapping):
        entry = fields.known_keys(entry, ("graph", *_WRAPPERS, *_KEYS), place, strict=True)
        if "graph" in entry:
            graph = str(fields.convert(entry.pop("graph"), fields.Name, place.at("graph")))
        if wrapper := next((key for key in _WRAPPERS if key in entry and "op" not in entry), None):
            if "k" in entry and _is_tuple(entry[wrapper]):
                entry[wrapper] = [*entry[wrapper], entry.pop("k")]
            _refuse_beside(wrapper, entry.keys() - {wrapper}, place)
            for inner, at in _listed(entry[wrapper], place.at(wrapper)):
                yield from _bound(inner, at, graph)
            return
    yield graph, parse_constraint(entry, place)


def _refuse_beside(key: str, others: Collection[str], place: Place) -> None:
    if others:
        raise place.error(f"'{key}' cannot go with '{min(others)}'.", "Use one form only.")


def _json_entries(path: PathArg) -> Iterator[tuple[Any, Place]]:
    for record in read_records(path):
        if not record.text.startswith(("{", "[")):
            remedy = (
                "Write {...} or [...]; or end a YAML file's name in .yaml, and rules' in .rules."
            )
            raise record.place.error("this is not a constraint in JSON.", remedy)
        yield record.strict_value(), record.place


def _yaml_entries(path: PathArg) -> Iterator[tuple[Any, Place]]:
    text = read_text(path)
    checked, _ = parse_yaml(text, path)
    if checked is None:
        return
    loader = yaml.CSafeLoader(text)
    node = loader.get_single_node()
    if node is None:
        return
    _refuse_repeated_keys(node, path)
    _keep_names_as_written(node)
    document = loader.construct_document(node)
    if isinstance(document, dict) and list(document) == ["constraints"]:
        document, node = document["constraints"] or [], node.value[0][1]
    is_list = isinstance(document, list) and isinstance(node, yaml.SequenceNode)
    several = is_list and not _is_tuple(document)
    entries = zip(document, node.value, strict=True) if several else [(document, node)]
    for entry, entry_node in entries:
        if entry != []:
            yield entry, Place(str(path), entry_node.start_mark.line + 1)


def _refuse_repeated_keys(node: yaml.Node, path: PathArg) -> None:
    """YAML keeps the last of equal keys, so a forgotten dash would drop a constraint."""
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _refuse_repeated_keys(item, path)
    elif isinstance(node, yaml.MappingNode):
        seen = set()
        for key, item in node.value:
            if (name := str(key.value).strip().lower()) in seen:
                raise Place(str(path), key.start_mark.line + 1).error(
                    f"the key '{key.value}' is repeated.", "Start each constraint with '- '."
                )
            seen.add(name)
            _refuse_repeated_keys(item, path)


def _keep_names_as_written(node: yaml.Node) -> None:
    """YAML reads 010 as 8, 1_2 as 12 and 1:2 as 62, which would name another graph or label."""
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _keep_names_as_written(item)
    elif isinstance(node, yaml.MappingNode):
        for _, item in node.value:
            _keep_names_as_written(item)
    elif node.tag.endswith((":int", ":float", ":timestamp")) and not _WHOLE.fullmatch(node.value):
        node.tag = "tag:yaml.org,2002:str"


def _is_tuple(value: Any) -> bool:
    return fields.is_list(value) and len(value) > 0 and isinstance(value[0], str)


def _listed(value: Any, place: Place) -> list[tuple[Any, Place]]:
    """Return a list's entries. A single constraint counts as a list of one."""
    if place.field.count(".") > limits.RECURSIVE_NESTING:
        raise place._replace(field="").error("the entry is nested too deeply.", "Use a flat list.")
    if _is_tuple(value) or isinstance(value, Mapping):
        return [(value, place)]
    entries = fields.convert(value, list, place)
    return [(entry, place.at(f"[{i}]")) for i, entry in enumerate(entries)]


def parse_constraints(value: Any, place: Place) -> tuple[Constraint, ...]:
    """Return the checked constraints of a list, each in any of the forms."""
    return tuple(parse_constraint(*entry) for entry in _listed(value, place))


def parse_constraint(value: Any, place: Place) -> Constraint:
    """Return the checked constraint that a mapping or a list spells."""
    if fields.is_list(value):
        if len(value) and (fields.is_list(value[0]) or isinstance(value[0], Mapping)):
            remedy = 'List constraints one by one; in a file, {"graph": ID, "constraints": [...]}.'
            raise place.error("this is a list of constraints, not a constraint.", remedy)
        value = _named_items(list(value), place)
    given = fields.as_record(value, _Constraint, place, strict=True)
    operator = _operator(given, place)
    keys = {key for key in _KEYS if getattr(given, key) is not None}
    for key in keys & {"node", "label"}:
        _refuse_beside(key, keys & {f"{key}s"}, place)
    if given.literals is None:
        literals = list(_by_node_lists(given, place))
    else:
        _refuse_beside("literals", keys - {"op", "k", "literals", "output"}, place)
        items = enumerate(given.literals)
        literals = [_literal(item, place.at(f"literals[{i}]")) for i, item in items]
    if given.output is not None:
        by_index = keys.isdisjoint({"type", "literals"})
        literals.append(_literal(given.output, place.at("output"), by_index))
    return Constraint(operator, tuple(literals), place, 1 if given.k is None else given.k)


def _named_items(items: list[Any], place: Place) -> dict[str, Any]:
    """Return a tuple's items under the keys that they have in the other forms."""
    named = {}
    if len(items) > 4 and not fields.is_list(items[-1]) and _spelled(items[0]) in COUNTING:
        named["k"] = items.pop()
    if len(items) not in (4, 5):
        remedy = "Write (operator, nodes, labels, negated), and then any output literal or k."
        raise place.error(f"the tuple has {len(items) + len(named)} items.", remedy)
    return named | dict(zip(("op", "nodes", "labels", "negated", "output"), items, strict=False))


def _spelled(operator: Any) -> str:
    return re.sub(r"[\s_-]", "", str(operator)).upper()


def _operator(given: _Constraint, place: Place) -> str:
    """Return the operator's name, which must come with a k if and only if it counts."""
    operator, known = _spelled(given.op), (*OPERATORS, *COUNTING, FIX)
    if operator not in known:
        cause = f"unknown operator {fields.shown(given.op)}."
        raise place.at("op").error(cause, suggest(operator, known))
    if operator in COUNTING and given.k is None:
        remedy = 'Give the number of literals, as in "k": 3. In a tuple, it is a last item.'
        raise place.error(f"{operator} needs 'k'.", remedy)
    if operator not in COUNTING and given.k is not None:
        remedy = "Remove it, or use ATMOST, ATLEAST or EXACTLY."
        raise place.at("k").error(f"{operator} takes no 'k'.", remedy)
    return operator


def _literal(given: _Literal, place: Place, by_index: bool = False) -> Literals:
    """With `by_index`, as in pystruct's tuples, numbers give the places of a type and label."""
    if by_index and isinstance(given.type, int):
        node_type = fields.convert(given.type, fields.Index, place)
    else:
        node_type = str(given.type)
    return Literals(node_type, (given.node,), given.label, given.negated, by_index, place.field)


def _by_node_lists(given: _Constraint, place: Place) -> Iterator[Literals]:
    nodes = given.node if given.nodes is None else given.nodes
    labels = given.label if given.labels is None else given.labels
    negated = False if given.negated is None else given.negated
    if nodes is None or labels is None:
        remedy = "Give 'literals', or else 'type', 'label' and 'nodes' (a list, or \"all\")."
        raise place.error(f"'{'nodes' if nodes is None else 'label'}' is missing.", remedy)
    if given.type is not None:
        yield from _of_one_type(str(given.type), nodes, labels, negated, place)
    elif fields.is_list(nodes) and any(fields.is_list(each) for each in nodes):
        by_type = (
            _each(labels, len(nodes), place.at("labels")),
            _each(negated, len(nodes), place.at("negated")),
        )
        for position, (of_type, label, flag) in enumerate(zip(nodes, *by_type, strict=True)):
            if of_type is not None and not (fields.is_list(of_type) and not len(of_type)):
                yield from _of_one_type(position, of_type, label, flag, place)
    else:
        yield from _of_one_type(None, nodes, labels, negated, place)


def _of_one_type(
    node_type: str | int | None, nodes: Any, labels: Any, negated: Any, place: Place
) -> Iterator[Literals]:
    def literals(indices: tuple[int, ...] | None, label: Any, flag: Any) -> Literals:
        label = fields.convert(label, fields.Name, place.at("label"))
        flag = fields.convert(flag, bool, place.at("negated"))
        return Literals(
            node_type, indices, label, flag, not isinstance(node_type, str), place.field
        )

    if isinstance(nodes, str) and nodes.strip().lower() == "all":
        yield literals(None, labels, negated)
        return
    listed = nodes if fields.is_list(nodes) else [nodes]
    indices = fields.convert(listed, tuple[fields.Index, ...], place.at("nodes"))
    if not fields.is_list(labels) and not fields.is_list(negated):
        yield literals(indices, labels, negated)
        return
    per_node = (
        _each(labels, len(indices), place.at("labels")),
        _each(negated, len(indices), place.at("negated")),
    )
    for node, label, flag in zip(indices, *per_node, strict=True):
        yield literals((node,), label, flag)


def _each(value: Any, count: int, place: Place) -> list[Any]:
    """Repeat a single value, or check a list's length."""
    values: list[Any] = (
        fields.convert(value, list, place) if fields.is_list(value) else [value] * count
    )
    if len(values) != count:
        cause = f"there are {len(values)} values, but 'nodes' has {count}."
        raise place.error(cause, "Give one for each, or a single value for all.")
    return values
