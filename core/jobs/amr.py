"""`amr-linearize` and `amr-generate`."""

import os
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from structkit.core.base import limits
from structkit.core.base.errors import UsageError
from structkit.core.base.files import (
    PathArg,
    atomic_path,
    check_outputs,
    is_standard_stream,
    open_output,
    plain_name,
    read_lines,
    require_file,
)
from structkit.core.base.parallel import Shard, chunked
from structkit.core.base.reporting import SILENT, Reporter
from structkit.core.encodings.amr_sequences import Splitter
from structkit.core.encodings.amr_subwords import learn_codes
from structkit.core.formats.amr import no_graphs, skip_or_raise, split_blocks
from structkit.core.formats.amr_corpus import read_codes
from structkit.core.formats.amr_corpus_writer import Chunk, Linearizer, map_chunks

__all__ = ["generate_file", "linearize_file"]

_GENERATION_WINDOW = 512


def linearize_file(
    source: PathArg,
    folder: PathArg,
    *,
    prefix: str | None = None,
    learn_bpe: int | None = None,
    bpe_codes: PathArg | None = None,
    split: Splitter | None = None,
    slots: int = 4,
    keep_wiki: bool = False,
    skip_invalid: bool = False,
    threads: int | None = None,
    reporter: Reporter = SILENT,
) -> dict[str, object]:
    """Write an AMR file's sequences, paths and tokenised sentences into `folder`.

    Sub-words come from `learn_bpe` merges, from a `bpe_codes` file, or from your own `split`.
    """
    require_file(source)
    if sum(option is not None for option in (learn_bpe, bpe_codes, split)) > 1:
        raise UsageError("sub-words are either learnt or given.", "Use --learn-bpe or --bpe-codes.")
    if not 0 <= slots <= 2 * limits.RECURSIVE_NESTING:
        raise UsageError(f"no path has {slots} steps.", "Use fewer --slots.")
    if is_standard_stream(folder) or Path(folder).is_file():
        raise UsageError(f"{folder}: the outputs need a folder.", "Name one, as in -o corpus.")
    stem = "stdin" if is_standard_stream(source) else plain_name(source).stem
    start = os.fspath(Path(folder, prefix or stem))
    codes = read_codes(bpe_codes) if bpe_codes else None if learn_bpe is None else ""
    job = Linearizer(os.fspath(source), slots, keep_wiki, codes, split)
    codes_file = Path(folder, "bpe.codes")
    reused = bpe_codes is not None and Path(bpe_codes).resolve() == codes_file.resolve()
    files = job.graph_files(start) + job.target_files(start)
    extra = [str(codes_file)] if codes is not None and not reused else []
    check_outputs(files + extra, [source, bpe_codes])

    with ExitStack() as stack:
        lines = read_lines(source)
        if learn_bpe is not None:
            copy = stack.enter_context(tempfile.TemporaryDirectory()) + "/input"
            words: Counter[str] = Counter()
            for chunk in map_chunks(job.count_words, split_blocks(_copying(lines, copy)), threads):
                if chunk.faults and not skip_invalid:
                    raise chunk.faults[0]
                words.update(chunk.counts)
            job, lines = replace(job, codes=learn_codes(words, learn_bpe)), read_lines(copy)
        chunks = map_chunks(job.convert, split_blocks(lines), threads)
        counts, files = _write_corpus(chunks, job, start, skip_invalid, reporter, stack)
        for file in extra:
            if Path(file).is_file() and Path(file).read_bytes() != (job.codes or "").encode():
                reporter.warn(
                    f"{file} held other merges, so the corpora made with it no longer match. "
                    "Use --learn-bpe for the training file, and --bpe-codes for the rest."
                )
            stack.enter_context(open_output(file)).write(job.codes or "")
    summary = {name: counts[name] for name in ("graphs", "sentences", "skipped")}
    return {**summary, "files": files + extra}


def _copying(lines: Iterator[tuple[int, str]], copy: str) -> Iterator[tuple[int, str]]:
    """Pass lines on and keep a copy, since a pipe cannot be read again."""
    with Path(copy).open("w", encoding="utf-8", newline="\n") as stream:
        for number, line in lines:
            stream.write(f"{line}\n")
            yield number, line


class _NoSentences(Exception):
    """Leaves the block in which the target files are open, so that they do not appear."""


def _write_corpus(
    chunks: Iterator[Chunk],
    job: Linearizer,
    start: str,
    skip_invalid: bool,
    reporter: Reporter,
    stack: ExitStack,
) -> tuple[Counter[str], list[str]]:
    """Write the files, which all appear when `stack` closes; give the counts and their names."""
    names, targets = job.graph_files(start), job.target_files(start)
    counts: Counter[str] = Counter()
    scratch = [stack.enter_context(atomic_path(name)) for name in names]
    with suppress(_NoSentences), ExitStack() as optional:
        scratch += [optional.enter_context(atomic_path(name)) for name in targets]
        with ExitStack() as opened:
            streams = [opened.enter_context(path.open("wb")) for path in scratch]
            for chunk in chunks:
                for fault in chunk.faults:
                    skip_or_raise(fault, skip_invalid, reporter)
                for stream, text in zip(streams, chunk.texts, strict=True):
                    stream.write(text)
                counts += chunk.counts
                reporter.progress("graphs", counts["graphs"])
        if not counts["graphs"]:
            raise no_graphs(job.path)
        if not counts["sentences"]:
            raise _NoSentences
        stack.push(optional.pop_all())
        return counts, names + targets
    for stale in filter(os.path.exists, targets):
        reporter.warn(f"{stale} is from an earlier run: these graphs have no sentences.")
    return counts, names


def generate_file(
    model: PathArg,
    source: PathArg,
    output: PathArg | None = None,
    *,
    beam: int | None = None,
    nbest: int | None = None,
    length_penalty: float | None = None,
    skip_invalid: bool = False,
    shard: Shard | None = None,
    threads: int | None = None,
    device: str | None = None,
    reporter: Reporter = SILENT,
) -> dict[str, object]:
    """Write a sentence a line for the graphs of an AMR file or a linearised corpus.

    With `nbest`, write rows of graph number, rank, score and sentence instead.
    """
    from structkit.core.amr2text.generator import Generator
    from structkit.core.amr2text.reading import check_splitting, input_files, read_graphs

    check_outputs([output], [model, source])
    generator = Generator.load(model, device=device, threads=threads)
    check_outputs([output], input_files(source, generator.config))
    check_splitting(source, generator.codec, reporter)
    found = read_graphs(
        source,
        generator.config,
        skip_invalid=skip_invalid,
        shard=shard,
        check=lambda graph: generator.check(graph, source, reporter=reporter),
        reporter=reporter,
    )
    done = skipped = 0
    with open_output(output) as stream:
        for window in chunked(found, _GENERATION_WINDOW):
            graphs = [graph for _, graph in window if graph is not None]
            lists = generator.nbest(graphs, nbest or 1, beam=beam, length_penalty=length_penalty)
            results = iter(lists)
            for number, graph in window:
                sentences = [] if graph is None else next(results)
                if nbest is None:
                    stream.write(f"{sentences[0].text if sentences else ''}\n")
                    continue
                rows = [f"{rank}\t{s.score:.4f}\t{s.text}" for rank, s in enumerate(sentences, 1)]
                stream.writelines(f"{number}\t{row}\n" for row in rows or ["\t\t"])
            done, skipped = done + len(window), skipped + len(window) - len(graphs)
            reporter.progress("graphs", done)
        if not done and shard is None:
            raise no_graphs(source)
    return {"graphs": done, "skipped": skipped}
