"""A network and the settings that train it, under one name."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

import pandas as pd
import torch
from torch import nn

from . import models
from .data.augmentation import Augment, usual_augmentation
from .data.batches import batches
from .data.splits import Data
from .devices import Device, clock, pick_device
from .losses import Loss, head_loss, multiclass_hinge, one_vs_rest_hinge, paper_objective
from .speed.layers import speed_up
from .support.errors import require_known, require_type
from .training import Interrupted, Schedule, adam, batch_accuracy, one_cycle, train

type Network = str | nn.Module | Callable[..., nn.Module]


@dataclass(frozen=True)
class Recipe:
    """How a network is built and trained."""

    network: Callable[[models.Shape, int], nn.Module]
    epochs: float
    hinge: Callable[[Any], Loss] = lambda model: one_vs_rest_hinge  # makes the SVM head's loss for a model
    smoothing: float = 0.0  # of the softmax head's labels
    lr: float = 1e-3
    betas: tuple[float, float] = (0.9, 0.999)
    weight_decay: float = 0.0  # on kernels and matrices, not on biases or batch norm
    batch: int = 128
    schedule: Schedule | None = None
    augment: bool | Augment = False  # True is the usual augmentation for the data
    least_steps: int = 140  # so that a small data set is still learnt
    most_steps: int = 10**9
    fast: bool = True  # whether to train through `speed_up`

    def steps(self, images: int) -> int:
        """The length of a run on so many images."""
        steps = round(self.epochs * images / self.batch)
        return min(max(steps, self.least_steps), self.most_steps)


RECIPES = {
    "paper": Recipe(
        models.paper_network, epochs=24, hinge=lambda model: paper_objective(model.output), most_steps=10_000
    ),
    "literal": Recipe(models.literal_network, epochs=50, hinge=lambda model: multiclass_hinge),
    "strong": Recipe(
        models.strong_network,
        epochs=9,
        lr=3e-3,
        betas=(0.9, 0.99),
        weight_decay=0.3,
        schedule=one_cycle,
        augment=True,
    ),
    "sprint": Recipe(
        partial(models.sprint_network, gabor=True),
        epochs=0.41,
        smoothing=0.15,
        lr=0.005,
        betas=(0.65, 0.95),
        weight_decay=0.2,
        batch=176,
        schedule=partial(one_cycle, peak=0.12),
    ),
}


@dataclass(frozen=True)
class Run:
    """A trained `model`, its `history` with one row a step, and the `seconds` from building it to the end.

    `network` and `head` are their names, or None for a network or a loss of your own.
    """

    model: nn.Module
    history: pd.DataFrame
    seconds: float
    steps: int
    network: str | None
    head: str | None


def timed_run(
    build: Callable[[], Any],
    teach: Callable[[Any], pd.DataFrame],
    network: str | None,
    head: str | None,
    seed: int | None,
    device: torch.device,
) -> Run:
    """What every kind of training shares: start the clock, set the seed, `build` a model and `teach` it."""
    adam([torch.zeros(1)])  # a program's first optimiser takes seconds to import code, which is not training
    start = clock(device)
    if seed is not None:
        torch.manual_seed(seed)
    model = build()
    model.network_name, model.head_name = network, head  # for `save_model`

    def finish(history: pd.DataFrame) -> Run:
        return Run(model.eval(), history, clock(device) - start, len(history), network, head)

    try:
        return finish(teach(model))
    except Interrupted as interrupted:
        interrupted.run = finish(interrupted.history)
        interrupted.args = (
            "The unfinished run is kept. In a notebook: import sys; run = sys.last_value.run",
        )
        raise


def fit(
    data: Data,
    model: Network = "paper",
    head: str | None = None,
    steps: int | None = None,
    seed: int = 0,
    device: Device = "auto",
    precision: str = "auto",
    metrics: Mapping[str, Loss] = {"accuracy": batch_accuracy},
    loss: Loss | None = None,
    **changes: Any,
) -> Run:
    """Train a network on `data.train`. `changes` replace fields of its recipe, as in `lr=0.01`.

    `model` is a name in `RECIPES`, or your own network: a module, which is trained in place, or a function
    that builds one from `(shape, classes)` or from nothing. Your own gets Adam at 0.001 for ten epochs.

    `head` is "svm", the default, or "softmax". In its place, `loss` can be your own function from
    `(scores, labels)` to one number. One seed gives every loss the same initial weights and batches.
    """
    require_type(data, Data, "Pass all that cs.load or cs.Data.from_arrays returns.")
    if head is None and loss is None:
        head = "svm"
    _check_loss_settings(head, loss, changes)
    recipe, device = recipe_for(model, **changes), pick_device(device)
    augment = usual_augmentation(data) if recipe.augment is True else recipe.augment
    own_code = loss is not None or "hinge" in changes or callable(recipe.augment)

    def build() -> nn.Module:
        network = recipe.network(data.shape, len(data.classes))
        require_type(network, nn.Module, "The function that builds your network must return it.")
        return network

    def teach(network: nn.Module) -> pd.DataFrame:
        objective = head_loss(str(head), recipe.hinge(network), recipe.smoothing) if loss is None else loss
        parameters = list(network.to(device).parameters())
        if isinstance(objective, nn.Module):
            parameters += objective.to(device).parameters()
        return train(
            speed_up(network, device) if recipe.fast else network,
            objective,
            batches(data.train, recipe.batch, seed, device),
            recipe.steps(len(data.train)) if steps is None else steps,
            _optimizer(parameters, recipe),
            schedule=recipe.schedule,
            augment=augment or None,
            metrics=metrics,
            precision=precision,
            graph=recipe.fast and not own_code,  # a CUDA graph would stop calling a reader's function
        )

    name = model if isinstance(model, str) and "network" not in changes else None
    return timed_run(build, teach, name, head, seed, device)


def recipe_for(model: Network, **changes: Any) -> Recipe:
    """The recipe of a named network or of your own, with `changes` made."""
    for name in changes:
        require_known("setting", name, [field.name for field in fields(Recipe)])
    if callable(model):
        recipe = Recipe(_builder(model), epochs=10, fast=False)
    else:
        require_known("model", model, RECIPES)
        recipe = RECIPES[str(model)]
    if "network" in changes:
        recipe = replace(recipe, fast=False)
    if "epochs" in changes:  # a length that was asked for is neither raised nor cut
        if changes["epochs"] <= 0:
            raise ValueError(f"Cannot train for {changes['epochs']} epochs. Ask for more than 0.")
        recipe = replace(recipe, least_steps=1, most_steps=Recipe.most_steps)
    return replace(recipe, **changes)


def _builder(model: nn.Module | Callable[..., nn.Module]) -> Callable[[models.Shape, int], nn.Module]:
    if isinstance(model, nn.Module):
        return lambda shape, classes: model
    arguments = inspect.signature(model).parameters
    required = [name for name, argument in arguments.items() if argument.default is argument.empty]
    if "shape" in arguments or set(required) - {"args", "kwargs"}:
        return model
    return lambda shape, classes: model()


def _check_loss_settings(head: str | None, loss: Loss | None, changes: Mapping[str, Any]) -> None:
    """Refuse a setting that would have no effect."""
    if head is not None:
        head_loss(head)
    for setting, its_head in {"hinge": "svm", "smoothing": "softmax"}.items():
        if changes.get(setting) and (head != its_head or loss is not None):
            raise ValueError(f"`{setting}` changes only the {its_head} head's own loss. Leave it out.")


def _optimizer(parameters: list[nn.Parameter], recipe: Recipe) -> torch.optim.Optimizer:
    if not recipe.weight_decay:
        return adam(parameters, recipe.lr, betas=recipe.betas)
    decayed = {"params": [p for p in parameters if p.ndim > 1], "weight_decay": recipe.weight_decay}
    others = {"params": [p for p in parameters if p.ndim <= 1]}
    return adam([decayed, others], recipe.lr, betas=recipe.betas)
