"""All that a splitter learns, how it is learnt, and how it is stored."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from structkit.core.splitting import english, recipes
from structkit.core.splitting.abbreviations import Abbreviations, KnownWords
from structkit.core.splitting.boundaries import BoundaryModel
from structkit.core.splitting.chunks import lengths_of
from structkit.core.splitting.conventions import Convention, Marks, contradicted
from structkit.core.splitting.multiwords import MultiwordFinder, Multiwords
from structkit.core.splitting.pieces import read_pieces
from structkit.core.splitting.sentence_rules import ends_by_rule
from structkit.core.splitting.stops import read_stops
from structkit.core.splitting.treebank import RunningText
from structkit.core.splitting.views import Items, UsualTags, flags_at
from structkit.core.structures.columns import Flags, starts_of
from structkit.core.structures.sentence import Sentence

_FEWEST_SENTENCES = 50
_LEAST_SHARE_PUNCTUATED = 0.3
_MOST_LINE_TOKENS = 32  # well within the margin that the splitter reads around a block
_BOUNDARY_MODELS = ("token", "sentence", "ambiguity")


@dataclass(frozen=True, slots=True)
class SplittingModel:
    """Models of where a `token` and a `sentence` end, and of whether an ambiguous token is split.

    `openers` are the words that seldom have a capital in mid-sentence. A line of up to
    `line_tokens` may well be one sentence; it is 0 unless the treebank lacks punctuation.
    """

    token: BoundaryModel
    sentence: BoundaryModel
    ambiguity: BoundaryModel
    multiwords: Multiwords
    abbreviations: Abbreviations
    openers: frozenset[str] = frozenset()
    overruled: frozenset[Convention] = frozenset()
    line_tokens: int = 0

    @classmethod
    def learn(cls, sentences: Sequence[Sentence], lines: Iterable[str]) -> "SplittingModel":
        text = RunningText.of(sentences)
        multiwords = Multiwords.learn(text)
        abbreviations = Abbreviations.in_text(lines)
        if sum(text.ends_sentence) < _FEWEST_SENTENCES or not text.shows_spacing():
            untrained = BoundaryModel.untrained(UsualTags.learn())
            return cls(untrained, untrained, untrained, multiwords, abbreviations)

        abbreviations |= Abbreviations.in_treebank(text.tokens, text.spaced, text.ends_sentence)
        openers, tags = frozenset(text.openers()), UsualTags.learn(text.tokens, text.tags)
        known = KnownWords(abbreviations, frozenset(), openers)
        pieces, token_ends, marks = _pieces_of(text, known)
        token = BoundaryModel.learn(recipes.TOKENS, pieces, token_ends, ~pieces.spaced, tags)

        spaced, ends = np.array(text.spaced), np.array(text.ends_sentence)
        documents = np.zeros(len(spaced), np.int64)
        by_rule = ends_by_rule(text.tokens, spaced, documents, openers)
        tokens = Items(text.tokens, spaced, by_rule, marks, documents)
        is_punctuated = by_rule[ends].mean() >= _LEAST_SHARE_PUNCTUATED
        recipe = recipes.SENTENCES if is_punctuated else recipes.UNPUNCTUATED_SENTENCES
        sentence = BoundaryModel.learn(recipe, tokens, ends, np.ones_like(ends), tags)

        overruled = contradicted(pieces.marks, token_ends) | contradicted(marks, ends)
        ambiguity = _learn_ambiguity(text, tokens, multiwords, tags)
        line_tokens = 0 if is_punctuated else _long_sentence(ends)
        return cls(
            token,
            sentence,
            ambiguity,
            multiwords,
            abbreviations,
            openers,
            frozenset(overruled),
            line_tokens,
        )

    def stored(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        manifest: dict[str, Any] = {
            "multiwords": asdict(self.multiwords),
            "abbreviations": msgspec.to_builtins(self.abbreviations, order="deterministic"),
            "openers": sorted(self.openers),
            "overruled": sorted(convention.name for convention in self.overruled),
            "line_tokens": self.line_tokens,
        }
        arrays: dict[str, NDArray[Any]] = {"tags": self.sentence.tags.table}
        for name in _BOUNDARY_MODELS:
            model: BoundaryModel = getattr(self, name)
            manifest[f"{name}_templates"] = model.templates
            arrays |= {f"{name}_slots": model.slots, f"{name}_weights": model.weights}
        return manifest, arrays

    @classmethod
    def from_stored(
        cls, manifest: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
    ) -> "SplittingModel":
        if "overruled" not in manifest:
            manifest, arrays = _migrated(manifest, arrays)
        tags = UsualTags(np.ascontiguousarray(arrays["tags"], np.uint32))
        token, sentence, ambiguity = (
            BoundaryModel(
                manifest[f"{name}_templates"],
                arrays[f"{name}_slots"],
                arrays[f"{name}_weights"],
                tags,
            )
            for name in _BOUNDARY_MODELS
        )
        return cls(
            token,
            sentence,
            ambiguity,
            msgspec.convert(manifest["multiwords"], Multiwords),
            msgspec.convert(manifest["abbreviations"], Abbreviations),
            frozenset(manifest["openers"]),
            frozenset(Convention[name] for name in manifest["overruled"]),
            msgspec.convert(manifest.get("line_tokens", 0), int),
        )


def _migrated(
    manifest: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """Bring a splitter of format version 1 up to date.

    Nothing records which conventions its treebank contradicts. So they hold only if it is English
    or has learnt nothing, and any other splitter goes by its weights alone.
    """
    is_trained = manifest["token_templates"] or manifest["sentence_templates"]
    holds = english.is_english(manifest["openers"]) or not is_trained
    overruled = [] if holds else [convention.name for convention in Convention]
    blank = BoundaryModel.untrained(UsualTags.learn())
    new_entries = {"abbreviations": {}, "overruled": overruled, "ambiguity_templates": []}
    new_arrays = {"ambiguity_slots": blank.slots, "ambiguity_weights": blank.weights}
    return {**manifest, **new_entries}, {**arrays, **new_arrays, "tags": blank.tags.table}


def _long_sentence(ends: Flags) -> int:
    """Return a number of tokens that few of the sentences exceed."""
    lengths = np.diff(np.flatnonzero(ends), prepend=-1)
    return min(int(np.quantile(lengths, 0.98)), _MOST_LINE_TOKENS)


def _pieces_of(text: RunningText, known: KnownWords) -> tuple[Items, Flags, Marks]:
    """Return the pieces, whether a token ends after each, and the tokens' marks for sentences."""
    chunks = text.chunks()
    pieces, _ = read_pieces(chunks, np.ones(len(chunks), bool), np.zeros(len(chunks), np.int64))
    piece_sizes, token_sizes = lengths_of(pieces.texts), lengths_of(text.tokens)
    piece_ends, token_ends = piece_sizes.cumsum(), token_sizes.cumsum()
    sentence_starts = np.append(0, token_ends[np.array(text.ends_sentence)])
    # Where no stop shows that a sentence starts, the layout of real text would.
    opens = np.isin(starts_of(piece_sizes), sentence_starts)
    opens[1:] &= np.array([piece != "." for piece in pieces.texts[:-1]], bool)
    marks = read_stops(pieces, opens, known)
    last_pieces = np.searchsorted(piece_ends, token_ends)
    ends_with_piece = piece_ends[last_pieces] == token_ends
    token_marks = np.where(ends_with_piece, marks[last_pieces], 0)
    return pieces, np.isin(piece_ends, token_ends), token_marks


def _learn_ambiguity(
    text: RunningText, tokens: Items, multiwords: Multiwords, tags: UsualTags
) -> BoundaryModel:
    usual, ambiguous = MultiwordFinder(multiwords).find(text.tokens)
    items = replace(tokens, by_rule=flags_at(usual, len(text.tokens)))
    asked = flags_at(ambiguous, len(text.tokens))
    is_split = np.array([len(words) > 1 for words in text.words])
    return BoundaryModel.learn(recipes.AMBIGUOUS_TOKENS, items, is_split, asked, tags)
