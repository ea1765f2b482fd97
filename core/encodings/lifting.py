"""Pseudo-projective lifting (Nivre and Nilsson, ACL 2005), in its "head" form.

An arc that crosses another is lifted to the grandparent until it does not, and remembers its
true head's relation. Lowering looks for the nearest word with that relation below the new head.
"""

from collections import deque

from structkit.core.structures.dependency_tree import dependents


def subtree_spans(heads: list[int]) -> tuple[list[int], list[int], list[int]]:
    """Give the first word, last word and size of the subtree of the root and of each word."""
    children, order = dependents(heads), [0]
    for word in order:
        order += children[word]
    first, last, size = list(range(len(order))), list(range(len(order))), [1] * len(order)
    for word in reversed(order[1:]):
        head = heads[word - 1]
        first[head], last[head] = min(first[head], first[word]), max(last[head], last[word])
        size[head] += size[word]
    return first, last, size


def non_projective(heads: list[int]) -> list[int]:
    """List the words whose arc passes over a word that its head does not dominate."""
    first, last, size = subtree_spans(heads)
    gapped = [w for w in range(1, len(size)) if last[w] - first[w] + 1 != size[w]]
    if not gapped:
        return []
    children = dependents(heads)
    entered, pending, clock = [0] * len(size), [0], 0
    while pending:  # in a depth-first order each subtree is one run of `size` words
        word = pending.pop()
        entered[word], clock = clock, clock + 1
        pending += children[word]
    found = []
    for head in gapped:
        inside = range(entered[head], entered[head] + size[head])
        left = right = head
        while left > 1 and entered[left - 1] in inside:
            left -= 1
        while right < len(heads) and entered[right + 1] in inside:
            right += 1
        found += [word for word in children[head] if not left <= word <= right]
    return found


def lifted(heads: list[int]) -> list[int]:
    """Give a projective tree with one root: further roots go under the first."""
    root = heads.index(0) + 1
    heads = [head or root for head in heads]
    heads[root - 1] = 0
    while crossing := non_projective(heads):
        # Lifting one arc never mends another of these, so all rise together.
        for word, above in [(word, heads[heads[word - 1] - 1]) for word in crossing]:
            heads[word - 1] = above
    return heads


def lowered(heads: list[int], relations: list[str], marks: dict[int, str | None]) -> list[int]:
    """Move each marked word below a word with the relation that it names; None is the root."""
    heads, children = list(heads), dependents(heads)
    waiting = dict(marks)
    for _ in range(2):  # a word's true head may itself have to come down first
        for word, wanted in list(waiting.items()):
            head = heads[word - 1]
            found = 0 if wanted is None else _nearest(word, head, wanted, relations, children)
            if head and found is not None:
                children[head].remove(word)
                children[found].append(word)
                heads[word - 1] = found
                del waiting[word]
    return heads


def _nearest(
    word: int, head: int, wanted: str, relations: list[str], children: list[list[int]]
) -> int | None:
    """Search breadth first below `head`, nearer words first, and never below `word` itself."""
    queue = deque([head])
    while queue:
        below = [child for child in children[queue.popleft()] if child != word]
        below.sort(key=lambda child: abs(child - word))
        for child in below:
            if relations[child - 1] == wanted:
                return child
        queue += below
    return None
