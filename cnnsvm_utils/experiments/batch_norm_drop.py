"""Why the first B epoch of Mo, Cheng and Fang's schedule lowers our accuracy: its parts, one at a time."""

import copy
from functools import cache
from typing import Any

import torch
from torch import nn

from ..data.augmentation import shifts
from ..data.batches import batches
from ..evaluation import accuracy, scores
from ..losses import cross_entropy
from ..training import adam, train
from ..transfer.adapting import BATCH, batch_norms
from ..transfer.fine_tuning import fine_tune
from .attention_penalty import flowers, photos
from .runner import Plan, Row

RATE = 1e-3  # the authors'
OUR_EPOCH, THEIR_EPOCH = 32, 255  # steps
USUAL: Row = {"earlier": "FFAAA", "lr": RATE, "frozen": False}
VARIANTS: dict[str, Row] = {  # how each differs from USUAL
    "both": {},
    "statistics": {"lr": 0.0},
    "scale and shift": {"frozen": True},
    "statistics, no attention": {"lr": 0.0, "earlier": "FF"},
    "both, long": {},
}


@cache
def after_epochs(dataset: str, schedule: str, **settings: Any) -> nn.Module:
    recipe: Row = {"schedule": schedule, "anneal": False, "lr": RATE, "head_lr": RATE}
    return fine_tune(photos(dataset), "resnet18", "attention-in-out", **recipe, **settings).model


def run(dataset: str, variant: str, steps: int, seed: int, device: torch.device, precision: str) -> Row:
    """The validation accuracy before and after one B epoch."""
    chosen: Row = USUAL | VARIANTS[variant]
    data = photos(dataset)
    model = copy.deepcopy(
        after_epochs(dataset, chosen["earlier"], seed=seed, device=device, precision=precision)
    )
    validation = data.for_tuning().test
    before = accuracy(scores(model, validation), validation.labels)

    model.requires_grad_(False)
    norms = batch_norms(model)
    torch.manual_seed(seed)
    train(
        model,
        cross_entropy,
        batches(data.train, BATCH, seed, device),
        steps,
        adam(norms.requires_grad_(True), chosen["lr"]),
        augment=shifts(data, parts=8),
        frozen=norms if chosen["frozen"] else (),
        precision=precision,
    )
    return {"accuracy": accuracy(scores(model, validation), validation.labels), "accuracy_before": before}


def settings() -> list[Row]:
    rows = flowers(seed=[0], variant=VARIANTS, steps=[OUR_EPOCH])
    return [row | {"steps": THEIR_EPOCH} if row["variant"] == "both, long" else row for row in rows]


PLANS = {"batch-norm-drop": Plan(settings, run)}
