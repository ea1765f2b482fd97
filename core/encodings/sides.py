"""Binary trees as the sides of their nodes, read left to right (Kitaev and Klein, ACL 2020).

Words are the leaves, and the inner node that joins word i to word i + 1 sits at *fence* i.
Saying of each leaf and fence whether it is a left or a right child fixes the tree; the top
counts as left. A left leaf pushes onto a stack, a right fence pops, and one item must remain.
"""

LEFT_LEAF, RIGHT_LEAF, LEFT_FENCE, RIGHT_FENCE = "l", "r", "L", "R"


def join_sides(leaves: list[str], fences: list[str]) -> tuple[list[tuple[int, int, int]], bool]:
    """Give each inner node's fence, first word and end, children first, and whether the sides
    needed repair. A side is the first letter of its label, flipped where no tree could have it.
    """
    n_words = len(leaves)
    nodes = []
    waiting: list[tuple[int, int]] = []  # fence and first word of nodes that lack a right child
    marks: list[int] = []  # where each stack item's nodes begin in `waiting`
    repaired = False
    for word, (leaf, fence) in enumerate(zip(leaves, fences, strict=True)):
        fences_left = n_words - 1 - word
        start = word
        right = word > 0 and (leaf[:1] == RIGHT_LEAF or len(marks) > fences_left)
        repaired |= leaf[:1] != (RIGHT_LEAF if right else LEFT_LEAF)
        if right:
            while len(waiting) > marks[-1]:
                at, start = waiting.pop()
                nodes.append((at, start, word + 1))
        else:
            marks.append(len(waiting))
        if fences_left:
            right = len(marks) > 1 and (fence[:1] == RIGHT_FENCE or len(marks) > fences_left)
            repaired |= fence[:1] != (RIGHT_FENCE if right else LEFT_FENCE)
            if right:
                marks.pop()
            waiting.append((word, start))
    return nodes, repaired
