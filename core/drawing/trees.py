"""Rooted trees, which is how phrase structures and AMR graphs are drawn.

S ─┬─ NP ─┬─ DT The          w / want-01
   │      ╰─ NN cat          ├─ :ARG0 b / boy
   ╰─ VP ─── VBD sat         ╰─ :ARG1 g / go-02
                                ╰─ :ARG0 ↑ b / boy
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from structkit.core.drawing import svg
from structkit.core.drawing.svg import LARGE, MARGIN, SMALL, Canvas, text_width
from structkit.core.drawing.text import cells, marked, printable
from structkit.core.structures.amr_tree import AmrTree
from structkit.core.structures.phrase_tree import PhraseTree, unescape_word

_DEEPEST = 60
"""In the terminal a deeper tree gives each node's depth as a number, in place of branches."""
_ROW, _GAP = 46, 14


@dataclass(frozen=True, slots=True)
class DrawnNode:
    """`above` is a word's tag or a concept's role. `same_as` is the node that this one repeats."""

    text: str
    parent: int
    above: str = ""
    wrong: bool = False
    gold: str = ""
    same_as: int | None = None


@dataclass(frozen=True, slots=True)
class TreeDrawing:
    """Nodes in preorder. With `leaves_are_words`, the leaves line up as a sentence."""

    nodes: list[DrawnNode]
    leaves_are_words: bool

    @classmethod
    def of_phrases(
        cls,
        tree: PhraseTree,
        wrong_brackets: Collection[int] = (),
        gold_tags: Mapping[int, str] | None = None,
    ) -> "TreeDrawing":
        nodes: list[DrawnNode] = []
        opened, bracket = [(-1, len(tree.words) + 1)], 0
        for position, (word, tag) in enumerate(zip(tree.words, tree.tags, strict=True)):
            while bracket < len(tree.brackets) and tree.brackets[bracket][1] == position:
                label, _, end = tree.brackets[bracket]
                nodes.append(
                    DrawnNode(label or "·", opened[-1][0], wrong=bracket in wrong_brackets)
                )
                opened.append((len(nodes) - 1, end))
                bracket += 1
            gold = gold_tags.get(position, "") if gold_tags else ""
            nodes.append(DrawnNode(unescape_word(word), opened[-1][0], tag, bool(gold), gold))
            while opened[-1][1] == position + 1:
                opened.pop()
        return cls(nodes or [DrawnNode("(no parse)", -1)], leaves_are_words=True)

    @classmethod
    def of_amr(cls, graph: AmrTree, wrong_nodes: Collection[int] = ()) -> "TreeDrawing":
        concepts = {n.variable: i for i, n in enumerate(graph.nodes) if n.kind == "concept"}
        nodes = []
        for index, (kind, variable, value, parent, role) in enumerate(graph.nodes):
            text = {
                "concept": f"{variable} / {value}",
                "reference": f"↑ {variable} / {value}",
                "string": f'"{value}"',
            }.get(kind, value)
            same_as = concepts.get(variable) if kind == "reference" else None
            nodes.append(DrawnNode(text, parent, role, index in wrong_nodes, same_as=same_as))
        return cls(nodes, leaves_are_words=False)

    def lines(self, color: bool) -> Iterator[str]:
        depths = self._depths()
        if max(depths) > _DEEPEST:
            for depth, node in zip(depths, self.nodes, strict=True):
                yield f"{depth:>5} {_terminal_text(node, color)}"
            return
        last_child = {node.parent: index for index, node in enumerate(self.nodes)}
        indents = {-1: ""}  # what stands to the left of each node's children
        line = ""
        for index, node in enumerate(self.nodes):
            last, indent = last_child[node.parent] == index, indents[node.parent]
            if self.leaves_are_words and node.parent == index - 1 and index:
                line += " ─── " if last else " ─┬─ "
            elif index:
                yield line
                line = indent + ("╰─ " if last else "├─ ")
            line += _terminal_text(node, color)
            indent += "" if index == 0 else "   " if last else "│  "
            shift = cells(_terminal_text(node, color=False)) + 2 if self.leaves_are_words else 0
            indents[index] = indent + " " * shift
        yield line

    def canvas(self) -> Canvas:
        nodes, depths = self.nodes, self._depths()
        xs, width = self._columns()
        parents = {node.parent for node in nodes}
        row = _ROW - 8 if self.leaves_are_words else _ROW + 16
        if self.leaves_are_words:
            deepest = max(depths)
            depths = [depth if i in parents else deepest for i, depth in enumerate(depths)]
        # A node's lines come in at its top, and leave below its baseline.
        tops = [MARGIN + row * depth for depth in depths]
        baselines = [
            top + (28 if node.above else 14) for top, node in zip(tops, nodes, strict=True)
        ]
        canvas = Canvas(width, max(baselines) + 2 * MARGIN + 6)
        for node, x, top, baseline in zip(nodes, xs, tops, baselines, strict=True):
            if node.parent >= 0:
                knee = tops[node.parent] + row
                start = xs[node.parent], baselines[node.parent] + 6
                color = svg.ERROR if node.wrong and not node.gold else svg.LINE
                canvas.path("M", *start, "L", x, knee, "V", top, color=color)
            if node.same_as is not None:
                end, y = xs[node.same_as], baselines[node.same_as] + 6
                dip = max(baseline + 6, y) + 24
                curve = "M", x, baseline + 6, "C", x, dip, end, dip, end, y
                canvas.path(*curve, color=svg.ACCENT, dashed=True)
        for index, (node, x, baseline) in enumerate(zip(nodes, xs, baselines, strict=True)):
            phrase = self.leaves_are_words and index in parents
            color = svg.ACCENT if phrase else svg.INK if node.same_as is None else svg.FAINT
            if node.above:
                canvas.label(x, baseline - 20, node.above, svg.ERROR if node.wrong else svg.ACCENT)
            if node.wrong and not node.gold:
                canvas.box(x, baseline - 5, text_width(node.text) + 8, 18, "#fde4e4")
                color = svg.ERROR
            canvas.text(x, baseline, node.text, color)
            if node.gold:
                canvas.text(x, baseline + 15, node.gold, svg.GOLD, SMALL)
        return canvas

    def _depths(self) -> list[int]:
        depths: list[int] = []
        for node in self.nodes:
            depths.append(depths[node.parent] + 1 if node.parent >= 0 else 0)
        return depths

    def _columns(self) -> tuple[list[float], float]:
        """Give each subtree a strip of its own, and centre each node over its children."""
        nodes = self.nodes
        label_widths = [
            _GAP
            + max(text_width(n.text, LARGE), *(text_width(t, SMALL) for t in (n.above, n.gold)))
            for n in nodes
        ]
        strips, below = label_widths[:], [0.0] * len(nodes)
        for index in range(len(nodes) - 1, -1, -1):
            strips[index] = max(label_widths[index], below[index])
            if index:
                below[nodes[index].parent] += strips[index]
        lefts, free = [], {-1: float(MARGIN)}
        for index, node in enumerate(nodes):
            lefts.append(free[node.parent])
            free[node.parent] += strips[index]
            free[index] = lefts[index] + (strips[index] - below[index]) / 2
        xs = [left + strip / 2 for left, strip in zip(lefts, strips, strict=True)]
        last_child = {node.parent: index for index, node in enumerate(nodes) if index}
        for parent in sorted(last_child, reverse=True):
            centre, room = (xs[parent + 1] + xs[last_child[parent]]) / 2, label_widths[parent] / 2
            xs[parent] = min(
                max(centre, lefts[parent] + room), lefts[parent] + strips[parent] - room
            )
        return xs, strips[0] + 2 * MARGIN


def _terminal_text(node: DrawnNode, color: bool) -> str:
    text = printable(f"{node.above} {node.text}" if node.above else node.text)
    if node.gold:
        return f"{text}  {marked(printable(f'gold: {node.gold}'), color)}"
    return marked(text, color) if node.wrong else text
