from collections.abc import Callable

from structkit.core.tagger.lemmatiser import LemmaTable

LONGEST_WORD: int
LONGEST_ENDING: int
ANY_FEATURES: str
CASINGS: tuple[Callable[[str], str], ...]

class Lemmatiser:
    def __init__(self, table: LemmaTable) -> None: ...
    def each(self, words: list[str], tags: list[str], feats: list[str]) -> list[str]: ...
    def lemma(self, word: str, tag: str, feats: str) -> str: ...

def casing_key(word: str, tag: str) -> str: ...
