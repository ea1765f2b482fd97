"""Writing the phrase trees of a whole batch at once."""

import numpy as np

from structkit.core.formats.brackets import format_label
from structkit.core.structures.batch import Batch, Phrases
from structkit.core.structures.columns import objects
from structkit.core.structures.phrase_tree import escape_word


def format_phrases(batch: Batch, phrases: Phrases) -> str:
    """Return one line for each tree, as `format_brackets` writes it."""
    n_words, n_brackets = len(batch.words), len(phrases.starts)
    # Each word brings three pieces of text, and before them one for each bracket that it opens.
    pieces = np.empty(n_brackets + 3 * n_words, object)
    openings = phrases.labels.map(lambda label: f"({format_label(label)} ")
    pieces[np.arange(n_brackets) + 3 * phrases.starts] = openings.strings()
    places = np.bincount(phrases.starts, minlength=n_words).cumsum() + 3 * np.arange(n_words)
    pieces[places] = phrases.tags.map(lambda tag: f"({format_label(tag) or '_'} ").strings()
    pieces[places + 1] = batch.words.map_containing("()", escape_word).strings()

    closed = 1 + np.bincount(phrases.ends - 1, minlength=n_words)
    endings = 2 * closed
    endings[batch.lengths.cumsum() - 1] += 1
    distinct, numbers = np.unique(endings, return_inverse=True)
    texts = objects(")" * (code // 2) + " \n"[code % 2] for code in distinct.tolist())
    pieces[places + 2] = texts[numbers]
    return "".join(pieces.tolist())
