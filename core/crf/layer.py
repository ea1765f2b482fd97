"""A CRF as the last layer of a torch network, with exact inference under constraints.

The elimination engine does the sums, in float64 on the CPU. The gradient of log Z is the marginals,
so autograd needs nothing else. The likelihood is the share of Z that agrees with the given labels.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from structkit.core.base.errors import UsageError
from structkit.core.crf.plans import ExactPlan, Planner
from structkit.core.structures.factor_graph import Indices

_DIFFERENCE = 1e-4


class _LogPartition(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, scores: Tensor, plan: ExactPlan) -> Tensor:
        log_z, marginals = plan.marginals(scores.detach().numpy())
        ctx.save_for_backward(torch.from_numpy(marginals))
        return scores.new_tensor(log_z)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return gradient * ctx.saved_tensors[0], None


class _Marginals(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, scores: Tensor, plan: ExactPlan) -> Tensor:
        ctx.plan = plan
        ctx.save_for_backward(scores)
        return torch.from_numpy(plan.marginals(scores.detach().numpy())[1])

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        """The marginals' Jacobian is symmetric, so its product with `gradient` is how fast they
        change in that direction. A central difference finds that to about 8 digits (Domke 2010).
        """
        scores, direction = ctx.saved_tensors[0].detach().numpy(), gradient.numpy()
        size = float(np.abs(direction).max(initial=0))
        if not 0 < size < np.inf:
            return gradient * size, None  # zeros, or the overflow that a loss scaler looks for
        step = direction / size * _DIFFERENCE
        ahead, behind = ctx.plan.marginals(scores + step)[1], ctx.plan.marginals(scores - step)[1]
        return torch.from_numpy((ahead - behind) * (size / (2 * _DIFFERENCE))), None


class _Item(NamedTuple):
    """One graph of a batch. `places` are its nodes' positions, and `scores` are for its `plan`."""

    places: Tensor
    scores: Tensor
    plan: ExactPlan


class CRFLayer(nn.Module):
    """Scores a labelling by its `emissions[batch, position, label]` and a table on each edge.

    `labels` lists the labels' names, or counts them. `constraints` is a list of them, or one or
    more files. All methods take the same keywords to describe the graphs:

    mask: `[batch, position]`, true for the positions that are nodes.
    edges: `[edge, 2]` or `[batch, edge, 2]`, pairs of positions. An edge with a negative or masked
        end is left out. Without `edges`, each node is joined to the next.
    edge_scores: `[batch, edge, label, label]`, in place of the layer's `transitions`. Without
        `edges`, entry i is for the edge from position i.
    words: For each item, the text at each position, for rules that use `word(x, "text")`.
    """

    def __init__(self, labels: int | Iterable[object], constraints: Any = ()) -> None:
        super().__init__()
        self.labels = tuple(map(str, labels if isinstance(labels, Iterable) else range(labels)))
        if not self.labels or len(set(self.labels)) < len(self.labels):
            raise UsageError("the labels are missing or repeated.", "List each label once.")
        self.transitions = nn.Parameter(torch.zeros(len(self.labels), len(self.labels)))
        self._planner = Planner(self.labels, constraints)

    def forward(
        self, emissions: Tensor, labels: Tensor, mask: Tensor | None = None, **graphs: Any
    ) -> Tensor:
        """Return the `log_likelihood`."""
        return self.log_likelihood(emissions, labels, mask, **graphs)

    def log_likelihood(
        self, emissions: Tensor, labels: Tensor, mask: Tensor | None = None, **graphs: Any
    ) -> Tensor:
        """Return the log probability `[batch]` of `labels[batch, position]`.

        A negative label is unknown, and all its values are summed over.
        """
        labels, count = torch.as_tensor(labels).cpu(), len(self.labels)
        _check_shape("labels", labels, emissions.shape[:2])
        results = []
        for number, (places, scores, plan) in enumerate(self._items(emissions, mask, **graphs)):
            gold = labels[number, places, None]
            if gold.is_floating_point() or (gold >= count).any():
                cause = f"item {number} has a label that is not one of 0 to {count - 1}."
                raise UsageError(cause, "Give each label's number, or a negative one for none.")
            disagrees = ((gold >= 0) & (gold != torch.arange(count))).ravel()
            disagrees = nn.functional.pad(disagrees, (0, len(scores) - len(disagrees)))
            agreeing = _log_partition(scores.masked_fill(disagrees, -torch.inf), plan)
            if agreeing == -torch.inf:
                raise plan.broken_by(gold.ravel().numpy(), number)
            results.append(agreeing - _log_partition(scores, plan))
        return _like(emissions, results)

    def log_partition(self, emissions: Tensor, mask: Tensor | None = None, **graphs: Any) -> Tensor:
        """Return log Z `[batch]`, which is `-inf` where no labelling is valid."""
        items = self._items(emissions, mask, **graphs)
        results = [_log_partition(scores, plan) + plan.constant for _, scores, plan in items]
        return _like(emissions, results)

    def marginals(self, emissions: Tensor, mask: Tensor | None = None, **graphs: Any) -> Tensor:
        """Return the probabilities `[batch, position, label]`, which are 0 where masked."""
        results = torch.zeros(emissions.shape, dtype=torch.float64)
        for number, (places, scores, plan) in enumerate(self._items(emissions, mask, **graphs)):
            found = _Marginals.apply(scores, plan)  # type: ignore[no-untyped-call]
            if len(places) and not found.any():
                raise plan.broken_by(np.full(len(places), -1), number)
            count = len(self.labels)
            results[number, places] = found[: len(places) * count].reshape(-1, count)
        return results.to(emissions.device, _result_type(emissions))

    @torch.no_grad()
    def argmax(self, emissions: Tensor, mask: Tensor | None = None, **graphs: Any) -> Tensor:
        """Return the best valid labels `[batch, position]`, which are -1 where masked."""
        results = torch.full(emissions.shape[:2], -1)
        for number, (places, scores, plan) in enumerate(self._items(emissions, mask, **graphs)):
            if (best := plan.argmax(scores.numpy())) is None:
                raise plan.broken_by(np.full(len(places), -1), number)
            results[number, places] = torch.from_numpy(best)
        return results.to(emissions.device)

    def _items(
        self,
        emissions: Tensor,
        mask: Tensor | None,
        *,
        edges: Any = None,
        edge_scores: Tensor | None = None,
        words: Sequence[Sequence[str]] | None = None,
    ) -> Iterator[_Item]:
        count = len(self.labels)
        _check_shape("emissions", emissions, (None, None, count))
        batch, length, _ = emissions.shape
        mask = torch.ones(batch, length) if mask is None else torch.as_tensor(mask)
        _check_shape("mask", mask, (batch, length))
        if ((mask != 0) & (mask != 1)).any():  # an additive mask would be read the wrong way round
            raise UsageError("the mask is not all 0 and 1.", "Give 1 for nodes and 0 for padding.")
        links = None if edges is None else _edges_by_item(edges, batch, length)
        if edge_scores is not None:
            edge_count = max(length - 1, 0) if links is None else links.shape[1]
            _check_shape("edge_scores", edge_scores, (batch, edge_count, count, count))
        tables = (self.transitions if edge_scores is None else edge_scores).cpu().double()
        item_tables = [tables] * batch if edge_scores is None else tables.unbind()

        rows = zip(emissions.cpu().double(), mask.cpu().bool().numpy(), item_tables, strict=True)
        for number, (unary, is_node, table) in enumerate(rows):
            places = np.flatnonzero(is_node)
            if links is None:
                used, pairs = places[:-1], None
            else:
                used = np.flatnonzero(np.append(is_node, False)[links[number]].all(axis=1))
                pairs = np.searchsorted(places, links[number, used])
            pairwise = table.expand(len(used), -1, -1) if edge_scores is None else table[used]
            scores = torch.cat([unary[places].ravel(), pairwise.ravel()])
            if not (scores < torch.inf).all():
                cause = f"item {number} has a score that is NaN or inf."
                raise UsageError(cause, "Only -inf, which forbids, may be infinite.")
            texts = None if words is None else _words_at(words, number, places)
            plan = self._planner.plan(len(places), pairs, texts)
            yield _Item(torch.from_numpy(places), scores, plan)


