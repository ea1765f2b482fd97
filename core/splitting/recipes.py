"""The templates and penalties of the three boundary models, which were chosen on dev sets."""

from structkit.core.splitting.boundaries import Recipe

_TOKEN_TEMPLATES = (
    *("c0 c1", "c0 c1 r0", "l0 c1", "c0 l1", "l0 l1", "w0 c1", "s0 s1", "e0 c1 g1"),
    *("c0 c1 g1 c2", "s0 c1 g1 s2", "g-1 s0 c1 g1 c2", "l0 c1 g1 c2", "c0 c1 g1 l2"),
    *("c-1 g-1 c0 c1", "s-1 g-1 c0 s1", "s-1 g-1 c0 s1 g1", "l-1 g-1 c0 c1", "l-1 g-1 l0 l1"),
    *("l0 l1 g1 l2", "c-2 g-2 c-1 g-1 c0 c1", "c-1 g-1 c0 c1 g1 c2", "c0 c1 g1 c2 g2 c3"),
    *("k0", "k0 r0 c0 c1", "b0 b1", "b0 b1 p1", "l-1 g-1 l0 c1", "c0 l1 g1 l2"),
    *(
        "x0 x1",
        "l0 x1",
        "x0 l1",
        "u0 u1 u2",
        "u-1 u0 u1",
        "l0 u1 u2",
        "u-1 u0 l1",
        "p0 p1",
        "n0 n1",
    ),
)
TOKENS = Recipe(_TOKEN_TEMPLATES, penalty=1.0)

_STOP_TEMPLATES = (
    *("g0 r0", "l0 g0", "g0 w1", "c0 g0 c1", "s0 g0 s1", "l0 g0 c1", "c0 g0 w1", "e0 g0 c1"),
    *("c-1 g-1 c0 g0 c1", "l-1 c0 g0 c1", "s-1 c0 g0 c1", "c0 g0 c1 g1 c2", "c0 g0 c1 l2"),
    *("c0 g0 w1 c2", "c-1 c0 g0 w1", "c-2 c-1 c0 g0 c1", "c-3 c-2 c-1 c0 g0 c1"),
    *("c0 g0 c1 c2 c3", "c0 g0 c1 c2 c3 c4", "r-1 r-2 r-3 c0 g0 c1", "r0 c-1 c0 c1 c2"),
    *("t0 g0 w1", "t0 g0 c1", "t0 g0 s1 c2"),
    *(
        "k0",
        "b0 g0 b1",
        "b-1 b0 g0 b1",
        "u0 c0 u1 c1",
        "c0 u1 c1",
        "u0 c1",
        "c0 c1 u1 u2",
        "u-1 u0 c1",
    ),
)
SENTENCES = Recipe(_STOP_TEMPLATES, penalty=10.0)

_WORD_TEMPLATES = (
    *("l-2", "l-1", "l0", "l1", "l2", "l3", "l-1 l0", "l0 l1", "l1 l2"),
    *(
        "u0 u1",
        "u-1 u0",
        "u1 u2",
        "u-1 u0 u1",
        "u0 u1 u2",
        "u-1 u0 u1 u2",
        "u-2 u-1 u0",
        "u1 u2 u3",
    ),
    *("l0 u1", "u0 l1", "u-1 l0", "l1 u2", "l-1 u0 u1", "u0 u1 l2", "l-1 u0", "u1 l2"),
    *("x-1", "x0", "x1", "x2", "x0 x1", "x-1 x0", "x1 x2", "l0 x1", "x0 l1"),
    *("p0 n0", "p1 n1", "p1 p2", "n-1 n0", "p0 p1", "n0 n1", "n0 p1", "p1 p2 p3", "n-2 n-1 n0"),
    *("p1 u1", "n0 u0", "g0 r0", "k0", "c0 g0 c1", "b0 g0 b1", "e0", "e1"),
)
UNPUNCTUATED_SENTENCES = Recipe(_WORD_TEMPLATES, penalty=30.0, cost_of_miss=4.0)
"""For a treebank in which stops show few of the ends, so that the words must.

An unsure model cuts too seldom, and a missed end costs the parser more arcs than a false one.
"""
EVEN_ODDS = (UNPUNCTUATED_SENTENCES.cost_of_miss - 1) / (UNPUNCTUATED_SENTENCES.cost_of_miss + 1)
"""The score of that model at which an end is as likely as not."""

_AMBIGUITY_TEMPLATES = (
    *("l0", "w0", "l0 l1", "l-1 l0", "l0 u1", "u-1 l0", "l0 x1", "x-1 l0", "l0 u1 u2"),
    *("u-1 l0 u1", "u-2 u-1 l0", "l0 e1", "e-1 l0", "l0 c1"),
)
AMBIGUOUS_TOKENS = Recipe(_AMBIGUITY_TEMPLATES, penalty=3.0)
"""Whether a token is several words here, as the French "des" may be."""
