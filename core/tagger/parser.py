"""Parsing and tagging from Python."""

import re
from collections import deque
from collections.abc import (
    Callable,
    Collection,
    Generator,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
    Set,
)
from contextlib import closing
from functools import partial
from typing import Any, TypeVar, get_args

from structkit.core.base.errors import UsageError
from structkit.core.base.files import PathArg
from structkit.core.formats.kinds import check_sentence_length
from structkit.core.models import model_path
from structkit.core.nn.config import Precision
from structkit.core.structures.batch import Batch
from structkit.core.structures.running_text import Document
from structkit.core.tagger.inputs import InputSentence, gather_batches
from structkit.core.tagger.model import Model, Request
from structkit.core.tagger.parse import Parse, parses_of
from structkit.core.tagger.prediction import Annotation
from structkit.core.tagger.scorers import Hardware

Result = TypeVar("Result")
_PASS_SENTENCES = "Pass one string, or lists such as [['Owls', 'hoot']]."
_WORD = re.compile(r" *[^ \t\r\n][^\t\r\n]*")


class Parser:
    """A trained parser or tagger; by default, the English parser that ships.

    Threads may share it, it survives a fork, and it changes no setting of its process.
    `abbreviations` are words whose full stop ends no sentence: a list, or a file of one a line.

    >>> [parse.prediction.words for parse in Parser().parse("Owls hoot. Mice hide.")]
    [['Owls', 'hoot', '.'], ['Mice', 'hide', '.']]
    """

    def __init__(
        self,
        model: PathArg | None = None,
        *,
        device: str | None = None,
        threads: int | None = None,
        precision: Precision = "auto",
        abbreviations: PathArg | Iterable[str] = (),
    ) -> None:
        if precision not in get_args(Precision):
            remedy = "Pass 'fp32' or 'bf16' for torch, or leave it out for the 8-bit kernels."
            raise UsageError(f"the precision cannot be {precision!r}.", remedy)
        if isinstance(abbreviations, Iterator):
            abbreviations = list(abbreviations)
        reload = partial(Parser, model, device=device, threads=threads, precision=precision)
        self._reload = partial(reload, abbreviations=abbreviations)
        path = model_path("english" if model is None else model)
        self._model = Model.load(path, Hardware(device, threads, precision))
        if abbreviations:
            self._model.splitter = self._model.splitter.with_abbreviations(abbreviations)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets the model from its file."""
        return self._reload, ()

    @property
    def annotations(self) -> list[str]:
        """The names of what the model predicts, such as `upos`, `lemma` and `dependency`."""
        return [head.name for head in self._model.heads]

    def parse(
        self,
        text: str | Iterable[Sequence[str]],
        *,
        nbest: int = 1,
        confidence: bool = False,
        constraints: Any = None,
    ) -> list[Parse]:
        """Return a parse for each sentence of running text, or for each list of words.

        `constraints` is a file of rules or constraints, a list of such files, or a list of
        constraints. A sentence that cannot obey them has a `prediction.unsolved`.
        """
        model, request = self._model, self._request(nbest, confidence, constraints)
        if isinstance(text, str):
            batches = model.splitter.split([Document.of(text)], model.scorer.batch_words)
        elif not _holds_items(text):
            cause = f"a value of type {type(text).__name__} cannot be parsed."
            raise UsageError(cause, _PASS_SENTENCES)
        else:
            sentences = (_sentence(words, number) for number, words in enumerate(text, 1))
            batches = gather_batches(sentences, model.scorer.batch_words)
        with closing(self._annotate(batches, request)) as annotations:
            return [parse for annotation in annotations for parse in parses_of(annotation, model)]

    def pipe(
        self,
        texts: Iterable[str | Mapping[str, Any]],
        *,
        nbest: int = 1,
        confidence: bool = False,
        constraints: Any = None,
    ) -> Iterator[list[Parse]]:
        """Yield the parses of each text in turn, reading only a few batches ahead.

        A text is a string, or a mapping with a `text` and an `id`.
        """
        _check_several(texts)
        model, request = self._model, self._request(nbest, confidence, constraints)

        def parse_batches(batches: Iterator[Batch]) -> Iterator[tuple[Batch, list[Parse]]]:
            with closing(self._annotate(batches, request)) as annotations:
                for annotation in annotations:
                    yield annotation.batch, parses_of(annotation, model)

        return self._by_document(texts, parse_batches)

    def sentence_starts(self, texts: Iterable[str]) -> Iterator[list[int]]:
        """Yield for each text where its sentences start, without parsing them."""
        _check_several(texts)

        def find_starts(batches: Iterator[Batch]) -> Iterator[tuple[Batch, list[int]]]:
            for batch in batches:
                assert batch.tokens is not None
                yield batch, batch.tokens.segments.starts[batch.tokens.sentence_starts()].tolist()

        return self._by_document(texts, find_starts)

    def _request(self, nbest: int, confidence: bool, constraints: Any) -> Request:
        if constraints is None or constraints in ([], ()):
            return Request(nbest, confidence)
        from structkit.core.constraints.rule_files import as_rules
        from structkit.core.tagger.rules import TaggerRules

        rules = TaggerRules(as_rules(constraints), self._model.schema, self._model.heads)
        return Request(nbest, confidence, rules)

    def _annotate(
        self, batches: Iterator[Batch], request: Request
    ) -> Generator[Annotation, None, None]:
        model = self._model
        if features := model.schema.features:
            cause = f"this model reads {', '.join(features)} beside the words."
            raise UsageError(cause, "Decode a file that has those columns, with decode_file.")
        if request.nbest < 1:
            raise UsageError(f"nbest is {request.nbest}.", "Ask for 1 tree or more.")
        return model.predict_each(batches, request, model.scorer.threads)

    def _by_document(
        self,
        texts: Iterable[str | Mapping[str, Any]],
        work: Callable[[Iterator[Batch]], Iterator[tuple[Batch, list[Result]]]],
    ) -> Iterator[list[Result]]:
        """Split the texts into shared batches, and regroup `work`'s result for each sentence."""
        unanswered: deque[Document] = deque()

        def documents() -> Iterator[Document]:
            for number, text in enumerate(texts, 1):
                unanswered.append(_document(text, number))
                yield unanswered[-1]

        batches = self._model.splitter.split(documents(), self._model.scorer.batch_words)
        results: list[Result] = []
        for batch, by_sentence in work(batches):
            for document, result in zip(batch.documents(), by_sentence, strict=True):
                while unanswered[0] is not document:  # a text may have no sentence at all
                    unanswered.popleft()
                    yield results
                    results = []
                results.append(result)
        for _ in unanswered:
            yield results
            results = []


