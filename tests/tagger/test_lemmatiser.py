"""The compiled look-up of lemmas against its plain twin."""

import unicodedata
from collections.abc import Sequence
from functools import cached_property

from hypothesis import given
from hypothesis import strategies as st

from structkit.core.tagger._lemmatiser import ANY_FEATURES, CASINGS, LONGEST_ENDING, casing_key
from structkit.core.tagger.lemmatiser import Analysis, Edit, LemmaTable, Lemmatiser, Rules

_NO_EDIT = Edit("", "", "", "")
WORDS = st.text("absAİß", min_size=1, max_size=7)
TAGS, FEATS = st.sampled_from(["NOUN", "VERB"]), st.sampled_from(["_", "Case=Nom", "Case=Acc"])


class PlainLemmatiser:
    def __init__(self, table: LemmaTable) -> None:
        self._table = table
        self._lower_forms = list(map(str.lower, table.forms))
        self._last_entry = dict(zip(self._lower_forms, range(len(table.forms)), strict=True))

    def lemma(self, word: str, tag: str, feats: str) -> str:
        """Return the lemma of a word with this part of speech and FEATS cell."""
        lower, table = word.lower(), self._table
        if (entry := self._last_entry.get(lower)) is None:
            edit = self._likeliest_edit(lower, tag, feats)
            cased = word if word == lower else self._cased(word, tag)
            return cased if edit == _NO_EDIT else _edited(cased, edit)
        if entry and self._lower_forms[entry - 1] == lower:
            entry = self._closest_entry(entry, word, tag, feats)
        form, lemma = table.forms[entry], table.lemmas[entry]
        if form == word or lemma != form:
            return lemma
        # The lexicon has the word only with other capitals, and as its own lemma.
        if lemma != lower and table.tag_pairs[table.tags[entry]][0] == tag:
            return lemma
        return self._cased(word, tag)

    def _closest_entry(self, last: int, word: str, tag: str, feats: str) -> int:
        """Choose among a form's entries by part of speech, features, capitals and frequency."""
        table, lower = self._table, self._lower_forms[last]
        best = entry = last
        most_alike = False, False, False
        while entry >= 0 and self._lower_forms[entry] == lower:
            entry_tag, entry_feats = table.tag_pairs[table.tags[entry]]
            alike = entry_tag == tag, entry_feats == feats, table.forms[entry] == word
            if alike >= most_alike:
                best, most_alike = entry, alike
            entry -= 1
        return best

    def _likeliest_edit(self, word: str, tag: str, feats: str) -> Edit:
        """Return the first candidate that gives a known lemma, or else the first that applies."""
        if (by_feats := self._table.rules.get(tag)) is None:
            return _NO_EDIT
        edits, known = self._table.edits, self._known_lemmas
        first = None
        for rules in (by_feats.get(feats), by_feats.get(ANY_FEATURES)):
            for number in _candidates(rules, word) if rules else ():
                old_start, new_start, old_end, new_end = edit = edits[number]
                if not word.endswith(old_end) or (old_start and not word.startswith(old_start)):
                    continue
                if stem := word[len(old_start) : len(word) - len(old_end)]:
                    if new_start + stem + new_end in known:
                        return edit
                    first = first or edit
        return first or _NO_EDIT

    def _cased(self, word: str, tag: str) -> str:
        return CASINGS[self._table.casings.get(casing_key(word, tag), 0)](word)

    @cached_property
    def _known_lemmas(self) -> frozenset[str]:
        return frozenset(map(str.lower, self._table.lemmas))


def _candidates(rules: Rules, word: str) -> Sequence[int]:
    for start in range(-LONGEST_ENDING, 0):
        if (ending := word[start:]) in rules:
            return rules[ending]
    return rules.get("", ())


def _edited(word: str, edit: Edit) -> str:
    """Apply an edit to a word in any case. CoNLL-U wants it composed, with no space at its ends."""
    stem = word[len(edit.old_start) : len(word) - len(edit.old_end)]
    lemma = edit.new_start + stem + edit.new_end
    if word.isupper() and len(word) > 1:
        lemma = lemma.upper()
    elif word[0].isupper():
        lemma = lemma[:1].upper() + lemma[1:]
    return unicodedata.normalize("NFC", " ".join(lemma.split())) or word


@given(st.lists(st.builds(Analysis, WORDS, TAGS, FEATS, WORDS), min_size=1), st.lists(WORDS))
def test_lemmas_equal_their_twins(analyses, others):
    # Each form also comes with another tag and other capitals, and is its own lemma there.
    analyses += [Analysis(each.form.title(), "X", "_", each.form.title()) for each in analyses[::2]]
    table = LemmaTable.of(analyses)
    compiled, plain = Lemmatiser(table), PlainLemmatiser(table)
    forms = [spell(each.form) for each in analyses for spell in (str, str.upper, "a{}".format)]
    words = forms + others
    for tag, feats in (("NOUN", "_"), ("VERB", "Case=Acc"), ("X", "Case=Nom"), ("ADJ", "_")):
        found = compiled.each(words, [tag] * len(words), [feats] * len(words))
        assert found == [plain.lemma(word, tag, feats) for word in words]
