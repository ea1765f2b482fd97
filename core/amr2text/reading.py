"""The graphs that a model reads, from an AMR file or a linearised corpus."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from structkit.core.amr2text.codecs.examples import Codec
from structkit.core.amr2text.codecs.words import WordCodec
from structkit.core.amr2text.config import GeneratorConfig
from structkit.core.amr2text.corpus.files import Corpus, CorpusFiles, Graph, check_size
from structkit.core.amr2text.graphs.sequences import concept_tree
from structkit.core.base.errors import InputError
from structkit.core.base.files import PathArg, read_lines
from structkit.core.base.parallel import Shard, read_shard
from structkit.core.base.reporting import SILENT, Reporter
from structkit.core.formats.amr import Block, parse_block, skip_or_raise, split_blocks


def input_files(path: PathArg, config: GeneratorConfig, target: bool = False) -> Sequence[PathArg]:
    """Return the files that `read_graphs` opens."""
    files = _corpus_files(path, config, target)
    return files.all if files else [path]


def check_splitting(path: PathArg, codec: Codec, reporter: Reporter) -> None:
    """Warn of a corpus of BPE pieces for a model of whole words, and of the reverse."""
    if not isinstance(codec, WordCodec) or (corpus := Corpus.named_by(path)) is None:
        return
    if codec.config.rebuilds_corpora:
        return
    if corpus.bpe != bool(codec.lexicon.codes or codec.lexicon.splits):
        given = "BPE pieces" if corpus.bpe else "whole words"
        known = "whole words" if corpus.bpe else "BPE pieces"
        reporter.warn(f"{path} has {given}, but the model has {known}; name the AMR file instead.")


def read_graphs(
    path: PathArg,
    config: GeneratorConfig,
    *,
    target: bool = False,
    skip_invalid: bool = False,
    shard: Shard | None = None,
    check: Callable[[Graph], object] = lambda _: None,
    reporter: Reporter = SILENT,
) -> Iterator[tuple[int, Graph | None]]:
    """Yield each graph's number in the file, from 1, and the graph, or None if it is skipped.

    `check` may refuse a graph with an `InputError`.
    """

    def checked(parse: Callable[[], Graph | None]) -> Graph | None:
        try:
            if graph := parse():
                check(graph)
        except InputError as error:
            skip_or_raise(error, skip_invalid, reporter)
            return None
        return graph

    if files := _corpus_files(path, config, target):
        for number, row in read_shard(files.rows, shard, files.tokens):
            yield number, checked(partial(files.parse, number, row))
        return
    for number, block in read_shard(lambda: _numbered_blocks(path), shard, path):
        graph = checked(partial(_parse_within_limits, block, path))
        if not block.stray:
            yield number, graph


def _parse_within_limits(block: Block, path: PathArg) -> Graph:
    graph = parse_block(block, path)
    check_size(concept_tree(graph), path, graph.line)
    return graph


def _numbered_blocks(path: PathArg) -> Iterator[tuple[int, Block]]:
    number = 0
    for block in split_blocks(read_lines(path)):
        number += not block.stray
        yield number, block


def _corpus_files(path: PathArg, config: GeneratorConfig, target: bool) -> CorpusFiles | None:
    if (corpus := Corpus.named_by(path)) is None:
        return None
    return CorpusFiles.choose(
        corpus,
        baseline=config.paths == "baseline",
        paths=config.reads_paths,
        steps=config.path_steps,
        target=target,
    )
