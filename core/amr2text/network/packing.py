"""Linear layers with their weights laid out once for oneDNN, for generating on a CPU.

A step of beam search multiplies few rows by each of a T5's large matrices. `nn.Linear` rearranges
the matrix for every product, which costs more than the product does. The arithmetic stays in 32
bits: with bfloat16, a graph's sentence would depend on its neighbours in the batch.
"""

import torch
from torch import Tensor, nn

_USUAL_ROWS = 128  # a hint for the layout; any number of rows works


class PackedLinear(nn.Module):
    """Computes what a linear layer without a bias does, but cannot learn."""

    weight: Tensor

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        packed = torch.ops.mkldnn._reorder_linear_weight(weight.detach(), _USUAL_ROWS)
        self.register_buffer("weight", packed)

    def forward(self, x: Tensor) -> Tensor:
        product: Tensor = torch.ops.mkldnn._linear_pointwise(x, self.weight, None, "none", [], "")
        return product


def pack_linear_layers(network: nn.Module) -> None:
    """Replace each linear layer that has no bias. `to_dense` gives a packed weight back."""
    for name, child in network.named_children():
        if isinstance(child, nn.Linear) and child.bias is None:
            setattr(network, name, PackedLinear(child.weight))
        else:
            pack_linear_layers(child)
