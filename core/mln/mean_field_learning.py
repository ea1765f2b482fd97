"""The queries' log loss through the unrolled mean-field updates. It needs torch."""

from collections import deque

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from structkit.core.logic.rules import Rule
from structkit.core.logic.settings import Settings
from structkit.core.logic.tables import Values
from structkit.core.logic.weights import Slots
from structkit.core.mln.logicmp.backend import TorchBackend
from structkit.core.mln.mean_field import TensorNetwork
from structkit.core.mln.problem import InferenceProblem


class MeanFieldExample:
    def __init__(self, problem: InferenceProblem, settings: Settings, slots: Slots) -> None:
        backend = TorchBackend(torch.float64, torch.device("cpu"))
        self._network = TensorNetwork(problem, settings, slots, backend)
        self._settings, self._slots = settings, slots
        self._labelled = torch.from_numpy(problem.labelled())
        self.gold: Values = problem.gold[problem.labelled()]

    def sizes(self) -> dict[Rule, float]:
        """Return the root mean square of each rule's first message, at weight 1."""
        field = self._network.field
        ones = torch.ones(len(self._slots.values), dtype=torch.float64)
        sizes: dict[Rule, float] = {}
        for message, tensor in field.messages(field.marginals(self._network.inputs), ones):
            if tensor.numel():
                size = abs(message.scale) * float(tensor.square().mean().sqrt())
                sizes[message.rule] = max(size, sizes.get(message.rule, 0.0))
        return sizes

    def loss(self, weights: Values) -> tuple[float, Values]:
        tensor = torch.tensor(weights, requires_grad=True)
        odds, gold = self._log_odds(tensor), torch.from_numpy(self.gold)
        loss = binary_cross_entropy_with_logits(odds, gold, reduction="sum")
        if not loss.requires_grad:
            return loss.item(), np.zeros(len(weights))
        return loss.item(), torch.autograd.grad(loss, tensor)[0].numpy()

    def log_odds(self, weights: Values) -> Values:
        return self._log_odds(torch.tensor(weights)).numpy()

    def _log_odds(self, weights: torch.Tensor) -> torch.Tensor:
        network, settings = self._network, self._settings
        steps = network.field.run(network.inputs, weights, settings.steps, settings.damping)
        ((_, logits),) = deque(steps, maxlen=1)
        odds: torch.Tensor = network.log_odds(logits)[self._labelled]
        return odds
