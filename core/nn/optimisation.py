"""The settings that every trained network shares, and the optimiser and schedule they name."""

from typing import Annotated, Any, Literal

import torch
from msgspec import Meta, Struct

from structkit.core.nn.runtime import Precision

Count = Annotated[int, Meta(ge=0)]
PositiveCount = Annotated[int, Meta(gt=0)]
Amount = Annotated[float, Meta(ge=0)]
PositiveAmount = Annotated[float, Meta(gt=0)]
Fraction = Annotated[float, Meta(ge=0, lt=1)]


class TrainingConfig(Struct, kw_only=True, frozen=True):
    """The keys of the training loop; docs/training.md explains each. A system adds its own."""

    kind: str = "tagger"
    train: tuple[str, ...] = ()
    dev: tuple[str, ...] = ()
    charset: str = "utf-8"

    seed: Count = 1
    threads: PositiveCount | None = None
    device: str | None = None
    precision: Precision = "auto"

    optimizer: Literal["adamw", "adam", "sgd", "adagrad", "adadelta", "rmsprop"] = "adamw"
    learning_rate: PositiveAmount = 1e-3
    momentum: Fraction = 0.0
    beta2: Fraction = 0.99
    weight_decay: Amount = 0.0
    clip: PositiveAmount | None = None
    accumulate: PositiveCount = 1

    schedule: Literal["linear", "constant", "inverse-epoch", "inverse-sqrt"] = "linear"
    warmup_steps: Count = 0
    lr_decay: Amount = 0.05

    epochs: PositiveCount = 30
    max_steps: PositiveCount | None = None
    max_minutes: PositiveAmount | None = None
    clock: Literal["wall", "cpu"] = "wall"
    evaluate_every: PositiveCount = 1
    patience: PositiveCount | None = None
    average_decay: Fraction = 0.0
    average_checkpoints: PositiveCount = 1


def build_optimizer(groups: list[dict[str, Any]], config: TrainingConfig) -> torch.optim.Optimizer:
    """Build the optimiser. A group's own `lr` is its peak rate; the schedule scales it."""
    shared: dict[str, Any] = {"lr": config.learning_rate, "weight_decay": config.weight_decay}
    match config.optimizer:
        case "adamw":
            return torch.optim.AdamW(groups, betas=(0.9, config.beta2), fused=True, **shared)
        case "adam":
            return torch.optim.Adam(groups, betas=(0.9, config.beta2), fused=True, **shared)
        case "sgd":
            return torch.optim.SGD(groups, momentum=config.momentum, **shared)
        case "adagrad":
            return torch.optim.Adagrad(groups, **shared)
        case "adadelta":
            return torch.optim.Adadelta(groups, **shared)
        case "rmsprop":
            return torch.optim.RMSprop(groups, **shared)


def rate_factor(config: TrainingConfig, step: int, epoch: int, progress: float) -> float:
    """Give the share of the peak rate; `step` and `epoch` count from 0, `progress` runs to 1."""
    warm = min(1.0, (step + 1) / max(1, config.warmup_steps))
    match config.schedule:
        case "linear":
            return warm * max(0.0, 1 - progress)
        case "constant":
            return warm
        case "inverse-epoch":
            return warm / (1 + config.lr_decay * epoch)
        case "inverse-sqrt":
            return warm * min(1.0, float((max(1, config.warmup_steps) / (step + 1)) ** 0.5))
