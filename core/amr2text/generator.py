"""A trained generator: its vocabulary and network, its model file, and graphs to sentences."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import msgspec
import penman  # type: ignore[import-untyped]
import torch

from structkit.core.amr2text.codecs.examples import (
    UNKNOWN,
    Codec,
    Example,
    cut_batches,
)
from structkit.core.amr2text.codecs.pieces import Pieces, T5Codec
from structkit.core.amr2text.codecs.words import Lexicon, WordCodec
from structkit.core.amr2text.config import KIND, MAX_BEAM, MAX_LENGTH_PENALTY, GeneratorConfig
from structkit.core.amr2text.corpus.files import Graph
from structkit.core.amr2text.corpus.trees import corpus_tree
from structkit.core.amr2text.graphs.order import canonical
from structkit.core.amr2text.network.layers import Shape
from structkit.core.amr2text.network.packing import pack_linear_layers
from structkit.core.amr2text.network.path_encoders import PathVocabulary
from structkit.core.amr2text.network.transformer import Network
from structkit.core.amr2text.search.beam import (
    SearchSettings,
    Sentence,
    beam_search,
    best_sentences,
)
from structkit.core.amr2text.search.guide import FACT_REWARDS, Guide
from structkit.core.amr2text.t5 import fetch_t5
from structkit.core.base.archive import load_model, reading_model, save_model
from structkit.core.base.errors import InputError, UsageError
from structkit.core.base.files import PathArg
from structkit.core.base.reporting import SILENT, Reporter
from structkit.core.formats.amr import parse_amr
from structkit.core.nn.runtime import choose_runtime, to_arrays
from structkit.core.structures.amr_tree import AmrTree

_SEARCH_TOKENS = 16_000  # source tokens times the beam, in one batch
_SEARCH_SCORES = 8_000_000  # hypotheses times the vocabulary, in one batch
_GraphLike: TypeAlias = Graph | str | penman.Graph | penman.Tree


class Generator:
    """Turns AMR graphs into sentences. Get one from `Generator.load`."""

    def __init__(
        self, config: GeneratorConfig, codec: Codec, paths: PathVocabulary | None, network: Network
    ) -> None:
        self.config, self.codec, self.paths, self.network = config, codec, paths, network

    @classmethod
    def untrained(cls, graphs: Sequence[Graph], config: GeneratorConfig) -> "Generator":
        """Return a generator with the vocabularies of these training graphs, ready to train."""
        graphs = [arrange(graph, config) for graph in graphs]
        codec: T5Codec | WordCodec
        if config.pretrained:
            codec, shape, weights = fetch_t5(graphs, config)
        else:
            codec, weights = WordCodec.build(graphs, config), {}
            shape = Shape(
                vocabulary=len(codec),
                width=config.width,
                heads=config.heads,
                head_width=config.width // config.heads,
                feed_forward=config.feed_forward,
                encoder_layers=config.layers,
                decoder_layers=config.layers,
            )
        paths = None
        if config.reads_paths:
            fitting = (g for g in graphs if len(codec.encode(g).source) <= config.most_tokens)
            matrices = map(codec.paths, fitting)
            paths = PathVocabulary.build(matrices, config.path_steps, config.path_vocabulary)
        torch.manual_seed(config.seed)
        network = Network(shape, config, paths)
        network.load_state_dict(network.state_dict() | weights)
        if isinstance(codec, T5Codec):
            for index, role in enumerate(codec.role_tokens):
                network.initialize_role(index, codec.spell_role(role))
        return cls(config, codec, paths, network)

    @classmethod
    def load(
        cls, path: PathArg, *, device: str | None = None, threads: int | None = None
    ) -> "Generator":
        """Return the generator in a model file, which is all that generating needs."""
        runtime = choose_runtime(device, threads)
        archive = load_model(path, KIND)
        with reading_model(path):
            manifest = archive.manifest
            config = msgspec.convert(_migrated(manifest["config"]), GeneratorConfig)
            codec: Codec
            if config.pretrained:
                codec = T5Codec(msgspec.convert(manifest["codec"], Pieces), config)
            else:
                codec = WordCodec(msgspec.convert(manifest["codec"], Lexicon), config)
            labels = manifest["path_labels"]
            paths = None if labels is None else PathVocabulary(labels, config.path_steps)
            shape = msgspec.convert(manifest["shape"], Shape)
            if shape.encoder_layers + shape.decoder_layers > len(archive.arrays):
                raise ValueError("it has fewer arrays than layers")
            with torch.device("meta"):  # the sizes take no memory until the arrays confirm them
                network = Network(shape, config, paths)
            weights = {name: torch.from_numpy(array) for name, array in archive.arrays.items()}
            network.load_state_dict(weights, assign=True)
        has_onednn = torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]
        if shape.t5 and runtime.device.type == "cpu" and has_onednn:
            pack_linear_layers(network)
        return cls(config, codec, paths, network.to(runtime.device).eval())

    def save(self, path: PathArg, record: Mapping[str, Any]) -> None:
        """Write the model file. `record` is what its manifest says about the training run."""
        manifest = {
            "config": msgspec.to_builtins(_without_folders(self.config)),
            "shape": msgspec.to_builtins(self.network.shape),
            "codec": self.codec.state(),
            "path_labels": None if self.paths is None else self.paths.labels,
        }
        weights = {name: tensor.to_dense() for name, tensor in self.network.state_dict().items()}
        save_model(path, KIND, {**record, **manifest}, to_arrays(weights))

    def generate(
        self,
        graphs: _GraphLike | Iterable[_GraphLike],
        *,
        beam: int | None = None,
        length_penalty: float | None = None,
        constrained: bool = True,
    ) -> list[str]:
        """Return a sentence for each graph: PENMAN text, penman's objects, or `read_amr`'s.

        A text alone may hold several graphs. In a list, each item is one. Unless `constrained`
        is False, a sentence has every name, number and date of its graph.
        """
        found = self.nbest(
            graphs, 1, beam=beam, length_penalty=length_penalty, constrained=constrained
        )
        return [sentences[0].text for sentences in found]

    def nbest(
        self,
        graphs: _GraphLike | Iterable[_GraphLike],
        n: int,
        *,
        beam: int | None = None,
        length_penalty: float | None = None,
        constrained: bool = True,
    ) -> list[list[Sentence]]:
        """Return up to `n` different sentences for each graph, the best first."""
        width = max(n, self.config.beam if beam is None else beam)
        if n < 1 or (beam is not None and beam < 1) or width > MAX_BEAM:
            cause = "the beam or the n-best list is empty or too large."
            raise UsageError(cause, f"Use a size from 1 to {MAX_BEAM:,}.")
        if length_penalty is not None and not 0 <= length_penalty <= MAX_LENGTH_PENALTY:
            cause = f"the length penalty cannot be {length_penalty}."
            raise UsageError(cause, f"Use a number from 0 to {MAX_LENGTH_PENALTY}.")
        examples = [self.encode(graph) for graph in _graphs(graphs)]
        return self.search(examples, width, length_penalty, n=n, constrained=constrained)

    def encode(self, graph: Graph, with_target: bool = False) -> Example:
        """Return a graph's tokens and paths. `with_target` adds the tokens of its sentence."""
        example = self.check(graph, "<graph>", with_target)
        if self.paths is None:
            return example
        matrix = self.codec.paths(arrange(graph, self.config))
        return replace(example, paths=self.paths.number(matrix))

    def check(
        self, graph: Graph, path: PathArg, with_target: bool = False, reporter: Reporter = SILENT
    ) -> Example:
        """Return a graph's tokens without paths, or refuse it with its line in the file `path`."""
        example = self.codec.encode(arrange(graph, self.config), with_target)
        most = self.config.most_tokens
        if example.length > most:
            cause = f"the graph or its sentence is more than {most:,} of this model's tokens."
            raise InputError(path, graph.line, cause, "Split it, or shorten its strings.")
        if len(example.copies) == len(self.codec.placeholders) and UNKNOWN in example.source:
            place, copies = f"{path}:{graph.line}", len(example.copies)
            reporter.warn(f"{place}: only the graph's first {copies} unseen words can be copied.")
        return example

    def search(
        self,
        examples: Sequence[Example],
        beam: int,
        length_penalty: float | None = None,
        *,
        n: int = 1,
        constrained: bool = True,
    ) -> list[list[Sentence]]:
        """Return the `n` best sentences of each example.

        Where the model found no place for a fact, search again with a higher reward for it.
        """
        penalty = self.config.length_penalty if length_penalty is None else length_penalty
        settings = SearchSettings(beam, n, penalty)
        results: list[list[Sentence]] = [[] for _ in examples]
        waiting = sorted(range(len(examples)), key=lambda index: len(examples[index].source))
        for reward in FACT_REWARDS if constrained else [None]:
            for batch in self._batches(waiting, examples, beam):
                guides = [Guide(self.codec, examples[i], reward, beam == 1) for i in batch]
                found = beam_search(self.network, guides, settings)
                for index, sentences in zip(batch, found, strict=True):
                    results[index] = best_sentences(results[index] + sentences, n)
            waiting = [index for index in waiting if results[index][0].appended]
        return results

    def _batches(
        self, order: list[int], examples: Sequence[Example], beam: int
    ) -> Iterator[list[int]]:
        outputs = len(self.codec.shortlist or range(self.network.shape.vocabulary))
        shortest = _SEARCH_TOKENS * outputs // _SEARCH_SCORES
        lengths = [max(len(example.source), shortest) for example in examples]
        return cut_batches(order, lengths, _SEARCH_TOKENS // beam)


def arrange(graph: Graph, config: GeneratorConfig) -> Graph:
    """Return a graph with its roles in the order that the model reads."""
    if isinstance(graph, AmrTree):
        return canonical(graph) if config.role_order == "canonical" else graph
    return canonical(corpus_tree(graph)) if config.rebuilds_corpora else graph


def _without_folders(config: GeneratorConfig) -> GeneratorConfig:
    """Return the config with file names alone, so that a model tells nothing of its machine."""
    pretrained = config.pretrained
    if pretrained and Path(pretrained).exists():  # and not a name on the hub
        pretrained = Path(pretrained).resolve().name
    return msgspec.structs.replace(
        config,
        train=tuple(Path(path).name for path in config.train),
        dev=tuple(Path(path).name for path in config.dev),
        bpe_codes=config.bpe_codes and Path(config.bpe_codes).name,
        pretrained=pretrained,
    )


def _migrated(config: Mapping[str, Any]) -> dict[str, Any]:
    """Return a stored config with the keys that later formats added."""
    return {"role_order": "written", **config}


def _graphs(given: _GraphLike | Iterable[_GraphLike]) -> Sequence[Graph]:
    if isinstance(given, str):
        return parse_amr(given)
    items = given if isinstance(given, Iterable) else [given]
    return [_graph(item, f"graphs[{i}]") for i, item in enumerate(items)]


def _graph(item: object, name: str) -> Graph:
    """Return an item's one graph. With none or two, all later sentences would shift."""
    if isinstance(item, penman.Graph):
        item = penman.encode(item)
    elif isinstance(item, penman.Tree):
        item = penman.format(item)
    if isinstance(item, Graph):
        return item
    if not isinstance(item, str):
        remedy = "Give PENMAN text, penman's graphs or trees, or read_amr(path)."
        raise UsageError(f"{name} is a {type(item).__name__}, not a graph.", remedy)
    if len(found := parse_amr(item, name)) != 1:
        raise InputError(name, 1, f"this holds {len(found)} graphs.", "Give one in each item.")
    return found[0]
