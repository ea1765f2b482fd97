"""Batched beam search over a key-value cache, with a `Guide` for each graph.

Hypotheses are ranked by their log-probability plus the guide's bonus. One that falls far behind
the best of its graph is dropped, so a beam is full only where the model is uncertain.
"""

import heapq
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from structkit.core.amr2text.network.steps import CpuSteps, TorchSteps
from structkit.core.amr2text.network.transformer import EOS, PAD, Network
from structkit.core.amr2text.search.guide import Guide, GuideState

MARGIN = 4.0
"""How far, in nats, a hypothesis may fall behind the best of its graph."""
LOOKAHEAD = 3
"""How many more tokens an open hypothesis is given, to be compared with finished sentences."""
UNTRAINED_COST = 2.0
"""For tokens outside the shortlist. Training never scored them, and so never lowered them."""
_SPARE_CANDIDATES = 6  # for the tokens that the guide forbids, or rewards less than it might


@dataclass(frozen=True, slots=True)
class SearchSettings:
    beam: int
    n: int
    """How many sentences to find for each graph."""
    length_penalty: float

    def divisor(self, length: int) -> float:
        return float(((5 + length) / 6) ** self.length_penalty)


@dataclass(frozen=True, slots=True)
class Sentence:
    """A generated sentence.

    `score` is the log-probability, less the costs of straying from the graph, after the length
    penalty. `missing` and `added` name the facts, and `polarity`, that only the graph has and that
    only the sentence has. `appended` are the facts that the model found no place for.
    """

    text: str
    score: float
    missing: tuple[str, ...] = ()
    added: tuple[str, ...] = ()
    appended: tuple[str, ...] = ()


class _Hypothesis(NamedTuple):
    tokens: tuple[int, ...]
    log_probability: float
    guide_state: GuideState
    origin: int
    """The row of the decoder's cache that it continues."""


class _Step(NamedTuple):
    """The model's scores for the next token, with a row for each hypothesis of every graph."""

    log_probabilities: NDArray[np.float32]  # [rows, columns]
    candidates: list[list[int]]
    """The tokens that may rank highest, the best first."""
    bounds: list[list[float]]
    """The most that each of them can add to its hypothesis's rank."""
    columns: dict[int, int]
    """The column of each token."""


def best_sentences(sentences: Iterable[Sentence], n: int) -> list[Sentence]:
    """Return the `n` best different sentences, the best first."""
    texts: dict[str, Sentence] = {}
    for sentence in sorted(sentences, key=lambda sentence: -sentence.score):
        texts.setdefault(sentence.text, sentence)
    return list(texts.values())[:n]


@torch.inference_mode()
def beam_search(
    network: Network, guides: Sequence[Guide], settings: SearchSettings
) -> list[list[Sentence]]:
    """Return up to `settings.n` sentences for each graph. A beam of 1 is greedy search."""
    device = network.embedding.device
    examples = [guide.example for guide in guides]
    decoder = CpuSteps(network, examples) if device.type == "cpu" else TorchSteps(network, examples)
    outputs = _Outputs(network, guides, 2 * settings.beam + _SPARE_CANDIDATES)
    beams = [_Beam(guide, settings) for guide in guides]
    active = list(range(len(beams)))
    while active:
        graphs = [graph for graph in active for _ in beams[graph].open]
        last = [h.tokens[-1] if h.tokens else PAD for graph in active for h in beams[graph].open]
        hidden = decoder.advance(torch.tensor(last, device=device))
        step = outputs.score(hidden, graphs)
        first_row = 0
        for graph in active:
            rows = len(beams[graph].open)
            beams[graph].advance(step, first_row)
            first_row += rows
        origins = [[hypothesis.origin for hypothesis in beams[graph].open] for graph in active]
        active = [graph for graph in active if beams[graph].open]
        if active:
            decoder.select(origins)
    return [beam.finished for beam in beams]


