"""Splitting running text into sentences and words, as a treebank does."""

from structkit.core.tagger.splitter.splitter import Splitter

__all__ = ["Splitter"]
