"""A small generative grammar of English, with Universal Dependencies and Penn-style phrases."""

import sample_lexicon as lexicon
from sample_lexicon import FIELDS, THINGS
from sample_nouns import NounPhrases, adverb, auxiliary, inflect, prepositional, present_tag, word
from sample_trees import attach, finish, phrase, punct

_CONTRACTED = {"am": "'m", "are": "'re", "is": "'s", "have": "'ve", "will": "'ll"}


class Grammar(NounPhrases):
    # Verb phrases. A predicate is a verb's entry and its dependents; the tense comes later.

    def adjunct(self, depth):
        choice = self.one_of({"place": 4, "with": 2, "event": 2, "day": 2, "time": 1, "manner": 3})
        if choice == "manner":
            return adverb(self.pick(lexicon.MANNER))
        if choice == "time":
            part = word(self.pick(["morning", "week", "year", "evening"]), "NN", "NOUN")
            return "obl:unmarked", phrase(
                "NP", ("det", word(self.pick(["this", "that"]), "DT")), part
            )
        if choice == "day":
            day = word(self.pick(lexicon.DAYS), "NNP", "PROPN")
            return "obl", prepositional("on", phrase("NP", day))
        if choice == "with":
            return "obl", prepositional("with", self.np("person", depth + 1))
        inner = self.np(choice, depth + 1)
        options = ["before", "after", "during"] if choice == "event" else ["in", "at", "near"]
        return "obl", prepositional(
            "in" if "LOC" in inner.head.entity else self.pick(options), inner
        )

    def predicate(self, depth):
        weights = {"object": 10, "none": 3, "particle": 1.5, "two objects": 2}
        if depth == 0:
            weights |= {"clause": 1.5, "infinitive": 2, "object and infinitive": 1}
        frame, kind = self.one_of(weights), self.pick([*THINGS, *THINGS, "person", "place"])
        extra = self.chance(0.9 if frame == "none" else 0.35 / (1 + 2 * depth))
        extra = extra and self.adjunct(depth)
        if frame == "none":
            return self.pick(lexicon.INTRANSITIVE), [extra]
        if frame == "object":
            return self.pick(FIELDS[kind].verbs), [("obj", self.np(kind, depth)), extra]
        if frame == "particle":
            verb, particle = self.pick(FIELDS[kind].particle_verbs).split()
            parts = [("compound:prt", phrase("PRT", word(particle, "RP", "ADP")))]
            parts.insert(self.pick([0, 1]), ("obj", self.simple_np(kind)))
            return verb, [*parts, extra]
        if frame == "two objects":
            thing, person = self.np(self.pick(THINGS), depth + 1), self.np("person", depth + 2)
            parts = [("iobj", person), ("obj", thing)]
            if self.chance(0.5):
                parts = [("obj", thing), ("obl", prepositional("to", person))]
            return self.pick(lexicon.DITRANSITIVE), parts
        if frame == "clause":
            that = self.chance(0.7) and ("mark", word("that", "IN", "SCONJ"))
            return self.pick(lexicon.SAYING), [("ccomp", phrase("SBAR", that, self.clause(1)))]
        infinitive = phrase("VP", ("mark", word("to", "TO")), self.vp(self.predicate(1), "VB"))
        complement = "xcomp", phrase("S", infinitive)
        if frame == "infinitive":
            return self.pick(lexicon.CONTROL), [complement]
        return self.pick(lexicon.OBJECT_CONTROL), [("iobj", self.np("person", 2)), complement]

    def vp(self, predicate, xpos):
        return phrase("VP", inflect(predicate[0], xpos), *predicate[1])

    def tense(self, subject, predicate, needs_auxiliary):
        """Choose the first auxiliary, if any, and the tag of the verb that follows it."""
        weights = {"past": 10, "present": 3, "modal": 3, "perfect": 2, "progressive": 2}
        if predicate[0].split("/")[0] in lexicon.STATIVE:
            del weights["progressive"]
        choice, time = self.one_of(weights), self.pick(["now", "now", "VBD"])
        if choice == "modal":
            return word(self.pick(lexicon.MODALS), "MD", "AUX"), "VB"
        if choice in ("perfect", "progressive"):
            lemma, xpos = ("have", "VBN") if choice == "perfect" else ("be", "VBG")
            return auxiliary(lemma, time, subject), xpos
        if needs_auxiliary:
            return auxiliary("do", "VBD" if choice == "past" else "now", subject), "VB"
        return None, "VBD" if choice == "past" else present_tag(subject)

    def negation(self, first):
        if first.form in ("am", "might") or self.chance(0.4):
            return "advmod", word("not", "RB", "PART")
        first.lemma = first.lemma or first.form
        first.form = {"can": "ca", "will": "wo"}.get(first.form, first.form)
        return "advmod", word("n't", "RB", "PART", lemma="not", clitic=True)

    def contract(self, subject, first):
        if subject.head.xpos == "PRP" and first.form in _CONTRACTED and self.chance(0.4):
            first.lemma = first.lemma or first.form
            first.form, first.clitic = _CONTRACTED[first.form], True

    def finite(self, subject, predicate, coordinated=False):
        negated = self.chance(0.12)
        first, xpos = self.tense(subject, predicate, negated)
        body = self.vp(predicate, xpos)
        if coordinated:
            second = self.vp(self.predicate(1), xpos)
            link = "cc", word("or" if negated else "and", "CC"), second
            body = phrase("VP", body, link, ("conj", second))
        if first is None:
            return body
        if negated:
            return phrase("VP", ("aux", first), self.negation(first), body)
        self.contract(subject, first)
        return phrase("VP", ("aux", first), body)

    # Clauses

    def clause(self, depth):
        kinds = {self.active: 14, self.passive: 3, self.copular: 3, self.existential: 0.7}
        return self.one_of(kinds)(depth)

    def active(self, depth):
        subject = self.np("person", depth, subject=True)
        coordinated = depth == 0 and self.chance(0.1)
        body = self.finite(subject, self.predicate(depth + coordinated), coordinated)
        often = body.children[0] is body.head and self.chance(0.15)
        return phrase("S", ("nsubj", subject), often and adverb(self.pick(lexicon.FREQUENCY)), body)

    def passive(self, depth):
        kind = self.pick([*THINGS, "person"])
        subject = self.np(kind, depth, subject=True)
        agent = self.chance(0.6) and (
            "obl:agent",
            prepositional("by", self.np("person", depth + 1)),
        )
        extra = self.chance(0.2 if agent else 0.8) and self.adjunct(depth)
        body = self.vp((self.pick(FIELDS[kind].verbs), [agent, extra]), "VBN")
        first, xpos = self.tense(subject, ("", []), needs_auxiliary=False)
        body = phrase("VP", ("aux:pass", auxiliary("be", xpos, subject)), body)
        return phrase(
            "S", ("nsubj:pass", subject), phrase("VP", ("aux", first), body) if first else body
        )

    def quality(self, kind):
        first, second = (word(a, "JJ") for a in self.random.sample(FIELDS[kind].adjectives, 2))
        if self.chance(0.2):
            return phrase("ADJP", first, ("cc", word("and", "CC"), second), ("conj", second))
        degree = self.chance(0.5) and ("advmod", word(self.pick(lexicon.DEGREE), "RB"))
        return phrase("ADJP", degree, first)

    def copular(self, depth):
        kind = self.pick([*THINGS, "person", "person", "place"])
        subject = self.np(kind, depth, subject=True)
        if kind == "person" and not subject.plural and self.chance(0.4):
            complement = self.simple_np("person", plural=False, article="a")
        elif kind != "place" and self.chance(0.25):
            complement = prepositional("in", self.np("place", depth + 1))
        else:
            complement = self.quality(kind)
        be = auxiliary("be", self.pick(["now", "VBD"]), subject)
        negation = self.chance(0.15) and self.negation(be)
        if not negation:
            self.contract(subject, be)
        return phrase("S", ("nsubj", subject), phrase("VP", ("cop", be), negation, complement))

    def existential(self, depth):
        plural = self.chance(0.5)
        subject = self.simple_np(self.pick([*THINGS, "person"]), plural, "some" if plural else "a")
        be = auxiliary("be", self.pick(["now", "VBD"]), subject)
        be.upos = "VERB"
        place = "obl", prepositional("in", self.np("place", depth + 1))
        there = "expl", phrase("NP", word("there", "EX", "PRON"))
        return phrase("S", there, phrase("VP", be, ("nsubj", subject), place))

    def subordinate(self):
        mark = "mark", word(self.pick(lexicon.SUBORDINATORS), "IN", "SCONJ")
        return "advcl", phrase("SBAR", mark, self.clause(1))

    # Sentences

    def sentence(self):
        kinds = {self.statement: 58, self.compound: 8, self.question: 18, self.command: 5}
        kinds |= {self.quotation: 4, self.extraposed: 2, self.headline: 1.5}
        return finish(phrase("ROOT", self.one_of(kinds)()))

    def statement(self):
        opening = self.one_of(
            {"none": 14, "adjunct": 2, "adverb": 1.5, "clause": 1.5, "final": 1.5}
        )
        clause = self.clause(int(opening in ("clause", "final")))
        if opening == "final":
            clause.children[-1].children.append(attach(self.subordinate(), clause))
        elif opening != "none":
            fronted = self.subordinate() if opening == "clause" else self.adjunct(1)
            if opening == "adverb" or fronted[0] == "advmod":
                fronted = adverb(self.pick(lexicon.CONNECTIVES))
            clause.children[:0] = attach(fronted, clause), attach(punct(","), fronted[1])
        clause.children.append(attach(punct("."), clause))
        return clause

    def compound(self):
        first, second = self.clause(1), self.clause(1)
        if self.chance(0.15):
            return phrase("S", first, punct(";", second), ("parataxis", second), punct("."))
        link = "cc", word(self.pick(["and", "but"]), "CC"), second
        return phrase("S", first, punct(",", second), link, ("conj", second), punct("."))

    def inverted(self, predicate, *ending):
        subject = self.np("person", 1, subject=True)
        first, xpos = self.tense(subject, predicate, needs_auxiliary=True)
        return phrase("SQ", ("aux", first), ("nsubj", subject), self.vp(predicate, xpos), *ending)

    def question(self):
        form = self.one_of(
            {"yes": 4, "be": 2, "adverb": 4, "object": 4, "subject": 2, "stranded": 2}
        )
        kind, mark = self.pick(THINGS), punct("?")
        if form == "yes":
            return self.inverted(self.predicate(1), mark)
        if form == "be":
            subject = self.simple_np(kind, article="the")
            be = auxiliary("be", self.pick(["now", "VBD"]), subject)
            return phrase("SQ", ("cop", be), ("nsubj", subject), self.quality(kind), mark)
        if form == "adverb":
            why = phrase("WHADVP", word(self.pick(["why", "when", "where", "how"]), "WRB", "ADV"))
            return phrase("SBARQ", ("advmod", why), self.inverted(self.predicate(1)), mark)
        if form == "subject":
            who = phrase("WHNP", word("who", "WP", "PRON"))
            body = phrase("SQ", self.finite(who, self.predicate(1)))
            return phrase("SBARQ", ("nsubj", who), body, mark)
        which = "det", word(self.pick(["which", "what"]), "WDT", "DET")
        if form == "stranded":  # the preposition's arc crosses the root's
            asked = phrase("WHNP", which, self.noun("person"))
            left = "case", phrase("PP", word(self.pick(["with", "for"]), "IN")), asked
            predicate = self.pick(["work", "sing/sang/sung", "cook", "dance", "wait"]), [left]
            return phrase("SBARQ", ("obl", asked), self.inverted(predicate), mark)
        what = [which, self.noun(kind)] if self.chance(0.5) else [word("what", "WP", "PRON")]
        predicate = self.pick(FIELDS[kind].verbs), [self.chance(0.4) and self.adjunct(1)]
        return phrase("SBARQ", ("obj", phrase("WHNP", *what)), self.inverted(predicate), mark)

    def command(self):
        predicate = self.predicate(1)
        while predicate[0].split("/")[0] in lexicon.STATIVE:
            predicate = self.predicate(1)
        please = self.chance(0.5) and ("discourse", phrase("INTJ", word("please", "UH", "INTJ")))
        return phrase("S", please, self.vp(predicate, "VB"), punct(self.pick(".!")))

    def quotation(self):
        said, speaker = self.clause(1), self.np("person", 2, subject=True)
        verb = self.pick(["say/said/said", "whisper", "explain", "reply"])
        quoted = punct("“", said), ("ccomp", said), punct(",", said), punct("”", said)
        return phrase("S", *quoted, ("nsubj", speaker), self.vp((verb, []), "VBD"), punct("."))

    def extraposed(self):
        """A relative clause that follows the verb, so that its arc crosses the root's."""
        kind = self.pick(["person", "document", "device"])
        subject = self.simple_np(kind, plural=False, article="a")
        late = "acl:relcl", self.relative(kind, subject, 1), subject
        body = self.vp((self.pick(["arrive", "appear"]), [late]), "VBD")
        return phrase("S", ("nsubj", subject), body, punct("."))

    def headline(self):
        kind = self.pick(["document", "food"])
        preposition, inner = self.pick(list(FIELDS[kind].prepositions.items()))
        modifier = "nmod", prepositional(preposition, self.np(inner, 1))
        return phrase("NP", self.simple_np(kind), modifier)
