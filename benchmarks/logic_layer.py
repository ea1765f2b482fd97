"""The transitivity layer against the three-einsum loop and the bare matrix products."""

import argparse
import resource
import sys
import warnings

import torch
from _common import best_cpu_seconds, measure, report

from structkit.core.mln import LogicMP, UnsettledWarning

RULES = "C(t, t)\nforall i, j, k: C(i, j) & C(j, k) -> C(i, k)"
STEPS = 5


def einsum_loop(logits, weight):
    """The update as LogicMP's tutorial spells it out, on false and true logits."""
    current = logits.clone()
    for _ in range(STEPS):
        q = torch.softmax(current, dim=-1)
        current = logits.clone()
        to_ik = torch.einsum("bij,bjk->bik", q[..., 1], q[..., 1])
        to_jk = -torch.einsum("bij,bik->bjk", q[..., 1], q[..., 0])
        to_ij = -torch.einsum("bjk,bik->bij", q[..., 1], q[..., 0])
        current[..., 1] += (to_ij + to_jk + to_ik) * weight
    return current


def contenders(entities, weight, backward):
    """Blocks of 32 entities, with log-odds of 2 or -2 under Gaussian noise."""
    torch.manual_seed(0)
    block = torch.arange(entities) // 32
    odds = torch.where(block[:, None] == block, 2.0, -2.0) + 1.5 * torch.randn(entities, entities)
    logits = torch.stack([torch.zeros_like(odds), odds], -1)[None].requires_grad_(backward)
    layer, matrix = LogicMP(RULES, STEPS, weight), odds.sigmoid()

    def run(function):
        with torch.set_grad_enabled(backward):
            result = function(logits)
            if backward:
                result.sum().backward()
        return result

    def products():
        for _ in range(STEPS * (9 if backward else 3)):
            matrix @ matrix

    return {
        "layer": lambda: run(layer),
        "einsum loop": lambda: run(lambda x: einsum_loop(x, layer.weights)),
        "matrix products": products,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entities", type=int, default=512)
    parser.add_argument("--weight", type=float, default=1.0)
    parser.add_argument("--repeats", type=int, default=15)
    parser.add_argument("--peak", nargs=2, help="print one contender's growth in peak memory")
    options = parser.parse_args()
    torch.set_num_threads(1)
    warnings.simplefilter("ignore", UnsettledWarning)
    if options.peak:
        name, backward = options.peak[0], options.peak[1] == "True"
        contenders(32, options.weight, backward)[name]()  # loads the code
        run = contenders(options.entities, options.weight, backward)[name]
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        run()
        print((resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024)
        return
    # Memory comes first: a child process starts with its parent's peak.
    command = [sys.executable, __file__, *sys.argv[1:], "--peak"]
    growth = {
        (name, backward): round(float(measure([*command, name, backward]).stdout))
        for name in ("layer", "einsum loop")
        for backward in (False, True)
    }
    results = {}
    for backward in (False, True):
        runs = contenders(options.entities, options.weight, backward)
        seconds = best_cpu_seconds(runs, options.repeats)
        results["forward and backward" if backward else "forward"] = {
            "cpu_seconds": {name: round(value, 4) for name, value in seconds.items()},
            "times_as_fast_as_the_loop": round(seconds["einsum loop"] / seconds["layer"], 2),
            "times_the_products": round(seconds["layer"] / seconds["matrix products"], 2),
            "megabytes": {name: size for (name, b), size in growth.items() if b == backward},
        }
    # At weight 1 the probabilities saturate, and would agree whatever the rounding.
    runs = contenders(options.entities, 10 / options.entities, False)
    ours, theirs = (runs[name]().softmax(-1) for name in ("layer", "einsum loop"))
    results["largest_difference_in_probability"] = float((ours - theirs).abs().max())
    report(results)


if __name__ == "__main__":
    main()
