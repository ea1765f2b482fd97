"""Encoders over a grid of packed sentences: `[steps, rows, features]` in and out.

`is_word` is `[steps, rows, 1]`. The inputs at empty slots are zero, and so are the outputs.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from structkit.core.nn.dropout import RowDropout

_SATURATING = -1000.0
_RESET_FEATURES = 2  # one would do, but bf16 kernels read features in pairs


def working_dtype(like: Tensor) -> torch.dtype:
    kind = like.device.type
    return torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else like.dtype


class RecurrentLayer(nn.Module):
    """An LSTM or GRU layer that starts afresh after each empty slot, in both directions.

    An extra input feature, on at empty slots, has a fixed weight that saturates every gate.
    That sets an LSTM's state to 0 and a GRU's to -1, which is also where each row starts.
    """

    def __init__(
        self, cell: Literal["lstm", "gru"], n_in: int, n_out: int, bidirectional: bool
    ) -> None:
        super().__init__()
        size = n_out // (1 + bidirectional)
        self.n_out = size * (1 + bidirectional)
        self.cell = (nn.LSTM if cell == "lstm" else nn.GRU)(n_in, size, bidirectional=bidirectional)
        with torch.no_grad():
            for name, parameter in self.cell.named_parameters():
                if name.startswith("weight_ih"):
                    nn.init.uniform_(parameter, -((3 / n_in) ** 0.5), (3 / n_in) ** 0.5)

    def forward(self, x: Tensor, is_word: Tensor) -> Tensor:
        dtype, cell = working_dtype(x), self.cell
        empty = (~is_word).to(dtype).expand(-1, -1, _RESET_FEATURES)
        weights = [
            F.pad(weight.to(dtype), (0, _RESET_FEATURES), value=_SATURATING)
            if name.startswith("weight_ih")
            else weight.to(dtype)
            for name, weight in cell.named_parameters()
        ]
        x = torch.cat([x.to(dtype), empty], 2)
        zeros = x.new_zeros(1 + cell.bidirectional, x.shape[1], cell.hidden_size)
        shape = (True, 1, 0.0, self.training, cell.bidirectional, False)
        with _for_cudnn() if x.is_cuda else nullcontext():
            if isinstance(cell, nn.LSTM):
                return torch.lstm(x, (zeros, zeros), weights, *shape)[0]
            return torch.gru(x, zeros - 1, weights, *shape)[0] * is_word


@contextmanager
def _for_cudnn() -> Iterator[None]:
    """Keep the dtype that the inputs have, and hide the warning about weights that are made anew.

    Under autocast, cuDNN would run the layer in fp16, whose gradients vanish without loss scaling.
    """
    with warnings.catch_warnings(), torch.autocast("cuda", enabled=False):
        warnings.filterwarnings("ignore", "RNN module weights are not part of single")
        yield


class ConvolutionalLayer(nn.Module):
    """A window of three steps, which an empty slot keeps inside its sentence."""

    def __init__(self, n_in: int, n_out: int) -> None:
        super().__init__()
        self.n_out = n_out
        self.window, self.norm = nn.Linear(3 * n_in, n_out), nn.LayerNorm(n_out)

    def forward(self, x: Tensor, is_word: Tensor) -> Tensor:
        padded = F.pad(x, (0, 0, 0, 0, 1, 1))
        windows = torch.cat([padded[:-2], x, padded[2:]], 2)
        encoded: Tensor = self.norm(F.relu(self.window(windows)).float())
        return encoded * is_word


class Encoder(nn.Module):
    """A stack of layers with dropout before each. `residual` adds a layer's input to its output."""

    def __init__(
        self,
        kind: Literal["lstm", "gru", "cnn"],
        n_in: int,
        n_hidden: int,
        n_layers: int,
        *,
        bidirectional: bool = True,
        residual: bool = False,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.layers, self.n_out = nn.ModuleList(), n_in
        for _ in range(n_layers):
            layer = (
                ConvolutionalLayer(self.n_out, n_hidden)
                if kind == "cnn"
                else RecurrentLayer(kind, self.n_out, n_hidden, bidirectional)
            )
            self.layers.append(layer)
            self.n_out = layer.n_out
        self.residual, self.dropout = residual, RowDropout(dropout)

    def forward(self, x: Tensor, is_word: Tensor, part: slice = slice(None)) -> Tensor:
        """Run all the layers, or a part of them."""
        for layer in list(self.layers)[part]:
            y = layer(self.dropout(x), is_word)
            x = y + x.to(y.dtype) if self.residual and x.shape == y.shape else y
        return x
