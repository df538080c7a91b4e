"""Ways to adapt an ImageNet network to Flowers-102: a search for their rates, and the test runs."""

from functools import partial
from typing import Any

from ..evaluation import scores
from ..models import count_parameters
from ..transfer.fine_tuning import METHODS, fine_tune
from .records import best
from .runner import Plan, Row, grid, load
from .summary import accuracies

flowers = partial(grid, dataset=["flowers102"], steps=[12 * 32])  # twelve epochs
PAPER = {"schedule": "FFAAABAAABAA", "anneal": False}
# The paper's schedule with its own rate, and with a search like every other method's.
PUBLISHED = {
    "paper-out": "attention-out",
    "paper-in-out": "attention-in-out",
    "paper-tuned": "attention-in-out",
}
RATES = {  # four for the body, each tried with two for the final layer
    "batch-norm": (3e-3, 1e-2, 3e-2, 1e-1),
    "last-block": (3e-4, 1e-3, 2e-3, 5e-3),
    "attention-out": (3e-3, 1e-2, 3e-2, 1e-1),
    "attention-in-out": (5e-3, 1e-2, 2e-2, 4e-2),
    "full": (1e-4, 2e-4, 4e-4, 8e-4),
    "scratch": (3e-4, 1e-3, 3e-3, 1e-2),
    "paper-tuned": (1e-3, 3e-3, 1e-2, 3e-2),
}


def trials() -> list[Row]:
    """Eight for every method. The head has one rate, so it spends its eight on that and on augmentation."""
    search = partial(flowers, model=["resnet18"], seed=[100])
    head = search(variant=["head"], lr=(2e-3, 5e-3, 1e-2, 2e-2), augment=(True, False))
    rows = [row | {"head_lr": row["lr"]} for row in head]
    for name, rates in RATES.items():
        rows += search(variant=[name], lr=rates, head_lr=(1e-3, 3e-3), augment=[True])
    return rows


def chosen(variant: str) -> Row:
    if variant in ("paper-out", "paper-in-out"):
        return {"lr": 1e-3, "head_lr": 1e-3, "augment": True}
    return best("attention-search", ["lr", "head_lr", "augment"], variant=variant)


def finals() -> list[Row]:
    """The deeper networks take the rates that were chosen on ResNet-18."""
    rows = flowers(model=["resnet18"], variant=[*METHODS, *PUBLISHED], seed=range(3))
    rows += flowers(
        model=("resnet34", "resnet50", "inception_v3"), variant=("head", "attention-in-out"), seed=[0]
    )
    return [row | chosen(row["variant"]) for row in rows]


def run(dataset: str, variant: str, tuning: bool = False, **settings: Any) -> Row:
    recipe: Row = PAPER if variant in PUBLISHED else {}
    trained = fine_tune(load(dataset), method=PUBLISHED.get(variant, variant), **recipe, **settings)
    test = load(dataset).for_tuning().test if tuning else load(dataset).test
    return accuracies(scores(trained.model, test), test.labels) | {
        "trainable": count_parameters(trained.model, trainable=True),
        "train_seconds": round(trained.seconds, 2),
        "validation_curve": trained.history["validation"].dropna().round(4).tolist(),
    }


PLANS = {
    "attention-search": Plan(trials, partial(run, tuning=True)),
    "attention": Plan(finals, run),
}
