"""Draw Snakes or Hidden Snakes, and write them as graphs for crf-fit and crf-predict.

Example: python examples/snakes.py train.jsonl --snakes 200 --hidden
"""

import argparse

from structkit.core.crf.snakes import write_snakes

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("output")
parser.add_argument("--snakes", type=int, default=200)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--hidden", action="store_true", help="add broken copies and a picture node")
options = parser.parse_args()
write_snakes(options.output, options.snakes, options.seed, options.hidden)
