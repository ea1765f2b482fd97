"""The CPU time of a training step with each path encoder, over that of a step without paths."""

import argparse
import time
from collections.abc import Callable

import numpy as np
from _common import corpora, report

from structkit.core.amr2text.config import generator_config
from structkit.core.amr2text.generator import Generator
from structkit.core.amr2text.training import GeneratorTrainee
from structkit.core.base.config import parse_overrides, read_settings
from structkit.core.formats.amr import read_amr
from structkit.core.nn.optimisation import build_optimizer
from structkit.core.nn.runtime import choose_runtime
from structkit.core.structures.amr_tree import AmrTree

METHODS = ["none", "feature", "avg", "sum", "cnn", "sa"]
FILES = {"sick": "sick/train.amr", "bio": "bio/train-partial.amr"}


def stepper(graphs: list[AmrTree], name: str, settings: list[str]) -> Callable[[int], None]:
    """Give a function that batches, runs and learns from batch k, the same for every method."""
    config = generator_config(read_settings(name) + parse_overrides(settings))
    runtime = choose_runtime("cpu", 1, config.precision)
    trainee = GeneratorTrainee(Generator.untrained(graphs, config), graphs, [])
    optimizer = build_optimizer(trainee.parameter_groups(), config)
    batches = trainee.batches(np.random.default_rng(0))

    def step(k: int) -> None:
        with runtime.autocast():
            loss = trainee.loss(batches[k % len(batches)])
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--config", default="amr-sum")
    parser.add_argument("--set", action="append", default=[])
    parser.add_argument("--corpora", nargs="+", default=list(FILES), choices=FILES)
    parser.add_argument("--steps", type=int, default=20)
    options = parser.parse_args()
    for corpus in options.corpora:
        graphs = list(read_amr(corpora() / "amr/data" / FILES[corpus]))
        steps = {m: stepper(graphs, options.config, [*options.set, f"paths={m}"]) for m in METHODS}
        seconds = np.zeros((2, options.steps, len(METHODS)))
        for repeat, k, method in np.ndindex(seconds.shape):
            start = time.process_time()
            steps[METHODS[method]](k)
            seconds[repeat, k, method] = time.process_time() - start
        plain, *others = seconds.min(0).mean(0)
        ratios = {m: round(s / plain, 3) for m, s in zip(METHODS[1:], others, strict=True)}
        report({"corpus": corpus, "milliseconds_without_paths": round(plain * 1e3), **ratios})


if __name__ == "__main__":
    main()