def _holds_items(given: object) -> bool:
    """Tell whether iterating over a value gives what it holds, and not its letters or its keys."""
    return isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping)


def _check_several(texts: object) -> None:
    if not _holds_items(texts):
        given = "string" if isinstance(texts, str) else type(texts).__name__
        raise UsageError(f"this takes several texts, not one {given}.", "Pass a list of them.")


def _document(given: object, number: int) -> Document:
    text, name = given, None
    if isinstance(given, Mapping):
        text, name = given.get("text"), given.get("id")
    if not isinstance(text, str):
        remedy = "Pass strings, or mappings such as {'id': 'a', 'text': 'Owls hoot.'}."
        raise UsageError(f"text {number} is not a string.", remedy)
    return Document.of(text, name)


def _is_word(word: object) -> bool:
    return isinstance(word, str) and _WORD.fullmatch(word) is not None


def _sentence(words: Sequence[str], number: int) -> InputSentence:
    is_list = _holds_items(words) and isinstance(words, Collection) and not isinstance(words, Set)
    if not is_list or len(words) == 0 or not all(map(_is_word, words)):
        cause = f"sentence {number} is not a list of words, each with text but no tab or line end."
        raise UsageError(cause, _PASS_SENTENCES)
    check_sentence_length(len(words), "<sentences>", number, "Split it.")
    # The compiled loops take no subclass of str, such as numpy's.
    return InputSentence(list(map(str.__str__, words)), number, {})
