"""Dropout that draws few random numbers, which are its main cost on a CPU."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

from structkit.core.nn.worker_threads import uniform


class _Dropout(nn.Module, ABC):
    """In training, zeroes a share `rate` of the input, and scales up the rest to keep the mean."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or not self.rate:
            return x
        return x * (self.draw_kept(x) / (1 - self.rate)).to(x.dtype)

    @abstractmethod
    def draw_kept(self, x: Tensor) -> Tensor:
        """Return a mask that broadcasts over `x`, and is True where it is kept."""


class Dropout(_Dropout):
    """Dropout of single values, with four draws from each random 64-bit integer."""

    def draw_kept(self, x: Tensor) -> Tensor:
        integers = x.new_empty(x.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
        draws = integers.view(torch.int16)[: x.numel()].view(x.shape)
        return draws >= int(self.rate * 2**16) - 2**15


class RowDropout(_Dropout):
    """Dropout with one mask for all the steps of a row (Gal and Ghahramani, NIPS 2016).

    It takes `[steps, rows, features]`. A mask per step would cost as much as a recurrent layer.
    """

    def draw_kept(self, x: Tensor) -> Tensor:
        return uniform(1, *x.shape[1:], device=x.device) >= self.rate
