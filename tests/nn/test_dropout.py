import pytest
import torch

from structkit.core.nn.dropout import Dropout, RowDropout


@pytest.mark.parametrize("layer", [Dropout, RowDropout])
def test_dropout_drops_its_share_and_keeps_the_mean(layer):
    torch.manual_seed(0)
    ones = torch.ones(1, 25_000, 4)
    dropped = layer(0.3)(ones)[0]
    assert (dropped == 0).float().mean(0).tolist() == pytest.approx([0.3] * 4, abs=0.015)
    assert dropped.mean().item() == pytest.approx(1, abs=0.01)
    assert torch.equal(layer(0.3).eval()(ones), ones)


def test_all_the_steps_of_a_row_share_a_mask():
    torch.manual_seed(0)
    first, second = RowDropout(0.5)(torch.ones(2, 10, 10))
    assert torch.equal(first, second)
