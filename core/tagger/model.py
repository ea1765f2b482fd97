"""A trained tagger: its file, its scores, and the annotation that its heads find in them."""

from collections.abc import Generator, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import msgspec
from numpy.typing import NDArray

from structkit.core.base.archive import load_model, reading_model, save_model
from structkit.core.base.files import PathArg
from structkit.core.base.threads import map_on_threads
from structkit.core.splitting import Splitter
from structkit.core.structures.batch import Batch
from structkit.core.tagger.config import TaggerConfig
from structkit.core.tagger.heads import heads_of
from structkit.core.tagger.heads.head import Head
from structkit.core.tagger.lexicon import Lexicon, Vocabulary
from structkit.core.tagger.prediction import Annotation
from structkit.core.tagger.schema import Schema
from structkit.core.tagger.scorers import Hardware, StoredNetwork
from structkit.core.tagger.scorers.choice import load_scorer
from structkit.core.tagger.scores import Scorer, Scores

if TYPE_CHECKING:
    from structkit.core.tagger.rules import TaggerRules

_SPLITTER = "splitter/"


@dataclass(frozen=True, slots=True)
class Request:
    """What is wanted beside the best annotation, and the rules that it must obey."""

    nbest: int = 1
    confidence: bool = False
    rules: "TaggerRules | None" = None

    @property
    def is_detailed(self) -> bool:
        """Whether alternatives or confidences are wanted."""
        return self.nbest > 1 or self.confidence


BEST_ONLY = Request()


@dataclass
class Model:
    """All that a model file holds. `temperatures` calibrate each head's confidences."""

    config: TaggerConfig
    schema: Schema
    lexicon: Lexicon
    splitter: Splitter
    scorer: Scorer
    temperatures: dict[str, float] = field(default_factory=dict)

    @cached_property
    def heads(self) -> list[Head]:
        return heads_of(self.schema)

    def predict(self, batch: Batch, request: Request = BEST_ONLY) -> Annotation:
        """Score a batch, and return what the heads find in the scores."""
        return self.annotate(batch, self.scorer.score(batch), request)

    def predict_each(
        self, batches: Iterable[Batch], request: Request, threads: int
    ) -> Generator[Annotation, None, None]:
        """Yield each batch's annotation in turn, while some threads work on the next batches.

        Closing the stream ends the threads.
        """
        if request.rules is not None:  # their solvers release the GIL, and may take long
            yield from map_on_threads(partial(self.predict, request=request), batches, threads)
            return

        def with_scores(batch: Batch) -> tuple[Batch, Scores]:
            return batch, self.scorer.score(batch)

        # The heads take many short steps. On the threads, they would mostly wait for the GIL.
        with closing(map_on_threads(with_scores, batches, threads)) as scored:
            for batch, scores in scored:
                yield self.annotate(batch, scores, request)

    def annotate(self, batch: Batch, scores: Scores, request: Request = BEST_ONLY) -> Annotation:
        """Return what the heads find in the scores, each in turn, under any rules."""
        annotation, rules = Annotation.blank(batch), request.rules
        for head in self.heads:
            head.annotate(scores, annotation)
            if rules and head is rules.last_head:
                rules.enforce(scores, annotation)
        if request.is_detailed:
            self._add_details(scores, annotation, request)
        return annotation

    def _add_details(self, scores: Scores, annotation: Annotation, request: Request) -> None:
        """Add the k best annotations and the confidences, sentence by sentence."""
        rules = request.rules
        sentences = list(zip(scores.sentences(), annotation.predictions(), strict=True))
        for head in self.heads:
            search = rules.search_of(head) if rules else head
            if head.is_result and request.nbest > 1:
                ranked = [search.topk(*sentence, request.nbest) for sentence in sentences]
                annotation.ranked[head.name] = ranked
            if head.is_result and request.confidence:
                temperature = self.temperatures.get(head.name, 1.0)
                confidences = [search.confidence(*sentence, temperature) for sentence in sentences]
                annotation.confidence[head.name] = confidences

    def save(
        self, path: PathArg, weights: Mapping[str, NDArray[Any]], records: Mapping[str, Any]
    ) -> None:
        """Write the model, with its network's weights and further entries for the manifest."""
        splitter, splitter_arrays = self.splitter.stored()
        manifest = {
            "config": self.config.without_folders(),
            "schema": self.schema,
            "vocabulary": self.lexicon.vocabulary,
            "temperatures": self.temperatures,
            "splitter": splitter,
            **records,
        }
        arrays = {**weights, **{_SPLITTER + k: v for k, v in splitter_arrays.items()}}
        save_model(path, "tagger", msgspec.to_builtins(manifest), arrays)

    @classmethod
    def load(cls, path: PathArg, hardware: Hardware) -> "Model":
        """Return the model in a file, with the scorer that suits the `hardware`."""
        archive = load_model(path, "tagger")
        manifest, weights = archive.manifest, archive.arrays
        with reading_model(path):
            names = [name for name in weights if name.startswith(_SPLITTER)]
            splitter_arrays = {name.removeprefix(_SPLITTER): weights.pop(name) for name in names}
            splitter = Splitter.from_stored(manifest["splitter"], splitter_arrays)
            config = msgspec.convert(manifest["config"], TaggerConfig)
            schema = msgspec.convert(manifest["schema"], Schema)
            schema.check_tasks()
            lexicon = Lexicon(msgspec.convert(manifest["vocabulary"], Vocabulary), config)
            temperatures = msgspec.convert(manifest["temperatures"], dict[str, float])
            heads = heads_of(schema)
            read_tasks = frozenset(task.name for head in heads for task in head.tasks)
            pretrained = manifest["pretrained"]
            stored = StoredNetwork(config, schema, lexicon, weights, pretrained, read_tasks)
            scorer = load_scorer(stored, hardware)
        model = cls(config, schema, lexicon, splitter, scorer, temperatures)
        model.heads = heads
        return model
