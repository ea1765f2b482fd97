"""Mean-field inference's tensor operations, on torch."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from structkit.core.inference.mean_field.tensors import Backend


class TorchBackend(Backend):
    """Works in float32 in place of float16, which overflows at 65,504 groundings."""

    xp = torch

    def __init__(self, dtype: torch.dtype, device: torch.device) -> None:
        self.dtype, self.device = torch.float32 if dtype == torch.float16 else dtype, device
        self.lowest = torch.finfo(self.dtype).min

    def without_half(self) -> AbstractContextManager[object]:
        """Suspend autocasting, if it is to float16."""
        if self._casting() and torch.get_autocast_dtype(self.device.type) == torch.float16:
            return torch.autocast(self.device.type, enabled=False)
        return nullcontext()

    def exact_products(self) -> bool:
        """Tell whether matrix products keep at least float32's digits."""
        if self.dtype != torch.float32:
            return self.dtype == torch.float64
        try:
            return not self._casting() and torch.get_float32_matmul_precision() == "highest"
        except RuntimeError:  # torch's answer when a single backend was given a lower precision
            return False

    def _casting(self) -> bool:
        device_type = self.device.type
        return torch.amp.is_autocast_available(device_type) and torch.is_autocast_enabled(
            device_type
        )

    def floats(self, array: Any) -> Tensor:
        return torch.tensor(array, dtype=self.dtype, device=self.device)

    def indices(self, array: Any) -> Tensor:
        return torch.tensor(np.asarray(array), device=self.device)

    def widen(self, tensor: Tensor) -> Tensor:
        return tensor.float() if self.device.type == "mps" else tensor.double()

    def narrow(self, tensor: Tensor) -> Tensor:
        return tensor.to(self.dtype)

    def permute(self, tensor: Tensor, order: Sequence[int]) -> Tensor:
        return tensor.permute(*order)

    def sigmoid(self, logits: Tensor) -> Tensor:
        return torch.sigmoid(logits)

    def add_scaled(
        self, total: Tensor, tensor: Tensor, weight: Tensor | None, scale: float
    ) -> Tensor:
        if weight is None:
            return total.add(tensor, alpha=scale)
        return total.addcmul(tensor, weight, value=scale)

    def add_at(self, total: Tensor, index: Sequence[Any], tensor: Tensor) -> Tensor:
        examples = np.arange(len(total)).reshape(-1, *[1] * (tensor.ndim - 1))
        places = tuple(map(self.indices, (examples, *index)))
        return total.index_put(places, tensor.to(total.dtype), accumulate=True)

    def recompute(self, function: Callable[..., Any], *arguments: Any) -> Any:
        if not torch.is_grad_enabled():
            return function(*arguments)
        return checkpoint(function, *arguments, use_reentrant=False, preserve_rng_state=False)
