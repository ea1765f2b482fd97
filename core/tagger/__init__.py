"""The multi-task tagger, which parses by labelling words."""

from structkit.core.tagger.parser import Parse, Parser

__all__ = ["Parse", "Parser"]
