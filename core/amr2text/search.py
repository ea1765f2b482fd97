"""Batched beam search over a key-value cache."""

from dataclasses import dataclass

import torch
from torch import Tensor

from structkit.core.amr2text.network import EOS, PAD, DecoderState, Network

_COPY_BONUS = 3.0  # keeps a hypothesis that has paid for a copy ahead of those that still owe it


@dataclass(frozen=True, slots=True)
class Constraints:
    """What each graph's output may and must hold."""

    banned: Tensor  # [graphs, vocabulary], True where a token is not allowed
    required: Tensor  # [graphs, any], tokens that must appear, padded with PAD
    max_lengths: Tensor  # [graphs], without EOS; more than the required tokens


@dataclass(frozen=True, slots=True)
class Hypothesis:
    """`score` is the log-probability over ((5 + length) / 6) ** penalty; length counts EOS."""

    tokens: list[int]
    score: float


def beam_search(
    network: Network, state: DecoderState, constraints: Constraints, beam: int, penalty: float
) -> list[list[Hypothesis]]:
    """Give up to `beam` hypotheses per graph, the best first. A beam of 1 is greedy search.

    A graph is done when it has `beam` ended hypotheses, and no open one scores better so far.
    """
    banned, required, limits = constraints.banned, constraints.required, constraints.max_lengths
    device, (n, vocabulary) = banned.device, banned.shape
    bonuses = ((required != PAD).sum(1) * _COPY_BONUS).tolist()
    ended: list[list[Hypothesis]] = [[] for _ in range(n)]
    graphs = list(range(n))
    tokens = torch.full((n, 1, 1), PAD, device=device)  # [graphs, hypotheses, length]
    scores = torch.zeros(n, 1, device=device)
    owed = required[:, None]  # [graphs, hypotheses, any]; PAD once written
    while True:
        n, width, length = tokens.shape
        hidden = network.decode(tokens[..., -1].reshape(-1, 1), state)
        log_probs = network.logits(hidden).view(n, width, -1).log_softmax(-1)
        _constrain(log_probs, banned, owed, limits - (length - 1), first=length == 1)
        # Each hypothesis has one EOS, so twice the beam leaves a beam of open ones.
        totals = log_probs.add_(scores[..., None]).flatten(1)
        best, flat = totals.topk(min(2 * beam, totals.shape[1]))
        origin, token = flat // vocabulary, flat % vocabulary
        divisor = ((5 + length) / 6) ** penalty
        for row, rank in ((token == EOS) & best.isfinite())[:, :beam].nonzero().tolist():
            score = (best[row, rank].item() - bonuses[graphs[row]]) / divisor
            found = ended[graphs[row]]
            found.append(Hypothesis(tokens[row, origin[row, rank], 1:].tolist(), score))
            found.sort(key=lambda hypothesis: -hypothesis.score)
            del found[beam:]

        scores, kept = best.masked_fill(token == EOS, -torch.inf).topk(min(beam, best.shape[1]))
        origin, token = origin.gather(1, kept), token.gather(1, kept)[..., None]
        going = [
            row
            for row, (graph, top) in enumerate(zip(graphs, scores[:, 0].tolist(), strict=True))
            if (top - bonuses[graph]) / divisor
            > (ended[graph][-1].score if len(ended[graph]) == beam else -torch.inf)
        ]
        if not going:
            return ended
        rows = torch.tensor(going, device=device)
        origin, token, scores = origin[rows], token[rows], scores[rows]
        tokens = torch.cat([tokens[rows[:, None], origin], token], 2)
        owed = owed[rows[:, None], origin]
        owed = owed.masked_fill(owed == token, PAD)
        state.select((rows[:, None] * width + origin).flatten(), rows if len(going) < n else None)
        if len(going) < n:
            graphs, banned, limits = [graphs[row] for row in going], banned[rows], limits[rows]


def _constrain(log_probs: Tensor, banned: Tensor, owed: Tensor, room: Tensor, first: bool) -> None:
    """Change `log_probs` [graphs, hypotheses, vocabulary] in place.

    While a token is owed the output cannot end, and the wish to end goes to that token instead.
    """
    ending = log_probs[..., EOS].clone()
    debt = (owed != PAD).sum(2)
    copying = torch.logaddexp(log_probs.gather(2, owed), ending[..., None]) + _COPY_BONUS
    log_probs.masked_fill_(banned[:, None], -torch.inf)
    log_probs[debt >= room[:, None]] = -torch.inf
    log_probs.scatter_(2, owed, copying)
    log_probs[..., PAD] = -torch.inf
    log_probs[..., EOS] = ending.masked_fill((debt > 0) | first, -torch.inf)
