"""Reading lines, and writing outputs that appear whole or not at all.

`-` is stdin or stdout, and `.gz`, `.xz` and `.bz2` work both ways.
"""

import codecs
import io
import os
import re
import shutil
import sys
import uuid
from collections.abc import Callable, Iterable, Iterator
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
_NOT_TEXT = re.compile(r"[\0\ud800-\udfff]")
_OLD_MAC = re.compile(r"[^\r\n]*+\r++[^\n]")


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


def read_lines(path: PathArg, limit: int | None = None) -> Iterator[tuple[int, str]]:
    """Yield each line's number, from 1, and its text without the LF or CRLF that ends it.

    `limit` bounds a line's characters more tightly than `limits.LINE_CHARACTERS`.
    """
    limit, number = limit or limits.LINE_CHARACTERS, 1
    with _open_text(path, lambda: number) as stream:
        for line in iter(partial(stream.readline, limit + 1), ""):
            if number == 1 or "\0" in line or not line.isascii():
                _check_text(line, path, number)
            if len(line) > limit:
                cause = f"the line is longer than {limit:,} characters."
                raise InputError(path, number, cause, "Split it.")
            yield number, line.rstrip("\r\n")
            number += 1


def read_text(path: PathArg) -> str:
    """Read a whole file, with LF after each of its lines."""
    with _open_text(path, lambda: 1) as stream:
        text = stream.read(limits.FILE_CHARACTERS + 1)
    if len(text) > limits.FILE_CHARACTERS:
        cause = f"the file is longer than {limits.FILE_CHARACTERS:,} characters."
        raise InputError(path, 1, cause, "Split it.")
    _check_text(text, path, 1)
    text += "" if text[-1:] in ("", "\n") else "\n"
    return re.sub(r"(?<!\r)\r++\n", "\n", text) if "\r" in text else text


@contextmanager
def _open_text(path: PathArg, line: Callable[[], int]) -> Iterator[IO[str]]:
    """Open an input, and report a failure to read it at the `line` that has been reached."""
    require_file(path)
    codec = _codec(path)
    source = sys.stdin.buffer if is_standard_stream(path) else os.fspath(path)
    try:
        with (
            xopen(source, "rb", threads=0) as raw,
            io.TextIOWrapper(raw, codec, errors="surrogateescape", newline="\n") as stream,
        ):
            yield stream
    except UnicodeError:
        raise _undecodable(path, line()) from None
    except PermissionError:
        raise UsageError(f"{path}: permission denied.", "Make the file readable.") from None
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each decompressor that xopen may choose has errors of its own
        cause = f"the file is cut short or damaged ({error})."
        raise InputError(path, line(), cause, "Copy or compress it again.") from None


def _check_text(text: str, path: PathArg, line: int) -> None:
    """Refuse a NUL or a byte that did not decode, at its line; `text` starts on `line`."""
    if found := _NOT_TEXT.search(text):
        detail = ": it holds a NUL" if found[0] == "\0" else ""
        raise _undecodable(path, line + text.count("\n", 0, found.start()), detail)
    # Read as one line, a file with old Mac line ends would vanish into its first comment.
    if line == 1 and "\r" in text and _OLD_MAC.match(text):
        cause = "the lines end with CR alone, a carriage return without LF."
        raise InputError(path, 1, cause, "Save the file with LF or CRLF line ends.")


def _undecodable(path: PathArg, line: int, detail: str = "") -> InputError:
    cause = f"this is not {_codec(path).removesuffix('-sig')} text{detail}."
    remedy = "Save the file as UTF-8, or name its character set, as in --charset cp1252 or utf-16."
    return InputError(path, line, cause, remedy)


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
def open_binary_output(path: PathArg | None) -> Iterator[IO[bytes]]:
    """Open an output that appears only when the block succeeds. None is stdout."""
    if path is None or is_standard_stream(path):
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    with atomic_path(path) as scratch, xopen(scratch, "wb", threads=0) as stream:
        yield stream


@contextmanager
def open_output(path: PathArg | None) -> Iterator[IO[str]]:
    """The same for text, which is written as UTF-8 with LF."""
    if path is None or is_standard_stream(path):
        yield sys.stdout
        sys.stdout.flush()
        return
    with open_binary_output(path) as raw, io.TextIOWrapper(raw, "utf-8", newline="\n") as stream:
        yield stream