def _log_partition(scores: Tensor, plan: ExactPlan) -> Tensor:
    log_z: Tensor = _LogPartition.apply(scores, plan)  # type: ignore[no-untyped-call]
    return log_z


def _result_type(emissions: Tensor) -> torch.dtype:
    return torch.promote_types(emissions.dtype, torch.float32)


def _like(emissions: Tensor, results: list[Tensor]) -> Tensor:
    stacked = torch.stack(results) if results else emissions.sum(dim=(1, 2))
    return stacked.to(emissions.device, _result_type(emissions))


def _check_shape(name: str, tensor: Tensor, wanted: Sequence[int | None]) -> None:
    sizes = zip(wanted, tensor.shape, strict=False)
    if tensor.ndim != len(wanted) or any(one not in (None, other) for one, other in sizes):
        shown = ", ".join("any" if size is None else str(size) for size in wanted)
        raise UsageError(f"{name} has the shape {list(tensor.shape)}.", f"Give [{shown}].")


def _edges_by_item(edges: Any, batch: int, length: int) -> Indices:
    """Return `pairs[batch, edge, 2]`, with -1 for every negative end."""
    pairs = torch.as_tensor(edges).cpu()
    if not pairs.numel():
        return np.zeros((batch, 0, 2), np.int64)
    pairs = pairs.expand(batch, -1, -1) if pairs.ndim == 2 else pairs
    _check_shape("edges", pairs, (batch, None, 2))
    if pairs.is_floating_point() or (pairs >= length).any():
        raise UsageError("an edge's end is not a position.", f"Count from 0 to {length - 1}.")
    return pairs.long().clamp(min=-1).numpy()


def _words_at(words: Sequence[Sequence[str]], item: int, places: Indices) -> tuple[str, ...]:
    if item >= len(words) or len(words[item]) <= places.max(initial=-1):
        raise UsageError(f"item {item} lacks words.", "Give the text at each of its positions.")
    return tuple(words[item][place] for place in places.tolist())
