"""The compiled loops over a batch's strings against plain Python."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from structkit.core.formats._rows import join_sentences
from structkit.core.structures.columns import Column
from structkit.core.structures.phrase_tree import escape_word

CELLS = st.lists(st.sampled_from("a()é猫😀\ud800"), max_size=3).map("".join)


@given(st.lists(CELLS))
def test_a_column_numbers_its_cells_in_order_of_appearance(cells):
    cells = [*cells, *map(str, range(300)), *cells]
    column = Column.of(cells)
    assert (column.values.tolist(), column.tolist()) == (list(dict.fromkeys(cells)), cells)
    assert column.map_containing("()", escape_word).tolist() == list(map(escape_word, cells))


@given(st.lists(st.lists(st.tuples(CELLS, CELLS), min_size=1), min_size=1), CELLS)
def test_rows_are_joined_with_other_lines_in_their_places(sentences, other):
    expected, other_lines = [], []
    for rows in sentences:
        first, *rest = map("\t".join, rows)
        expected += ["#", other, first, "1-2", *rest, other, ""]
        other_lines.append([(0, "#"), (0, other), (1, "1-2"), (len(rows), other)])
    columns = [[row[i] for rows in sentences for row in rows] for i in range(2)]
    text = join_sentences(columns, np.array(list(map(len, sentences))), other_lines)
    assert text == "\n".join(expected) + "\n"
