"""The exact search's share of decoding time, and how well confidences are calibrated."""

import argparse
import time
from collections.abc import Callable
from typing import Any
from unittest.mock import patch

import numpy as np
from _common import WORK, report
from _parsers import gum

from structkit.core.base.archive import ENGLISH_PARSER
from structkit.core.jobs.decoding import decode_file
from structkit.core.structures.phrase_tree import without_function_tags
from structkit.core.tagger import Parser
from structkit.core.tagger.alternatives import parts_of
from structkit.core.tagger.decoding import LayerDecoder
from structkit.core.tagger.model import Model
from structkit.core.tagger.treebanks import read_treebanks


def search_share(model: str) -> dict[str, float]:
    spent = {"search": 0.0, "load": 0.0}

    def timed(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            start = time.process_time()
            result = function(*arguments)
            spent[name] += time.process_time() - start
            return result

        return call

    outputs = {
        "output_dependency": WORK / "search.conllu",
        "output_constituency": WORK / "search.ptb",
    }
    with (
        patch.object(LayerDecoder, "best", timed("search", LayerDecoder.best)),
        patch.object(Model, "load", timed("load", Model.load)),
    ):
        start = time.process_time()
        decode_file(model, gum("train")[0], **outputs, threads=1)
        total = time.process_time() - start - spent["load"]
    return {"decoding_seconds": total, "search_percent": 100 * spent["search"] / total}


def calibration(pairs: list[tuple[float, bool]]) -> dict[str, float]:
    """Score (confidence, is right) pairs. Ties keep their order in the text."""
    sure, right = np.array(pairs).T
    order, bins = np.argsort(-sure, kind="stable"), np.minimum(sure * 10, 9).astype(int)
    return {
        "mean_confidence": 100 * sure.mean(),
        "right": 100 * right.mean(),
        "right_in_surer_half": 100 * right[order[: len(order) // 2]].mean(),
        "calibration_error": 100 * np.abs(np.bincount(bins, sure - right)).sum() / len(sure),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=str(ENGLISH_PARSER))
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    options = parser.parse_args()
    report(search_share(options.model))
    arcs, phrases = gum(options.split)
    gold = read_treebanks([arcs], [phrases])
    parses = Parser(options.model, threads=1).parse([e.words for e in gold], confidence=True)
    for layer in ("dependency", "constituency"):
        parts, wholes = [], []
        for example, parse in zip(gold, parses, strict=True):
            true = (
                without_function_tags(example.phrases)
                if layer == "constituency"
                else example.dependencies.tree()
            )
            wanted, found = parts_of(true), parts_of(parse.prediction.tree(layer))
            sure = parse.prediction.confidence[layer]
            parts += zip(sure.parts, (part in wanted for part in found), strict=True)
            wholes.append((sure.whole, found == wanted))
        report({layer: {"parts": calibration(parts), "trees": calibration(wholes)}})


if __name__ == "__main__":
    main()
