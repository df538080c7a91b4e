"""Four rankings of the channels of a network whose attention was trained with a strong L1 penalty."""

from typing import Any

import torch

from ..evaluation import accuracy, scores
from ..models import count_parameters
from ..transfer.adapting import adapt
from ..transfer.fine_tuning import METHODS
from ..transfer.pruning import RANKINGS, prune
from .attention_penalty import RATE, STEPS, flowers, photos, trained
from .runner import Plan, Row

CONTROL = "unpruned"  # loses no channel, and has the same recovery


def run(dataset: str, variant: str, kept: float, seed: int, steps: int, **where: Any) -> Row:
    """Prune, score, let all weights recover for a third as long again, and score once more."""
    data, full = photos(dataset), METHODS["full"]
    model, _ = trained(dataset, "l1 x300", seed, steps, RATE, **where)
    torch.manual_seed(seed)
    model = prune(model, kept, "random" if variant == CONTROL else variant, data.train)
    before = accuracy(scores(model, data.test), data.test.labels)
    recovery: Row = {"anneal": True, "steps": max(steps // 3, 1), "seed": seed}
    adapt(model, data, [full.groups], full.lr, full.head_lr, **recovery, **where)
    after = accuracy(scores(model, data.test), data.test.labels)
    return {"accuracy": after, "accuracy_at_once": before, "parameters": count_parameters(model)}


def finals() -> list[Row]:
    rows = []
    for seed in range(3):
        rows += flowers(seed=[seed], variant=[CONTROL], kept=[1.0], steps=[STEPS])
        rows += flowers(seed=[seed], variant=RANKINGS, kept=(0.75, 0.5), steps=[STEPS])
    return rows


PLANS = {"pruning": Plan(finals, run)}
