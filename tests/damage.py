"""A Hypothesis strategy that damages a valid file in a few places."""

from hypothesis import strategies as st


@st.composite
def mutated(draw, valid: bytes, pieces=()):
    """Overwrite, insert or delete bytes, pieces of the file itself, or the given pieces."""
    data, random = bytearray(valid), draw(st.randoms(use_true_random=True))
    for _ in range(random.randint(1, 3)):
        start, other = random.randint(0, len(data)), random.randrange(len(valid))
        new = random.choice([b"", random.randbytes(1), valid[other : other + 8], *pieces])
        data[start : start + random.choice([0, 1, len(new), 6])] = new
    return bytes(data)
