# cython: boundscheck=False, wraparound=False, initializedcheck=False
# distutils: depends = core/tagger/_form_index.pxi
"""The look-up of lemmas in a `LemmaTable`, which lemmatiser.py documents and checks."""

import unicodedata

import numpy as np

from cpython.ref cimport PyObject
from libc.stdint cimport int32_t

cdef enum:
    _LONGEST_WORD = 64
    _LONGEST_ENDING = 5
    WORDS_AHEAD = 128

LONGEST_WORD, LONGEST_ENDING = _LONGEST_WORD, _LONGEST_ENDING
ANY_FEATURES = ""
CASINGS = (str, str.lower, str.capitalize)

include "_form_index.pxi"


cdef class Lemmatiser:
    cdef FormIndex index
    cdef list forms, lemmas, edits
    cdef int32_t[:, ::1] tags  # for each entry, the `numbers` of its part of speech and its features
    cdef dict numbers, rules, casings
    cdef set known_lemmas

    def __init__(self, table):
        self.index, self.forms, self.lemmas = FormIndex(table.forms), table.forms, table.lemmas
        self.edits = [tuple(edit) for edit in table.edits]
        self.rules, self.casings = table.rules, table.casings
        self.numbers = numbers = {}
        pairs = [numbers.setdefault(tag, len(numbers)) for pair in table.tag_pairs for tag in pair]
        self.tags = np.array(pairs, np.int32).reshape(-1, 2).take(table.tags, 0)

    def lemma(self, word, tag, feats):
        """Return the lemma of a word with this part of speech and FEATS cell."""
        return self.each([word], [tag], [feats])[0]

    def each(self, list words, list tags, list feats):
        """Return the lemma of each word, given its part of speech and its FEATS cell."""
        cdef Py_ssize_t first, i
        cdef list lowers, found = []
        if not len(words) == len(tags) == len(feats):
            raise ValueError("each word needs a tag and its features")
        for first in range(0, len(words), WORDS_AHEAD):
            lowers = [lowered(word) for word in words[first : first + WORDS_AHEAD]]
            self.index.fetch_ahead(lowers, (self.forms, self.lemmas))
            for i in range(first, first + len(lowers)):
                found.append(self.find(words[i], lowers[i - first], tags[i], feats[i]))
        return found

    cdef str find(self, str word, str lower, str tag, str feats):
        if len(word) > _LONGEST_WORD:
            return word
        cdef Py_ssize_t entry = self.index.last_entry(lower)
        if entry < 0:
            edit = self.likeliest_edit(lower, tag, feats)
            cased = word if word == lower else self.cased(word, tag)
            return cased if edit is None or not any(edit) else edited(cased, edit)
        if self.index.firsts[entry] < entry:
            entry = self.closest_entry(entry, word, tag, feats)
        cdef str form = self.forms[entry], lemma = self.lemmas[entry]
        if form == word or lemma != form:
            return lemma
        # The lexicon has the word only with other capitals, and as its own lemma.
        if lemma != lower and self.tags[entry, 0] == self.numbers.get(tag):
            return lemma
        return self.cased(word, tag)

    cdef Py_ssize_t closest_entry(self, Py_ssize_t last, str word, str tag, str feats) except -1:
        """Choose among a form's entries by part of speech, features, capitals and frequency."""
        cdef int32_t own_tag = self.numbers.get(tag, -1), own_feats = self.numbers.get(feats, -1)
        cdef Py_ssize_t entry, best = last
        cdef int alike, most_alike = -1
        for entry in range(self.index.firsts[last], last + 1):
            alike = 4 * (self.tags[entry, 0] == own_tag) + 2 * (self.tags[entry, 1] == own_feats)
            if alike >= most_alike:
                alike += <str>self.forms[entry] == word
            if alike > most_alike:
                best, most_alike = entry, alike
        return best

    cdef tuple likeliest_edit(self, str word, str tag, str feats):
        """Return the first candidate that gives a known lemma, or else the first that applies."""
        cdef dict by_feats = self.rules.get(tag), rules
        cdef tuple edit, first = None
        cdef str old_start, new_start, old_end, new_end, stem
        if by_feats is None:
            return None
        for rules in (by_feats.get(feats), by_feats.get(ANY_FEATURES)):
            for number in candidates(rules, word) if rules else ():
                edit = self.edits[number]
                old_start, new_start, old_end, new_end = edit
                if not (word.startswith(old_start) and word.endswith(old_end)):
                    continue
                stem = word[len(old_start) : len(word) - len(old_end)]
                if stem and self.is_known_lemma(new_start + stem + new_end):
                    return edit
                if stem and first is None:
                    first = edit
        return first

    cdef bint is_known_lemma(self, str lemma) except -1:
        if self.known_lemmas is None:
            self.known_lemmas = {lowered(known) for known in self.lemmas}
        return lemma in self.known_lemmas

    cdef str cased(self, str word, str tag):
        return CASINGS[self.casings.get(casing_key(word, tag), 0)](word)


cpdef str casing_key(str word, str tag):
    if word == word.capitalize():
        return f"{tag} Xx"
    return f"{tag} XX" if word.isupper() else f"{tag} xX"


cdef candidates(dict rules, str word):
    cdef Py_ssize_t size
    for size in range(min(len(word), _LONGEST_ENDING), -1, -1):
        found = rules.get(word[len(word) - size :])
        if found is not None:
            return found
    return ()


cdef str edited(str word, tuple edit):
    """Apply an edit to a word in any case. CoNLL-U wants it composed, with no space at its ends."""
    cdef str old_start, new_start, old_end, new_end
    old_start, new_start, old_end, new_end = edit
    cdef str lemma = new_start + word[len(old_start) : len(word) - len(old_end)] + new_end
    if word.isupper() and len(word) > 1:
        lemma = lemma.upper()
    elif word[:1].isupper():
        lemma = lemma[:1].upper() + lemma[1:]
    return unicodedata.normalize("NFC", " ".join(lemma.split())) or word
