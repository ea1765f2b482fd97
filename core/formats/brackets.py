"""Penn-style bracket files: any number of lines to a tree, or of trees to a line."""

import re
from collections.abc import Iterator

from structkit.core.base import limits
from structkit.core.base.errors import InputError
from structkit.core.base.files import PathArg, read_lines
from structkit.core.formats.kinds import check_sentence_length
from structkit.core.structures.phrase_tree import Bracket, PhraseTree, escape_word

# An opening bracket with its label and, for a leaf, its word; a closing one; or stray text.
# Only ASCII white space separates: any other belongs to its word.
_TOKEN = re.compile(r"(\()\s*+([^\s()]*+)(?:\s++([^()]++)\))?|(\))|([^\s()]+)", re.ASCII)
_COMMENTS = ("#", "%", ";", "*x*", "<")  # the last two open the Penn treebanks' own headers
_BALANCE = "Balance the brackets; inside a word, write ( as -LRB- and ) as -RRB-."


def read_brackets(path: PathArg, *, allow_empty: bool = False) -> Iterator[PhraseTree]:
    """Yield each tree. With `allow_empty`, a failed parse such as `(())` has no words."""
    lines: list[str] = []
    start = depth = opened = 0
    tree_may_start = False
    for number, text in read_lines(path):
        if not lines:
            text = text.lstrip("\ufeff \t")  # concatenated files keep their byte-order marks
            if not text or text.startswith(_COMMENTS):
                continue
            start, opened = number, 0
        elif tree_may_start and text.startswith("("):
            break
        elif text.strip():
            tree_may_start = False
        lines.append(text)
        opened += text.count("(")
        depth += text.count("(") - text.count(")")
        if depth <= 0:
            yield from _parse("\n".join(lines), path, start, allow_empty)
            tree_may_start, lines = len(lines) == 1, []
        elif opened > 10 * limits.SENTENCE_WORDS:
            break
    if lines:
        yield from _parse("\n".join(lines), path, start, allow_empty)


def format_brackets(tree: PhraseTree) -> str:
    """Write a tree on one line, without the line end."""
    parts = [
        f"({_name(tag) or '_'} {escape_word(word)})"
        for word, tag in zip(tree.words, tree.tags, strict=True)
    ]
    for label, start, end in reversed(tree.brackets):
        parts[start] = f"({_name(label)} {parts[start]}"
        parts[end - 1] += ")"
    return " ".join(parts)


def _name(label: str) -> str:
    return label if label.isalpha() else escape_word(label).replace(" ", "_")


def _parse(text: str, path: PathArg, line: int, allow_empty: bool) -> Iterator[PhraseTree]:
    """Parse text that starts on `line` and should hold whole trees."""

    def error(offset: int, cause: str, remedy: str = _BALANCE) -> InputError:
        return InputError(path, line + text.count("\n", 0, offset), cause, remedy)

    words: list[str] = []
    tags: list[str] = []
    brackets: list[Bracket] = []
    opened: list[int] = []
    finished = []
    tree_offset, tree_line = 0, line
    for token in _TOKEN.finditer(text):
        opens, label, word, _, stray = token.groups()
        if opens and not opened:
            tree_line += text.count("\n", tree_offset, token.start())
            tree_offset = token.start()
        if word:
            words.append(word if word.isalnum() else re.sub(r"[\t\n ]+", " ", word).rstrip(" "))
            tags.append(label)
            check_sentence_length(len(words), path, tree_line, "Split it, or close its brackets.")
        elif opens:
            opened.append(len(brackets))
            brackets.append((label, len(words), 0))
            if len(opened) > limits.NESTING:
                cause = f"this tree is more than {limits.NESTING:,} brackets deep."
                raise error(tree_offset, cause, "Flatten it.")
        elif stray and opened:
            remedy = "Write each word as (TAG word), with ( as -LRB- and ) as -RRB- inside it."
            raise error(token.start(), f"'{stray[:30]}' is not a tagged word.", remedy)
        elif stray:
            remedy = "Start comments with #. If this is no bracket file, name its format (--from)."
            raise error(token.start(), f"'{stray[:30]}' stands outside any tree.", remedy)
        elif not opened:
            raise error(token.start(), "unbalanced brackets: this ) closes nothing.")
        else:
            label, first, _ = brackets[index := opened.pop()]
            brackets[index] = (label, first, len(words))
        if not opened:
            empty = next((label for label, first, end in brackets if first == end), None)
            if empty is not None and (words or not allow_empty):
                cause = f"({empty}) holds no word." if words else "this tree has no words."
                raise error(tree_offset, cause, "Give it its words, or remove it.")
            finished.append(PhraseTree(words, tags, brackets if words else [], tree_line))
            words, tags, brackets = [], [], []
    if opened:
        raise error(tree_offset, f"unbalanced brackets: this tree leaves {len(opened)} open.")
    yield from finished
