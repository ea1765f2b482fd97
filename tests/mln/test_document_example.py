import gzip
import json
import runpy
from pathlib import Path

import pytest
import torch

EXAMPLE = Path(__file__).parents[2] / "examples/document_groups.py"


@pytest.mark.filterwarnings("ignore:LogicMP")
def test_the_example_reads_groups_trains_the_weight_and_counts_violations(tmp_path):
    example = runpy.run_path(str(EXAMPLE))

    def box(top, label):
        return {"quad": [0, top, 9, top, 9, top + 1, 0, top + 1], "label": label}

    record = {"split": "train", "text": [box(0, "text"), box(2, "text")], "field_field": []}
    record |= {"field": [box(4, "field"), box(40, "field")]}
    record |= {"text_text": [[0, 1]], "text_field": [[1, 0]]}
    (tmp_path / "forms.gz").write_bytes(gzip.compress(f"{{}}\n{json.dumps(record)}\n".encode()))
    pages = example["read_pages"](tmp_path / "forms.gz")["train"]
    assert pages[0].groups.tolist() == [0, 0, 0, 1]

    chain = torch.diag(torch.tensor([1.0, 1, 0]), 1)
    assert example["evaluate"]([chain], pages, 0.5, False) == {
        "pair_f1": 0.8,
        "violated_triples": 1,
    }
    assert example["evaluate"]([chain], pages, 0.5, True) == {"pair_f1": 1, "violated_triples": 0}

    model = example["train"](pages, transitive=True, epochs=30, seed=0)
    assert model.logic.weights.item() != pytest.approx(0.1)
    assert example["score"](model, pages, pages, close=False)["pair_f1"] == 1
