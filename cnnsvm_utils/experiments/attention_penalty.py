"""Mo, Cheng and Fang's claims about the penalty: tested from a converged head, with frozen statistics."""

import copy
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import Any

import pandas as pd
import torch

from ..data.resizing import at_size
from ..data.splits import Data
from ..evaluation import scores
from ..transfer.adapting import adapt
from ..transfer.attention import add_attention, attention_weights
from ..transfer.fine_tuning import fine_tune
from .conditions import falling_counts
from .runner import Plan, Row, grid, load
from .summary import accuracies

SIZE = 64  # pixels: a run takes a third of its time at 128
STEPS, RATE = 240, 0.005  # a tenth of the authors' steps, at five times their learning rate
LATE_LAYER = "body.layer4.1.conv1"
EDGES = torch.linspace(-1.05, 3.05, 42)  # of the histogram, which counts any other weight in its end bars
flowers = partial(grid, dataset=["flowers102"])

USUAL: Row = {  # the L1 penalty and its strength are those of the authors' final script
    "shape": "in-out",
    "schedule": "AAAAA",
    "penalty": "l1",
    "strength": 1,
    "long_tail": False,
    "balanced": False,
}
WITH_B = "AAABAAABAA"  # the authors' schedule, after its two F epochs
VARIANTS: dict[str, Row] = {  # how each differs from USUAL
    "head": {"shape": None},
    "none": {"penalty": None},
    "l1": {},
    "l1 x30": {"strength": 30},
    "l1 x300": {"strength": 300},
    "l2 x300": {"penalty": "l2", "strength": 300},
    "spread": {"penalty": "spread"},
    "l1 with B": {"schedule": WITH_B},
    "out": {"shape": "out"},
    "out with B": {"shape": "out", "schedule": WITH_B},
    "long-tailed head": {"shape": None, "long_tail": True},
    "long-tailed head, balanced": {"shape": None, "long_tail": True, "balanced": True},
    "long-tailed l1": {"long_tail": True},
    "long-tailed l1, balanced": {"long_tail": True, "balanced": True},
}


@cache
def photos(dataset: str) -> Data:
    return at_size(load(dataset), SIZE)


def long_tailed(data: Data, seed: int) -> Data:
    """From ten training photos of the first species down to one of the last, in an order set by the seed."""
    order = torch.randperm(len(data.classes), generator=torch.Generator().manual_seed(seed))
    counts = falling_counts(len(order), per_class=3.9, imbalance=10)
    rows = [torch.where(data.train.labels == label)[0][:count] for label, count in zip(order, counts)]
    return replace(data, train=data.train[torch.cat(rows)])


@cache
def converged_head(
    dataset: str, long_tail: bool, balanced: bool, seed: int, **where: Any
) -> tuple[Data, Any]:
    """The data, and the run that tunes only the final layer as the `attention` table's `head` does."""
    data = long_tailed(photos(dataset), seed) if long_tail else photos(dataset)
    settings: Row = {"steps": 384, "augment": False, "balanced": balanced, "seed": seed}
    return data, fine_tune(data, "resnet18", "head", **settings, **where)


@lru_cache(maxsize=len(VARIANTS))
def trained(
    dataset: str, variant: str, seed: int, steps: int, lr: float, device: torch.device, precision: str
) -> tuple[Any, list[float]]:
    """A network, and its validation accuracy at the start and after each entry of its schedule."""
    chosen = USUAL | VARIANTS[variant]
    where: Row = {"seed": seed, "device": device, "precision": precision}
    data, head = converged_head(dataset, chosen.pop("long_tail"), chosen["balanced"], **where)
    model, curve = copy.deepcopy(head.model), [head.history["validation"].iloc[-1]]
    if shape := chosen.pop("shape"):
        torch.manual_seed(seed)
        history = adapt(add_attention(model, shape), data, lr=lr, steps=steps, **chosen, **where)
        curve += history["validation"].tolist()
    return model, pd.Series(curve).round(4).tolist()


def weight_summary(model: Any) -> Row:
    """The histogram of all attention weights and, for each filter of a late layer, their mean size."""
    by_layer = {name: a.detach().cpu() for name, a in attention_weights(model).items()}
    if not by_layer:
        return {}
    weights = torch.cat([a.flatten() for a in by_layer.values()])
    return {
        "histogram": weights.clamp(EDGES[0], EDGES[-1]).histogram(EDGES).hist.int().tolist(),
        "late_weights": [round(a, 3) for a in by_layer[LATE_LAYER].abs().mean((1, 2, 3)).tolist()],
    }


def run(dataset: str, variant: str, seed: int, steps: int, lr: float, **where: Any) -> Row:
    model, curve = trained(dataset, variant, seed, steps, lr, **where)
    test = photos(dataset).test
    return accuracies(scores(model, test), test.labels) | {"validation_curve": curve} | weight_summary(model)


def finals() -> list[Row]:
    """The long-tailed set has 40% of the photos, and gets half of the steps."""
    rows = flowers(seed=range(3), variant=VARIANTS, steps=[STEPS], lr=[RATE])
    return [row | {"steps": STEPS // 2} if "long_tail" in VARIANTS[row["variant"]] else row for row in rows]


PLANS = {"attention-penalty": Plan(finals, run)}