class _Outputs:
    """The tokens that some graph of a batch may write, which are the only ones scored.

    A graph's probabilities are over its own tokens, so its neighbours in the batch do not matter.
    """

    def __init__(self, network: Network, guides: Sequence[Guide], candidates: int) -> None:
        codec, device = guides[0].codec, network.embedding.device
        common = set(codec.shortlist or range(network.shape.vocabulary))
        tokens = sorted(common.union(*(guide.graph_tokens for guide in guides)))
        self.columns = {token: column for column, token in enumerate(tokens)}
        common.difference_update(codec.forbidden, codec.placeholders)
        masks = np.full((len(guides), len(tokens)), -np.inf, np.float32)
        masks[:, [self.columns[token] for token in common]] = 0.0
        bonuses = np.zeros_like(masks)
        for mask, bonus, guide in zip(masks, bonuses, guides, strict=True):
            untrained = guide.graph_tokens - common
            mask[[self.columns[token] for token in untrained]] = -UNTRAINED_COST
            copied = [*untrained.intersection(guide.example.source), *guide.placeholders]
            mask[[self.columns[token] for token in copied]] = 0.0
            for token, most in guide.opening_bonuses().items():
                bonus[self.columns[token]] = most
        self.candidates = min(candidates, len(tokens))
        self.tokens = torch.tensor(tokens, device=device)
        self.logits = network.output_layer(self.tokens)
        self.masks = torch.from_numpy(masks).to(device)
        self.bonuses = torch.from_numpy(bonuses).to(device)

    def score(self, hidden: torch.Tensor, graphs: list[int]) -> _Step:
        rows = torch.tensor(graphs, device=hidden.device)
        logits = self.logits(hidden).add_(self.masks.index_select(0, rows))
        log_probabilities = logits.log_softmax(-1)
        upper_bounds = self.bonuses.index_select(0, rows).add_(log_probabilities)
        bounds, columns = upper_bounds.topk(self.candidates)
        candidates = self.tokens[columns].tolist()
        return _Step(log_probabilities.cpu().numpy(), candidates, bounds.tolist(), self.columns)


class _Beam:
    """One graph's open hypotheses, the best first, and its finished sentences."""

    def __init__(self, guide: Guide, settings: SearchSettings) -> None:
        self.guide, self.settings = guide, settings
        self.open = [_Hypothesis((), 0.0, guide.start, 0)]
        self.expected_length = 2 * guide.example.meaning.size
        self.finished: list[Sentence] = []

    def advance(self, step: _Step, first_row: int) -> None:
        """Extend the hypotheses, whose rows start at `first_row`, by one token."""
        beam, n = self.settings.beam, self.settings.n
        ranked = sorted(self._extensions(step, first_row), key=lambda pair: -pair[0])
        self.open = []
        for place, (rank, hypothesis) in enumerate(ranked):
            if len(self.open) == beam or (n == 1 and rank < ranked[0][0] - MARGIN):
                break
            if hypothesis.tokens[-1] != EOS:
                self.open.append(hypothesis)
            elif place < beam:
                self.finished = best_sentences([*self.finished, self._sentence(hypothesis)], n)
        if len(self.finished) == n:
            to_beat = self.finished[-1].score if beam > 1 else math.inf
            self.open = [h for h in self.open if self._optimistic_score(h) > to_beat]

    def _extensions(self, step: _Step, first_row: int) -> list[tuple[float, _Hypothesis]]:
        """Return, each with its rank, at least the extensions that can enter the beam."""
        guide, beam = self.guide, self.settings.beam
        margin = MARGIN if self.settings.n == 1 else math.inf
        extensions = []
        best_open: list[float] = []  # a heap of the highest ranks
        floor = -math.inf
        for row, (tokens, so_far, state, _) in enumerate(self.open, first_row):
            candidates = {EOS: math.inf} if tokens else {}
            if len(tokens) < guide.max_length:
                candidates |= zip(step.candidates[row], step.bounds[row], strict=True)
                if state.node is not None:  # a spelling under way may go on with any token
                    candidates |= dict.fromkeys(state.node.children, math.inf)
            for token, bound in candidates.items():
                if so_far + state.bonus + bound <= floor or (token == EOS and not tokens):
                    continue
                total = so_far + step.log_probabilities.item(row, step.columns[token])
                after = guide.finish(state) if token == EOS else guide.advance(state, tokens, token)
                if after is None or (rank := total + after.bonus) <= floor:
                    continue
                extensions.append((rank, _Hypothesis((*tokens, token), total, after, row)))
                floor = max(floor, rank - margin)
                if token != EOS:
                    heapq.heappush(best_open, rank)
                if len(best_open) > beam:
                    floor = max(floor, heapq.heappop(best_open))
        return extensions

    def _sentence(self, hypothesis: _Hypothesis) -> Sentence:
        tokens = hypothesis.tokens
        text, cost, differences, appended = self.guide.check(tokens[:-1], hypothesis.guide_state)
        score = self._score(hypothesis.log_probability, len(tokens), cost)
        return Sentence(text, score, differences.missing, differences.added, appended)

    def _optimistic_score(self, hypothesis: _Hypothesis) -> float:
        """Return the score that a hypothesis would have if it ended soon, at no further cost."""
        length = len(hypothesis.tokens) + LOOKAHEAD
        cost = self.guide.cost_so_far(hypothesis.guide_state)
        return self._score(hypothesis.log_probability, length, cost)

    def _score(self, log_probability: float, length: int, cost: float) -> float:
        """Return the score after the length penalty.

        Costs are divided by the length that the graph suggests. If the sentence's own length
        divided them, a sentence could shrink its costs by running on.
        """
        divisor = self.settings.divisor
        return log_probability / divisor(length) - cost / divisor(self.expected_length)
