"""Word forms and noun phrases for the sample grammar."""

import re
from random import Random

import sample_lexicon as lexicon
from sample_lexicon import FIELDS, THINGS
from sample_trees import Word, attach, phrase, punct

_CLOSED_CLASSES = {"DT": "DET", "IN": "ADP", "RB": "ADV", "CC": "CCONJ", "JJ": "ADJ", "TO": "PART"}


def word(form, xpos, upos=None, **more):
    return Word(form, upos or _CLOSED_CLASSES[xpos], xpos, **more)


def with_s(base):
    return re.sub(r"(?<=[^aeiou])y$", "ie", re.sub(r"(s|sh|ch|x)$", r"\1e", base)) + "s"


def inflect(entry, xpos):
    base, *irregular = entry.split("/")
    past = re.sub(r"(?<=[^aeiou])y$", "i", base).removesuffix("e") + "ed"
    regular = [past, past, re.sub(r"(?<!e)e$", "", base) + "ing"]
    forms = dict(zip(("VBD", "VBN", "VBG"), irregular + regular[len(irregular) :], strict=True))
    return Word({**forms, "VBZ": with_s(base)}.get(xpos, base), "VERB", xpos, base)


def auxiliary(lemma, xpos, subject):
    """Inflect be, have or do. The tag `now` is the present tense that agrees with the subject."""
    person = subject.head.form if len(subject.words()) == 1 else ""
    if xpos == "now":
        xpos = present_tag(subject)
    forms = {
        "be": {
            "VBZ": "is",
            "VBP": "am" if person == "I" else "are",
            "VBD": "were" if subject.plural or person == "you" else "was",
            "VBN": "been",
            "VBG": "being",
        },
        "have": {"VBZ": "has", "VBD": "had"},
        "do": {"VBZ": "does", "VBD": "did"},
    }
    return Word(forms[lemma].get(xpos, lemma), "AUX", xpos, lemma)


def present_tag(subject):
    return "VBP" if subject.plural or subject.head.form in ("I", "you") else "VBZ"


def prepositional(preposition, noun_phrase):
    return phrase("PP", ("case", word(preposition, "IN")), noun_phrase)


def adverb(form):
    return "advmod", phrase("ADVP", word(form, "RB"))


class NounPhrases:
    """Needs `relative`, which `Grammar` adds."""

    def __init__(self, seed):
        self.random = Random(seed)
        self.pick = self.random.choice

    def chance(self, probability):
        return self.random.random() < probability

    def one_of(self, weights):
        return self.random.choices(list(weights), list(weights.values()))[0]

    def name(self, kind):
        town, given = self.pick(lexicon.TOWNS), self.pick(lexicon.GIVEN_NAMES)
        text = {
            "PER": f"{given} {self.pick(lexicon.FAMILY_NAMES)}" if self.chance(0.4) else given,
            "LOC": town,
            "ORG": f"{'City' if ' ' in town else town} {self.pick(lexicon.BODIES)}",
        }[kind]
        first, *rest = (Word(form, "PROPN", "NNP", entity=f"I-{kind}") for form in text.split())
        first.entity = f"B-{kind}"
        if kind == "ORG":
            return phrase("NP", ("det", word("the", "DT")), ("compound", first), rest[0])
        if text == "Cape Town":
            return phrase("NP", ("compound", first), rest[0])
        return phrase("NP", first, *(("flat", part) for part in rest))

    def noun(self, kind, plural=False):
        singular, _, irregular = self.pick(FIELDS[kind].nouns).partition("/")
        form = (irregular or with_s(singular)) if plural else singular
        return Word(form, "NOUN", "NNS" if plural else "NN", singular)

    def determiner(self, kind, plural):
        if kind not in ("place", "landmark", "topic", "event") and self.chance(0.2):
            if self.chance(0.6):
                return "nmod:poss", word(self.pick(lexicon.PRONOUNS)[2], "PRP$", "PRON")
            owner = self.name("PER")
            owner.children.append(attach(("case", Word("'s", "PART", "POS", clitic=True)), owner))
            return "nmod:poss", owner
        if plural and self.chance(0.25):
            return "nummod", word(self.pick(lexicon.NUMBERS), "CD", "NUM")
        others = ["some", "these", "those", ""] if plural else ["a", "a", "a", "this", "that"]
        form = "the" if kind in ("landmark", "event") or self.chance(0.55) else self.pick(others)
        lemma = {"these": "this", "those": "that"}.get(form, form)
        return form and ("det", word(form, "DT", lemma=lemma))

    def simple_np(self, kind, plural=None, article=None):
        field = FIELDS[kind]
        if plural is None:
            plural = kind in ("person", *THINGS) and self.chance(0.3)
        determiner = ("det", word(article, "DT")) if article else self.determiner(kind, plural)
        adjective = self.chance(0.3) and ("amod", word(self.pick(field.adjectives), "JJ"))
        modifier = field.modifiers and self.chance(0.12)
        modifier = modifier and ("compound", word(self.pick(field.modifiers), "NN", "NOUN"))
        return phrase("NP", determiner, adjective, modifier, self.noun(kind, plural), plural=plural)

    def np(self, kind, depth=0, subject=False):
        """Give a noun phrase. The deeper it lies, the less it holds."""
        if kind == "person" and self.chance(0.3 if subject else 0.12):
            nominative, accusative, _ = self.pick(lexicon.PRONOUNS)
            pronoun = word(nominative if subject else accusative, "PRP", "PRON", lemma=nominative)
            return phrase("NP", pronoun, plural=nominative in ("we", "they"))
        named = kind in ("person", "place") and self.chance(0.3)
        if named:
            base = self.name("PER" if kind == "person" else self.pick(["LOC", "LOC", "ORG"]))
        else:
            base = self.simple_np(kind)
        if not self.chance(0.3 / (1 + 4 * depth)) or not FIELDS[kind].verbs:
            return base
        if self.chance(0.25):
            other = self.name("PER") if kind == "person" else self.simple_np(kind)
            return phrase(
                "NP", base, ("cc", word("and", "CC"), other), ("conj", other), plural=True
            )
        if named and kind == "person":
            role = self.simple_np("person", plural=False, article=self.pick(["a", "the"]))
            return phrase("NP", base, ("appos", phrase("PRN", punct("("), role, punct(")"))))
        if named:
            return base
        if self.chance(0.45):
            relative = "acl:relcl", self.relative(kind, base, depth + 1)
            return phrase("NP", base, relative, plural=base.plural)
        preposition, inner = self.pick(list(FIELDS[kind].prepositions.items()))
        modifier = "nmod", prepositional(preposition, self.np(inner, depth + 1))
        return phrase("NP", base, modifier, plural=base.plural)

    def relative(self, kind, antecedent, depth):
        form = "who" if kind == "person" else self.pick(["that", "that", "which"])
        pronoun = phrase("WHNP", word(form, "WP" if form == "who" else "WDT", "PRON"))
        if kind == "person" and self.chance(0.7):
            body = self.finite(antecedent, self.predicate(depth))
            return phrase("SBAR", ("nsubj", pronoun), phrase("S", body))
        subject = self.np("person", depth + 1, subject=True)
        body = self.finite(subject, (self.pick(FIELDS[kind].verbs), []))
        gap = self.chance(0.8) and ("obj", pronoun)
        return phrase("SBAR", gap, phrase("S", ("nsubj", subject), body))
