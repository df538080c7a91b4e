"""Koch, Zemel and Salakhutdinov's own network, trained in the way that worked for the small one."""

from functools import partial
from typing import Any

from ..data.augmentation import distort
from ..oneshot.koch import WRITERS, koch_network
from ..oneshot.small_koch import train_small_koch
from ..oneshot.tasks import draw_trials
from .one_shot import omniglot, runs, share, tested
from .records import best
from .runner import Plan, Row
from .summary import curves

CONV_LR = 0.05
# The paper shifts an image by 2 pixels. The small network's 2 pixels in 35 are 6 in 105.
CHOICES = {"dense_lr": (0.05, 0.3), "head_lr": (0.04, 0.2), "shift": (2, 6)}


def trained(dataset: str, variant: str, dense_lr: float, head_lr: float, shift: int, **settings: Any) -> Any:
    return train_small_koch(
        omniglot("background"),
        rates=(CONV_LR, dense_lr, head_lr),
        augment=partial(distort, shift=shift),
        network=koch_network,
        **settings,
    )


def trial(**settings: Any) -> Row:
    run = trained(**settings)
    return {"accuracy": share(run.model.similarity, draw_trials(omniglot("validation")))} | curves(
        run.history
    )


def final(**settings: Any) -> Row:
    run = trained(**settings)
    verification = run.model.verify(omniglot("test").by(WRITERS["test"]))
    return tested(run.model.similarity) | {"verification": verification} | curves(run.history)


def finals() -> list[Row]:
    chosen = best("koch-full-search", list(CHOICES))
    return [row | chosen for row in runs(variant=["koch-full"], seed=range(3), steps=[12_000])]


PLANS = {
    "koch-full-search": Plan(lambda: runs(variant=["koch-full"], seed=[100], steps=[3000], **CHOICES), trial),
    "koch-full": Plan(finals, final),
}
