"""Generated and enumerated trees, with names that test the escaping."""

from itertools import product

from hypothesis import strategies as st

from structkit.core.structures.dependency_tree import DependencyTree, find_cycle
from structkit.core.structures.phrase_tree import PhraseTree

PIECES = ["a", "B", "@", "~", "{}", "{", "}", "_", "+", "*", "#", "##", "\\", "-", "1", "|", "="]
RESERVED = ["NONE", "-EMPTY-", "-BOS-", "-EOS-", "ROOT", "1ROOT", "root"]
names = st.lists(st.sampled_from(PIECES), min_size=1, max_size=3).map("".join)
names |= st.sampled_from(RESERVED)
words = names | st.sampled_from(["New York", "-LRB-", "[", "é\u2028x", "word", "label"])


def column(draw, values, n):
    return draw(st.lists(values, min_size=n, max_size=n))


@st.composite
def dependency_trees(draw, forests=True):
    n = draw(st.integers(1, 9))
    order, heads = draw(st.permutations(range(1, n + 1))), [0] * n
    for i, word in enumerate(order[1:], 1):
        heads[word - 1] = draw(st.sampled_from(order[:i] + [0] * forests))
    forms = column(draw, words | st.just("(a)"), n)
    return DependencyTree(forms, column(draw, names, n), heads, column(draw, names, n))


@st.composite
def phrase_trees(draw):
    n, brackets = draw(st.integers(1, 8)), []

    def phrase(start, end):
        chain = draw(st.lists(names, min_size=end - start > 1, max_size=2))
        brackets.extend((label, start, end) for label in chain)
        if end - start > 1:
            cuts = sorted(draw(st.sets(st.integers(start + 1, end - 1), min_size=1)))
            for i, j in zip([start, *cuts], [*cuts, end], strict=True):
                phrase(i, j)

    phrase(0, n)
    return PhraseTree(column(draw, words, n), column(draw, names, n), brackets)


def crosses(heads):
    arcs = [sorted(arc) for arc in enumerate(heads, 1)]
    return any(a < c < b < d for (a, b), (c, d) in product(arcs, arcs))


def projective_trees(n):
    """Every projective tree over n words with one root, as heads."""
    for heads in product(range(n + 1), repeat=n):
        if heads.count(0) == 1 and not find_cycle(heads) and not crosses(heads):
            yield list(heads)
