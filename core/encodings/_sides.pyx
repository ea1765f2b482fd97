"""The stack machine of sides.py, which runs for every word that is parsed."""


cdef inline bint starts(str label, Py_UCS4 letter):
    return len(label) > 0 and label[0] == letter


def join_sides(list leaves, list fences):
    """Give each inner node's fence, first word and end, children first, and whether the sides
    needed repair. A side is the first letter of its label, flipped where no tree could have it.
    """
    cdef Py_ssize_t word, start, fences_left, n_words = len(leaves)
    cdef bint right, repaired = False
    cdef list nodes = []
    cdef list waiting = []  # the fence and first word of each node that lacks its right child
    cdef list marks = []  # where each stack item's nodes begin in `waiting`
    for word in range(n_words):
        fences_left, start = n_words - 1 - word, word
        right = word > 0 and (starts(leaves[word], "r") or len(marks) > fences_left)
        repaired |= not starts(leaves[word], <Py_UCS4>"r" if right else <Py_UCS4>"l")
        if right:
            while len(waiting) > <Py_ssize_t>marks[-1]:
                at, start = waiting.pop()
                nodes.append((at, start, word + 1))
        else:
            marks.append(len(waiting))
        if fences_left:
            right = len(marks) > 1 and (starts(fences[word], "R") or len(marks) > fences_left)
            repaired |= not starts(fences[word], <Py_UCS4>"R" if right else <Py_UCS4>"L")
            if right:
                marks.pop()
            waiting.append((word, start))
    return nodes, repaired
