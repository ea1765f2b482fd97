"""Reading lines, and writing outputs that appear whole or not at all.

`-` is stdin or stdout, and `.gz`, `.xz` and `.bz2` work both ways.
"""

import codecs
import io
import os
import shutil
import sys
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, TypeAlias

from xopen import xopen

from structkit.core.base import limits
from structkit.core.base.errors import InputError, UsageError

PathArg: TypeAlias = str | os.PathLike[str]
STANDARD_STREAM = "-"
_COMPRESSED = (".gz", ".xz", ".bz2")


@dataclass(frozen=True, slots=True)
class Source:
    """A path with its character set. It goes wherever a path does; a bare path is UTF-8."""

    path: str
    charset: str = "utf-8"

    def __fspath__(self) -> str:
        return self.path

    def __str__(self) -> str:
        return self.path


def is_standard_stream(path: PathArg | None) -> bool:
    return path is None or os.fspath(path) == STANDARD_STREAM


def plain_name(path: PathArg) -> Path:
    """Give the file's name without a compression suffix."""
    name = Path(Path(path).name)
    return name.with_suffix("") if name.suffix.lower() in _COMPRESSED else name


def suffix(path: PathArg) -> str:
    """Give the suffix that names the format, in lower case: `.conllu` for `A.CoNLLU.gz`."""
    return plain_name(path).suffix.lower()


def require_file(path: PathArg) -> None:
    if is_standard_stream(path):
        return
    if Path(path).is_dir():
        raise UsageError(f"{path}: this is a folder.", "Name a file.")
    if not Path(path).exists():
        raise UsageError(f"{path}: no such file.", "Check the path and the working directory.")


def _codec(path: PathArg) -> str:
    charset = path.charset if isinstance(path, Source) else "utf-8"
    try:
        name = codecs.lookup(charset).name
        "".encode(name)  # codecs such as `hex` are not character sets
    except LookupError:
        raise UsageError(
            f"'{charset}' is not a character set.", "Use a name such as latin-1, cp1252 or utf-16."
        ) from None
    return "utf-8-sig" if name == "utf-8" else name


def read_lines(path: PathArg) -> Iterator[tuple[int, str]]:
    """Yield each line's number, from 1, and its text without the LF or CRLF that ends it."""
    require_file(path)
    codec, number = _codec(path), 0
    undecodable = (
        f"this is not {codec.removesuffix('-sig')} text.",
        "Save the file as UTF-8, or name its character set, as in --charset cp1252 or utf-16.",
    )
    source = sys.stdin.buffer if is_standard_stream(path) else os.fspath(path)
    try:
        with (
            xopen(source, "rb", threads=0) as raw,
            io.TextIOWrapper(raw, codec, errors="surrogateescape", newline="\n") as text,
        ):
            for line in iter(partial(text.readline, limits.LINE_CHARACTERS + 1), ""):
                number += 1
                if len(line) > limits.LINE_CHARACTERS:
                    cause = f"the line is longer than {limits.LINE_CHARACTERS:,} characters."
                    raise InputError(path, number, cause, "Split it.")
                if not line.isascii():
                    line.encode()  # fails on a byte that did not decode, which finds its line
                if "\0" in line:
                    raise InputError(path, number, *undecodable)
                yield number, line.rstrip("\r\n")
    except UnicodeError:
        raise InputError(path, max(number, 1), *undecodable) from None
    except PermissionError:
        raise UsageError(f"{path}: permission denied.", "Make the file readable.") from None
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each decompressor that xopen may choose has errors of its own
        cause = f"the file is cut short or damaged ({error})."
        raise InputError(path, number + 1, cause, "Copy or compress it again.") from None


def read_text(path: PathArg) -> str:
    """Read a whole file, with LF between its lines."""
    return "".join(f"{line}\n" for _, line in read_lines(path))


def check_outputs(outputs: Iterable[PathArg | None], inputs: Iterable[PathArg | None]) -> None:
    """Refuse, before any work, an output that cannot be written or would replace another file."""
    taken = {Path(p).resolve(): "an input" for p in inputs if p and not is_standard_stream(p)}
    for output in outputs:
        if output is None or is_standard_stream(output):
            continue
        target = Path(output).resolve()
        if target.is_dir():
            raise UsageError(f"{output}: this is a folder.", "Name a file to write.")
        if target.exists() and not target.is_file():
            continue
        if target in taken:
            raise UsageError(f"{output}: this is also {taken[target]}.", "Write to another file.")
        folder = next(parent for parent in target.parents if parent.exists())
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise UsageError(f"{output}: cannot write in {folder}.", "Write to another folder.")
        taken[target] = "another output"


@contextmanager
def atomic_path(path: PathArg) -> Iterator[Path]:
    """Give a scratch path that replaces `path` if the block succeeds, and vanishes if not."""
    if Path(path).exists() and not Path(path).is_file():  # a pipe or a device
        yield Path(path)
        return
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    # The name ends as the target's does, because writers choose a format by the suffix.
    scratch = target.with_name(f".{uuid.uuid4().hex[:8]}.{target.name[-50:].lower()}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except OSError as error:
        if error.errno and str(error.filename or scratch) == str(scratch):
            error.filename = os.fspath(path)  # a full disk is reported under the user's name
        raise
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def open_output(path: PathArg | None) -> Iterator[IO[str]]:
    """Open a UTF-8 text output that appears only when the block succeeds. None is stdout."""
    if path is None or is_standard_stream(path):
        yield sys.stdout
        sys.stdout.flush()
        return
    with (
        atomic_path(path) as scratch,
        xopen(scratch, "wt", encoding="utf-8", newline="\n", threads=0) as stream,
    ):
        yield stream
