"""Pieces, which no token boundary falls inside, and the rules that the learnt models correct.

A piece is a URL, an e-mail address, a run of letters, a run of digits, or one other visible
character with its marks. Scripts written without spaces have a piece for each character.
"""

from collections.abc import Sequence
from functools import lru_cache

import regex  # type: ignore[import-untyped]

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=Complex_Context}"
_MARK = r"\p{M}\p{Cf}"
_LETTERS = rf"[\p{{L}}--[{_UNSPACED}]][[\p{{L}}--[{_UNSPACED}]]{_MARK}]*+"
_IN_URL = r"""[^<>"“”«»()\[\]{}—…\u3000-\u303f\uff00-\uff20\p{Extended_Pictographic}]"""
_ADDRESS = (
    rf"(?i:(?:https?|s?ftp|file)://|www\.|mailto:)(?:{_IN_URL}|\({_IN_URL}{{0,99}}\))+"
    r"(?<![.,;:!?'’*])"
    r"|[A-Za-z0-9][\w.+'%-]{0,63}@[\w-]{1,63}(?:\.[\w-]{1,63})+"
)
_PIECE = regex.compile(
    rf"(?V1s)\p{{Cf}}*+(?:{_ADDRESS}|{_LETTERS}|\d[\d{_MARK}]*+|\X\p{{Cf}}*+)|.+"
)
_WORD = rf"[[\w{_MARK}]--[{_UNSPACED}]]++"
_TOKEN = regex.compile(
    rf"""(?V1sx)
    (?:\p{{L}}\p{{Ll}}?\.){{2,}}(?!\w)                       # U.S., e.g., Ph.D.
    | (?:[\p{{Lu}}--I]|Mrs?|Ms|Dr|Prof|St|Jr|vs|cf)\.(?![.\d])
    | [:;]-?[()DP]$
    | (?:[@\#](?=\p{{L}}))?{_WORD}(?:(?:[-‐‑'’&]|(?<=\d)[.,:/](?=\d)|\.(?=\p{{Ll}})){_WORD})*
    | [.?!]+ | ([-*=_~\#])\1+
    | \p{{Katakana}}[\p{{Katakana}}ー]+
    | \X"""
)
_STOP = regex.compile(r"\p{Sentence_Terminal}")
_ONLY_STOPS = regex.compile(r"\p{Sentence_Terminal}+")
_CLOSING = regex.compile(r"""[\p{Pe}\p{Pf}\p{Pi}"']""")
_WORDLIKE = regex.compile(r"\w")


@lru_cache(maxsize=2**15)
def _short_pieces(chunk: str) -> tuple[tuple[str, ...], tuple[bool, ...]]:
    found = tuple(_PIECE.findall(chunk))
    cuts, position, token_end = [], 0, 0
    for piece in found:
        if position >= token_end:
            token_end = _TOKEN.match(chunk, position).end()
        position += len(piece)
        cuts.append(position >= token_end)
    return found, tuple(cuts)


def pieces(chunk: str) -> tuple[tuple[str, ...], tuple[bool, ...]]:
    """Give a chunk's pieces, and for each whether the rules end a token after it."""
    return _short_pieces(chunk) if len(chunk) < 40 else _short_pieces.__wrapped__(chunk)


def has_stop(text: str) -> bool:
    return _STOP.search(text) is not None


def sentence_ends(tokens: Sequence[str], spaced: Sequence[bool]) -> list[bool]:
    """End a sentence after a stop and its closing marks, unless a lower-case word follows."""
    ends = [False] * len(tokens)
    stops = {token for token in set(tokens) if _ONLY_STOPS.fullmatch(token)}
    last = len(tokens) - 1
    for i, token in enumerate(tokens):
        if token not in stops or token.startswith(".."):
            continue
        while i < last and not spaced[i] and _CLOSING.match(tokens[i + 1]):
            i += 1
        following = tokens[i + 1] if i < last else ""
        apart = spaced[i] or (not token.isascii() and _WORDLIKE.match(following) is not None)
        asks = token != "." or (i < last and tokens[i] != token)
        ends[i] = apart and following not in stops and not (asks and following[:1].islower())
    return ends
