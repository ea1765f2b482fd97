"""Threads that each take one batch of a training step.

A small recurrent network gains nothing from torch's own threads, which would have to meet at
every word. These meet once a step.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import torch
from torch import Tensor

Batch = TypeVar("Batch")

_lane = threading.local()


def uniform(*shape: int, device: torch.device) -> Tensor:
    """`torch.rand`, but in a lane from its batch's own seed, whatever the other lanes draw."""
    return torch.rand(shape, generator=getattr(_lane, "generator", None), device=device)


class Lanes:
    def __init__(self, pool: ThreadPoolExecutor, parameters: list[Tensor]) -> None:
        self._pool, self._parameters = pool, parameters

    def backward(
        self,
        loss: Callable[[Batch], Tensor],
        batches: Sequence[Batch],
        seeds: Sequence[int],
        scale: float,
    ) -> float:
        """Add the gradients of `scale` times each batch's loss, in order; give the summed loss."""

        def run(batch: Batch, seed: int) -> tuple[float, Sequence[Tensor | None]]:
            _lane.generator = torch.Generator().manual_seed(seed)
            own = loss(batch)
            return own.item(), torch.autograd.grad(own * scale, self._parameters, allow_unused=True)

        total = 0.0
        for value, gradients in self._pool.map(run, batches, seeds):
            total += value
            for parameter, gradient in zip(self._parameters, gradients, strict=True):
                if gradient is None:
                    continue
                if parameter.grad is None:  # a copy, since two parameters may share a gradient
                    parameter.grad = torch.empty_like(parameter).copy_(gradient)
                else:
                    parameter.grad += gradient
        return total


@contextmanager
def open_lanes(most: int, parameters: list[Tensor]) -> Iterator[Lanes | None]:
    """Share torch's threads among at most so many lanes; give None where there would be one."""
    threads = torch.get_num_threads()
    if (count := min(most, threads)) < 2:
        yield None
        return
    torch.set_num_threads(threads // count)
    try:
        with ThreadPoolExecutor(count) as pool:
            yield Lanes(pool, parameters)
    finally:
        torch.set_num_threads(threads)
