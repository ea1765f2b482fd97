"""The names and dates of a graph, and rewrites that make them easier for a model to copy."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, replace

from structkit.core.amr2text.graphs.order import role_key
from structkit.core.structures.amr_tree import AmrNode, AmrTree

MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_FEWEST_NAMED = 10  # a model that has seen fewer names of a type says the type and not the name


@dataclass(frozen=True, slots=True)
class Name:
    """`(c / city :name (n / name :op1 "New" :op2 "York"))`, by the numbers of its nodes."""

    entity: int
    """The node that has the name, or -1 if the name is the root."""
    node: int
    parts: list[int]
    text: str


def find_names(tree: AmrTree) -> Iterator[Name]:
    """Yield each `name` node that has words, in the graph's order."""
    for index, children in enumerate(tree.children()):
        if tree.nodes[index].value != "name":
            continue
        parts = [child for child in children if _is_name_part(tree.nodes[child])]
        parts.sort(key=lambda part: role_key(tree.nodes[part].role))
        if words := [word for part in parts for word in tree.nodes[part].value.split()]:
            yield Name(tree.nodes[index].parent, index, parts, " ".join(words))


def _is_name_part(node: AmrNode) -> bool:
    return not node.variable and node.role.lower().startswith(":op")


def date_name(node: AmrNode) -> str | None:
    """Return "December" for the value of `:month 12`, a weekday's name, or else None."""
    role = node.role.lower()
    if role == ":weekday" and node.value.capitalize() in WEEKDAYS:
        return node.value.capitalize()
    if role == ":month" and node.value.isdecimal() and len(node.value) <= 2:
        number = int(node.value)
        return MONTHS[number - 1] if 1 <= number <= len(MONTHS) else None
    return None


def with_date_names(tree: AmrTree, known: Container[str] = ()) -> AmrTree:
    """Write months and weekdays as strings with their names, but those `known` in lower case."""
    nodes = []
    for node in tree.nodes:
        name = date_name(node)
        if name and name.lower() not in known:
            node = node._replace(kind="string", variable="", value=name)
        nodes.append(node)
    return replace(tree, nodes=nodes)


def often_named_types(trees: Iterable[AmrTree]) -> list[str]:
    """Return the concepts that have a name often enough for a model to learn how to say both."""
    counts = Counter(tree.nodes[name.entity].value for tree in trees for name in find_names(tree))
    return sorted(concept for concept, count in counts.items() if count >= _FEWEST_NAMED)


def with_bare_names(tree: AmrTree, kept_types: Container[str]) -> AmrTree:
    """Put each name in the place of its entity, as a string, unless the entity's type is kept."""
    children = tree.children()
    texts: dict[str, str] = {}  # by the entity's variable
    dropped: set[int] = set()
    for name in find_names(tree):
        if name.entity < 0 or tree.nodes[name.node].role.lower() != ":name":
            continue
        entity = tree.nodes[name.entity]
        is_simple = len(children[name.node]) == len(name.parts) and entity.variable not in texts
        if is_simple and entity.value not in kept_types:
            texts[entity.variable] = name.text
            dropped.update([name.node, *name.parts])
    nodes: list[AmrNode] = []
    numbers = {-1: -1}
    for index, node in enumerate(tree.nodes):
        if index not in dropped:
            numbers[index] = len(nodes)
            if node.variable and node.variable in texts:
                node = node._replace(kind="string", variable="", value=texts[node.variable])
            nodes.append(node._replace(parent=numbers[node.parent]))
    return replace(tree, nodes=nodes)
