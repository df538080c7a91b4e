"""Koch, Zemel and Salakhutdinov's network, optimiser and training procedure."""

import copy
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd
import torch
from torch import nn

from ..data.augmentation import distort
from ..devices import Device, pick_device
from ..models import named
from ..recipes import Run, timed_run
from ..speed.layers import speed_up
from ..support.progress import progress
from ..training import train
from .omniglot import omniglot
from .pairs import PAIR_LOSSES, pair_batches
from .siamese import Siamese
from .tasks import draw_pairs, draw_trials, solve

WRITERS = {"background": slice(0, 12), "validation": slice(12, 16), "test": slice(16, 20)}


def koch_network() -> Siamese:
    """The paper's network for 105 × 105 images, with its initialisation. Pooling commutes with ReLU."""
    twin = named(
        conv1=nn.Sequential(nn.Conv2d(1, 64, 10), nn.MaxPool2d(2), nn.ReLU()),
        conv2=nn.Sequential(nn.Conv2d(64, 128, 7), nn.MaxPool2d(2), nn.ReLU()),
        conv3=nn.Sequential(nn.Conv2d(128, 128, 4), nn.MaxPool2d(2), nn.ReLU()),
        conv4=nn.Sequential(nn.Conv2d(128, 256, 4), nn.ReLU()),
        dense=nn.Sequential(nn.Flatten(), nn.Linear(9216, 4096), nn.Sigmoid()),
    )
    return initialise_as_published(Siamese(twin, 4096))


def initialise_as_published(model: Siamese) -> Siamese:
    for parameter in model.parameters():
        if parameter.ndim == 1:  # a bias
            nn.init.normal_(parameter, mean=0.5, std=0.01)
        elif parameter.ndim == 2:  # a fully connected layer
            nn.init.normal_(parameter, std=0.2)
        else:  # a convolution
            nn.init.normal_(parameter, std=0.01)
    return model


def koch_optimizer(
    model: Siamese, rates: Sequence[float], momenta: Sequence[float], penalties: Sequence[float]
) -> torch.optim.SGD:
    """SGD with a rate, a final momentum and an L2 weight λ for each of the six layers.

    The penalty λ‖w‖² enters as its gradient, 2λw, on the weights and not the biases.
    """
    layers = [*model.twin.children(), model.head]
    groups = []
    for layer, rate, momentum, penalty in zip(layers, rates, momenta, penalties, strict=True):
        for parameter in layer.parameters():
            decay = 2 * penalty if parameter.ndim > 1 else 0.0
            groups.append(
                {"params": [parameter], "lr": rate, "final_momentum": momentum, "weight_decay": decay}
            )
    return torch.optim.SGD(groups, momentum=0.5, fused=True)


def train_koch(
    model: Siamese,
    optimizer: torch.optim.Optimizer,
    epochs: int = 200,
    pairs: int = 30_000,
    seed: int = 0,
    patience: int = 20,
    ramp: int = 10,
    device: Device = "auto",
    precision: str = "auto",
) -> Run:
    """Train on distorted pairs, and keep the epoch that does best on 320 validation trials.

    Rates fall by 1% an epoch. Momentum moves from 0.5 to its final value over `ramp` epochs, a slope that
    the paper does not give. Training stops after `patience` epochs without a better validation score. The
    run's history has one row an epoch.
    """
    if epochs < 1:
        raise ValueError(f"Cannot train for {epochs} epochs. Ask for at least 1.")
    device, steps = pick_device(device), max(pairs // 128, 1)
    known = omniglot("background").by(WRITERS["background"])
    trials = draw_trials(omniglot("validation").by(WRITERS["validation"]), runs=16)
    source = pair_batches(known, draw_pairs(known, pairs, seed), 128, seed, device)
    loss = PAIR_LOSSES["cross-entropy"]

    def teach(model: Siamese) -> pd.DataFrame:
        fast = speed_up(model, device)
        history = pd.DataFrame(columns=["loss", "validation"], dtype=float).rename_axis("epoch")
        for epoch in progress(range(1, epochs + 1), "epochs"):
            _set_momentum(optimizer, min((epoch - 1) / ramp, 1))
            log = train(
                fast, loss, source, steps, optimizer, augment=distort, metrics={}, precision=precision
            )
            history.loc[epoch] = log["loss"].mean(), solve(model.similarity, trials).double().mean().item()
            best_epoch = history["validation"].idxmax()
            if epoch == best_epoch:
                best_state = copy.deepcopy(model.state_dict())
            if epoch - best_epoch >= patience:
                break
            for group in optimizer.param_groups:
                group["lr"] *= 0.99
        model.load_state_dict(best_state)
        return history

    run = timed_run(lambda: model, teach, "siamese", None, None, device)
    return replace(run, steps=steps * len(run.history))


def _set_momentum(optimizer: torch.optim.Optimizer, share: float) -> None:
    """Move each layer's momentum this `share` of the way from 0.5 to its final value."""
    for group in optimizer.param_groups:
        if "final_momentum" in group:
            group["momentum"] = 0.5 + (group["final_momentum"] - 0.5) * share
