"""Tang's CIFAR-10 experiment: two convolutions and a wide fully connected layer, with either head."""

from functools import partial
from typing import Any

import torch
from torch import nn

from ..data.augmentation import shift_and_flip
from ..data.batches import batches
from ..evaluation import scores
from ..losses import HEADS, cross_entropy, head_loss, one_vs_rest_hinge
from ..models import Standardise, named
from ..speed.layers import speed_up
from ..training import one_cycle, train
from .calibration import best_temperature
from .records import best
from .runner import Plan, Row, grid, load
from .summary import curves, scored

BATCH = 128  # as published
STEPS, MOMENTUM, SHIFT = 30_000, 0.9, 4  # the paper gives none of these
cifar10 = partial(grid, dataset=["cifar10"])


def network() -> nn.Sequential:
    return named(
        standardise=Standardise(0.47, 0.25),
        conv1=nn.Conv2d(3, 32, 5, padding=2),
        pool1=nn.MaxPool2d(2),
        relu1=nn.ReLU(),
        conv2=nn.Conv2d(32, 64, 5, padding=2),
        pool2=nn.MaxPool2d(2),
        relu2=nn.ReLU(),
        flatten=nn.Flatten(),
        dense=nn.Linear(64 * 8 * 8, 3072),
        relu3=nn.ReLU(),
        dropout=nn.Dropout(0.2),
        output=nn.Linear(3072, 10),
    )


def run(
    dataset: str,
    variant: str,
    seed: int,
    steps: int,
    lr: float,
    decay: float,
    device: torch.device,
    precision: str,
    tuning: bool = False,
) -> Row:
    """SGD with momentum. `decay` is the weight decay times `lr`, so that the two can be chosen separately.

    Tang's C is left at 1, because multiplying the loss by C has the same effect as multiplying `lr` by it.
    """
    data = load(dataset).for_tuning(5000) if tuning else load(dataset)
    torch.manual_seed(seed)
    model = network()
    history = train(
        speed_up(model, device),
        head_loss(variant),
        batches(data.train, BATCH, seed, device),
        steps,
        torch.optim.SGD(model.parameters(), lr, MOMENTUM, weight_decay=decay / lr, fused=True),
        schedule=partial(one_cycle, peak=0.05),
        augment=partial(shift_and_flip, shift=SHIFT),
        metrics={},
        precision=precision,
        graph=True,
    )
    row = scored(scores(model, data.test), data.test.labels) | curves(history)
    return row if tuning else row | objectives(scores(model, data.train), data.train.labels)


def objectives(outputs: torch.Tensor, labels: torch.Tensor) -> Row:
    """Both heads' losses, whichever of them trained the network. `scaled` is at the best temperature."""
    return {
        "accuracy_train": scored(outputs, labels)["accuracy"],
        "cross_entropy": cross_entropy(outputs, labels).item(),
        "cross_entropy_scaled": cross_entropy(outputs / best_temperature(outputs, labels), labels).item(),
        "hinge": one_vs_rest_hinge(outputs, labels).item(),
    }


def trial(**settings: Any) -> Row:
    try:
        return run(**settings, tuning=True)
    except FloatingPointError:  # the rate was too high
        return {"accuracy": 0.0}


def trials() -> list[Row]:
    """Six for each head, at full length. The hinge is a mean of ten terms, so its rates are larger."""
    rates = {"svm": (0.1, 0.25, 0.6), "softmax": (0.015, 0.04, 0.1)}
    rows = []
    for head, choices in rates.items():
        rows += cifar10(variant=[head], seed=[100], steps=[STEPS], lr=choices, decay=(3e-5, 1e-4))
    return rows


def finals() -> list[Row]:
    rows = cifar10(seed=range(5), variant=HEADS, steps=[STEPS])
    return [row | best("tang-cifar-search", ["lr", "decay"], variant=row["variant"]) for row in rows]


PLANS = {"tang-cifar-search": Plan(trials, trial), "tang-cifar": Plan(finals, run)}
