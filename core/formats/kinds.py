"""Which format a file has: what `--from` says, or else what its suffix does."""

from collections.abc import Sequence

from structkit.core.base import limits
from structkit.core.base.errors import InputError, UsageError
from structkit.core.base.files import PathArg, is_standard_stream, suffix

SUFFIXES = {
    "conll": (".conllu", ".conllx", ".conll"),
    "brackets": (".ptb", ".mrg", ".trees"),
    "labels": (".tsv", ".seq", ".seq_lu"),
    "tokens": (".tok",),
    "text": (".txt",),
    "amr": (".amr",),
}


def kind_by_suffix(path: PathArg) -> str | None:
    return next((kind for kind, suffixes in SUFFIXES.items() if suffix(path) in suffixes), None)


def choose_kind(path: PathArg, given: str | None, allowed: Sequence[str]) -> str:
    """Give one of the `allowed` formats for a file, or explain how to name one."""
    kind = given.lower() if given else kind_by_suffix(path)
    if kind is not None and kind in allowed:
        return kind
    if kind is not None:
        cause = f"{path}: this command does not read the format '{kind}'."
    elif is_standard_stream(path):
        cause = "stdin has no suffix to tell its format."
    else:
        cause = f"{path}: the suffix does not tell the format."
    raise UsageError(cause, f"Name the format with --from {'|'.join(allowed)}.")


def check_sentence_length(n_words: int, path: PathArg, line: int, remedy: str) -> None:
    if n_words > limits.SENTENCE_WORDS:
        cause = f"this sentence has more than {limits.SENTENCE_WORDS:,} words."
        raise InputError(path, line, cause, remedy)


def wrong_separator(mark: str, path: PathArg, line: int) -> InputError:
    """Words may be commas or quotation marks, so a treebank's CSV has no one reading."""
    cause = f"the columns seem to be separated by '{mark}'."
    return InputError(path, line, cause, "Save the file with tabs between them, and no quoting.")
